package tune

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// Record puts the screened points into a record that has only those of the last timing.
func (t *Strategy) Record(run *results.Run) {
	timedLast := map[results.Configuration]results.Point{}
	for _, p := range run.Points {
		timedLast[p.BlockAndTunedOnly()] = p
	}
	run.Points = engine.CopyPoints(t.tuner.Points)
	for i, first := range run.Points {
		if p, ok := timedLast[first.BlockAndTunedOnly()]; ok && p.Status != results.NotRun {
			p.Trial, p.Build = first.Trial, first.Build
			run.Points[i] = p
		}
	}
	if len(run.Points) == 0 {
		return
	}
	if run.Kernel.CheckedAgainst == results.OtherBlockSizes {
		run.Kernel.CheckedAgainst = results.UntunedKernel
	}
	run.Kernel.Threads = t.sweep.Build.Launches[t.sweep.Build.Job.FirstConfig].ThreadsWithWork
	if t.whyNotResumed != "" {
		run.Warnings = append(run.Warnings, results.Warning{Code: results.WarnNotResumed, Message: "the tuning was not resumed but started again, since " + t.whyNotResumed})
	}
	run.Tuning = t.tuningRecord()
	run.Tuning.CurveValues, run.Tuning.CurveKernel = t.curveValuesAndKernel(run.Kernel)
}

func (t *Strategy) tuningRecord() *results.Tuning {
	r := &results.Tuning{
		Names: []results.TunedName{}, Constants: map[string]string{}, CompileTimeoutSeconds: t.plan().CompileTimeout.Seconds(),
		Tried: t.tuner.Tried, ResumedPoints: t.resumedPoints, ResumeKey: t.resumeKey,
		BudgetConfigurations: t.Budget.Configurations, BudgetSeconds: t.Budget.Time.Seconds(), SpentSeconds: seconds(t.spent()),
		UntunedBlock: t.untuned.Block, Untuned: t.untuned.Tuned, NamesWithAssumedValue: t.plan().Tuning().AssumedNames,
	}
	r.SpaceSize, r.SizeEstimated = t.tuner.SpaceSize()
	for _, name := range t.plan().Tuning().Names {
		r.Names = append(r.Names, results.TunedName{Name: name.Name, Kind: string(name.Kind), Values: name.Values})
	}
	for _, define := range slices.Concat(t.plan().Workload.DerivedFormulas, t.plan().Workload.Source.Defines) {
		name, value := workload.SplitDefine(define)
		if side := slices.Index([]string{"block_x", "block_y", "block_z"}, value); side >= 0 {
			r.BlockSideNames[side] = name
		} else if value == "block" && !t.plan().MultiDimBlocks {
			r.BlockSideNames[0] = name
		}
	}
	for _, derived := range t.plan().Workload.DerivedFormulas {
		if name, value, _ := strings.Cut(derived, "="); !math.IsNaN(tuning.NumberOrNaN(value)) {
			r.Constants[name] = value
		}
	}
	return r
}

// curveValuesAndKernel describes the code at the winning values. Before those have been timed, it has only the untuned kernel's to go by.
func (t *Strategy) curveValuesAndKernel(k results.Kernel) (results.TunedValues, results.Kernel) {
	k.SpecYAML, k.UnexpandedBuild, k.Macros, k.MacrosInHeaders = "", nil, nil, nil
	i := slices.IndexFunc(t.sweep.Points, func(p *results.Point) bool { return p.Tuned == *t.tuner.CurveValues && p.Status == results.OK })
	if i < 0 {
		return cmp.Or(t.tuner.Best(), t.tuner.Points[0]).Tuned, k
	}
	p := t.sweep.Points[i]
	code, fit := t.sweep.Build.CodeOf(p.BlockAndTunedOnly()), t.sweep.Fits[p]
	k.Entry, k.SHA256, k.Threads, k.CompiledPerBlockSize = code.Name, code.SHA256(), t.sweep.MaxGridThreads, t.sweep.Build.CodePerSize(p.BlockAndTunedOnly())
	k.Usage, k.LocalBytes, k.LargestBlock = fit.Usage, fit.LocalBytes, fit.LargestBlock
	k.Usage.DynamicSharedBytes = 0
	return p.Tuned, k
}
