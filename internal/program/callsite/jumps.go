package callsite

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// A function whose last statement is a launch jumps to the kernel's stub, and is gone from the stack. Debug information lists such jumps.

// function is one with code of its own.
type function struct {
	unit *compileUnit
	scope
}

func (m *module) functionAt(address uint64) (function, bool) {
	if u := m.unitAt(address); u != nil {
		if scopes := u.scopesAt(address); len(scopes) > 0 {
			return function{u, scopes[0]}, true
		}
	}
	return function{}, false
}

func (f function) calls() []call {
	return lists.Filter(f.unit.calls, func(c call) bool { return f.hasAddress(c.returnAddress - 1) })
}

// calleesOf returns a call's function and the compiler's clones of it. One of another file is found by its symbol.
func (m *module) calleesOf(u *compileUnit, c call) (found []function) {
	for _, s := range u.scopes {
		if s.entry.Tag == dwarf.TagSubprogram && c.callee != 0 &&
			slices.Contains([]any{s.entry.Offset, s.entry.Val(dwarf.AttrAbstractOrigin), s.entry.Val(dwarf.AttrSpecification)}, any(c.callee)) {
			found = append(found, function{u, s})
		}
	}
	if found != nil || c.callee == 0 {
		return found
	}
	name := cmp.Or(u.attribute(c.callee, dwarf.AttrLinkageName), u.attribute(c.callee, dwarf.AttrName))
	if i := slices.IndexFunc(m.symbols, func(s elf.Symbol) bool { return s.Name == name }); i >= 0 {
		if f, ok := m.functionAt(m.symbols[i].Value); ok {
			return []function{f}
		}
	}
	return nil
}

// tailCallsBetween returns the frames that are missing between a call and the next inner one on the stack: one list for each way
// that leads there, innermost first. Mostly that is one empty list.
func (m *module) tailCallsBetween(outer, inner uint64) [][]Frame {
	none := [][]Frame{nil}
	caller, hasCaller := m.functionAt(outer - 1)
	target, hasTarget := m.functionAt(inner - 1)
	if !hasCaller || !hasTarget {
		return none
	}
	calls := caller.calls()
	var callees []function
	if i := slices.IndexFunc(calls, func(c call) bool { return c.returnAddress == outer }); i >= 0 {
		callees = m.calleesOf(caller.unit, calls[i])
	}
	if callees == nil && target.isStub() && !caller.hasChevronLaunch() {
		callees = launchersInUnitOf(target) // it has called one of them through a pointer
	}
	const mostJumps = 6
	if ways := m.tailCallPaths(callees, target, mostJumps); ways != nil {
		return ways
	}
	return none
}

func (m *module) tailCallPaths(functions []function, target function, jumpsLeft int) (ways [][]Frame) {
	if slices.ContainsFunc(functions, func(f function) bool { return f.entry == target.entry }) {
		return [][]Frame{nil}
	}
	var throughPointers [][]Frame
	for _, f := range functions {
		for _, c := range f.calls() {
			if !c.isTailCall || jumpsLeft == 0 {
				continue
			}
			if c.callee == 0 {
				throughPointers = append(throughPointers, m.framesAt(c.returnAddress))
			}
			for _, way := range m.tailCallPaths(m.calleesOf(f.unit, c), target, jumpsLeft-1) {
				ways = append(ways, slices.Concat(way, m.framesAt(c.returnAddress)))
			}
		}
	}
	if ways == nil {
		return throughPointers
	}
	return ways
}

func (f function) isStub() bool {
	return strings.Contains(f.unit.attribute(f.entry.Offset, dwarf.AttrName), "__device_stub_")
}

// hasChevronLaunch reports whether it has a <<< >>>.
func (f function) hasChevronLaunch() bool {
	return slices.ContainsFunc(f.calls(), func(c call) bool { return f.unit.attribute(c.callee, dwarf.AttrName) == "__cudaPushCallConfiguration" })
}

func launchersInUnitOf(stub function) (found []function) {
	for _, s := range stub.unit.scopes {
		if f := (function{stub.unit, s}); s.entry.Tag == dwarf.TagSubprogram && f.hasChevronLaunch() {
			found = append(found, f)
		}
	}
	return found
}
