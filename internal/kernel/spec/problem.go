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
	spec            *Spec
	options         workload.ProblemOptions
	parameterValues map[string]float64
	lengthFormulas  []specFormula // of the buffers

	untunedValues          map[string]string // the tuned names' values in use
	tunedAndDependentNames []string          // the tuned names, and the parameters that follow them
}

// Kernel returns the spec as the rest of sweep sees it.
func (s *Spec) Kernel() *workload.Kernel {
	return workload.NewKernel(s.Source, s.Description, s.newWorkload)
}

func (s *Spec) newWorkload(source workload.Source, choices workload.ProblemOptions) (*workload.Workload, error) {
	choices.SMs = cmp.Or(choices.SMs, typicalSMs)
	if s.cpuReference != nil && source.Path != s.Source.Path {
		source.PTX = "" // a program has put its own file in a built-in's place
	}
	w := &problem{spec: s, options: choices, Workload: &workload.Workload{
		Name: s.Name, SpecYAML: s.SpecYAML, Source: source, Seed: choices.Seed,
		IsBuiltinCode: s.cpuReference != nil && source.PTX == s.Source.PTX, AcceptsThreadCount: s.checkThreadsCanBeSet(1) == nil,
	}}
	w.LaunchAt = func(block dim.Dim) (workload.Launch, error) {
		return w.launchOrRefusal(w.untunedValues, block, dim.Dim{})
	}
	w.LaunchInClusters = func(block, cluster dim.Dim) (workload.Launch, error) {
		return w.launchOrRefusal(w.untunedValues, block, cluster)
	}
	w.WithThreads = w.withThreads
	if s.usesSMs || mentionsSMs(source.Entry+" "+strings.Join(source.Defines, " ")) {
		w.WithSMs = w.withSMs
	}
	if err := w.completeWorkload(); err != nil {
		return nil, fmt.Errorf("%s: %w", s.nameInErrors, err)
	}
	return w.Workload, nil
}

func (w *problem) withThreads(threads int64) (*workload.Workload, error) {
	if len(w.spec.file.Grid) > 0 {
		return nil, errors.New("the spec sets its own grid")
	}
	choices := w.options
	choices.Threads = threads
	return w.spec.newWorkload(w.Source, choices)
}

func (w *problem) withSMs(sms int) (*workload.Workload, error) {
	choices := w.options
	choices.SMs = sms
	return w.spec.newWorkload(w.Source, choices)
}

func (w *problem) completeWorkload() (err error) {
	if w.parameterValues, err = w.spec.parameterValues(w.options); err != nil {
		return err
	}
	w.Parameters = maps.Clone(w.parameterValues)
	delete(w.Parameters, "threads")
	delete(w.Parameters, "sms")

	if err := w.resolveTuning(); err != nil {
		return err
	}

	file := w.spec.file
	for _, d := range file.Derived {
		w.DerivedFormulas = append(w.DerivedFormulas, d.Name.Text+"="+d.Value.Text)
	}
	sc := w.launchScope(file.gridFormulas(), nil, nil)
	if file.Stack.isSet() {
		w.StackBytes = sc.evaluateWhole("stack", file.Stack, 1, limit.StackBytes)
	}
	if file.Heap.isSet() {
		w.HeapBytes = sc.evaluateWhole("heap", file.Heap, 1, limit.Count)
	}
	r := bufferReader{scope: sc, spec: w.spec, seed: w.Seed}
	r.addBuffers("", file.Arguments)
	e := argumentEncoder{scope: sc, nextBuffer: len(r.buffers)}
	r.addBuffers("", file.Constants)
	w.Buffers, w.lengthFormulas = r.buffers, r.lengthFormulas
	for _, c := range file.Constants {
		constant := workload.Constant{Value: e.encode(c), IsArray: c.isBuffer()}
		if constant.SizeBytes = int64(len(constant.Bytes)); constant.IsArray && sc.err == nil {
			constant.SizeBytes = w.bufferLength(sc, e.nextBuffer-1) * int64(constant.Type.Bytes())
		}
		w.Constants = append(w.Constants, constant)
	}
	w.UncheckedVariables = yamlfile.Texts(file.UncheckedVariables)
	if sc.err != nil {
		return sc.err
	}
	if w.spec.cpuReference != nil {
		w.attachCPUReference(sc)
	}
	if file.Reference != nil {
		w.ReferenceLaunch, err = w.referenceLaunch(*file.Reference)
	}
	return err
}

func (w *problem) referenceLaunch(r specReference) (*workload.Launch, error) {
	block, shared := w.spec.DefaultBlock, w.spec.file.SharedBytes
	source, _ := w.Tuning.Apply(w.Source, w.untunedValues)
	if r.Block.Text != "" {
		sides, err := dim.Parse(r.Block.Text)
		if err != nil {
			return nil, r.Block.Errorf("the reference's block: %w", err)
		}
		block = dim.Of(sides...)
	}
	// It has a grid of its own, but the spec's problem: in its arguments, threads is still the spec's.
	g, cooperative := w.spec.file.gridFormulas(), w.spec.file.Cooperative
	if r.File != "" || r.Entry != "" { // another kernel, which is launched as its own code tells
		g.cluster, cooperative = nil, nil
	}
	sc := w.launchScope(g, &block, w.untunedValues)
	if len(r.Threads) > 0 || len(r.Grid) > 0 {
		own := w.launchScope(gridFormulas{threads: r.Threads, grid: r.Grid, cluster: g.cluster}, &block, w.untunedValues)
		delete(own.values, "threads")
		for i, blocks := range own.evaluateGrid().Sides() {
			sc.values["grid"+sideSuffixes[i]] = float64(blocks)
		}
		sc.fail(own.err)
	}
	if r.SharedBytes.isSet() {
		shared = r.SharedBytes
	}
	if r.File != "" {
		source.Path, source.Entry = w.spec.resolvePath(r.File), ""
	}
	source.Entry = cmp.Or(r.Entry, source.Entry)
	launch, err := w.evaluateLaunch(sc, block, g.evaluateCluster(sc), shared, source)
	launch.Cooperative = cooperative
	return &launch, err
}

func mentionsSMs(text string) bool {
	return slices.Contains(workload.NamePattern.FindAllString(text, -1), "sms")
}
