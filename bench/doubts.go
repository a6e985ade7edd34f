package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// askCompiler finds the defines and the structs that the source does not take as the spec means them.
func (b *binding) askCompiler(ctx context.Context) (err error) {
	w, first := b.plan.workload, b.codeOf(b.job.First)
	tuned := b.plan.tuning()
	for _, name := range tuned.Names {
		if name.Kind == workload.Define {
			err = cmp.Or(err, b.compiler.CheckTuned(ctx, first, name))
		}
	}
	if err != nil {
		return err
	}
	written := slices.DeleteFunc(slices.Clone(w.Source.Defines), func(define string) bool { return tuned.Has(strings.Split(define, "=")[0]) })
	if b.ineffectiveDefines, err = b.compiler.CheckDefines(ctx, first, written); err != nil {
		return err
	}
	if b.ineffectiveDefines == nil && !b.plan.tuned && len(b.codes) > 1 && !slices.ContainsFunc(b.codes, func(code *compile.Code) bool { return !code.SameAs(first) }) {
		for _, define := range w.Source.Defines {
			if workload.FollowsBlock(define) {
				b.ineffectiveDefines = append(b.ineffectiveDefines, fmt.Sprintf("the define %s gives the same code at every block size, "+
					"so %s never uses it or overrides it; correct its name, or leave it out", define, w.Source.Path))
			}
		}
	}
	if w.Snapshot != nil {
		return nil // its structs are the program's own bytes
	}
	b.structDoubts, err = b.compiler.CheckStructs(ctx, first, b.job.Setups[b.job.First].Arguments, w)
	return err
}

// doubts lists what the code seems to need and the spec does not give. A kernel may well run without, and do something else.
func (b *binding) doubts() (doubts []string) {
	if b.job.Snapshot != nil {
		return nil
	}
	first := b.job.Setups[b.job.First]
	code := b.codes[first.Code]
	if code.Uses.DynamicShared && first.SharedBytes == 0 {
		doubts = append(doubts, "the kernel uses dynamic shared memory, and the spec gives it no `dynamic_shared`")
	}
	for _, name := range code.UnsetConstants(b.job.Codes[first.Code].Symbols) {
		doubts = append(doubts, "the kernel reads the constant "+name+", which stays zero unless the spec's `constants` set it")
	}
	if code.PTX != "" && b.plan.shaped() && !strings.Contains(code.PTX, "%tid.y") {
		doubts = append(doubts, "the kernel never reads threadIdx.y, so a block's rows all do the same; use one-dimensional sizes")
	}
	if swapped := code.SwappedArguments(first.Arguments); swapped != nil {
		doubts = append(doubts, "the spec has the arguments "+strings.Join(swapped, ", ")+" in another order than the source")
	}
	return append(doubts, b.structDoubts...)
}

// weakChecks lists what a pass does not prove.
func (s *sweep) weakChecks() (doubts []string) {
	for i, b := range s.bound.job.Buffers {
		if hidden := s.checker.Hidden[i]; hidden > 0 {
			doubts = append(doubts, fmt.Sprintf("the sum of %s cannot show an error in %s of it, beside others that are far larger; "+
				"give the large ones a buffer of their own, or check each element", b.Name, count.Of(hidden, "element")))
		}
	}
	return doubts
}

func (b *binding) debugCode() string {
	if !b.codeOf(b.job.First).Uses.Debug {
		return ""
	}
	return "the kernel is debug code (-G), which is not optimised, so neither its times nor its best size hold for a release build. " +
		"Compile it without -G; -lineinfo keeps the line numbers"
}

// withWarnings adds to an error what the compiler showed, since there will be no record to hold it.
func (b *binding) withWarnings(err error) error {
	for _, warning := range slices.Concat(b.ineffectiveDefines, b.doubts(), []string{b.debugCode()}) {
		if warning != "" {
			err = fmt.Errorf("%w\nwarning: %s", err, warning)
		}
	}
	return err
}
