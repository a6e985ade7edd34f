package bounds

import (
	"math"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// origin is where a register's value comes from. An address that is worked out from one array must stay in that array,
// even where another lies next to it.
type origin struct {
	kind  originKind
	place ptx.PointerPlace // of a parameter or a pointer
	// Of an array: its name, and whether it is shared, const or local.
	name, space string
}

type originKind int

const (
	unset           originKind = iota
	number                     // or a pointer that was loaded from memory
	parameter                  // not yet known to be a pointer
	argumentPointer            // among the kernel's arguments, plus a number
	declaredArray              // that the code declares
	mixed
)

func (o origin) isNumber() bool { return o.kind == number || o.kind == parameter }

// mergeOrigins is the origin of a register that may hold one value or the other.
func mergeOrigins(a, b origin) origin {
	switch {
	case a == b, b.kind == unset:
		return a
	case a.kind == unset:
		return b
	case a.isNumber() && b.isNumber():
		return origin{kind: number}
	}
	return origin{kind: mixed}
}

func originOfSum(a, b origin) origin {
	switch {
	case a.kind == unset || b.kind == unset:
		return origin{}
	case a.isNumber() && b.isNumber():
		return origin{kind: number}
	case b.isNumber():
		return a
	case a.isNumber():
		return b
	}
	return origin{kind: mixed}
}

// origins are those of one function's registers, whatever the order of its instructions.
type origins struct {
	registers map[string]origin
	variables map[string]ptx.Declaration
	function  *ptx.Function
	launch    Bounds
}

// findOrigins takes the bounds of the one launch that the copy is for, or none. They show the pointers that go to __ldg with no cvta.
func findOrigins(f *ptx.Function, variables map[string]ptx.Declaration, launch Bounds) origins {
	o := origins{map[string]origin{}, variables, f, launch}
	rewrite.Propagate(f, o.registers, origin{}, math.MaxInt, func(in *ptx.Instruction, nth int, old origin) origin {
		return mergeOrigins(old, o.ofResult(in, nth))
	})
	return o
}

// of takes a register, a variable or a number.
func (o origins) of(name string) origin {
	found, isRegister := o.registers[name]
	switch v, isVariable := o.variables[name]; {
	case isRegister:
		return found
	case isVariable && v.Space == "global":
		return origin{kind: mixed}
	case isVariable:
		return origin{kind: declaredArray, name: name, space: v.Space}
	}
	return origin{kind: number}
}

// ofResult is for the nth register that an instruction writes.
func (o origins) ofResult(in *ptx.Instruction, nth int) origin {
	sources := in.Operands[1:]
	source := func(i int) origin { return o.of(sources[i].Base) }
	switch index := o.function.ParameterIndex(sources[0].Base); {
	case in.Is("ld") && in.HasModifier("param") && in.HasModifier("u64", "b64") && o.function.IsKernel && index >= 0:
		loaded := origin{kind: argumentPointer, place: ptx.PointerPlace{ParameterIndex: index, Offset: sources[0].Offset + 8*nth}}
		if a, _ := o.launch.allocationOf(loaded); a.Bytes == 0 {
			loaded.kind = parameter
		}
		return loaded
	case slices.ContainsFunc(sources, ptx.Operand.IsAddress), in.Is("call"):
		return origin{kind: number}
	case in.Is("cvta"):
		return originAfterCvta(source(0), in.HasModifier("to") && in.HasModifier("global"))
	case in.Is("mov") && !strings.Contains(in.Operands[0].Text+sources[0].Text, "{"), in.Is("cvt") && len(sources) == 1:
		return source(0)
	case in.Is("selp") && len(sources) == 3:
		return mergeOrigins(source(0), source(1))
	case in.Is("add") && len(sources) == 2:
		return originOfSum(source(0), source(1))
	case in.Is("sub") && len(sources) == 2:
		return originOfSum(source(0), o.ofOtherOperation(sources[1:]))
	case in.Is("mad") && len(sources) == 3:
		return originOfSum(o.ofOtherOperation(sources[:2]), source(2))
	}
	return o.ofOtherOperation(sources)
}

func originAfterCvta(from origin, toGlobal bool) origin {
	switch {
	case from.kind == parameter && toGlobal:
		return origin{kind: argumentPointer, place: from.place}
	case from.isNumber():
		return origin{kind: mixed}
	}
	return from
}

// ofOtherOperation is the origin of any other function of some operands.
func (o origins) ofOtherOperation(operands []ptx.Operand) origin {
	mayBeAddress := func(name string) bool { return o.of(name).kind != unset && !o.of(name).isNumber() }
	if slices.ContainsFunc(operands, func(operand ptx.Operand) bool { return slices.ContainsFunc(operand.Names, mayBeAddress) }) {
		return origin{kind: mixed}
	}
	return origin{kind: number}
}
