package ptx

import (
	"slices"
	"strconv"
	"strings"
)

// Instruction is one in a function's body.
type Instruction struct {
	Span                     // from its guard through its semicolon
	PreviousEnd, OpcodeStart int
	Labelled                 bool
	Guard                    string   // such as %p1 or !%p1; empty if there is none
	Opcode, BaseOpcode       string   // such as ld.global.f32, and ld
	Modifiers                []string // global and f32
	Operands                 []Operand
	Source                   Source
}

// Source is the line that an instruction was compiled from. It is known with -lineinfo or -G.
type Source struct {
	File string
	Line int
}

// Operand is a register, a number, a symbol, an [address], a {vector} or a call's (list).
type Operand struct {
	Span
	Text   string
	Names  []string // its registers and symbols; %tid.x gives %tid
	Base   string   // of base+offset, in brackets or not
	Offset int
}

// IsAddress reports whether the operand is in square brackets.
func (o Operand) IsAddress() bool { return strings.HasPrefix(o.Text, "[") }

// IsCallList reports whether the operand is in parentheses.
func (o Operand) IsCallList() bool { return strings.HasPrefix(o.Text, "(") }

// Is reports whether the instruction has one of these names.
func (in *Instruction) Is(names ...string) bool { return slices.Contains(names, in.BaseOpcode) }

// HasModifier reports whether the instruction has one of these modifiers. A state space matches with or without its ::part.
func (in *Instruction) HasModifier(modifiers ...string) bool {
	return slices.ContainsFunc(in.Modifiers, func(modifier string) bool {
		space, _, _ := strings.Cut(modifier, "::")
		return slices.Contains(modifiers, space)
	})
}

// IsBlockBarrier is false for the barriers of a warp and of a cluster.
func (in *Instruction) IsBlockBarrier() bool {
	return in.Is("bar", "barrier") && !in.HasModifier("warp", "cluster")
}

// Operand returns an empty one if there are too few.
func (in *Instruction) Operand(i int) Operand {
	if i < 0 || i >= len(in.Operands) {
		return Operand{}
	}
	return in.Operands[i]
}

// Registers returns the names in the first operand, which most instructions write, and those in the others. A store writes none.
func (in *Instruction) Registers() (written, read []string) {
	for i, o := range in.Operands {
		if i == 0 && !o.IsAddress() {
			written = o.Names
		} else {
			read = append(read, o.Names...)
		}
	}
	return written, read
}

// Callee returns a call's function, or a register that points to one, and the list of arguments if it has one.
func (in *Instruction) Callee() (function, arguments Operand) {
	if in.Operand(0).IsCallList() {
		return in.Operand(1), in.Operand(2)
	}
	return in.Operand(0), in.Operand(1)
}

// Access is an instruction's use of one address.
type Access struct {
	Operand
	Space  string // empty for a generic address
	Guard  string
	Bytes  int
	Writes bool
}

// Accesses has one for a load, a store or an atomic, and two for cp. Any other instruction has none.
func (in *Instruction) Accesses() (found []Access) {
	if !in.Is("ld", "ldu", "st", "atom", "red", "cp") || in.HasModifier("param", "bulk", "mbarrier") {
		return nil
	}
	bytes, named := in.valueBytes(), []string{}
	for _, modifier := range in.Modifiers {
		if space, _, _ := strings.Cut(modifier, "::"); slices.Contains(stateSpaces, space) {
			named = append(named, space)
		}
	}
	if in.Is("cp") {
		bytes = numberOr(in.Operand(2).Text, 0)
	}
	for i, o := range in.Operands {
		if !o.IsAddress() {
			continue
		}
		a := Access{Operand: o, Guard: in.Guard, Bytes: bytes, Writes: i == 0 || in.Is("atom")}
		if len(found) < len(named) { // cp names the space of each address
			a.Space = named[len(found)]
		}
		found = append(found, a)
	}
	return found
}

// valueBytes is the size of what a load or a store moves: 16 for ld.v4.f32.
func (in *Instruction) valueBytes() int {
	bytes := 1
	for _, modifier := range in.Modifiers {
		if factor, isSize := bytesOrVectorLength(modifier); isSize {
			bytes *= factor
		}
	}
	return bytes
}

// bytesOrVectorLength returns the bytes of a type such as f32 or f16x2, or the length of a vector such as v4.
func bytesOrVectorLength(modifier string) (int, bool) {
	digits, isPair := strings.CutSuffix(strings.TrimLeft(modifier, "vbusf"), "x2")
	switch n, err := strconv.Atoi(digits); {
	case err != nil:
		return 0, false
	case modifier[0] == 'v':
		return n, true
	case isPair:
		return n / 4, true
	default:
		return n / 8, true
	}
}

// ParseInt reads a literal, which may be hexadecimal, octal or binary, and end in U.
func ParseInt(text string) (int, bool) {
	n, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), "U"), 0, 64)
	return int(n), err == nil
}

func numberOr(text string, fallback int) int {
	if n, ok := ParseInt(text); ok {
		return n
	}
	return fallback
}
