package counting

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

// quadZeros is the low zero bits of a multiple of 16.
const quadZeros = 4

// alignment holds how many of a register's low bits the assembler can tell are zero, up to quadZeros.
// It joins accesses only where it can tell, however their addresses turn out.
type alignment struct {
	zeros   map[string]int
	symbols map[string]bool // it chooses their addresses
}

// alignmentIn starts with every register aligned, and lowers each until its loops agree.
func alignmentIn(body string, symbols map[string]bool) alignment {
	a, statements := alignment{map[string]int{}, symbols}, slices.Collect(ptx.Statements(body))
	statements = slices.DeleteFunc(statements, func(s ptx.Statement) bool { return len(s.Operands) < 2 || strings.HasPrefix(s.Operands[0], "[") })
	for _, s := range statements {
		for _, name := range ptx.Names(s.Operands[0]) {
			a.zeros[name] = quadZeros
		}
	}
	// A long chain of jumps backwards could take a pass for each link. Compilers' loops need a few.
	for pass, lowered := 0, true; lowered && pass < 4*quadZeros; pass++ {
		lowered = false
		for _, s := range statements {
			zeros := a.ofResult(s)
			for _, name := range ptx.Names(s.Operands[0]) {
				if zeros < a.zeros[name] {
					a.zeros[name], lowered = zeros, true
				}
			}
		}
	}
	return a
}

func (a alignment) of(operand string) int {
	operand = strings.TrimSpace(operand)
	if n, ok := ptx.Integer(operand); ok {
		return min(bits.TrailingZeros64(uint64(n)), quadZeros)
	} else if a.symbols[operand] {
		return quadZeros
	}
	return a.zeros[operand]
}

func (a alignment) ofResult(s ptx.Statement) int {
	operands := append(slices.Clone(s.Operands[1:]), "1", "1") // damaged text may lack some
	x, y := a.of(operands[0]), a.of(operands[1])
	if s.Has("hi", "f32", "f64") {
		return 0
	}
	switch s.Name() {
	case "mov", "cvt", "cvta":
		return x
	case "add", "sub", "or", "xor", "selp", "min", "max":
		return min(x, y)
	case "and":
		return max(x, y)
	case "mul", "mul24":
		return x + y
	case "mad", "mad24":
		return min(x+y, a.of(operands[2]))
	case "shl":
		shift, _ := ptx.Integer(operands[1]) // 0 for a register
		return x + max(shift, 0)
	}
	return 0
}

func (a alignment) isQuad(base string) bool { return a.of(base) == quadZeros }
