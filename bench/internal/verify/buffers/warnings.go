package buffers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// specWarnings lists what the code seems to need and the spec does not give. A kernel may well run without, and do something else.
func specWarnings(ctx context.Context, b *build.Build) (warnings []string, _ error) {
	first := b.Job.Setups[b.Job.FirstConfig]
	code := b.Codes[first.CodeIndex]
	if code.EntryProperties.DynamicShared && first.SharedBytes == 0 {
		warnings = append(warnings, "the kernel uses dynamic shared memory, and the spec gives it no `dynamic_shared`")
	}
	for _, name := range code.UnsetConstants(b.Job.Codes[first.CodeIndex].ConstantSymbols) {
		warnings = append(warnings, "the kernel reads the constant "+name+", which stays zero unless the spec's `constants` set it")
	}
	if code.PTX != "" && b.Plan.MultiDimBlocks && code.EntryProperties.IgnoresThreadIdx[1] {
		warnings = append(warnings, "the kernel never reads threadIdx.y, so a block's rows all do the same; use one-dimensional sizes")
	}
	if swapped := code.SwappedArguments(first.Arguments); swapped != nil {
		warnings = append(warnings, "the spec has the arguments "+strings.Join(swapped, ", ")+" in another order than the source")
	}
	ofStructs, err := b.Compiler.CheckStructs(ctx, code, first.Arguments, b.Plan.Workload)
	return append(warnings, ofStructs...), err
}

func (v verifier) Warn(run *results.Run) {
	s := v.sweep
	ofSpec := slices.Concat([]string{s.Warning(results.WarnDoubtfulSpec)}, v.uncheckableTermWarnings(), faultHints(s))
	s.Warn(results.WarnDoubtfulSpec, strings.Join(slices.DeleteFunc(ofSpec, func(message string) bool { return message == "" }), "; "))
	s.Warn(results.WarnWritesNothing, v.noOutputWarning(run))
	s.Warn(results.WarnNotFinite, notFiniteWarning(run))
	s.Warn(results.WarnThreadsVary, threadCountVariesWarning(run))
}

// uncheckableTermWarnings lists what a pass does not prove.
func (v verifier) uncheckableTermWarnings() (warnings []string) {
	for i, b := range v.job.Buffers {
		if hidden := v.uncheckableTerms[i]; hidden > 0 {
			warnings = append(warnings, fmt.Sprintf("the sum of %s cannot show an error in %s of it, beside others that are far larger; "+
				"give the large ones a buffer of their own, or check each element", b.Name, count.Of(hidden, "element")))
		}
	}
	return warnings
}

// faultHints names the keys that may cure a fault, of which the driver says only that it happened.
func faultHints(s *engine.Sweep) (hints []string) {
	if !slices.ContainsFunc(s.Points, func(p *results.Point) bool { return p.Status == results.Fault }) {
		return nil
	}
	code := s.Build.CodeOf(s.Build.Job.FirstConfig)
	if code.EntryProperties.UnboundedStack {
		hints = append(hints, "the kernel is recursive or calls alloca, and may need more than its stack of "+count.Bytes(s.Facts.StackBytes)+" a thread; raise `stack`")
	}
	if code.EntryProperties.UsesDeviceHeap {
		hints = append(hints, "the kernel calls malloc, which returns null once its heap of "+count.Bytes(s.Facts.HeapBytes)+" is used up; raise `heap`")
	}
	if code.EntryProperties.SyncsGrid && !s.IsCooperative() {
		hints = append(hints, "the kernel calls grid.sync(), which faults unless the launch is cooperative; leave `cooperative` out")
	}
	if code.PTX == "" {
		hints = append(hints, "a bare cubin does not show recursion or grid.sync(); if the kernel has them, set `stack` or `cooperative`")
	}
	return hints
}

func threadCountVariesWarning(run *results.Run) string {
	least, most := run.ThreadCountRange()
	if least == most || run.Points[0].Configuration(run.Settings.Vary).Grid > 0 {
		return ""
	}
	return fmt.Sprintf("the spec's grid does not hold the thread count fixed: it goes from %s to %s. "+
		"The sizes are compared as ways to do the same work", count.WithCommas(least), count.WithCommas(most))
}

// noOutputWarning is about the output that the sizes agree on.
func (v verifier) noOutputWarning(run *results.Run) string {
	var idle []string
	var written int64
	for _, o := range run.Outputs {
		if o.WrittenElements == 0 && !o.InPlace {
			idle = append(idle, o.Name)
		}
		written += o.WrittenElements
	}
	switch {
	case written == 0 && len(engine.TimedPoints(v.sweep.Points)) > 0 && len(v.changedVars) == 0:
		return "the kernel writes nothing, so the times may be of no real work. Check its arguments, and which buffers are outputs"
	case idle != nil:
		return "the kernel writes nothing to " + strings.Join(idle, ", ") + ". Check its arguments, and which buffers are outputs"
	}
	return ""
}

func notFiniteWarning(run *results.Run) string {
	for _, o := range run.Outputs {
		if o.MostlyNotFinite() {
			return fmt.Sprintf("%s of the %s values written to %s are NaN or infinite, so comparing them proves little. Give the kernel inputs that suit it",
				count.WithCommas(o.NotFiniteElements), count.WithCommas(o.WrittenElements), o.Name)
		}
	}
	return ""
}
