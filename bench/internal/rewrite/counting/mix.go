package counting

import (
	"strings"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

// instructionMix is what some instructions add to the first tallies, and the floating-point operations of one lane.
type instructionMix [flops + 1]int

// packed has a byte for each tally before flops.
func (m instructionMix) packed() (bytes uint64) {
	for i, n := range m[:flops] {
		bytes |= uint64(min(n, 255)) << (8 * i)
	}
	return bytes
}

// mixOf estimates the machine instructions that the assembler makes of one of PTX's.
// It drops moves, and expands divisions and roots into their usual sequences.
func mixOf(in *ptx.Instruction) instructionMix {
	switch last := in.Operand(len(in.Operands) - 1).Text; {
	case in.Is("mov") && strings.Contains(last, "id"): // %tid, %ctaid and the like
		return instructionMix{instructions: 1}
	case in.Is("ld") && in.HasModifier("param"):
		return instructionMix{instructions: 1}
	case in.Is("mov", "cvta"), in.HasModifier("param"), in.Is("ld") && in.HasModifier("const") && !strings.Contains(last, "%"):
		return instructionMix{}
	case in.Is("bar") && !in.HasModifier("warp"), in.Is("barrier"):
		return instructionMix{instructions: 1, barriers: 1}
	case in.Is("shfl"):
		return instructionMix{instructions: 1, sharedWavefronts: 1}
	case in.Is("cvt"):
		return mixOfConversion(in)
	case in.Is("setp", "set", "selp", "slct", "min", "max", "copysign", "testp") && !in.HasModifier("f64", "s64", "u64", "b64"):
		return instructionMix{instructions: 1, integer: 1}
	case in.HasModifier("f64"):
		return mixOfFloatOp(in, fp64)
	case in.HasModifier("f32x2"): // one instruction, which keeps the pipe as busy as two
		m := mixOfFloatOp(in, fp32)
		m[fp32], m[flops] = 2*m[fp32], 2*m[flops]
		return m
	case in.HasModifier("f32", "f16", "f16x2", "bf16", "bf16x2"):
		return mixOfFloatOp(in, fp32)
	}
	return mixOfIntegerOp(in)
}

func mixOfConversion(in *ptx.Instruction) instructionMix {
	switch {
	case in.HasModifier("f16", "bf16", "f16x2", "bf16x2") && in.HasModifier("f32"):
		return instructionMix{instructions: 1, integer: 1}
	case in.HasModifier("rn", "rm", "rp") && in.HasModifier("f32") && in.HasModifier("s32", "u32"), in.HasModifier("sat") && strings.HasSuffix(in.Opcode, "f32.f32"):
		return instructionMix{instructions: 1, fp32: 1}
	case in.HasModifier("f64", "f32", "f16", "bf16"):
		return instructionMix{instructions: 1, special: 1}
	case in.HasModifier("s64") && in.HasModifier("s32"):
		return instructionMix{instructions: 1, integer: 1}
	}
	return instructionMix{}
}

func mixOfFloatOp(in *ptx.Instruction, pipe int) (m instructionMix) {
	switch in.BaseOpcode {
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
		switch exact := !in.HasModifier("approx", "full"); {
		case exact && pipe == fp64:
			m[pipe], m[instructions] = 8, 6
		case exact:
			m[pipe], m[instructions] = 4, 3
			if in.Is("div") {
				m[special]++ // the test for its slow path
				m[pipe]++
			}
		case in.Is("div", "sin", "cos"):
			m[fp32] = 1
		}
	default:
		m[instructions] = 1
	}
	m[instructions] += m[fp32] + m[fp64] + m[special]
	if in.HasModifier("f16x2", "bf16x2") {
		m[flops] *= 2
	}
	return m
}

func mixOfIntegerOp(in *ptx.Instruction) instructionMix {
	words := 1
	if in.HasModifier("s64", "u64", "b64") {
		words = 2
	}
	switch in.BaseOpcode {
	case "div", "rem":
		if in.HasModifier("s32") { // the signs are taken off and put back
			return instructionMix{instructions: 23, integer: 12, special: 3}
		}
		return instructionMix{instructions: 16 * words * words, integer: 7 * words * words, special: 3}
	case "mul", "mad", "mul24", "mad24":
		if in.HasModifier("wide") && in.Is("mul") { // it joins the addition of an address
			return instructionMix{}
		}
		return instructionMix{instructions: words * words}
	case "add", "sub":
		return instructionMix{instructions: 1, integer: 2 - words} // most of 64 bits join a multiplication
	case "popc", "clz", "bfind", "brev":
		return instructionMix{instructions: words, special: words}
	case "and", "or", "xor", "not":
		if in.HasModifier("pred") { // it joins a comparison
			return instructionMix{}
		}
		return instructionMix{instructions: words, integer: words}
	case "shl", "shr", "shf", "bfe", "bfi", "prmt", "lop3", "neg", "abs", "setp", "selp", "min", "max":
		return instructionMix{instructions: words, integer: words}
	}
	return instructionMix{instructions: 1}
}
