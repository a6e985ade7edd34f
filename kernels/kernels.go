// Package kernels says what to run: a built-in kernel, or one of your own that a spec describes.
// Package bench measures either. docs/spec.md lists a spec's keys.
package kernels

import (
	"embed"
	"fmt"
	"strings"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/spec"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
	"github.com/blocksweep/blocksweep/kernels/internal/reference"
)

//go:embed */spec.yaml */*.ptx
var builtinFiles embed.FS

// Dim is the shape of a block, with the sides X, Y and Z. An unused side is 1.
type Dim = dim.Dim

// Linear returns one-dimensional blocks of these sizes.
func Linear(sizes ...int) []Dim {
	blocks := make([]Dim, len(sizes))
	for i, size := range sizes {
		blocks[i] = dim.Of(size)
	}
	return blocks
}

// Source says where a kernel's code is (Path, or PTX), which kernel is meant (Entry), and how to compile it (Include, Defines, Options).
type Source = workload.Source

// Parameter is a number that users may set. It has a Name, an About and a Default.
type Parameter = workload.Parameter

// Spec describes a kernel and its arguments for any values of its parameters. Its field Source may be changed before a sweep.
type Spec workload.Kernel // not an alias, so that the methods that only bench needs stay out of sight

// Load reads a spec from a YAML file. Sweeping it compiles and runs the code that it names.
func Load(path string) (*Spec, error) { return toPublicSpec(spec.Load(path)) }

// Parse reads a spec as if it were in this file. The paths in it are relative to that file's folder.
func Parse(data []byte, path string) (*Spec, error) { return toPublicSpec(spec.Parse(data, path)) }

func toPublicSpec(s *spec.Spec, err error) (*Spec, error) {
	if err != nil {
		return nil, err
	}
	return (*Spec)(s.Kernel()), nil
}

// Builtins names the kernels that ship with sweep.
func Builtins() []string {
	return lists.Map(reference.Builtins, func(b reference.Builtin) string { return b.Name })
}

// Builtin returns a built-in kernel by name, in any letter case.
func Builtin(name string) (*Spec, error) {
	for _, b := range reference.Builtins {
		if strings.EqualFold(b.Name, name) {
			return toPublicSpec(spec.LoadBuiltin(builtinFiles, b.Name, b.CPUReference))
		}
	}
	return nil, fmt.Errorf("unknown kernel %q%s; choose one of %s, or name a .cu, .ptx, .cubin, .fatbin or .yaml file",
		name, suggest.DidYouMean(name, Builtins()), strings.Join(Builtins(), ", "))
}

// Name returns the spec's own name, or else its file's.
func (s *Spec) Name() string { return (*workload.Kernel)(s).Description().Name }

// About returns one line on what the kernel does.
func (s *Spec) About() string { return (*workload.Kernel)(s).Description().About }

// Parameters lists what a sweep may set.
func (s *Spec) Parameters() []Parameter { return (*workload.Kernel)(s).Description().Parameters }
