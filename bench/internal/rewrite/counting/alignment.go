package counting

import (
	"math/bits"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// align16Bits is the low zero bits of a multiple of 16.
const align16Bits = 4

// alignment holds how many of a register's low bits the assembler can tell are zero, up to align16Bits.
// It joins accesses only where it can tell, however their addresses turn out.
type alignment struct {
	zeroBits map[string]int
	symbols  map[string]ptx.Declaration // it chooses their addresses
}

// alignmentIn starts with every register aligned, and lowers each until its loops agree.
func alignmentIn(f *ptx.Function, symbols map[string]ptx.Declaration) alignment {
	a := alignment{map[string]int{}, symbols}
	// A long chain of jumps backwards could take a pass for each link. Compilers' loops need a few.
	rewrite.Propagate(f, a.zeroBits, align16Bits, 4*align16Bits, func(in *ptx.Instruction, _, old int) int { return min(old, a.ofResult(in)) })
	return a
}

func (a alignment) lowZeroBits(operand string) int {
	if n, ok := ptx.ParseInt(operand); ok {
		return min(bits.TrailingZeros64(uint64(n)), align16Bits)
	}
	if _, isSymbol := a.symbols[operand]; isSymbol {
		return align16Bits
	}
	return a.zeroBits[operand]
}

func (a alignment) ofResult(in *ptx.Instruction) int {
	x, y := a.lowZeroBits(in.Operand(1).Text), a.lowZeroBits(in.Operand(2).Text)
	if in.HasModifier("hi", "f32", "f64") {
		return 0
	}
	switch in.BaseOpcode {
	case "mov", "cvt", "cvta":
		return x
	case "add", "sub", "or", "xor", "selp", "min", "max":
		return min(x, y)
	case "and":
		return max(x, y)
	case "mul", "mul24":
		return x + y
	case "mad", "mad24":
		return min(x+y, a.lowZeroBits(in.Operand(3).Text))
	case "shl":
		shift, _ := ptx.ParseInt(in.Operand(2).Text) // 0 for a register
		return x + min(max(shift, 0), align16Bits)
	}
	return 0
}
