package results

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/text/count"
)

// A problem is the work that a run measured, whatever the GPU and the configurations. Only times of the same problem are comparable.

func parameterNames(r *Run) []string { return slices.Sorted(maps.Keys(r.Kernel.Parameters)) }

// ProblemKey is what indexes store and trends go by, such as "n=2^26 cache=warm". It must stay the same in later releases.
func ProblemKey(r *Run) string {
	var parts []string
	for _, name := range parameterNames(r) {
		value := r.Kernel.Parameters[name]
		text := strconv.FormatFloat(value, 'g', -1, 64)
		if value == float64(int64(value)) {
			text = count.PowerOfTwoOrDigits(int64(value))
		}
		parts = append(parts, name+"="+text)
	}
	if len(parts) == 0 && r.Tuning == nil { // whose threads follow the values in use
		parts = append(parts, "threads="+count.PowerOfTwoOrDigits(r.Kernel.Threads))
	}
	if r.Axis().FixedBlock {
		parts = append(parts, "vary="+string(r.Settings.Vary), "block="+r.Points[0].BlockLabel())
	}
	if r.Settings.Cache == Warm {
		parts = append(parts, "cache=warm")
	}
	if r.TimingMode() == Batch {
		parts = append(parts, "timing=batch")
	}
	if r.Tuning != nil {
		parts = append(parts, "tuned")
	}
	return strings.Join(parts, " ")
}

// ProblemDifference says how a baseline's problem is another than a run's. It is empty if their times may be compared.
func ProblemDifference(old, r *Run) string {
	differs := func(what, now, before string) string {
		return fmt.Sprintf("%s is %s, and in the baseline %s", what, now, before)
	}
	switch {
	case r.TimingMode() != old.TimingMode():
		return differs("the timing", string(r.TimingMode()), string(old.TimingMode()))
	case r.Kind() == Tuned && old.Kind() == Plain:
		return differs("the kernel", "tuned", "untuned")
	case r.Kind() != old.Kind():
		return differs("the kernel", "untuned", "tuned")
	case r.Settings.Vary != old.Settings.Vary:
		return differs("the axis", string(r.Settings.Vary), string(old.Settings.Vary))
	case r.Settings.Cache != old.Settings.Cache:
		return differs("the cache", string(r.Settings.Cache), string(old.Settings.Cache))
	case r.Axis().FixedBlock && r.Points[0].BlockLabel() != old.Points[0].BlockLabel():
		return differs("the block", r.Points[0].BlockLabel(), old.Points[0].BlockLabel())
	}
	shared := false
	for _, name := range parameterNames(r) {
		now := r.Kernel.Parameters[name]
		before, both := old.Kernel.Parameters[name]
		shared = shared || both
		if both && before != now && !grewWithGrid(old, r, name) {
			return differs(name, strconv.FormatFloat(now, 'f', -1, 64), strconv.FormatFloat(before, 'f', -1, 64))
		}
	}
	// A kernel may gain a parameter, but another kernel with other parameters is another problem.
	if r.Kernel.Name != old.Kernel.Name && !slices.Equal(parameterNames(r), parameterNames(old)) {
		return differs("the kernel", r.Kernel.Name, old.Kernel.Name)
	}
	// An edited spec may give the same problem to fewer threads.
	if shared && (r.Kernel.SpecYAML != old.Kernel.SpecYAML || r.Kernel.Name != old.Kernel.Name) {
		return ""
	}
	if now, before := firstGridMismatch(old, r); now != nil {
		return differs("the thread count", strconv.FormatInt(now.WorkingThreads, 10), strconv.FormatInt(before.WorkingThreads, 10))
	}
	return ""
}

// grewWithGrid reports whether a parameter only grew with the largest grid, along which each grid is paired with its like.
func grewWithGrid(old, r *Run, parameter string) bool {
	const rounding = 0.05
	grown := r.Kernel.Parameters[parameter] / old.Kernel.Parameters[parameter] * float64(old.Kernel.Threads) / float64(r.Kernel.Threads)
	return r.Axis().WorkFollowsGrid && old.Kernel.Threads != r.Kernel.Threads && math.Abs(grown-1) < rounding
}

// firstGridMismatch goes by the grids, since a point's thread count is rounded up to suit the sweep's other sizes.
func firstGridMismatch(old, r *Run) (now, before *Point) {
	earlier := map[Configuration]*Point{}
	for i := range old.Points {
		earlier[old.Points[i].Configuration(old.Settings.Vary)] = &old.Points[i]
	}
	for i := range r.Points {
		now, before = &r.Points[i], earlier[r.Points[i].Configuration(r.Settings.Vary)]
		if before != nil && before.Grid > 0 && now.Grid > 0 && before.Grid != now.Grid {
			return now, before
		}
	}
	return nil, nil
}
