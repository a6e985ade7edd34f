// Package ptx parses PTX, and reads the few facts about its kernels that the driver does not report.
package ptx

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// Span is a range of bytes in a Module's text.
type Span struct{ Start, End int }

// Module is parsed PTX.
type Module struct {
	Text                         string // without its comments, but with the same line numbers
	Version, Target, AddressSize Directive
	Declarations                 []Declaration // outside the functions
	Functions, Prototypes        []*Function   // with a body, and without

	deviceFunctions map[string]*Function
	files           map[string]string // by the number that .file gives each
}

// Directive is one such as .maxntid 256, 1, 1.
type Directive struct {
	Span
	Values []string
}

// Declaration is that of a variable or a parameter.
type Declaration struct {
	Span
	Name, Space      string // the state space has no dot
	Linkage          string // such as .extern
	TypeLetter       byte   // as a Parameter's; 0 for a predicate or a texture
	Bytes            int    // of one element, if it is Unsized
	Unsized, Pointer bool   // declared with [], and with .ptr
	Initialiser      *Operand
}

// Function is a kernel or a device function.
type Function struct {
	Name, Linkage       string
	IsKernel            bool
	Results, Parameters []Declaration
	Directives          map[string]Directive
	Start, NameEnd      int         // it starts at .entry or .func
	ParameterList, Body Span        // with its parentheses, and without its braces
	Code                func() Code // parses the body when first called, since few of a module's kernels matter
}

// Code is what a function's body holds, in all its scopes.
type Code struct {
	Declarations        []Declaration
	Instructions        []*Instruction
	InstructionsAtLabel map[string][]int // the index of the instruction that follows, for each scope that has the label
}

// TextAt returns the text of a span.
func (m *Module) TextAt(s Span) string { return m.Text[s.Start:s.End] }

// Kernel finds a kernel by its entry name.
func (m *Module) Kernel(name string) (*Function, error) {
	for _, f := range m.Functions {
		if f.IsKernel && f.Name == name {
			return f, nil
		}
	}
	return nil, fmt.Errorf("the PTX has no kernel %q", name)
}

// VariablesInSpaces returns the variables in some state spaces that the module and these functions declare.
func (m *Module) VariablesInSpaces(functions []*Function, spaces ...string) map[string]Declaration {
	all, found := slices.Clone(m.Declarations), map[string]Declaration{}
	for _, f := range functions {
		all = append(all, f.Code().Declarations...)
	}
	for _, d := range all {
		if slices.Contains(spaces, d.Space) {
			found[d.Name] = d
		}
	}
	return found
}

// ParameterIndex is -1 for a name that is no parameter's.
func (f *Function) ParameterIndex(name string) int {
	return slices.IndexFunc(f.Parameters, func(d Declaration) bool { return d.Name == name })
}

// Instructions returns those of several functions.
func Instructions(functions []*Function) (all []*Instruction) {
	for _, f := range functions {
		all = append(all, f.Code().Instructions...)
	}
	return all
}

// HasInstruction reports whether one of the functions has an instruction of this name.
func HasInstruction(functions []*Function, name string) bool {
	return slices.ContainsFunc(Instructions(functions), func(in *Instruction) bool { return in.Is(name) })
}

// CountWordsInBodies counts the words in the bodies of some functions.
func (m *Module) CountWordsInBodies(functions ...*Function) map[string]int {
	bodies := lists.Map(functions, func(f *Function) string { return m.TextAt(f.Body) })
	return CountWords(strings.Join(bodies, "\n"))
}

// Calls is all that a kernel reaches.
type Calls struct {
	ReachedFunctions []*Function // the kernel first
	CalleeNames      []string    // also those with no body, and registers for calls through pointers
	Recursive        bool
}

// Calls follows a kernel's call instructions.
func (m *Module) Calls(kernel *Function) Calls {
	return m.walkCallGraph(kernel, func(f *Function) (names []string) {
		for _, in := range f.Code().Instructions {
			if callee, _ := in.Callee(); in.Is("call") {
				names = append(names, callee.Text)
			}
		}
		return names
	})
}

// reachableFunctions returns a kernel, and the device functions that it calls or takes the address of.
// mayRun takes a call through a pointer, such as a virtual one, to reach every device function.
func (m *Module) reachableFunctions(kernel *Function) (named, mayRun []*Function) {
	calls := m.walkCallGraph(kernel, func(f *Function) []string { return slices.Sorted(maps.Keys(m.CountWordsInBodies(f))) })
	if !slices.Contains(calls.CalleeNames, ".callprototype") && !slices.Contains(calls.CalleeNames, ".calltargets") {
		return calls.ReachedFunctions, calls.ReachedFunctions
	}
	return calls.ReachedFunctions, append(slices.Collect(maps.Values(m.deviceFunctions)), kernel)
}

func (m *Module) walkCallGraph(kernel *Function, namesIn func(*Function) []string) (c Calls) {
	onStack := map[*Function]bool{}
	var visit func(f *Function)
	visit = func(f *Function) {
		c.ReachedFunctions, onStack[f] = append(c.ReachedFunctions, f), true
		for _, name := range namesIn(f) {
			callee := m.deviceFunctions[name]
			isCaller, seen := onStack[callee]
			c.CalleeNames, c.Recursive = append(c.CalleeNames, name), c.Recursive || isCaller
			if callee != nil && !seen {
				visit(callee)
			}
		}
		onStack[f] = false
	}
	visit(kernel)
	return c
}
