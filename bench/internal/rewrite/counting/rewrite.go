// Package counting makes the copy of a kernel that counts what a launch does, and reads its tallies.
package counting

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// VariableName holds a copy's Plan.
const VariableName = "sweep_counting"

// MinArch is the first compute capability whose warps can compare their lanes' addresses in one step.
const MinArch = 70

//go:embed count.ptx
var countPTX string

// prologue starts every function, since a device function cannot see the kernel's registers.
// Its predicates say that the block counts, and that the launch simulates the caches.
const prologue = `
	.reg .pred %sweep_counted, %sweep_simulating;
	.reg .b32 %sweep_b<4>;
	mov.u32 %sweep_b0, %ctaid.z; mov.u32 %sweep_b1, %nctaid.y; mov.u32 %sweep_b2, %ctaid.y;
	mad.lo.u32 %sweep_b0, %sweep_b0, %sweep_b1, %sweep_b2;
	mov.u32 %sweep_b1, %nctaid.x; mov.u32 %sweep_b2, %ctaid.x;
	mad.lo.u32 %sweep_b0, %sweep_b0, %sweep_b1, %sweep_b2;
	ld.global.v2.u32 {%sweep_b1, %sweep_b2}, [sweep_counting];
	ld.global.u32 %sweep_b3, [sweep_counting+8];
	rem.u32 %sweep_b0, %sweep_b0, %sweep_b1;
	setp.eq.u32 %sweep_counted, %sweep_b0, %sweep_b2;
	setp.ne.u32 %sweep_simulating, %sweep_b3, 0;
`

// RegisterCapFor is what the copy of a kernel that has this many may use, and keep as many blocks resident.
func RegisterCapFor(own int) int { return min(max(32, (own+7)/8*8), 255) }

// Rewrite returns the counting copy of a kernel, held to some registers.
func Rewrite(text, entry string, registers int) (string, error) {
	c, err := rewrite.NewCopy(text, entry, registers)
	if err != nil {
		return "", err
	}
	raiseTarget(c)
	symbols := c.VariablesInSpaces(c.KeptFunctions, "shared", "local")
	for _, f := range c.KeptFunctions {
		if !f.IsKernel || f == c.Kernel {
			c.Insert(f.Body.Start, prologue)
			insertCountingCalls(c, f, symbols)
		}
	}
	addMemberMasks(c)
	_, counters, _ := strings.Cut(countPTX, ".address_size 64")
	return c.EditedPTXWith(counters, true)
}

// FirstUncountableInstruction names an instruction of a kernel's whose work the copy cannot see. It is empty if there is none.
func FirstUncountableInstruction(text, entry string) string {
	c, err := rewrite.NewCopy(text, entry, 0)
	if err != nil {
		return ""
	}
	for _, in := range ptx.Instructions(c.KeptFunctions) {
		switch {
		case in.Is("tex", "tld4", "suld", "sust", "sured", "mma", "wmma", "wgmma", "tcgen05", "ldmatrix", "stmatrix", "multimem"):
			return in.BaseOpcode
		case in.Is("cp") && in.HasModifier("bulk"):
			return "cp.async.bulk"
		}
	}
	return ""
}

// raiseTarget makes the header of PTX for a GPU before Volta valid for MinArch.
func raiseTarget(c *rewrite.Copy) {
	for _, target := range c.Target.Values {
		if arch, ok := ptx.ParseInt(strings.TrimPrefix(target, "sm_")); ok && arch < MinArch {
			c.Replace(c.Target.Span, strings.Replace(c.TextAt(c.Target.Span), target, fmt.Sprint("sm_", MinArch), 1))
		}
	}
	if version, err := strconv.ParseFloat(strings.Join(c.Version.Values, ""), 64); err == nil && version < 6.2 { // activemask came with it
		c.Replace(c.Version.Span, ".version 6.2")
	}
}

// addMemberMasks gives each shfl and vote that has no .sync the lanes that run it, which are those that took part in it before Volta.
func addMemberMasks(c *rewrite.Copy) {
	for _, in := range ptx.Instructions(c.KeptFunctions) {
		if !in.Is("shfl", "vote") || in.HasModifier("sync") {
			continue
		}
		c.Insert(in.Start, "{ .reg .b32 %sweep_lanes; activemask.b32 %sweep_lanes; ")
		if in.Guard != "" { // a lane that skips it would be waited for
			c.Insert(in.Start, "vote.sync.ballot.b32 %sweep_lanes, "+in.Guard+", %sweep_lanes; ")
		}
		c.Insert(in.OpcodeStart+len(in.BaseOpcode), ".sync")
		c.Replace(ptx.Span{Start: in.End - len(";"), End: in.End}, ", %sweep_lanes; }")
	}
}
