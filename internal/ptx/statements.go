package ptx

import (
	"iter"
	"regexp"
	"strconv"
	"strings"
)

// Statement is an instruction or a label in a function's body.
type Statement struct {
	Start    int // in the body
	Label    bool
	Guard    string   // such as %p1 or !%p1; empty if there is none
	Opcode   string   // such as ld.global.f32
	Operands []string // as written
}

// Name is the opcode without its modifiers.
func (s Statement) Name() string {
	name, _, _ := strings.Cut(s.Opcode, ".")
	return name
}

// Has reports whether the opcode has one of these modifiers. A state space matches with or without its ::part.
func (s Statement) Has(modifiers ...string) bool {
	for _, m := range modifiers {
		if strings.Contains(s.Opcode+".", "."+m+".") || strings.Contains(s.Opcode, "."+m+"::") {
			return true
		}
	}
	return false
}

// AccessBytes is how much an instruction reads or writes at an address.
func (s Statement) AccessBytes() int {
	bytes := 1
	if s.Name() == "cp" && len(s.Operands) > 2 {
		return numberOr(s.Operands[2], 0)
	}
	for modifier := range strings.SplitSeq(s.Opcode, ".") {
		digits := strings.TrimLeft(modifier, "vbusf")
		digits, pair := strings.CutSuffix(digits, "x2")
		switch n, err := strconv.Atoi(digits); {
		case err != nil:
		case modifier[0] == 'v':
			bytes *= n
		case pair:
			bytes *= n / 4
		default:
			bytes *= n / 8
		}
	}
	return bytes
}

// Integer reads a literal, which may be hexadecimal, octal or binary, and end in U. It is 0 and false for anything else.
func Integer(operand string) (int, bool) {
	n, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(operand), "U"), 0, 64)
	if err != nil {
		return 0, false
	}
	return int(n), true
}

// Names returns the registers and symbols in an operand.
func Names(operand string) []string { return namePattern.FindAllString(operand, -1) }

var (
	// A label before a directive names a prototype or a list of targets, and no place in the code.
	placePattern     = regexp.MustCompile(`^[\w$%]+\s*:\s*(\.(?:callprototype|calltargets|branchtargets))?`)
	statementPattern = regexp.MustCompile(`(?s)^(?:@\s*(!?)\s*([\w$%]+)\s+)?([a-z][\w.:]*)(.*)`)
)

// Statements passes over declarations, other directives and braces.
func Statements(body string) iter.Seq[Statement] {
	return func(yield func(Statement) bool) {
		for rest := body; rest != ""; {
			rest = strings.TrimLeft(rest, " \t\r\n{}")
			s, end := Statement{Start: len(body) - len(rest)}, ";"
			if place := placePattern.FindStringSubmatch(rest); place != nil && place[1] == "" {
				s.Label, end = true, ":"
			} else if place != nil {
				_, rest, _ = strings.Cut(rest, end)
				continue
			} else if strings.HasPrefix(rest, ".loc ") || strings.HasPrefix(rest, ".loc\t") {
				end = "\n"
			}
			var text string
			text, rest, _ = strings.Cut(rest, end)
			if match := statementPattern.FindStringSubmatch(text); match != nil && !s.Label {
				s.Guard, s.Opcode, s.Operands = match[1]+match[2], match[3], operandPattern.FindAllString(match[4], -1)
			}
			if (s.Label || s.Opcode != "") && !yield(s) {
				return
			}
		}
	}
}
