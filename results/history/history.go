// Package history gathers many nights' results into a trend for each sweep and model of GPU, and finds where a level changed.
package history

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/stored"
)

// History is all that a folder holds.
type History struct {
	Trends     []Trend // by GPU, and then in the order that they first ran
	Unreadable []error // files that were passed over
}

// Trend is one sweep of one problem on one model of GPU.
type Trend struct {
	GPU, ID, Label string
	Nights         []Night // in order; at least one
	Levels         []Level // in order; none if no night has a time
}

// Night is one run.
type Night struct {
	results.Digest
	State results.State
}

// Timed reports whether the night counts towards a level.
func (n Night) Timed() bool { return n.State == results.Finished }

// ByGPU splits the trends by their model of GPU.
func (h *History) ByGPU() [][]Trend {
	return lists.GroupBy(h.Trends, func(t Trend) string { return t.GPU })
}

// Load reads every suite and run under a folder; of a suite, only its index. A threshold of 0 takes each sweep's own.
// Even with an error, the History lists what was unreadable.
func Load(dir string, thresholdPct float64) (*History, error) {
	h := &History{}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return h, fmt.Errorf("%s is no folder; name the one that holds the nights' results", dir)
	}
	paths, unreadable := stored.Under(dir, results.SuiteFileName)
	h.Unreadable = unreadable
	suites, errs := make([]*results.Suite, len(paths)), make([]error, len(paths))
	_ = lists.InParallel(paths, func(i int, path string) error { // each file's error is kept beside it
		suites[i], errs[i] = read(path)
		return nil
	})
	var sweeps []results.Sweep
	for i, suite := range suites {
		if errs[i] != nil {
			h.Unreadable = append(h.Unreadable, errs[i])
		} else {
			sweeps = append(sweeps, suite.Sweeps...)
		}
	}
	if h.gather(sweeps, thresholdPct); len(h.Trends) == 0 {
		return h, fmt.Errorf("there is no readable run or suite under %s; name the folder that holds the nights' results", dir)
	}
	return h, nil
}

func read(path string) (*results.Suite, error) {
	if filepath.Base(path) == results.SuiteFileName {
		return results.LoadIndex(path)
	}
	run, err := results.Load(path)
	if err != nil {
		return nil, err
	}
	suite := results.SuiteOf(run)
	suite.Sweeps[0].Run = nil // a thousand of them would not fit in memory
	return suite, nil
}

func (h *History) gather(sweeps []results.Sweep, thresholdPct float64) {
	sweeps = slices.DeleteFunc(sweeps, func(s results.Sweep) bool { return s.Digest == nil })
	slices.SortStableFunc(sweeps, func(a, b results.Sweep) int { return a.Digest.Started.Compare(b.Digest.Started) })
	type key struct{ gpu, id, problem string }
	places, problems, thresholds := map[key]int{}, map[key]int{}, map[int]float64{}
	for _, s := range sweeps {
		d := s.Digest
		place, known := places[key{d.GPU, s.ID, d.Problem}]
		if !known {
			place, places[key{d.GPU, s.ID, d.Problem}] = len(h.Trends), len(h.Trends)
			h.Trends = append(h.Trends, Trend{GPU: d.GPU, ID: s.ID, Label: s.Label()})
			problems[key{gpu: d.GPU, id: s.ID}]++
		}
		// A baseline, or a merged folder beside its shards, holds a copy of a night.
		t := &h.Trends[place]
		if n := len(t.Nights); n == 0 || !t.Nights[n-1].Started.Equal(d.Started) || t.Nights[n-1].UUID != d.UUID {
			t.Nights = append(t.Nights, Night{*d, s.State})
		}
		thresholds[place] = cmp.Or(thresholdPct, s.ThresholdPct, stats.UsualThresholdPct)
	}
	for i := range h.Trends {
		t := &h.Trends[i]
		if t.Levels = findLevels(t.Nights, thresholds[i]/100); problems[key{gpu: t.GPU, id: t.ID}] > 1 {
			t.Label += " (" + t.Nights[0].Problem + ")"
		}
	}
	slices.SortStableFunc(h.Trends, func(a, b Trend) int { return cmp.Compare(a.GPU, b.GPU) })
}
