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

// HasTime reports whether the night counts towards a level.
func (n Night) HasTime() bool { return n.State == results.Finished }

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
	paths, unreadable := stored.RecordsUnder(dir, results.SuiteFileName)
	sweeps, errs := make([][]results.Sweep, len(paths)), make([]error, len(paths))
	_ = lists.InParallel(paths, func(i int, path string) error { // each file's error is kept beside it
		sweeps[i], errs[i] = readSweeps(path)
		return nil
	})
	h.Unreadable = lists.Filter(append(unreadable, errs...), func(err error) bool { return err != nil })
	h.Trends = trendsOf(slices.Concat(sweeps...), thresholdPct)
	if len(h.Trends) == 0 {
		return h, fmt.Errorf("there is no readable run or suite under %s; name the folder that holds the nights' results", dir)
	}
	return h, nil
}

func readSweeps(path string) ([]results.Sweep, error) {
	if filepath.Base(path) == results.SuiteFileName {
		suite, err := results.LoadIndex(path)
		return cmp.Or(suite, &results.Suite{}).Sweeps, err
	}
	run, err := results.Load(path)
	if err != nil {
		return nil, err
	}
	suite := results.SuiteOf(run)
	suite.Sweeps[0].Run = nil // a thousand of them would not fit in memory
	return suite.Sweeps, nil
}

func trendsOf(sweeps []results.Sweep, thresholdPct float64) (trends []Trend) {
	sweeps = slices.DeleteFunc(sweeps, func(s results.Sweep) bool { return s.Digest == nil })
	slices.SortStableFunc(sweeps, func(a, b results.Sweep) int { return a.Digest.Started.Compare(b.Digest.Started) })
	groups := lists.GroupBy(sweeps, func(s results.Sweep) [3]string { return [3]string{s.Digest.GPU, s.ID, s.Digest.ProblemKey} })
	problems := map[[2]string]int{} // by GPU and ID
	for _, group := range groups {
		problems[[2]string{group[0].Digest.GPU, group[0].ID}]++
	}
	for _, group := range groups {
		t := Trend{GPU: group[0].Digest.GPU, ID: group[0].ID, Label: group[0].Label()}
		nights := lists.Map(group, func(s results.Sweep) Night { return Night{*s.Digest, s.State} })
		// A baseline, or a merged folder beside its shards, holds a copy of a night.
		t.Nights = slices.CompactFunc(nights, func(a, b Night) bool { return a.Started.Equal(b.Started) && a.UUID == b.UUID })
		t.Levels = findLevels(t.Nights, cmp.Or(thresholdPct, group[len(group)-1].ThresholdPct, stats.DefaultThresholdPct)/100)
		if problems[[2]string{t.GPU, t.ID}] > 1 {
			t.Label += " (" + t.Nights[0].ProblemKey + ")"
		}
		trends = append(trends, t)
	}
	slices.SortStableFunc(trends, func(a, b Trend) int { return cmp.Compare(a.GPU, b.GPU) })
	return trends
}
