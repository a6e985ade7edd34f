package kernels

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/blocksweep/blocksweep/kernels/integrate"
	"github.com/blocksweep/blocksweep/kernels/internal/reference"
	"github.com/blocksweep/blocksweep/kernels/latency"
	"github.com/blocksweep/blocksweep/kernels/moveout"
	"github.com/blocksweep/blocksweep/kernels/polynomial"
	"github.com/blocksweep/blocksweep/kernels/polynomialshared"
	"github.com/blocksweep/blocksweep/kernels/reduce"
	"github.com/blocksweep/blocksweep/kernels/saxpy"
	"github.com/blocksweep/blocksweep/kernels/saxpyvec4"
	"github.com/blocksweep/blocksweep/kernels/stencil"
)

var builtins = []reference.Kernel{
	saxpy.Kernel, saxpyvec4.Kernel, moveout.Kernel, integrate.Kernel, latency.Kernel,
	polynomial.Kernel, polynomialshared.Kernel, reduce.Kernel, stencil.Kernel,
}

// Builtins returns the kernels that ship with sweep.
func Builtins() ([]*Spec, error) {
	specs := make([]*Spec, len(builtins))
	for i, kernel := range builtins {
		var err error
		if specs[i], err = readBuiltin(kernel); err != nil {
			return nil, fmt.Errorf("reading a built-in kernel: %w", err)
		}
	}
	return specs, nil
}

func readBuiltin(kernel reference.Kernel) (*Spec, error) {
	text, err := fs.ReadFile(kernel.Files, "spec.yaml")
	if err != nil {
		return nil, err
	}
	spec, err := Parse(text, "spec.yaml")
	if err != nil {
		return nil, err
	}
	ptx, err := fs.ReadFile(kernel.Files, spec.Source.Path)
	spec.Source.PTX, spec.expect, spec.text, spec.origin = string(ptx), kernel.Expect, "", spec.Name()
	return spec, err
}

// Builtin returns a built-in kernel by name, in any letter case.
func Builtin(name string) (*Spec, error) {
	specs, err := Builtins()
	if err != nil {
		return nil, err
	}
	names := make([]string, len(specs))
	for i, spec := range specs {
		if names[i] = spec.Name(); strings.EqualFold(names[i], name) {
			return spec, nil
		}
	}
	return nil, fmt.Errorf("unknown kernel %q; choose one of %s, or name a .cu, .ptx, .cubin, .fatbin or .yaml file", name, strings.Join(names, ", "))
}
