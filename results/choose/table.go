package choose

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/seeded"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// Row is a configuration, where it applies, and how it does on the measured problems there.
type Row struct {
	GPUs []string         `json:"gpus"` // nil for any
	When map[string]Range `json:"when"` // by parameter; every one must hold
	Choice
	ProblemCount int `json:"problems"`
}

// Range is a condition on a parameter. A nil bound is none.
type Range struct {
	Above  *float64 `json:"above,omitempty"`
	AtMost *float64 `json:"at_most,omitempty"`
	// OnlyAt is for a configuration that failed on another problem, and so is trusted on no problem that was not measured.
	OnlyAt *float64 `json:"equals,omitempty"`
}

// IsForOneProblem reports whether the row is for one measured problem alone.
func (r Row) IsForOneProblem() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.When)), func(bounds Range) bool { return bounds.OnlyAt != nil })
}

// RowIndexFor returns the index in the Table of the first row that applies, or -1.
func (k *Kernel) RowIndexFor(gpu string, parameters map[string]float64) int {
	return slices.IndexFunc(k.Table, func(r Row) bool {
		for name, b := range r.When {
			if v := parameters[name]; b.Above != nil && v <= *b.Above || b.AtMost != nil && v > *b.AtMost || b.OnlyAt != nil && v != *b.OnlyAt {
				return false
			}
		}
		return r.GPUs == nil || slices.Contains(r.GPUs, gpu)
	})
}

// problemGroup is the problems that a table cannot tell apart: they differ only in the cache or the timing.
type problemGroup struct {
	coords   []float64 // the GPU's number, and then the parameters in the order of Kernel.parameterOrder
	problems []*Problem
	// acceptableConfigurations has ascending indices in Kernel.Configurations, and lossesPct has each one's worst.
	acceptableConfigurations []int
	lossesPct                []float64
	hash                     uint64 // the sum of them names a set of groups
}

func (p *problemGroup) lossOf(configuration int) float64 {
	if i, found := slices.BinarySearch(p.acceptableConfigurations, configuration); found {
		return p.lossesPct[i]
	}
	return math.Inf(1)
}

// lossNoisePct is the difference between two losses, in percentage points, that is put down to noise.
const lossNoisePct = 1

// acceptableScores keeps the scores that are within the loss allowed on each problem. If none is, it keeps those that come nearest.
func acceptableScores(scores []score, problems []*Problem, withinPct float64) (good []score, within bool) {
	good = lists.Filter(scores, func(s score) bool {
		return s.timedProblemCount == len(problems) && !slices.ContainsFunc(problems, func(p *Problem) bool { return !p.TimedOutcome(s.Configuration).LossWithinOrTied(withinPct) })
	})
	if good != nil {
		return good, true
	}
	return lists.Filter(scores, func(s score) bool {
		return s.timedProblemCount == scores[0].timedProblemCount && s.worstLossPct <= scores[0].worstLossPct+lossNoisePct
	}), false
}

// groupsAndExactRows gives a row of its own to a group where only a configuration that failed elsewhere will do.
func (k *Kernel) groupsAndExactRows(withinPct float64) (groups []*problemGroup, exact []Row) {
	numbers := map[Configuration]int{}
	for i, c := range k.Configurations {
		numbers[c] = i
	}
	for _, problems := range lists.GroupBy(k.Problems, func(p *Problem) string { return fmt.Sprint(p.GPU, "\n", p.Parameters) }) {
		first, all := problems[0], rankConfigurations(problems)
		good, within := acceptableScores(k.withoutFailed(slices.Clone(all)), problems, withinPct)
		if others, othersWithin := acceptableScores(all, problems, withinPct); !within && others[0].timedProblemCount == len(problems) && (othersWithin || len(good) == 0) {
			row := Row{GPUs: []string{first.GPU}, When: map[string]Range{}, Choice: Choice{Configuration: others[0].Configuration}}
			for name, value := range first.Parameters {
				row.When[name] = Range{OnlyAt: &value}
			}
			exact = append(exact, row)
			continue
		} else if len(good) == 0 {
			continue
		}
		p := &problemGroup{coords: []float64{float64(slices.Index(k.GPUs, first.GPU))}, problems: problems, hash: seeded.BufferSeed(0, len(groups))}
		for _, name := range k.parameterOrder {
			p.coords = append(p.coords, first.Parameters[name])
		}
		slices.SortFunc(good, func(a, b score) int { return numbers[a.Configuration] - numbers[b.Configuration] })
		for _, s := range good {
			p.acceptableConfigurations, p.lossesPct = append(p.acceptableConfigurations, numbers[s.Configuration]), append(p.lossesPct, s.worstLossPct)
		}
		groups = append(groups, p)
	}
	return groups, exact
}

// setParameterOrder puts first the parameters along which the losses change least from one problem to the next.
// Several parameters may give equally small tables, and such a one is the likeliest to be the cause.
func (k *Kernel) setParameterOrder() {
	roughness := map[string]float64{}
	for _, name := range k.Parameters {
		sorted := slices.SortedStableFunc(slices.Values(k.Problems), func(a, b *Problem) int {
			return cmp.Or(cmp.Compare(a.GPU, b.GPU), cmp.Compare(a.Cache, b.Cache), cmp.Compare(a.Parameters[name], b.Parameters[name]))
		})
		for i := 1; i < len(sorted) && len(k.Parameters) > 1; i++ {
			for c := range sorted[i].Outcomes {
				if a, b := sorted[i-1].TimedOutcome(c), sorted[i].TimedOutcome(c); a != nil && b != nil {
					// Whole numbers add up to the same in any order.
					roughness[name] += math.Round(1000 * math.Abs(math.Log((100+a.LossPct)/(100+b.LossPct))))
				}
			}
		}
	}
	k.parameterOrder = slices.SortedStableFunc(slices.Values(k.Parameters), lists.By(func(name string) float64 { return roughness[name] }))
}

func (k *Kernel) makeTable(trusted []score, withinPct float64) {
	k.setParameterOrder()
	groups, rows := k.groupsAndExactRows(withinPct)
	k.Table, k.TableIsSmallest = append([]Row{}, rows...), true
	if len(trusted) > 0 {
		fallback := Row{When: map[string]Range{}, Choice: Choice{Configuration: trusted[0].Configuration}}
		number := slices.Index(k.Configurations, fallback.Configuration)
		if slices.ContainsFunc(groups, func(p *problemGroup) bool { return math.IsInf(p.lossOf(number), 1) }) {
			var tree *treeNode
			tree, k.TableIsSmallest = smallestTree(groups)
			k.addRows(k.refineTree(tree, groups), Row{When: map[string]Range{}})
		}
		// That is the only row if it will do everywhere, and otherwise for a GPU that was not measured.
		if len(k.Table) == len(rows) || slices.ContainsFunc(k.Table[len(rows):], func(r Row) bool { return r.GPUs != nil }) {
			k.Table = append(k.Table, fallback)
		}
	}
	var untried []string
	served := make([][]*Problem, len(k.Table))
	for _, p := range k.Problems {
		if p.TableRowIndex = k.RowIndexFor(p.GPU, p.Parameters); p.TableRowIndex >= 0 {
			p.Chosen = p.TimedOutcome(k.Table[p.TableRowIndex].Configuration)
		}
		if p.Chosen != nil {
			served[p.TableRowIndex] = append(served[p.TableRowIndex], p)
		} else {
			untried = append(untried, p.Label)
		}
	}
	if untried != nil {
		k.Warnings = append(k.Warnings, "Nothing is chosen for these, since they share no configuration with the same problem in another cache state or timing; "+
			"sweep the same blocks in both: "+words.List(untried)+".")
	}
	for i := range k.Table {
		k.Table[i].Choice, k.Table[i].ProblemCount = evaluateOn(k.Table[i].Configuration, served[i]), len(served[i])
	}
}

// addRows adds one for each leaf, with the conditions on the way to it.
func (k *Kernel) addRows(n *treeNode, parent Row) {
	if n.isLeaf() {
		parent.Configuration = k.Configurations[n.configurationIndex]
		k.Table = append(k.Table, parent)
		return
	}
	for _, child := range []*treeNode{n.left, n.right} {
		row := Row{GPUs: parent.GPUs, When: maps.Clone(parent.When)}
		if n.axis == gpuAxis {
			row.GPUs = nil
			for i, gpu := range k.GPUs {
				if slices.Contains(n.gpuIndexes, float64(i)) == (child == n.left) && (parent.GPUs == nil || slices.Contains(parent.GPUs, gpu)) {
					row.GPUs = append(row.GPUs, gpu)
				}
			}
		} else if name := k.parameterOrder[n.axis-1]; child == n.left {
			row.When[name] = Range{Above: parent.When[name].Above, AtMost: &n.threshold}
		} else {
			row.When[name] = Range{Above: &n.threshold, AtMost: parent.When[name].AtMost}
		}
		k.addRows(child, row)
	}
}

// ChosenConfigurations lists the table's configurations, each once.
func (k *Kernel) ChosenConfigurations() []Configuration {
	groups := lists.GroupBy(k.Table, func(r Row) Configuration { return r.Configuration })
	return lists.Map(groups, func(same []Row) Configuration { return same[0].Configuration })
}
