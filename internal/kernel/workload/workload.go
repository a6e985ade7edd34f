package workload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/dim"
)

// typicalSMs stands in until the GPU is known, so that a spec can be checked without one.
const typicalSMs = 128

// Choices are what a user decides about a Spec. The zero value takes every default.
type Choices struct {
	Threads int64             // 0 leaves it to the parameters
	Set     map[string]string // parameters by name: a count such as 2^26, or a decimal number where one is allowed
	Seed    uint64
	SMs     int // of the GPU, for a spec that asks; a sweep sets it
}

// Workload is a kernel with its problem decided. Only the block size is left open.
type Workload struct {
	Name       string
	Spec       string // the spec's text; empty for a built-in
	Source     Source
	Parameters map[string]float64
	Seed       uint64 // of the random inputs
	Buffers    []Buffer
	Constants  []Constant
	// Reference, if not nil, computes the right outputs from the same inputs.
	Reference *Launch

	spec    *Spec
	choices Choices
	values  map[string]float64
	lengths []formula // of the buffers
}

// Constant is a __constant__ or __device__ variable, and its content.
type Constant struct {
	Value
	// Array is true if the variable gets the elements of the Value's buffer, not their address.
	Array bool
	Size  int64 // in bytes
}

// Resolve works out all that does not depend on the block size. An error names the choice or the line that caused it.
func (s *Spec) Resolve(choices Choices) (*Workload, error) {
	choices.SMs = cmp.Or(choices.SMs, typicalSMs)
	w := &Workload{Name: s.Name(), Spec: s.text, Source: s.Source, Seed: choices.Seed, spec: s, choices: choices}
	if s.expect != nil && s.Source.Path != s.path(s.file.File) {
		w.Source.PTX = "" // a program has put its own file in a built-in's place
	}
	if err := w.resolve(); err != nil {
		return nil, fmt.Errorf("%s: %w", s.origin, err)
	}
	return w, nil
}

func (w *Workload) resolve() (err error) {
	if w.values, err = w.spec.parameterValues(w.choices); err != nil {
		return err
	}
	w.Parameters = maps.Clone(w.values)
	delete(w.Parameters, "threads")
	delete(w.Parameters, "sms")

	file := w.spec.file
	sc := w.scope(file.geometry(), nil)
	w.addBuffers(sc, "", file.Arguments)
	w.addBuffers(sc, "", file.Constants)
	e := encoder{scope: sc, next: countBuffers(file.Arguments)}
	for _, c := range file.Constants {
		constant := Constant{Value: e.value(c), Array: c.isBuffer()}
		if constant.Size = int64(len(constant.Bytes)); constant.Array && sc.err == nil {
			constant.Size = w.length(sc, e.next-1) * int64(constant.Type.Bytes())
		}
		w.Constants = append(w.Constants, constant)
	}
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

func (w *Workload) referenceLaunch(r specReference) (*Launch, error) {
	block, shared, source := w.spec.UsualBlock(), w.spec.file.Shared, w.Source
	if r.Block.Text != "" {
		sides, err := dim.Parse(r.Block.Text)
		if err != nil {
			return nil, r.Block.Errorf("the reference's block: %w", err)
		}
		block = dim.Of(sides...)
	}
	// It has a grid of its own, but the spec's problem: in its arguments, threads is still the spec's.
	sc := w.scope(w.spec.file.geometry(), &block)
	if len(r.Threads) > 0 || len(r.Grid) > 0 {
		own := w.scope(geometry{r.Threads, r.Grid}, &block)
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
	launch, err := w.launch(sc, block, shared, source)
	return &launch, err
}

// UsualBlock returns the size for when one is needed and none is chosen: 256, 32x8, or what is nearest among Blocks.
func (s *Spec) UsualBlock() dim.Dim {
	far := func(a, b int) int { return 1000 * max(a, b) / min(a, b) }
	return slices.MinFunc(s.blocks, func(a, b dim.Dim) int {
		return cmp.Or(far(a.Count(), 256)-far(b.Count(), 256), far(a.X, 32)-far(b.X, 32))
	})
}

// WithThreads returns the same workload at another thread count, for a grid that is ceil(threads / block).
func (w *Workload) WithThreads(threads int64) (*Workload, error) {
	if len(w.spec.file.Grid) > 0 {
		return nil, errors.New("the spec sets its own grid")
	}
	choices := w.choices
	choices.Threads = threads
	return w.again(choices)
}

// TakesThreads reports whether Choices.Threads can size the problem.
func (w *Workload) TakesThreads() bool { return w.spec.checkThreadsCanBeSet(1) == nil }

// AsksForSMs reports whether the workload may change with WithSMs.
func (w *Workload) AsksForSMs() bool {
	return w.spec.namesSMs || namesSMs(w.Source.Entry+" "+strings.Join(w.Source.Defines, " "))
}

func namesSMs(text string) bool {
	return slices.Contains(namePattern.FindAllString(text, -1), "sms")
}

// WithSMs returns the same workload for a GPU with this many SMs.
func (w *Workload) WithSMs(sms int) (*Workload, error) {
	choices := w.choices
	choices.SMs = sms
	return w.again(choices)
}

func (w *Workload) again(choices Choices) (*Workload, error) {
	spec := *w.spec
	spec.Source = w.Source
	return spec.Resolve(choices)
}
