package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/yamlfile"
)

// typicalSMs stands in until the GPU is known, so that a spec can be checked without one.
const typicalSMs = 128

// problem is a Workload with the formulas that give its launches.
type problem struct {
	*workload.Workload
	spec    *Spec
	choices workload.Choices
	values  map[string]float64
	lengths []specFormula // of the buffers

	untuned map[string]string // the tuned names' values in use
	varying []string          // the tuned names, and the parameters that follow them
}

// Kernel returns the spec as the rest of sweep sees it.
func (s *Spec) Kernel() *workload.Kernel {
	return workload.NewKernel(s.Source, s.Description, s.newWorkload)
}

func (s *Spec) newWorkload(source workload.Source, choices workload.Choices) (*workload.Workload, error) {
	choices.SMs = cmp.Or(choices.SMs, typicalSMs)
	if s.expect != nil && source.Path != s.Source.Path {
		source.PTX = "" // a program has put its own file in a built-in's place
	}
	w := &problem{spec: s, choices: choices, Workload: &workload.Workload{
		Name: s.Name, Spec: s.Spec, Source: source, Seed: choices.Seed,
		KnownGood: s.expect != nil && source.PTX == s.Source.PTX, TakesThreads: s.checkThreadsCanBeSet(1) == nil,
	}}
	w.At = func(block dim.Dim) (workload.Launch, error) { return w.launchIfAllowed(w.untuned, block, dim.Dim{}) }
	w.InClusters = func(block, cluster dim.Dim) (workload.Launch, error) {
		return w.launchIfAllowed(w.untuned, block, cluster)
	}
	w.WithThreads = w.withThreads
	if s.namesSMs || mentionsSMs(source.Entry+" "+strings.Join(source.Defines, " ")) {
		w.WithSMs = w.withSMs
	}
	if err := w.resolve(); err != nil {
		return nil, fmt.Errorf("%s: %w", s.origin, err)
	}
	return w.Workload, nil
}

func (w *problem) withThreads(threads int64) (*workload.Workload, error) {
	if len(w.spec.file.Grid) > 0 {
		return nil, errors.New("the spec sets its own grid")
	}
	choices := w.choices
	choices.Threads = threads
	return w.spec.newWorkload(w.Source, choices)
}

func (w *problem) withSMs(sms int) (*workload.Workload, error) {
	choices := w.choices
	choices.SMs = sms
	return w.spec.newWorkload(w.Source, choices)
}

func (w *problem) resolve() (err error) {
	if w.values, err = w.spec.parameterValues(w.choices); err != nil {
		return err
	}
	w.Parameters = maps.Clone(w.values)
	delete(w.Parameters, "threads")
	delete(w.Parameters, "sms")

	if err := w.resolveTuning(); err != nil {
		return err
	}

	file := w.spec.file
	for _, d := range file.Derived {
		w.DerivedFormulas = append(w.DerivedFormulas, d.Name.Text+"="+d.Value.Text)
	}
	sc := w.scope(file.geometry(), nil, nil)
	if file.Stack.given() {
		w.StackBytes = sc.evaluateWhole("stack", file.Stack, 1, limit.StackBytes)
	}
	if file.Heap.given() {
		w.HeapBytes = sc.evaluateWhole("heap", file.Heap, 1, limit.Count)
	}
	r := bufferReader{scope: sc, spec: w.spec, seed: w.Seed}
	r.addBuffers("", file.Arguments)
	e := encoder{scope: sc, next: len(r.buffers)}
	r.addBuffers("", file.Constants)
	w.Buffers, w.lengths = r.buffers, r.lengths
	for _, c := range file.Constants {
		constant := workload.Constant{Value: e.value(c), Array: c.isBuffer()}
		if constant.Size = int64(len(constant.Bytes)); constant.Array && sc.err == nil {
			constant.Size = w.length(sc, e.next-1) * int64(constant.Type.Bytes())
		}
		w.Constants = append(w.Constants, constant)
	}
	w.UncheckedVariables = yamlfile.Texts(file.Unchecked)
	if sc.err != nil {
		return sc.err
	}
	if w.spec.expect != nil {
		w.attachCPUReference(sc)
	}
	if file.Reference != nil {
		w.Reference, err = w.referenceLaunch(*file.Reference)
	}
	return err
}

func (w *problem) referenceLaunch(r specReference) (*workload.Launch, error) {
	block, shared := w.spec.UsualBlock, w.spec.file.Shared
	source, _ := w.Tuning.Apply(w.Source, w.untuned)
	if r.Block.Text != "" {
		sides, err := dim.Parse(r.Block.Text)
		if err != nil {
			return nil, r.Block.Errorf("the reference's block: %w", err)
		}
		block = dim.Of(sides...)
	}
	// It has a grid of its own, but the spec's problem: in its arguments, threads is still the spec's.
	g, cooperative := w.spec.file.geometry(), w.spec.file.Cooperative
	if r.File != "" || r.Entry != "" { // another kernel, which is launched as its own code tells
		g.cluster, cooperative = nil, nil
	}
	sc := w.scope(g, &block, w.untuned)
	if len(r.Threads) > 0 || len(r.Grid) > 0 {
		own := w.scope(geometry{threads: r.Threads, grid: r.Grid, cluster: g.cluster}, &block, w.untuned)
		delete(own.values, "threads")
		for i, blocks := range own.grid().Sides() {
			sc.values["grid"+sideSuffixes[i]] = float64(blocks)
		}
		sc.fail(own.err)
	}
	if r.Shared.given() {
		shared = r.Shared
	}
	if r.File != "" {
		source.Path, source.Entry = w.spec.path(r.File), ""
	}
	source.Entry = cmp.Or(r.Entry, source.Entry)
	launch, err := w.evaluateLaunch(sc, block, g.clusterIn(sc), shared, source)
	launch.Cooperative = cooperative
	return &launch, err
}

func mentionsSMs(text string) bool {
	return slices.Contains(workload.NamePattern.FindAllString(text, -1), "sms")
}
