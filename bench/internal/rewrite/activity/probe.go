// Package activity makes the copy of a kernel that records when its warps start and end, and reads those records.
package activity

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// VariableName is the constant that holds a copy's Sampling.
const VariableName = "sweep_probe"

const constPrefix = ".visible .const .align 8 .b8 "

// Until it ends, a warp only reads the clock into registers, so that recording does not lengthen the life that it records.
const (
	// The test of the first reading keeps the compiler from putting the reading off.
	prologue = `
	.reg .pred %sweep_never;
	.reg .b64 %sweep_start;
	.reg .b32 %sweep_waited, %sweep_now;
	mov.u64 %sweep_start, %clock64;
	mov.u32 %sweep_waited, 0;
	setp.eq.u64 %sweep_never, %sweep_start, 0;
	@%sweep_never trap;
`
	beforeBarrier = `mov.u32 %sweep_now, %clock;
	sub.u32 %sweep_waited, %sweep_waited, %sweep_now;
	`
	// A warp runs on past a barrier until it touches memory, so the fence is what makes it wait here.
	afterBarrier = `
	membar.cta;
	mov.u32 %sweep_now, %clock;
	add.u32 %sweep_waited, %sweep_waited, %sweep_now;`
)

//go:embed stamp.ptx
var stampPTX string

// InstrumentPTX returns the PTX with one kernel's warps recording the clock at their entry and at every exit.
func InstrumentPTX(text, entry string) (string, error) {
	c, err := rewrite.NewCopy(text, entry, 0)
	if err != nil {
		return "", err
	}
	start := prologue
	for _, f := range c.KeptFunctions {
		// A device function cannot see the kernel's registers, so where one may end the thread, the entry is stored at once.
		if !f.IsKernel && ptx.HasInstruction([]*ptx.Function{f}, "exit") {
			start = prologue + timestampCode(entryPart, "")
			stampExits(c, f, exitPart, "exit")
		}
	}
	c.Insert(c.Kernel.Body.Start, start)
	stampExits(c, c.Kernel, wholeRecord, "exit", "ret")
	for _, in := range c.Kernel.Code().Instructions {
		if in.IsBlockBarrier() && !in.HasModifier("arrive") {
			c.Replace(in.Span, beforeBarrier+c.TextAt(in.Span)+afterBarrier)
		}
	}
	c.Insert(c.Kernel.Body.End, timestampCode(wholeRecord, "")) // for a body that ends without ret
	return c.EditedPTXWith(fmt.Sprintf("\n%s%s[%d];", constPrefix, VariableName, samplingBytes), false)
}

// MoveVariableToGlobal moves a probe's variable out of constant memory, for a kernel that has filled it. That is a little slower.
func MoveVariableToGlobal(probe string) string {
	return strings.NewReplacer(constPrefix+VariableName, strings.Replace(constPrefix, "const", "global", 1)+VariableName,
		"ld.const.u32 %sweep_", "ld.global.u32 %sweep_", "ld.const.u64 %sweep_", "ld.global.u64 %sweep_").Replace(probe)
}

// stampExits stamps each instruction that ends a thread. A branch to one becomes an end of its own: at a shared stamp, threads that
// leave early would wait for the rest of their warp, which may be waiting at a barrier for them to be gone.
func stampExits(c *rewrite.Copy, f *ptx.Function, part *strings.Replacer, ends ...string) {
	for _, in := range f.Code().Instructions {
		end := finalBranchTarget(f.Code(), in)
		if !end.Is(ends...) {
			continue
		}
		c.Insert(in.PreviousEnd, timestampCode(part, in.Guard))
		if end != in {
			c.Replace(ptx.Span{Start: in.OpcodeStart, End: in.End}, end.BaseOpcode+";")
		}
	}
}

// finalBranchTarget follows a branch, and any branches that it leads to, for as long as the way is certain.
func finalBranchTarget(code ptx.Code, in *ptx.Instruction) *ptx.Instruction {
	for range code.InstructionsAtLabel { // a longer way is a loop
		targets := code.InstructionsAtLabel[in.Operand(0).Text]
		if !in.Is("bra") || len(targets) != 1 || targets[0] == len(code.Instructions) || code.Instructions[targets[0]].Guard != "" {
			break
		}
		in = code.Instructions[targets[0]]
	}
	return in
}

// These choose among the lines of stamp.ptx that start with ENTRY, which store what the kernel's own registers hold, or EXIT.
var (
	entryPart   = strings.NewReplacer("ENTRY", "", "EXIT", "//")
	exitPart    = strings.NewReplacer("ENTRY", "//", "EXIT", "")
	wholeRecord = strings.NewReplacer("ENTRY", "", "EXIT", "")
)

// timestampCode returns the code that fills a part of a warp's record. guard is that of the instruction that it precedes.
func timestampCode(part *strings.Replacer, guard string) string {
	unlessTaken := ""
	if guard != "" {
		unlessTaken = "@" + strings.TrimPrefix("!"+guard, "!!") + " bra $sweep_stamped;"
	}
	return strings.Replace(part.Replace(ptx.Parse(stampPTX).Text), "UNLESS_TAKEN", unlessTaken, 1)
}
