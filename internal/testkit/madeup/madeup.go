// Package madeup makes runs with times that nothing measured, for the tests of what reads them. Only tests import it.
package madeup

import (
	"maps"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
)

// Spec is that of every run.
const Spec = `file: k.cu
parameters: {width: 1, n: 1}
threads: n * width
dynamic_shared: 4 * block + width
`

// These stand in the place of a time.
const (
	NotTried = 0
	Skipped  = -1
	Wrong    = -2
)

// Blocks are the sizes that Problems draws times for.
var Blocks = []int{32, 64, 96, 128, 256}

// Problem is a run in brief.
type Problem struct {
	GPU      string
	N, Width int
	US       map[int]float64 // by block size
}

// Parameters are as the record has them.
func (p Problem) Parameters() map[string]float64 {
	return map[string]float64{"n": float64(p.N), "width": float64(p.Width)}
}

// Run has no noise.
func (p Problem) Run() *results.Run {
	threads := int64(p.N * p.Width)
	run := &results.Run{
		Format: results.FormatVersion, Started: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC),
		Device:   results.Device{Name: p.GPU, SMs: 2, Limits: occupancy.Limits{WarpsPerSM: 64, SharedBytesPerBlock: 64 << 10}},
		Kernel:   results.Kernel{Name: "k", Entry: "k", SpecYAML: Spec, UnexpandedBuild: &results.Build{}, Parameters: p.Parameters(), Threads: threads},
		Settings: results.Settings{Vary: results.VaryBlock, Cache: results.Cold},
	}
	for _, block := range slices.Sorted(maps.Keys(p.US)) {
		point := results.Point{
			Block: block, Grid: (threads + int64(block) - 1) / int64(block), WorkingThreads: threads, DynamicSharedBytes: 4*block + p.Width,
			Status: results.OK, Occupancy: occupancy.Result{BlocksPerSM: 1, Percent: 50},
		}
		switch us := p.US[block]; us {
		case NotTried:
			continue
		case Skipped:
			point.Status = results.Skipped
		case Wrong:
			point.Status = results.Wrong
		default:
			point.Samples = results.Samples{Round: []int{0, 1, 2, 3, 4, 5}, TimeUS: slices.Repeat([]float64{us}, 6)}
		}
		run.Points = append(run.Points, point)
	}
	return run
}

// Runs has one for each problem.
func Runs(problems []Problem) (runs []*results.Run) {
	for _, p := range problems {
		runs = append(runs, p.Run())
	}
	return runs
}

// Choose takes each run as a result of its own.
func Choose(options choose.Options, runs ...*results.Run) *choose.Answer {
	var suites []*results.Suite
	for _, run := range runs {
		suites = append(suites, results.SuiteOf(run))
	}
	return choose.FromSuites(options, suites...)
}

// Problems draws up to 14 on up to three GPUs. On each, some block has a time. No loss is near 1, 3, 7 or 15%.
func Problems(t *rapid.T, withWrong bool) []Problem {
	times := []float64{100, 102, 105, 110, 125, 150, 200, NotTried, Skipped}
	if withWrong {
		times = append(times, Wrong, 100, 102, 105, 110, 125, 150, 200)
	}
	type key struct {
		gpu      string
		n, width int
	}
	return rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) Problem {
		p := Problem{
			GPU: rapid.SampledFrom([]string{"A", "B", "C"}).Draw(t, "gpu"), US: map[int]float64{},
			N: rapid.SampledFrom([]int{10, 1000, 4096, 50_000, 1 << 20}).Draw(t, "n"), Width: rapid.SampledFrom([]int{1, 2, 7, 100}).Draw(t, "width"),
		}
		for _, block := range Blocks {
			p.US[block] = times[rapid.Uint64().Draw(t, "time")*0x9e3779b97f4a7c15>>33%uint64(len(times))] // rapid itself leans to the first few
		}
		p.US[rapid.SampledFrom(Blocks).Draw(t, "fastest")] = 100
		return p
	}), rapid.SampledFrom([]int{1, 8, 12}).Draw(t, "fewest"), 14, func(p Problem) key { return key{p.GPU, p.N, p.Width} }).Draw(t, "problems")
}
