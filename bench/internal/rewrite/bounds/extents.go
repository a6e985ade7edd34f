package bounds

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// ExtentsCopy is a checked copy that also records how far the kernel goes from each pointer among its arguments.
type ExtentsCopy struct{ *Copy }

// ExtentsVariableName starts as zeros. For each target it gets the lowest address, inverted, and the highest, so that both only grow.
// The first target is no pointer, and has the deadline in their place.
const ExtentsVariableName = "sweep_extents"

const (
	// extentUnit is what an extent is rounded out to, so that few threads have to raise it.
	extentUnit        = 256 << 10
	mostExtentTargets = 512
	// mostVariableBytes bounds the module's variables, of which the copy has its own for as long as the program runs.
	mostVariableBytes = 1 << 20
	// patienceNS is how long the copy may run. A thread can wait for good for one that has exited, or for a block that no longer fits beside it.
	patienceNS = 1_500_000_000
)

// NewExtentsCopy is only for a kernel that can run on copies of its arguments' allocations, with no other effect.
// If it outlasts its deadline, that counts as an overrun.
func NewExtentsCopy(text, entry string, registers int, launch Bounds) (ExtentsCopy, error) {
	c, err := rewrite.NewCopy(text, entry, registers)
	if err != nil {
		return ExtentsCopy{}, err
	} else if !usesOnlyArguments(c, launch) {
		return ExtentsCopy{}, errors.New("it may use memory that its arguments do not point to, or wait at a named barrier")
	}
	addDeadline(c)
	declaration := fmt.Sprintf(".visible .global .align 16 .b8 %s[%d];\n", ExtentsVariableName, rangeBytes*mostExtentTargets)
	checked, err := withChecks(c, OwnArray, addition{launch, declaration, raiseExtentPTX})
	if err != nil {
		return ExtentsCopy{}, err
	}
	isUnknown := func(o Overrun) bool { return o.isUnchecked }
	if len(checked.targets) > mostExtentTargets || slices.ContainsFunc(checked.Overruns(launch, make([]byte, checked.ReadbackBytes())), isUnknown) {
		return ExtentsCopy{}, errors.New("it has too many pointers, or one that leads into none of the allocations")
	}
	return ExtentsCopy{checked}, nil
}

func usesOnlyArguments(c *rewrite.Copy, launch Bounds) bool {
	variables := usedVariables(c, []*ptx.Function{c.Kernel})
	origins := findOrigins(c.Kernel, variables, launch)
	isElsewhere := func(a ptx.Access) bool {
		from := origins.of(a.Base)
		isOwn := func(space string) bool { return space == "shared" || space == "local" }
		return !isOwn(a.Space) && !isOwn(from.space) && from.kind != argumentPointer
	}
	// A pointer that lies in memory leads to the original, and not to the copy.
	comparesWithOtherPointer := func(a, b ptx.Operand) bool {
		other, isRegister := origins.registers[b.Base]
		return origins.of(a.Base).kind == argumentPointer && isRegister && other.kind != argumentPointer
	}
	isUnsuitable := func(in *ptx.Instruction) bool {
		checked, _ := accessesToCheck(in) // withChecks reports that
		return len(checked) < len(in.Accesses()) || slices.ContainsFunc(checked, isElsewhere) ||
			in.Is("call", "trap", "tex", "tld4", "suld", "sust", "sured", "mbarrier") || isNamedBarrier(in) ||
			in.Is("setp") && (comparesWithOtherPointer(in.Operand(1), in.Operand(2)) || comparesWithOtherPointer(in.Operand(2), in.Operand(1)))
	}
	variableBytes := lists.Sum(slices.Collect(maps.Values(variables)), func(d ptx.Declaration) int { return d.Bytes })
	return !slices.ContainsFunc(c.Kernel.Code().Instructions, isUnsuitable) && variableBytes <= mostVariableBytes
}

// isNamedBarrier is true of one that counts its threads, and so would wait for those that have exited.
func isNamedBarrier(in *ptx.Instruction) bool {
	operands := 1
	if in.HasModifier("red") {
		operands = 3
	}
	return in.Is("bar", "barrier") && (len(in.Operands) > operands || in.HasModifier("cluster"))
}

// addDeadline makes a thread exit at its next branch once the time is up. The first thread to start sets the deadline.
func addDeadline(c *rewrite.Copy) {
	c.Insert(c.Kernel.Body.Start, fmt.Sprintf("\n\t.reg .b64 %%sweep_now, %%sweep_deadline; .reg .pred %%sweep_late; "+
		"mov.u64 %%sweep_now, %%globaltimer; add.u64 %%sweep_now, %%sweep_now, %d; ld.volatile.global.u64 %%sweep_deadline, [%[2]s]; "+
		"setp.eq.u64 %%sweep_late, %%sweep_deadline, 0; @%%sweep_late atom.global.cas.b64 %%sweep_deadline, [%[2]s], 0, %%sweep_now; "+
		"@%%sweep_late mov.u64 %%sweep_deadline, %%sweep_now;\n", patienceNS, ExtentsVariableName))
	for _, in := range c.Kernel.Code().Instructions {
		if in.Is("bra", "brx") {
			c.Insert(in.Start, "mov.u64 %sweep_now, %globaltimer; setp.gt.u64 %sweep_late, %sweep_now, %sweep_deadline; @%sweep_late bra sweep_too_late;\n\t")
		}
	}
	c.Insert(c.Kernel.Body.End, "\n\tret;\n"+exitPTX("sweep_too_late", 0))
}

func raiseExtentPTX(a ptx.Access, target int) string {
	guard := "1"
	if a.Guard != "" {
		guard = a.Guard
	}
	code := fmt.Sprintf("ld.volatile.global.v2.u64 {%%sweep_start, %%sweep_bytes}, [%s+%d]; ", ExtentsVariableName, rangeBytes*target)
	// An access is aligned, so it lies within one unit.
	for i, side := range []struct{ operation, known string }{{"not", "%sweep_start"}, {"mov", "%sweep_bytes"}} {
		code += fmt.Sprintf("%s.b64 %%sweep_offset, %%sweep_at; or.b64 %%sweep_offset, %%sweep_offset, %d; ", side.operation, extentUnit-1)
		code += fmt.Sprintf("setp.gt.and.u64 %%sweep_out, %%sweep_offset, %s, %s; ", side.known, guard)
		code += fmt.Sprintf("@%%sweep_out red.global.max.u64 [%s+%d], %%sweep_offset; ", ExtentsVariableName, rangeBytes*target+8*i)
	}
	return code
}

// ExtentsBytes is how much of that variable Extents reads.
func (c ExtentsCopy) ExtentsBytes() int { return rangeBytes * len(c.targets) }

// Extent is the part of an allocation that holds a pointer, and all that a launch has reached through it.
type Extent struct {
	Allocation             int // among the Bounds
	StartOffset, EndOffset uint64
}

// Extents takes that variable after a launch with no overrun.
func (c ExtentsCopy) Extents(b Bounds, data []byte) (extents []Extent) {
	for i, target := range c.targets {
		a, _ := b.allocationOf(target)
		if place := slices.Index(b.Allocations, a); place >= 0 {
			pointer, _ := b.pointerOf(target)
			lowest := min(^binary.LittleEndian.Uint64(data[rangeBytes*i:]), pointer&^(extentUnit-1))
			highest := max(binary.LittleEndian.Uint64(data[rangeBytes*i+8:]), pointer|(extentUnit-1))
			extents = append(extents, Extent{place, max(lowest, a.Start) - a.Start, min(highest+1-a.Start, a.Bytes)})
		}
	}
	return extents
}
