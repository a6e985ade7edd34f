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

// Problem is the work that a run measured, whatever the GPU and the configurations. Only times of the same problem are comparable.
type Problem struct {
	vary       Axis
	cache      Cache
	timing     TimingMode
	block      string // empty where it varies
	parameters map[string]float64
	threads    int64
	tuned      bool

	// These tell an edit that keeps the problem from one that does not.
	kernel, spec string
	points       []Point
}

// Problem returns the run's.
func (r *Run) Problem() Problem {
	p := Problem{
		vary: r.Settings.Vary, cache: r.Settings.Cache, timing: r.TimingMode(), parameters: r.Kernel.Parameters, threads: r.Kernel.Threads,
		kernel: r.Kernel.Name, spec: r.Kernel.Spec, points: r.Points, tuned: r.Tuning != nil,
	}
	if p.vary.Info().OneBlock {
		p.block = r.Points[0].Label()
	}
	return p
}

func (p Problem) parameterNames() []string { return slices.Sorted(maps.Keys(p.parameters)) }

// String is the key that indexes store and that trends go by, such as "n=2^26 cache=warm". It must stay the same in later releases.
func (p Problem) String() string {
	var parts []string
	for _, name := range p.parameterNames() {
		value := p.parameters[name]
		text := strconv.FormatFloat(value, 'g', -1, 64)
		if value == float64(int64(value)) {
			text = count.Short(int64(value))
		}
		parts = append(parts, name+"="+text)
	}
	if len(parts) == 0 && !p.tuned { // whose threads follow the values in use
		parts = append(parts, "threads="+count.Short(p.threads))
	}
	if p.block != "" {
		parts = append(parts, "vary="+string(p.vary), "block="+p.block)
	}
	if p.cache == Warm {
		parts = append(parts, "cache=warm")
	}
	if p.timing == Batch {
		parts = append(parts, "timing=batch")
	}
	if p.tuned {
		parts = append(parts, "tuned")
	}
	return strings.Join(parts, " ")
}

// DifferenceFrom says how a baseline's problem is another. It is empty if their times may be compared.
func (p Problem) DifferenceFrom(old Problem) string {
	differs := func(what, now, before string) string {
		return fmt.Sprintf("%s is %s, and in the baseline %s", what, now, before)
	}
	switch {
	case p.timing != old.timing:
		return differs("the timing", string(p.timing), string(old.timing))
	case p.tuned && !old.tuned:
		return differs("the kernel", "tuned", "untuned")
	case p.tuned != old.tuned:
		return differs("the kernel", "untuned", "tuned")
	case p.vary != old.vary:
		return differs("the axis", string(p.vary), string(old.vary))
	case p.cache != old.cache:
		return differs("the cache", string(p.cache), string(old.cache))
	case p.block != old.block:
		return differs("the block", p.block, old.block)
	}
	shared := false
	for _, name := range p.parameterNames() {
		before, both := old.parameters[name]
		if shared = shared || both; both && before != p.parameters[name] && !p.followsGrid(old, name) {
			return differs(name, strconv.FormatFloat(p.parameters[name], 'f', -1, 64), strconv.FormatFloat(before, 'f', -1, 64))
		}
	}
	// A kernel may gain a parameter, but another kernel with other parameters is another problem.
	if p.kernel != old.kernel && !slices.Equal(p.parameterNames(), old.parameterNames()) {
		return differs("the kernel", p.kernel, old.kernel)
	}
	// An edited spec may give the same problem to fewer threads.
	if shared && (p.spec != old.spec || p.kernel != old.kernel) {
		return ""
	}
	if now, before := p.firstOtherGrid(old); now != nil {
		return differs("the thread count", strconv.FormatInt(now.Threads, 10), strconv.FormatInt(before.Threads, 10))
	}
	return ""
}

// followsGrid reports whether a parameter only grew with the largest grid, along which each grid is paired with its like.
func (p Problem) followsGrid(old Problem, parameter string) bool {
	const rounding = 0.05
	grown := p.parameters[parameter] / old.parameters[parameter] * float64(old.threads) / float64(p.threads)
	return p.vary.Info().WorkGrows && old.threads != p.threads && math.Abs(grown-1) < rounding
}

// firstOtherGrid goes by the grids, since a point's thread count is rounded up to suit the sweep's other sizes.
func (p Problem) firstOtherGrid(old Problem) (now, before *Point) {
	earlier := map[Configuration]*Point{}
	for i := range old.points {
		earlier[old.points[i].Configuration(old.vary)] = &old.points[i]
	}
	for i := range p.points {
		now, before = &p.points[i], earlier[p.points[i].Configuration(p.vary)]
		if before != nil && before.Grid > 0 && now.Grid > 0 && before.Grid != now.Grid {
			return now, before
		}
	}
	return nil, nil
}
