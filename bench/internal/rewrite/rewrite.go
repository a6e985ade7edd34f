// Package rewrite makes altered copies of a kernel's PTX. It has what the passes in its folders share, and the cap on registers.
package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

// Copy is a module with edits for one kernel. Every edit is placed in the text as it was parsed, so passes need not know of each other.
type Copy struct {
	*ptx.Module
	Kernel        *ptx.Function
	KeptFunctions []*ptx.Function
	edits         []edit
}

type edit struct {
	ptx.Span
	code string
}

// NewCopy leaves out the other kernels, unless something refers to them. That spares the compiler their work.
// It holds the kernel to this many registers a thread, unless that is 0.
func NewCopy(text, entry string, registers int) (*Copy, error) {
	m := ptx.Parse(text)
	kernel, err := m.Kernel(entry)
	if err != nil {
		return nil, err
	}
	c, mentions := &Copy{Module: m, Kernel: kernel}, ptx.CountWords(m.Text)
	for _, f := range m.Functions {
		if !f.IsKernel || f == kernel || f.Body.End == len(m.Text) || mentions[f.Name] > 1 {
			c.KeptFunctions = append(c.KeptFunctions, f)
			continue
		}
		before := strings.TrimSuffix(strings.TrimRight(m.Text[:f.Start], " \t\n"), f.Linkage)
		c.Replace(ptx.Span{Start: len(before), End: f.Body.End + 1}, "\n")
	}
	if registers == 0 {
		return c, nil
	}
	// Such a kernel waits until its block has the registers that it asks for, which under a cap is never.
	if ptx.HasInstruction(c.KeptFunctions, "setmaxnreg") {
		return nil, errors.New("the kernel shares out its own registers with setmaxnreg, so it would hang under a cap")
	}
	c.Replace(kernel.Directives[".maxnreg"].Span, "")
	c.Replace(kernel.Directives[".minnctapersm"].Span, "")
	c.Insert(kernel.Body.Start-len("{"), fmt.Sprintf(" .maxnreg %d ", registers))
	return c, nil
}

// CapRegisters returns the PTX with one kernel held to this many registers a thread.
func CapRegisters(text, entry string, registers int) (string, error) {
	c, err := NewCopy(text, entry, registers)
	if err != nil {
		return "", err
	}
	return c.editedPTX(), nil
}

// Replace takes a span that no other edit overlaps.
func (c *Copy) Replace(s ptx.Span, code string) { c.edits = append(c.edits, edit{s, code}) }

// Insert puts code after what has been inserted at the same place.
func (c *Copy) Insert(at int, code string) { c.Replace(ptx.Span{Start: at, End: at}, code) }

// EditedPTXWith returns the edited PTX, with a pass's own variables and functions before all of the module's.
func (c *Copy) EditedPTXWith(declarations string, needs64Bits bool) (string, error) {
	headerEnd := max(c.Target.End, c.AddressSize.End)
	if c.Target.Values == nil || headerEnd > c.Functions[0].Start || needs64Bits && !slices.Contains(c.AddressSize.Values, "64") {
		return "", fmt.Errorf("the PTX of %s does not start with a .target and 64-bit addresses", c.Kernel.Name)
	}
	c.Insert(headerEnd, declarations)
	return c.editedPTX(), nil
}

func (c *Copy) editedPTX() string {
	slices.SortStableFunc(c.edits, func(a, b edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	var out strings.Builder
	copied := 0
	for _, e := range c.edits {
		out.WriteString(c.Text[copied:max(copied, e.Start)]) // edits of damaged text may overlap
		out.WriteString(e.code)
		copied = max(copied, e.End)
	}
	return out.String() + c.Text[copied:]
}

// Propagate finds a value for each register that a function writes, whatever the order of its instructions.
// All begin as start. update gives the next value of an instruction's nth result, until none changes or the passes run out.
func Propagate[T comparable](f *ptx.Function, values map[string]T, start T, passes int, update func(in *ptx.Instruction, nth int, old T) T) {
	code := slices.DeleteFunc(slices.Clone(f.Code().Instructions), func(in *ptx.Instruction) bool {
		return len(in.Operands) < 2 || in.Operands[0].IsAddress() || in.Is("bar", "barrier", "brx")
	})
	for _, in := range code {
		for _, name := range in.Operands[0].Names {
			values[name] = start
		}
	}
	for changed := true; changed && passes > 0; passes-- {
		changed = false
		for _, in := range code {
			for nth, name := range in.Operands[0].Names {
				next := update(in, nth, values[name])
				values[name], changed = next, changed || next != values[name]
			}
		}
	}
}
