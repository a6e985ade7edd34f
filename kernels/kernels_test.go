package kernels

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

func resolve(t *testing.T, name string, choices workload.ProblemOptions) (*workload.Workload, error) {
	spec, err := Builtin(name)
	require.NoError(t, err)
	return (*workload.Kernel)(spec).NewWorkload(choices)
}

func TestEveryBuiltinHasPortablePTXAndAReference(t *testing.T) {
	folders, _ := filepath.Glob("*/spec.yaml")
	require.Len(t, Builtins(), len(folders))
	for _, name := range Builtins() {
		w, err := resolve(t, name, workload.ProblemOptions{})
		require.NoError(t, err)
		assert.Equal(t, name, w.Name)
		assert.Contains(t, w.Source.PTX, ".version 8.0\n.target sm_50\n")
		assert.NotEqual(t, workload.In, w.Buffers[len(w.Buffers)-1].Use)
		for _, b := range w.Buffers {
			assert.Equal(t, b.Use != workload.In, b.CPUReference != nil, "%s: %s", w.Name, b.Name)
		}
	}
}

func TestProblemSize(t *testing.T) {
	for _, c := range []struct {
		kernel     string
		choices    workload.ProblemOptions
		threads    int64
		parameters map[string]float64
	}{
		{"saxpy", workload.ProblemOptions{}, 1 << 26, map[string]float64{"n": 1 << 26, "a": 2}},
		{"SAXPY", workload.ProblemOptions{Threads: 1000, Parameters: map[string]string{"a": "-0.5"}}, 1000, map[string]float64{"n": 1000, "a": -0.5}},
		{"saxpy-vec4", workload.ProblemOptions{Parameters: map[string]string{"n": "1001"}}, 251, map[string]float64{"n": 1001, "a": 2}},
		{"saxpy-vec4", workload.ProblemOptions{Threads: 100}, 100, map[string]float64{"n": 400, "a": 2}},
		{"moveout", workload.ProblemOptions{}, 5000 * 5120, map[string]float64{"jobs": 5000, "width": 5120, "fold": 64, "offset": 64}},
		{"moveout", workload.ProblemOptions{Parameters: map[string]string{"jobs": "8000", "width": "2^13"}}, 8000 * 8192,
			map[string]float64{"jobs": 8000, "width": 8192, "fold": 64, "offset": 64}},
		{"moveout", workload.ProblemOptions{Threads: 6000}, 6000, map[string]float64{"jobs": 2, "width": 5120, "fold": 64, "offset": 64}},
	} {
		w, err := resolve(t, c.kernel, c.choices)
		require.NoError(t, err)
		assert.Equal(t, c.threads, at(t, w, 1).ThreadsWithWork, "%+v", c)
		assert.Equal(t, c.parameters, w.Parameters)
	}
}

func TestBadChoicesAreNamed(t *testing.T) {
	for complaint, choices := range map[string]workload.ProblemOptions{
		`no parameter "job" (did you mean jobs?); it has width, jobs`: {Parameters: map[string]string{"job": "1"}},
		"jobs is 0; it must be at least 1":                            {Parameters: map[string]string{"jobs": "0"}},
		"fold is 5000; it must be at most 1024":                       {Parameters: map[string]string{"fold": "5000"}},
		`"2.5" is not a count`:                                        {Parameters: map[string]string{"fold": "2.5"}},
		"give one of them":                                            {Threads: 5, Parameters: map[string]string{"jobs": "1"}},
		"(from 1,099,511,627,776 threads); it mu":                     {Threads: 1 << 40},
	} {
		_, err := resolve(t, "moveout", choices)
		assert.ErrorContains(t, err, complaint)
	}
	_, err := resolve(t, "saxpy", workload.ProblemOptions{Parameters: map[string]string{"a": "NaN"}})
	assert.ErrorContains(t, err, `"NaN" is not a number`)
}

func TestTheSeedChangesTheInputs(t *testing.T) {
	first := func(seed uint64) float64 {
		w, err := resolve(t, "saxpy", workload.ProblemOptions{Seed: seed})
		require.NoError(t, err)
		value, _ := w.Buffers[1].CPUReference(0)
		return value
	}
	assert.NotEqual(t, first(1), first(2))
}

func TestSharedMemoryFollowsTheBlock(t *testing.T) {
	w, err := resolve(t, "reduce", workload.ProblemOptions{Parameters: map[string]string{"items": "2"}})
	require.NoError(t, err)
	assert.Equal(t, 132, at(t, w, 33).SharedBytes)

	smaller, err := w.WithThreads(100)
	require.NoError(t, err)
	assert.Equal(t, map[string]float64{"n": 100, "items": 2}, smaller.Parameters)
}

func at(t *testing.T, w *workload.Workload, sides ...int) workload.Launch {
	l, err := w.LaunchAt(dim.Of(sides...))
	require.NoError(t, err)
	return l
}

func TestAnotherFileTakesABuiltinsPlace(t *testing.T) {
	spec, err := Builtin("saxpy")
	require.NoError(t, err)
	spec.Source.Path = "mine.cu"
	w, err := (*workload.Kernel)(spec).NewWorkload(workload.ProblemOptions{})
	require.NoError(t, err)
	assert.Equal(t, Source{Path: "mine.cu", Entry: spec.Source.Entry}, w.Source)
}
