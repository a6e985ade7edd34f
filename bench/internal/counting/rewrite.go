// Package counting makes the copy of a kernel that counts what a launch does, and reads its tallies.
package counting

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/blocksweep/blocksweep/bench/internal/instrument"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// Variable holds a copy's Plan.
const Variable = "sweep_counting"

// LeastArch is the first compute capability whose warps can compare their lanes' addresses in one step.
const LeastArch = 70

//go:embed count.ptx
var countPTX string

var (
	headerPattern = regexp.MustCompile(`\.target\b[^\n]*\n\s*\.address_size\s+64`)
	symbolPattern = regexp.MustCompile(`\s\.(?:shared|local)\s[^;=\[]*?([\w$%]+)\s*[;\[]`)
)

// These predicates say that the block counts, and that the launch simulates the caches.
const counted, simulating = "%sweep_counted", "%sweep_simulating"

// prologue starts every function, since a device function cannot see the kernel's registers.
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

// Registers is what the copy of a kernel that has this many may use, and keep as many blocks resident.
func Registers(own int) int { return min(max(32, (own+7)/8*8), 255) }

// Rewrite returns the counting copy of a kernel, held to some registers.
func Rewrite(text, entry string, registers int) (string, error) {
	text, err := instrument.CapRegisters(text, entry, registers)
	if err != nil {
		return "", err
	}
	m := ptx.Scan(text)
	header := headerPattern.FindStringIndex(m.Text)
	if header == nil || header[1] > m.Functions[0].Body.Start {
		return "", fmt.Errorf("the PTX of %s does not start with a .target and 64-bit addresses", entry)
	}
	symbols := map[string]bool{}
	for _, match := range symbolPattern.FindAllStringSubmatch(m.Text, -1) {
		symbols[match[1]] = true
	}
	var out strings.Builder
	out.WriteString(retarget(m.Text[:header[1]]))
	out.WriteString(countPTX[headerPattern.FindStringIndex(countPTX)[1]:])
	copied := header[1]
	for _, f := range m.Functions {
		body := m.At(f.Body)
		if !f.Kernel || f.Name == entry {
			body = prologue + rewriteBody(body, symbols)
		}
		out.WriteString(m.Text[copied:f.Body.Start] + withMemberMasks(body))
		copied = f.Body.End
	}
	return out.String() + m.Text[copied:], nil
}

// Uncounted names an instruction of a kernel's whose work the copy cannot see. It is empty if there is none.
func Uncounted(text, entry string) string {
	m := ptx.Scan(text).Only(entry)
	for _, f := range m.Functions {
		for s := range ptx.Statements(m.At(f.Body)) {
			if isUncountable(s) {
				return strings.Replace(s.Name(), "cp", "cp.async.bulk", 1)
			}
		}
	}
	return ""
}

// insertion is a call that goes before the statement that starts at a place.
type insertion struct {
	at   int
	code fmt.Stringer
}

func rewriteBody(body string, symbols map[string]bool) string {
	var insertions []insertion
	var r *run
	// The compiler writes atom even where the old value is dropped.
	mentions := sync.OnceValue(func() map[string]int { return ptx.MentionsIn(body) })
	isRead := func(registers []string) bool {
		return slices.ContainsFunc(registers, func(name string) bool { return mentions()[name] > 1 })
	}
	aligned := sync.OnceValue(func() alignment { return alignmentIn(body, symbols) })
	isQuad := func(base string) bool { return aligned().isQuad(base) }
	for s := range ptx.Statements(body) {
		if s.Label {
			r = nil
			continue
		}
		// Nothing may come between a call and the passing of its arguments or its result.
		if inCall := s.Has("param") && s.Name() == "st" || s.Name() == "call"; r == nil || r.mix[instructions] > longestRun && !inCall && !s.Has("param") {
			r = &run{trips: map[string]int{}, loads: map[int]int{}, isRead: isRead, isQuad: isQuad}
			insertions = append(insertions, insertion{s.Start, r})
		}
		for _, call := range r.take(s, accessesOf(s, symbols)) {
			insertions = append(insertions, insertion{s.Start, call})
		}
		if slices.Contains([]string{"bra", "brx", "ret", "exit"}, s.Name()) {
			r = nil
		}
	}
	var out strings.Builder
	copied := 0
	for _, i := range insertions {
		out.WriteString(body[copied:i.at] + i.code.String())
		copied = i.at
	}
	return out.String() + body[copied:]
}
