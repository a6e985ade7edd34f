package build

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// inspectSource asks the compiler how the source takes the defines, and the subject what else to warn of.
func inspectSource(ctx context.Context, b *Build) (err error) {
	source, first, tuned := b.Plan.Workload.Source, b.CodeOf(b.Job.First), b.Plan.Tuning()
	var tunedDefines []string
	for _, name := range tuned.Names {
		if name.Kind != workload.Define {
			continue
		}
		tunedDefines = append(tunedDefines, name.Name)
		if err := b.Compiler.CheckTuned(ctx, first, name); err != nil {
			return err
		}
	}
	b.macros, b.macrosInHeaders = first.OwnMacros(tunedDefines)
	b.externC = first.ExternCNames()

	written := slices.DeleteFunc(slices.Clone(source.Defines), func(define string) bool { return tuned.Has(strings.Split(define, "=")[0]) })
	if b.defineWarnings, err = b.Compiler.CheckDefines(ctx, first, written); err != nil {
		return err
	}
	isOther := func(code *compile.Code) bool { return !code.SameAs(first) }
	if b.defineWarnings == nil && !b.Plan.VariesNames && len(b.Codes) > 1 && !slices.ContainsFunc(b.Codes, isOther) {
		for _, define := range source.Defines {
			if workload.FollowsBlock(define) {
				b.defineWarnings = append(b.defineWarnings, fmt.Sprintf("the define %s gives the same code at every block size, "+
					"so %s never uses it or overrides it; correct its name, or leave it out", define, source.Path))
			}
		}
	}
	if warnings := b.Plan.Subject.Warnings; warnings != nil {
		b.specWarnings, err = warnings(ctx, b)
	}
	return err
}

// Warnings are what the compiler has shown.
func (b *Build) Warnings() (all []results.Warning) {
	for _, message := range b.defineWarnings {
		all = append(all, results.Warning{Code: results.WarnDefine, Message: message})
	}
	for _, message := range b.specWarnings {
		all = append(all, results.Warning{Code: results.WarnSpec, Message: message})
	}
	if b.CodeOf(b.Job.First).Uses.Debug {
		all = append(all, results.Warning{Code: results.WarnDebugCode, Message: "the kernel is debug code (-G), which is not optimised, " +
			"so neither its times nor its best size hold for a release build. Compile it without -G; -lineinfo keeps the line numbers"})
	}
	return all
}
