// Package launchfile writes an answer for a program's build, as a C header or as JSON. It adds what the answer lacks:
// each chosen configuration's grid and shared memory, as formulas that hold for any problem.
package launchfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/formula"
	"github.com/blocksweep/blocksweep/internal/kernel/spec"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
)

// File is an answer, ready to be written.
type File struct {
	answer  *choose.Answer
	kernels []*kernel
}

type kernel struct {
	*choose.Kernel
	// cPrefix starts its names in C. Each adds a suffix that none of common.h's has.
	cPrefix   string
	newestRun *results.Run // the newest
	// problemParameters are the problem's parameters, in the spec's order.
	problemParameters []string
	launches          []*launch
	// whyNoGrid is nil if the launches have formulas.
	whyNoGrid error
}

// launch is a configuration that a program may be given.
type launch struct {
	choose.Configuration
	spec.Formulas
	// build is nil if it is not known, or follows the problem.
	build *results.Build
	// canBeFallback means that it may stand in for a configuration whose constraints a problem breaks.
	canBeFallback bool
}

// New checks every formula against the launches that were measured.
func New(a *choose.Answer) *File {
	f := &File{answer: a}
	names := lists.Map(a.Kernels, func(k *choose.Kernel) string { return k.Name })
	for i, stem := range cIdentifiers("sweep_", names) {
		chosen := a.Kernels[i]
		k := &kernel{Kernel: chosen, cPrefix: stem, problemParameters: chosen.Parameters, newestRun: &results.Run{}}
		if f.kernels = append(f.kernels, k); len(k.Table) == 0 {
			continue
		}
		for _, p := range k.Problems {
			if p.NewestRun.Started.After(k.newestRun.Started) {
				k.newestRun = p.NewestRun
			}
		}
		for _, c := range k.ChosenConfigurations() {
			k.addLaunch(c)
		}
		if k.whyNoGrid = k.findFormulas(); k.whyNoGrid == nil && k.mayRefuseSomeProblems() {
			k.addCurrentAsFallback()
		}
	}
	return f
}

// Warnings name the kernels whose grid is left to the program.
func (f *File) Warnings() (warnings []string) {
	for _, k := range f.kernels {
		if k.whyNoGrid != nil {
			warnings = append(warnings, fmt.Sprintf("%s gets no grid or shared memory, so work those out in the program: %v", k.Name, k.whyNoGrid))
		}
	}
	return warnings
}

func (k *kernel) addLaunch(c choose.Configuration) {
	failed := slices.ContainsFunc(k.ExcludedFromOverall, func(e choose.Exclusion) bool { return e.Failed && e.Configuration == c })
	k.launches = append(k.launches, &launch{Configuration: c, build: k.commonBuild(c), canBeFallback: !failed})
}

func (k *kernel) launchIndex(c choose.Configuration) int {
	return slices.IndexFunc(k.launches, func(l *launch) bool { return l.Configuration == c })
}

func (k *kernel) mayRefuseSomeProblems() bool {
	return slices.ContainsFunc(k.launches, func(l *launch) bool { return len(l.Constraints) > 0 || !l.SharedBytes.IsNumber() })
}

// maxDynamicSharedBytesByGPU is the most dynamic shared memory that a block may have, by GPU. What was measured is known to fit.
func (k *kernel) maxDynamicSharedBytesByGPU() map[string]int {
	room := map[string]int{}
	for _, p := range k.Problems {
		static := max(p.NewestRun.Kernel.Usage.StaticSharedBytes, p.NewestRun.TuningOrEmpty().CurveKernel.Usage.StaticSharedBytes)
		room[p.GPU] = max(room[p.GPU], p.NewestRun.Device.Limits.SharedBytesPerBlock-static)
		for _, l := range k.launches {
			room[p.GPU] = max(room[p.GPU], cmp.Or(p.TimedOutcome(l.Configuration), &choose.Outcome{}).DynamicSharedBytes)
		}
	}
	return room
}

// addCurrentAsFallback adds the configuration in use as the last resort, since the program's problems suit that.
func (k *kernel) addCurrentAsFallback() {
	i := slices.IndexFunc(k.Problems, func(p *choose.Problem) bool { return p.Current != nil && p.Current.Status == results.OK })
	if i < 0 || k.launchIndex(k.Problems[i].Current.Configuration) >= 0 {
		return
	}
	k.addLaunch(k.Problems[i].Current.Configuration)
	if last := len(k.launches) - 1; !k.launches[last].canBeFallback || k.findFormulas() != nil {
		k.launches = k.launches[:last]
		k.whyNoGrid = k.findFormulas()
	}
}

// commonBuild is nil if the problems were compiled differently, or an older record does not say how.
func (k *kernel) commonBuild(c choose.Configuration) (common *results.Build) {
	for _, p := range k.Problems {
		o := p.TimedOutcome(c)
		if o == nil {
			continue
		}
		own := *cmp.Or(o.Build, &results.Build{})
		own.Entry, own.ArchFlag = cmp.Or(own.Entry, p.NewestRun.Kernel.Entry), cmp.Or(cmp.Or(common, &own).ArchFlag, own.ArchFlag)
		differs := common != nil && (own.Entry != common.Entry || !slices.Equal(own.Defines, common.Defines) || !slices.Equal(own.Constexprs, common.Constexprs))
		if differs || p.NewestRun.Kernel.UnexpandedBuild == nil {
			return nil
		}
		common = &own
	}
	return common
}

func (k *kernel) specText() string {
	if k.newestRun.Capture().SavedDataName != "" {
		return k.specTextOfCapture()
	} else if k.newestRun.Kernel.SpecYAML != "" {
		return k.newestRun.Kernel.SpecYAML
	}
	for _, name := range kernels.Builtins() {
		if builtin, err := kernels.Builtin(name); err == nil && builtin.Source.Entry == k.newestRun.Kernel.Entry {
			return (*workload.Kernel)(builtin).Description().BuiltinYAML
		}
	}
	return ""
}

const threadsName = "threads"

func (k *kernel) findFormulas() error {
	text := k.specText()
	if text == "" {
		return errors.New("its records have no spec")
	}
	s, err := spec.Parse([]byte(text), "its spec")
	if err != nil {
		return err
	}
	inSpec := lists.Map(s.Parameters, func(p workload.Parameter) string { return p.Name })
	k.problemParameters = lists.Filter(inSpec, func(name string) bool { return slices.Contains(k.Parameters, name) })
	k.problemParameters = append(k.problemParameters, lists.Filter(k.Parameters, func(name string) bool { return !slices.Contains(inSpec, name) })...)
	// Where a thread count was asked for, it may be less than the spec's parameters give.
	if err = k.setFormulas(s, k.problemParameters); err != nil && !slices.Contains(k.problemParameters, threadsName) {
		if more := append(slices.Clone(k.problemParameters), threadsName); k.setFormulas(s, more) == nil {
			k.problemParameters, err = more, nil
		}
	}
	return err
}

func (k *kernel) setFormulas(s *spec.Spec, open []string) (err error) {
	written := cmp.Or(k.newestRun.Kernel.UnexpandedBuild, &results.Build{})
	for _, l := range k.launches {
		c := spec.Configuration{Block: l.Shape, Entry: cmp.Or(s.Source.Entry, k.newestRun.Kernel.Entry), Tuned: l.Tuned.Map(), NoSpareThreads: k.newestRun.Settings.ExactThreadCount}
		for _, p := range k.Problems {
			if o := p.TimedOutcome(l.Configuration); o != nil && o.Cluster != nil {
				c.Cluster = *o.Cluster
			}
		}
		if l.Formulas, err = s.LaunchFormulas(c, open); err != nil {
			return err
		}
		if s.CodeDependsOnProblem(c, open, workload.Source{Entry: written.Entry, Defines: written.Defines}) {
			l.build = nil
		}
		for _, p := range k.Problems {
			if err := l.checkAgainstMeasured(p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *launch) checkAgainstMeasured(p *choose.Problem) error {
	o := p.TimedOutcome(l.Configuration)
	if o == nil {
		return nil
	}
	values := map[string]float64{"sms": float64(p.SMs), threadsName: float64(p.NewestRun.Kernel.Threads)}
	maps.Copy(values, p.Parameters)
	whole := func(t formula.Term) int { return int(math.Ceil(t.Value(values))) }
	grid, cluster := dim.Of(whole(l.Grid[0]), whole(l.Grid[1]), whole(l.Grid[2])), dim.Of(whole(l.Cluster[0]), whole(l.Cluster[1]), whole(l.Cluster[2]))
	if grid != o.Grid || whole(l.SharedBytes) != o.DynamicSharedBytes || cluster != *cmp.Or(o.Cluster, new(dim.Of(1))) ||
		slices.ContainsFunc(l.Constraints, func(t formula.Term) bool { return t.Value(values) == 0 }) {
		return fmt.Errorf("the newest run's spec does not give the launch that was measured for %s on %s; measure every problem with one spec", l.Configuration, p.Label)
	}
	return nil
}
