package counting

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

// mix is what some instructions add to the first tallies, and the floating-point operations of one lane.
type mix [flops + 1]int

func (m *mix) add(more mix) {
	for i := range m {
		m[i] += more[i]
	}
}

// packed has a byte for each tally before flops.
func (m mix) packed() (bytes uint64) {
	for i, n := range m[:flops] {
		bytes |= uint64(min(n, 255)) << (8 * i)
	}
	return bytes
}

// uncountable are the instructions whose work the copy cannot see.
var uncountable = []string{"tex", "tld4", "suld", "sust", "sured", "mma", "wmma", "wgmma", "tcgen05", "ldmatrix", "stmatrix", "multimem"}

func isUncountable(s ptx.Statement) bool {
	return slices.Contains(uncountable, s.Name()) || s.Name() == "cp" && s.Has("bulk")
}

// mixOf estimates the machine instructions that the assembler makes of one of PTX's.
// It drops moves, and expands divisions and roots into their usual sequences.
func mixOf(s ptx.Statement) mix {
	switch name, last := s.Name(), lastOperand(s); {
	case name == "mov" && strings.Contains(last, "id"): // %tid, %ctaid and the like
		return mix{instructions: 1}
	case name == "ld" && s.Has("param"):
		return mix{instructions: 1}
	case name == "mov", name == "cvta", s.Has("param"), name == "ld" && s.Has("const") && !strings.Contains(last, "%"):
		return mix{}
	case name == "bar" && !s.Has("warp"), name == "barrier":
		return mix{instructions: 1, barriers: 1}
	case name == "shfl":
		return mix{instructions: 1, sharedWavefronts: 1}
	case name == "cvt":
		return conversion(s)
	case slices.Contains([]string{"setp", "set", "selp", "slct", "min", "max", "copysign", "testp"}, name) && !s.Has("f64", "s64", "u64", "b64"):
		return mix{instructions: 1, integer: 1}
	case s.Has("f64"):
		return floating(s, fp64)
	case s.Has("f32x2"): // one instruction, which keeps the pipe as busy as two
		m := floating(s, fp32)
		m[fp32], m[flops] = 2*m[fp32], 2*m[flops]
		return m
	case s.Has("f32", "f16", "f16x2", "bf16", "bf16x2"):
		return floating(s, fp32)
	}
	return whole(s)
}

func lastOperand(s ptx.Statement) string {
	if len(s.Operands) == 0 {
		return ""
	}
	return s.Operands[len(s.Operands)-1]
}

func conversion(s ptx.Statement) mix {
	switch {
	case s.Has("f16", "bf16", "f16x2", "bf16x2") && s.Has("f32"):
		return mix{instructions: 1, integer: 1}
	case s.Has("rn", "rm", "rp") && s.Has("f32") && s.Has("s32", "u32"), s.Has("sat") && strings.HasSuffix(s.Opcode, "f32.f32"):
		return mix{instructions: 1, fp32: 1}
	case s.Has("f64", "f32", "f16", "bf16"):
		return mix{instructions: 1, special: 1}
	case s.Has("s64") && s.Has("s32"):
		return mix{instructions: 1, integer: 1}
	}
	return mix{}
}

func floating(s ptx.Statement, pipe int) (m mix) {
	switch name := s.Name(); name {
	case "neg", "abs": // they become part of the next instruction
		return m
	case "add", "sub", "mul":
		m[pipe], m[flops] = 1, 1
	case "fma", "mad":
		m[pipe], m[flops] = 1, 2
	case "setp", "min", "max":
		m[pipe] = 1
	case "div", "rcp", "sqrt", "rsqrt", "sin", "cos", "ex2", "lg2", "tanh":
		m[special], m[flops] = 1, 1
		switch exact := !s.Has("approx", "full"); {
		case exact && pipe == fp64:
			m[pipe], m[instructions] = 8, 6
		case exact:
			m[pipe], m[instructions] = 4, 3
			if name == "div" {
				m[special]++ // the test for its slow path
				m[pipe]++
			}
		case name == "div", name == "sin", name == "cos":
			m[fp32] = 1
		}
	default:
		m[instructions] = 1
	}
	if m[instructions] += m[fp32] + m[fp64] + m[special]; s.Has("f16x2", "bf16x2") {
		m[flops] *= 2
	}
	return m
}

func whole(s ptx.Statement) mix {
	words := 1
	if s.Has("s64", "u64", "b64") {
		words = 2
	}
	switch s.Name() {
	case "div", "rem":
		if s.Has("s32") { // the signs are taken off and put back
			return mix{instructions: 23, integer: 12, special: 3}
		}
		return mix{instructions: 16 * words * words, integer: 7 * words * words, special: 3}
	case "mul", "mad", "mul24", "mad24":
		if s.Has("wide") && s.Name() == "mul" { // it joins the addition of an address
			return mix{}
		}
		return mix{instructions: words * words}
	case "add", "sub":
		return mix{instructions: 1, integer: 2 - words} // most of 64 bits join a multiplication
	case "popc", "clz", "bfind", "brev":
		return mix{instructions: words, special: words}
	case "and", "or", "xor", "not":
		if s.Has("pred") { // it joins a comparison
			return mix{}
		}
		return mix{instructions: words, integer: words}
	case "shl", "shr", "shf", "bfe", "bfi", "prmt", "lop3", "neg", "abs", "setp", "selp", "min", "max":
		return mix{instructions: words, integer: words}
	}
	return mix{instructions: 1}
}

// logBytes is the logarithm of the bytes that one lane reads or writes.
func logBytes(s ptx.Statement) int { return bits.Len(uint(max(1, s.AccessBytes()))) - 1 }
