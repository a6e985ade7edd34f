package choose

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// This file sorts runs into kernels, and each kernel's into problems.

func (o Options) includesKernel(kernel string) bool {
	return o.Kernels == nil || slices.Contains(o.Kernels, kernel)
}

func (a *Answer) groupIntoKernels(all []*reducedRun, options Options) []*Kernel {
	var sources []*reducedRun
	var otherAxes []string
	for _, s := range all {
		switch {
		case !options.includesKernel(s.name) && !options.includesKernel(s.kernelName()):
		case s.run.Axis().FixedBlock:
			otherAxes = append(otherAxes, s.name+" along the "+string(s.run.Settings.Vary))
		default:
			sources = append(sources, s)
		}
	}
	if otherAxes != nil {
		a.LeftOutNotes = append(a.LeftOutNotes, "The sweeps that keep one block size are left out: "+words.List(slices.Compact(otherAxes))+".")
	}
	var groups [][]*reducedRun
	kernels := []*Kernel{}
	for _, named := range lists.GroupBy(sources, (*reducedRun).kernelName) {
		alike := lists.GroupBy(named, (*reducedRun).identity)
		for _, group := range alike {
			kernels = append(kernels, &Kernel{Name: group[0].kernelName() + distinguishingSuffix(group[0], alike), Warnings: []string{}, UntimedProblems: []string{}})
		}
		groups = append(groups, alike...)
	}
	_ = lists.InParallel(kernels, func(i int, k *Kernel) error { // none fails
		k.setProblems(groups[i])
		return nil
	})
	return kernels
}

func (s *reducedRun) kernelName() string { return cmp.Or(s.capture.Kernel, s.name) }

// kernelIdentity is what must be the same among a kernel's runs, in words: its entry, defines, tuned names, parameters and captured launch.
type kernelIdentity [5]string

var numberPattern = regexp.MustCompile(`\b\d+\b`)

func (s *reducedRun) identity() kernelIdentity {
	k := s.run.Kernel
	written, entry := cmp.Or(k.UnexpandedBuild, &results.Build{}), k.Entry
	if k.UnexpandedBuild == nil && k.CompiledPerBlockSize { // an older record, which has only its first size's
		entry = numberPattern.ReplaceAllString(entry, "N")
	}
	names := s.run.TuningOrEmpty().NameList()
	if slices.Contains(names, tuning.EntryAxis) {
		entry, written = "", &results.Build{Defines: written.Defines}
	}
	slices.Sort(names)
	tuned := map[results.Kind]string{results.Plain: "untuned", results.Tuned: "tuned by " + strings.Join(names, ", ")}[s.run.Kind()]
	return kernelIdentity{
		cmp.Or(written.Entry, entry), cmp.Or(strings.Join(written.Defines, " "), "no defines"), tuned,
		"of " + strings.Join(slices.Sorted(maps.Keys(s.parameters)), ", "), s.capture.BlockAndRuleText,
	}
}

// distinguishingSuffix tells a kernel from the others of its name. It is empty if there are none.
func distinguishingSuffix(s *reducedRun, alike [][]*reducedRun) string {
	var parts []string
	for i, own := range s.identity() {
		if own != "" && slices.ContainsFunc(alike, func(other []*reducedRun) bool { return other[0].identity()[i] != own }) {
			parts = append(parts, own)
		}
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, "; ") + ")"
}

func (s *reducedRun) problemKey() string {
	return fmt.Sprint(s.run.Device.Name, "\n", s.parameters, s.run.Settings.Cache, s.run.TimingMode())
}

func (k *Kernel) setProblems(sources []*reducedRun) {
	slices.SortStableFunc(sources, func(a, b *reducedRun) int { return b.run.Started.Compare(a.run.Started) })
	normalizeParameters(sources)
	sources, outdated := splitOffOutdated(sources)
	k.Parameters, k.GPUs, k.firstFailingProblem = slices.Sorted(maps.Keys(sources[0].parameters)), []string{}, map[Configuration]*Problem{}
	problems := lists.Map(lists.GroupBy(sources, problemAndCaptureKey), mergeIntoProblem)
	slices.SortStableFunc(problems, k.compareProblems)
	all := map[Configuration]bool{}
	for i, label := range labelsOf(problems) {
		p := problems[i]
		if p.Label = label; p.Fastest == nil {
			k.UntimedProblems = append(k.UntimedProblems, label)
		}
		for c, o := range p.Outcomes {
			if all[c] = true; o.misbehaved {
				k.firstFailingProblem[c] = cmp.Or(k.firstFailingProblem[c], p)
			}
		}
	}
	k.Configurations = slices.SortedFunc(maps.Keys(all), compareConfigurations)
	k.addWarnings(problems)
	k.Problems = slices.DeleteFunc(problems, func(p *Problem) bool { return p.Fastest == nil })
	k.warnOfOutdated(outdated, sources)
	for i, p := range k.Problems {
		p.index, k.GPUs = i, append(k.GPUs, p.GPU)
	}
	k.GPUs = slices.Compact(k.GPUs)
}

// problemAndCaptureKey keeps apart two captures whose launches are alike, since their data is not.
func problemAndCaptureKey(s *reducedRun) string { return s.problemKey() + s.capture.SavedDataName }

// normalizeParameters leaves out those of captures that say nothing, and adds the thread count where only that tells two problems apart.
func normalizeParameters(sources []*reducedRun) {
	byThreads := false
	for _, group := range lists.GroupBy(sources, (*reducedRun).problemKey) {
		differs := func(s *reducedRun) bool { return s.capture.SavedDataName == "" && threadCountsDiffer(s, group[0]) } // a capture has its threads already
		byThreads = byThreads || slices.ContainsFunc(group[1:], differs)
	}
	unused := func(name string, _ float64) bool {
		plain, ok := sources[0].omittableParameters[name]
		return ok && !slices.ContainsFunc(sources, func(s *reducedRun) bool { return s.parameters[name] != plain })
	}
	kept := maps.Clone(sources[0].parameters)
	maps.DeleteFunc(kept, unused)
	for _, s := range sources {
		own := map[string]float64{}
		for name := range kept {
			own[name] = s.parameters[name]
		}
		if s.parameters = own; byThreads {
			own[threadsParameter] = float64(s.run.Kernel.Threads)
		}
	}
}

// threadCountsDiffer goes by the grids, since the thread count of a spec that gives only a grid follows the sizes that were swept.
func threadCountsDiffer(a, b *reducedRun) bool {
	if a.run.Kernel.Threads == b.run.Kernel.Threads || a.run.Kernel.SpecYAML != b.run.Kernel.SpecYAML {
		return false
	}
	grids := map[Configuration]results.Dim{}
	for _, o := range a.outcomes {
		grids[o.Configuration] = o.Grid
	}
	return slices.ContainsFunc(b.outcomes, func(o Outcome) bool {
		return o.Grid.X > 0 && grids[o.Configuration].X > 0 && o.Grid != grids[o.Configuration]
	})
}

func (k *Kernel) compareProblems(a, b *Problem) int {
	order := cmp.Compare(a.GPU, b.GPU)
	for _, name := range k.Parameters {
		order = cmp.Or(order, cmp.Compare(a.Parameters[name], b.Parameters[name]))
	}
	return cmp.Or(order, cmp.Compare(a.Cache, b.Cache), cmp.Compare(b.Timing, a.Timing))
}

func compareConfigurations(a, b Configuration) int {
	if order := dim.Compare(a.Shape, b.Shape); order != 0 {
		return order
	}
	x, y := a.Tuned.Map(), b.Tuned.Map()
	for _, name := range slices.Sorted(maps.Keys(x)) {
		if order := cmp.Or(cmp.Compare(tuning.NumberOrNaN(x[name]), tuning.NumberOrNaN(y[name])), cmp.Compare(x[name], y[name])); order != 0 {
			return order
		}
	}
	return len(x) - len(y)
}
