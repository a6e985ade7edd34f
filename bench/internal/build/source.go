package build

import (
	"context"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// checkDefinesAndWarn asks the compiler how the source takes the defines, and the subject what else to warn of.
func checkDefinesAndWarn(ctx context.Context, b *Build) error {
	source, first, tuned := b.Plan.Workload.Source, b.CodeOf(b.Job.FirstConfig), b.Plan.Tuning()
	var tunedDefines []string
	for _, name := range tuned.Names {
		if name.Kind != workload.Define {
			continue
		}
		tunedDefines = append(tunedDefines, name.Name)
		if err := b.Compiler.CheckTunedDefine(ctx, first, name); err != nil {
			return err
		}
	}
	b.macros, b.macrosInHeaders = first.MacrosDefinedAndUsedInHeaders(tunedDefines)
	b.externCNames = first.ExternCNames()

	written := lists.Filter(source.Defines, func(define string) bool {
		name, _ := workload.SplitDefine(define)
		return !tuned.IsTuned(name)
	})
	warnings, err := b.Compiler.CheckDefines(ctx, first, written)
	if err != nil {
		return err
	}
	hasAllBlocks, isOther := b.Plan.ChooseFirstToBuild == nil, func(code *compile.Code) bool { return !code.HasSamePTX(first) }
	if warnings == nil && hasAllBlocks && len(b.Codes) > 1 && !slices.ContainsFunc(b.Codes, isOther) {
		for _, define := range lists.Filter(source.Defines, workload.DefineDependsOnBlock) {
			warnings = append(warnings, fmt.Sprintf("the define %s gives the same code at every block size, "+
				"so %s never uses it or overrides it; correct its name, or leave it out", define, source.Path))
		}
	}
	warn := func(code results.WarningCode, messages ...string) {
		for _, message := range messages {
			b.Warnings = append(b.Warnings, results.Warning{Code: code, Message: message})
		}
	}
	warn(results.WarnIneffectiveDefine, warnings...)
	if ofSubject := b.Plan.Subject.Warnings; ofSubject != nil {
		warnings, err = ofSubject(ctx, b)
		warn(results.WarnDoubtfulSpec, warnings...)
	}
	if first.EntryProperties.Debug {
		warn(results.WarnDebugCode, "the kernel is debug code (-G), which is not optimised, "+
			"so neither its times nor its best size hold for a release build. Compile it without -G; -lineinfo keeps the line numbers")
	}
	return err
}
