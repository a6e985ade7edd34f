package bounds

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// ExtentsCopy is a checked copy that also records how far the kernel goes from each pointer among its arguments.
type ExtentsCopy struct{ *Copy }

// ExtentsVariableName starts as zeros. For each target it gets the lowest address, inverted, and the highest, so that both only grow.
const ExtentsVariableName = "sweep_extents"

const (
	// extentUnit is what an extent is rounded out to, so that few threads have to raise it.
	extentUnit        = 256 << 10
	mostExtentTargets = 512
)

// NewExtentsCopy is only for a kernel that can run on copies of its arguments' allocations, with no other effect, and ends whichever of its threads exit.
func NewExtentsCopy(text, entry string, registers int, launch Bounds) (ExtentsCopy, error) {
	c, err := rewrite.NewCopy(text, entry, registers)
	if err != nil {
		return ExtentsCopy{}, err
	} else if !usesOnlyArguments(c, launch) {
		return ExtentsCopy{}, errors.New("it may use memory that its arguments do not point to, or wait for another block")
	}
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
	origins := findOrigins(c.Kernel, usedVariables(c, []*ptx.Function{c.Kernel}), launch)
	isElsewhere := func(a ptx.Access) bool {
		from := origins.of(a.Base)
		isOwn := func(space string) bool { return space == "shared" || space == "local" }
		return !isOwn(a.Space) && !isOwn(from.space) && from.kind != argumentPointer
	}
	return !slices.ContainsFunc(c.Kernel.Code().Instructions, func(in *ptx.Instruction) bool {
		mayWait := in.HasModifier("volatile", "relaxed", "acquire", "cas", "exch") && !in.HasModifier("shared") || in.Is("mbarrier", "membar", "fence")
		return mayWait || in.Is("call", "trap", "tex", "tld4", "suld", "sust", "sured") || slices.ContainsFunc(in.Accesses(), isElsewhere)
	})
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
