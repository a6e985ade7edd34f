package results

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// BlockFactorName stands for the block size among the tuned names.
const BlockFactorName = "block"

// Effect is how much one name matters, or how much two interact. It comes from configurations that differ in nothing else.
type Effect struct {
	Names []string `json:"names"`
	// TimeChangePct is the geometric mean of how much longer the slower of two takes. For two names, it is how much a change of one moves that of the other.
	// It is 0 with no Comparisons.
	TimeChangePct float64 `json:"pct"`
	Comparisons   int     `json:"comparisons"`
}

// Factor is the block size or a tuned name, as it varies over a run's points.
type Factor struct {
	Name   string
	Values []string
	// ValueIndexes has each point's place in Values, or -1 for a value outside the space.
	ValueIndexes []int
}

// Factors returns those of a run that have several values.
func Factors(r *Run) []Factor {
	blocks := map[Dim]string{}
	for i := range r.Points {
		blocks[r.Points[i].BlockDim()] = r.Points[i].BlockLabel()
	}
	labels := lists.Map(slices.SortedFunc(maps.Keys(blocks), dim.Compare), func(block Dim) string { return blocks[block] })
	factors := []Factor{{Name: BlockFactorName, Values: labels}}
	for _, name := range r.TuningOrEmpty().Names {
		factors = append(factors, Factor{Name: name.Name, Values: name.Values})
	}
	for i := range r.Points {
		values := r.Points[i].Tuned.Map()
		values[BlockFactorName] = blocks[r.Points[i].BlockDim()]
		for n, f := range factors {
			factors[n].ValueIndexes = append(factors[n].ValueIndexes, slices.Index(f.Values, values[f.Name]))
		}
	}
	return slices.DeleteFunc(factors, func(f Factor) bool { return len(f.Values) < 2 })
}

// Effects has one for each Factor, and then one for each pair that could be compared. Both kinds go from the largest down.
func Effects(r *Run) []Effect {
	if r.Tuning == nil {
		return nil
	}
	factors, logs := Factors(r), map[int]float64{}
	for i, p := range r.Points {
		values := p.Tuned.Map()
		if p.Status == OK && !slices.ContainsFunc(r.Tuning.Names, func(n TunedName) bool { return !slices.Contains(n.Values, values[n.Name]) }) {
			logs[i] = math.Log(p.MeanUS())
		}
	}
	timed := slices.Sorted(maps.Keys(logs))
	var effects []Effect
	for a, one := range factors {
		var alone pairDifferences
		for _, group := range groupByOtherFactors(timed, factors, a, a) {
			alone.add(lists.Map(group, func(i int) float64 { return logs[i] }))
		}
		effects = append(effects, alone.effect(one.Name))
		for b, other := range factors[:a] {
			var together pairDifferences
			for _, group := range groupByOtherFactors(timed, factors, a, b) {
				together.addInteractions(group, logs, one, other)
			}
			if together.count > 0 {
				effects = append(effects, together.effect(other.Name, one.Name))
			}
		}
	}
	slices.SortStableFunc(effects, func(a, b Effect) int {
		return cmp.Or(len(a.Names)-len(b.Names), cmp.Compare(b.TimeChangePct, a.TimeChangePct))
	})
	return effects
}

// groupByOtherFactors groups the points that differ in no factor but these two.
func groupByOtherFactors(points []int, factors []Factor, a, b int) [][]int {
	seed := maphash.MakeSeed()
	return lists.GroupBy(points, func(i int) (key uint64) {
		for n, f := range factors {
			if n != a && n != b {
				key += maphash.Comparable(seed, [2]int{n, f.ValueIndexes[i]})
			}
		}
		return key
	})
}

// pairDifferences sums those between all pairs within each of some lists.
type pairDifferences struct {
	sum   float64
	count int
}

func (d *pairDifferences) add(list []float64) {
	slices.Sort(list)
	for i, v := range list {
		d.sum, d.count = d.sum+v*float64(2*i-len(list)+1), d.count+i
	}
}

// addInteractions takes each change of one factor, and adds how its effect differs along the other.
func (d *pairDifferences) addInteractions(group []int, logs map[int]float64, one, other Factor) {
	if len(one.Values) > len(other.Values) { // the sum is the same, and this way quicker
		one, other = other, one
	}
	rows := map[int]map[int]float64{}
	for _, i := range group {
		if rows[one.ValueIndexes[i]] == nil {
			rows[one.ValueIndexes[i]] = map[int]float64{}
		}
		rows[one.ValueIndexes[i]][other.ValueIndexes[i]] = logs[i]
	}
	places := slices.Sorted(maps.Keys(rows))
	for n, to := range places {
		for _, from := range places[:n] {
			var changes []float64
			for column, before := range rows[from] {
				if after, timed := rows[to][column]; timed {
					changes = append(changes, after-before)
				}
			}
			d.add(changes)
		}
	}
}

func (d pairDifferences) effect(names ...string) Effect {
	return Effect{Names: names, TimeChangePct: 100 * math.Expm1(d.sum/float64(max(1, d.count))), Comparisons: d.count}
}
