package tuner

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/blocksweep/blocksweep/bench/internal/tune/search"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// Space is the block sizes times the tuned names' values.
type Space struct {
	Blocks    []dim.Dim
	TunedAxes []tuning.Axis
	// Allows holds the constraints. Several goroutines may call it at once.
	Allows func(values map[string]string, block dim.Dim) bool
	// MayAllow and NamesPerConstraint are as in a workload.Tuning, and may be nil.
	MayAllow           func(tuning.PartialConfiguration) bool
	NamesPerConstraint [][]string
}

// sides returns the lengths that the blocks have along x, y and z. To the search, each side is a parameter.
func (s Space) sides() (sides [3][]int) {
	for i := range sides {
		sides[i] = lists.SortedDistinct(lists.Map(s.Blocks, func(block dim.Dim) int { return block.Sides()[i] }))
	}
	return sides
}

// Check refuses a space whose combinations cannot be numbered.
func (s Space) Check() error {
	combinations := 1.0
	for _, lengths := range s.sides() {
		combinations *= float64(len(lengths))
	}
	for _, name := range s.TunedAxes {
		combinations *= float64(len(name.Values))
	}
	if combinations > limit.TunedCombinations {
		return fmt.Errorf("the space has %.3g combinations, and the limit is %.3g; tune fewer names or values", combinations, limit.TunedCombinations)
	}
	return nil
}

// indexedSpace is a Space as the search sees it. A parameter with one value is left out.
type indexedSpace struct {
	Space
	search search.Space
	sides  [3][]int
	slots  []int // for each of the search's parameters: a side, or 3 + a name's place
}

func newIndexedSpace(s Space) *indexedSpace {
	n := &indexedSpace{Space: s, sides: s.sides()}
	add := func(slot int, values []float64) {
		if len(values) > 1 {
			n.slots, n.search.Values = append(n.slots, slot), append(n.search.Values, values)
		}
	}
	for side, lengths := range n.sides {
		add(side, lists.Map(lengths, func(length int) float64 { return float64(length) }))
	}
	for i, name := range s.TunedAxes {
		add(len(n.sides)+i, lists.Map(name.Values, tuning.NumberOrNaN))
	}
	listed := map[dim.Dim]bool{}
	for _, block := range s.Blocks {
		listed[block] = true
	}
	n.search.Allowed = func(places []int) bool {
		all := n.allValueIndices(places)
		return listed[n.block(all)] && s.Allows(n.values(all), n.block(all))
	}
	if s.MayAllow != nil {
		n.addPartialConstraints()
	}
	return n
}

// addPartialConstraints lets the search ask about combinations that are only begun.
func (n *indexedSpace) addPartialConstraints() {
	var axes []tuning.Axis
	for side, name := range []string{"block_x", "block_y", "block_z"} {
		axes = append(axes, tuning.Axis{Name: name, Values: lists.Map(n.sides[side], strconv.Itoa)})
	}
	axes = append(axes, n.TunedAxes...)
	numbers, whole := make([][]float64, len(axes)), make([]tuning.Range, len(axes))
	for slot, axis := range axes {
		numbers[slot] = lists.Map(axis.Values, tuning.NumberOrNaN)
		whole[slot] = tuning.RangeOf(numbers[slot]...)
		if !slices.ContainsFunc(numbers[slot], func(n float64) bool { return !tuning.IsWhole(n) }) {
			whole[slot].CommonFactor = 1
		}
	}
	partial := tuning.PartialConfiguration{Ranges: map[string]tuning.Range{}, Chosen: map[string]string{}}
	n.search.MayAllow = func(places []int) bool {
		for slot, place := range n.allValueIndices(places) {
			if name := axes[slot].Name; place == search.Unchosen {
				partial.Ranges[name] = whole[slot]
				delete(partial.Chosen, name)
			} else {
				partial.Ranges[name], partial.Chosen[name] = tuning.RangeOf(numbers[slot][place]), axes[slot].Values[place]
			}
		}
		return n.MayAllow(partial)
	}
	for _, names := range n.NamesPerConstraint {
		var parameters []int
		for p, slot := range n.slots {
			if slices.Contains(names, axes[slot].Name) {
				parameters = append(parameters, p)
			}
		}
		n.search.ConstraintGroups = append(n.search.ConstraintGroups, parameters)
	}
}

func (n *indexedSpace) allValueIndices(places []int) []int {
	all := make([]int, len(n.sides)+len(n.TunedAxes))
	for i, slot := range n.slots {
		all[slot] = places[i]
	}
	return all
}

func (n *indexedSpace) block(all []int) dim.Dim {
	return dim.Of(n.sides[0][all[0]], n.sides[1][all[1]], n.sides[2][all[2]])
}

func (n *indexedSpace) values(all []int) map[string]string {
	values := make(map[string]string, len(n.TunedAxes))
	for i, name := range n.TunedAxes {
		values[name.Name] = name.Values[all[len(n.sides)+i]]
	}
	return values
}

func (n *indexedSpace) configuration(i search.Index) results.Configuration {
	all := n.allValueIndices(n.search.ValueIndices(i))
	return results.Configuration{Block: n.block(all), Tuned: tuning.ValuesOf(n.values(all))}
}

// index is false for a configuration outside the space.
func (n *indexedSpace) index(c results.Configuration) (search.Index, bool) {
	var all []int
	for side, length := range c.Block.Sides() {
		all = append(all, slices.Index(n.sides[side], length))
	}
	values := c.Tuned.Map()
	for _, name := range n.TunedAxes {
		all = append(all, slices.Index(name.Values, values[name.Name]))
	}
	if slices.Contains(all, -1) {
		return 0, false
	}
	places := lists.Map(n.slots, func(slot int) int { return all[slot] })
	return n.search.Index(places), n.search.Allowed(places)
}
