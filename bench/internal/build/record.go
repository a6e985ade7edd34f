package build

import (
	"cmp"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// Record fills in what a run was made from.
func (b *Build) Record(run *results.Run) {
	w, first, code := b.Plan.Workload, b.Launches[b.Job.FirstConfig], b.CodeOf(b.Job.FirstConfig)
	run.Kernel = results.Kernel{
		Name: w.Name, SpecYAML: w.SpecYAML, Parameters: w.Parameters, UnexpandedBuild: &results.Build{Defines: w.Source.Defines},
		Entry: code.Name, SHA256: code.SHA256(), Compiler: code.Compiler, CompiledPerBlockSize: b.CodePerSize(b.Job.FirstConfig),
		Macros: b.macros, MacrosInHeaders: b.macrosInHeaders, ExternC: code.EntrySymbol == code.Name, ExternCNames: b.externCNames,
		MinDRAMBytes: first.TrafficBytes, FLOPs: first.FLOPs, Cooperative: first.IsCooperative(),
	}
	if hasTemplateArguments(w.Source) {
		run.Kernel.UnexpandedBuild.Entry = w.Source.Entry
	}
	run.Inputs = &results.Inputs{DataDigests: b.dataDigests()}
	run.Inputs.Add(b.InputDigests)
}

func hasTemplateArguments(source workload.Source) bool { return strings.Contains(source.Entry, "<") }

// NewPoint returns a configuration's point, with what is known of it without the driver.
func (b *Build) NewPoint(c results.Configuration) *results.Point {
	l, first := b.Launches[c.BlockAndTunedOnly()], b.Launches[b.Job.FirstConfig]
	p := &results.Point{
		Block: c.Block.Count(), Grid: cmp.Or(c.Grid, int64(l.Grid.Count())), WorkingThreads: l.ThreadsWithWork,
		DynamicSharedBytes: l.SharedBytes, RegisterCap: c.RegisterCap, Tuned: c.Tuned,
	}
	if b.Plan.MultiDimBlocks || c.Block.Rank() > 1 {
		p.Shape = &c.Block
	}
	if l.Grid.X > 0 && l.Grid.Rank() > 1 {
		p.GridShape = &l.Grid
	}
	if l.Cluster.X > 0 {
		p.Cluster = &l.Cluster
	}
	if l.RefusedReason == "" && (l.TrafficBytes != first.TrafficBytes || l.FLOPs != first.FLOPs) {
		p.OwnWork = &results.Work{Bytes: l.TrafficBytes, FLOPs: l.FLOPs}
	}
	if source := b.Plan.Workload.Source; l.RefusedReason == "" && (hasTemplateArguments(source) || source.Defines != nil) {
		p.Build = b.Plan.HowToCompile(l)
	}
	return p
}

// HowToCompile is for a point's record.
func (p Plan) HowToCompile(l workload.Launch) *results.Build {
	b := &results.Build{RegisterCap: l.RegisterCap}
	if l.Source.Entry != p.Workload.Source.Entry || p.Tuning().IsTuned(tuning.EntryAxis) {
		b.Entry = l.Source.Entry
	}
	for _, define := range l.Source.Defines {
		if workload.IsConstexpr(l.Source, define) {
			b.Constexprs = append(b.Constexprs, define)
		} else {
			b.Defines = append(b.Defines, define)
		}
	}
	return b
}
