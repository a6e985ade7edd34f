// Package request turns what flags or a suite ask for into a plan: it finds the kernel, and gives a file with no spec one.
package request

import (
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/kernels"
)

// Request is what to measure. A zero field takes its default.
type Request struct {
	Kernel                    string // a built-in's name, or a path
	Entry                     string
	Source                    string // to compile in the place of a capture's code
	Include, Defines, Options []string
	// Plan has all but the kernel.
	Plan    bench.Plan
	IfTuned TuningLimits // what a suite gives all its kernels; it does not make a sweep a tuned one
}

// TuningLimits bound the time of a tuned sweep.
type TuningLimits struct {
	Budget         bench.Budget
	CompileTimeout time.Duration
}

// defaultTuningLimitsFor returns the part of IfTuned that applies to a kernel.
func (r Request) defaultTuningLimitsFor(kernel *kernels.Spec) TuningLimits {
	r.Plan.Kernel = kernel
	if !r.Plan.Kind().HasBudget() {
		return TuningLimits{}
	}
	return r.IfTuned
}

// IsBuiltin reports whether the kernel has neither a folder nor an extension. A capture in the current folder is ./NAME.
func (r Request) IsBuiltin() bool { return !strings.ContainsAny(r.Kernel, "./") }
