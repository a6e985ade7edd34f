package counting

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

// This file makes PTX for a GPU before Volta valid for LeastArch.

var (
	oldTargetPattern = regexp.MustCompile(`\bsm_[1-6]\d\b`)
	// activemask came with version 6.2.
	oldVersionPattern = regexp.MustCompile(`\.version\s+(?:[1-5]\.\d+|6\.[01])\b`)
	oldWarpPattern    = regexp.MustCompile(`\b(?:shfl|vote)\.(?:up|down|bfly|idx|all|any|uni|ballot)\b`)
)

func retarget(header string) string {
	return oldVersionPattern.ReplaceAllString(oldTargetPattern.ReplaceAllString(header, fmt.Sprint("sm_", LeastArch)), ".version 6.2")
}

// withMemberMasks gives each shfl and vote that has no .sync the lanes that run it, which are those that took part in it before.
func withMemberMasks(body string) string {
	if !oldWarpPattern.MatchString(body) {
		return body
	}
	var out strings.Builder
	copied := 0
	for s := range ptx.Statements(body) {
		text, _, isWhole := strings.Cut(body[s.Start:], ";")
		if !isWhole || s.Has("sync") || !oldWarpPattern.MatchString(s.Opcode) {
			continue
		}
		out.WriteString(body[copied:s.Start] + "{ .reg .b32 %sweep_lanes; activemask.b32 %sweep_lanes; ")
		if s.Guard != "" { // a lane that skips it would be waited for
			out.WriteString("vote.sync.ballot.b32 %sweep_lanes, " + s.Guard + ", %sweep_lanes; ")
		}
		out.WriteString(strings.Replace(text, s.Name()+".", s.Name()+".sync.", 1) + ", %sweep_lanes; }")
		copied = s.Start + len(text) + 1
	}
	return out.String() + body[copied:]
}
