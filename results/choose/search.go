package choose

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// This file finds the tree of conditions with the fewest leaves, such that one configuration is good for all the problem groups of each leaf.

const (
	gpuAxis = 0
	// The search ends after it has looked at each group this often, or at mostWork in all. It counts work and not time, so that an answer repeats.
	workPerGroup, mostWork = 20_000, 10_000_000
	// mostGroupedGPUs bounds the models of GPU for which every grouping is tried.
	mostGroupedGPUs = 10
)

// node is a leaf, or a condition that sends the groups for which it holds to the left.
type node struct {
	cut
	left, right *node
	leaves      int

	configuration int // of a leaf, once it is settled
}

// cut holds for some GPUs, or for a parameter up to a threshold.
type cut struct {
	axis      int
	threshold float64
	gpus      []float64
}

func (c cut) holds(p *problemGroup) bool {
	if c.axis == gpuAxis {
		return slices.Contains(c.gpus, p.at[gpuAxis])
	}
	return p.at[c.axis] <= c.threshold
}

func (c cut) split(groups []*problemGroup) (left, right []*problemGroup) {
	for _, p := range groups {
		if c.holds(p) {
			left = append(left, p)
		} else {
			right = append(right, p)
		}
	}
	return left, right
}

func (n *node) isLeaf() bool { return n.left == nil }

func branchNode(c cut, left, right *node) *node {
	return &node{cut: c, left: left, right: right, leaves: left.leaves + right.leaves}
}

// goodForAll lists the configurations that all the groups have.
func goodForAll(groups []*problemGroup) []int {
	common := slices.Clone(groups[0].good)
	for i := 1; i < len(groups) && len(common) > 0; i++ {
		common = keepGood(common, groups[i])
	}
	return common
}

func keepGood(configurations []int, p *problemGroup) []int {
	return slices.DeleteFunc(configurations, func(c int) bool { _, good := slices.BinarySearch(p.good, c); return !good })
}

func sortedAlong(axis int, groups []*problemGroup) []*problemGroup {
	sorted := slices.Clone(groups)
	slices.SortFunc(sorted, func(a, b *problemGroup) int { return cmp.Compare(a.at[axis], b.at[axis]) })
	return sorted
}

func valuesAlong(axis int, groups []*problemGroup) []float64 {
	return lists.SortedDistinct(lists.Map(groups, func(p *problemGroup) float64 { return p.at[axis] }))
}

// axesOf lists those along which the groups differ. It leaves out a parameter that only grows with an earlier one.
func axesOf(groups []*problemGroup) (axes []int) {
	for axis := range groups[0].at {
		follows := func(earlier int) bool {
			if earlier == gpuAxis {
				return false
			}
			sorted := sortedAlong(earlier, groups)
			for i := 1; i < len(sorted); i++ {
				if a, b := sorted[i-1].at, sorted[i].at; a[axis] > b[axis] || a[earlier] == b[earlier] && a[axis] != b[axis] {
					return false
				}
			}
			return true
		}
		if slices.ContainsFunc(groups, func(p *problemGroup) bool { return p.at[axis] != groups[0].at[axis] }) && !slices.ContainsFunc(axes, follows) {
			axes = append(axes, axis)
		}
	}
	return axes
}

// treeAlongOneAxis makes each leaf as long as it can be, which no other way beats. No two of the groups may share a value.
func treeAlongOneAxis(axis int, groups []*problemGroup) *node {
	var ends []float64
	sorted := sortedAlong(axis, groups)
	common := slices.Clone(sorted[0].good)
	for i, p := range sorted[1:] {
		if common = keepGood(common, p); len(common) == 0 {
			ends, common = append(ends, sorted[i].at[axis]), slices.Clone(p.good)
		}
	}
	var balanced func(ends []float64) *node
	balanced = func(ends []float64) *node {
		if len(ends) == 0 {
			return &node{leaves: 1}
		}
		middle := len(ends) / 2
		return branchNode(cut{axis: axis, threshold: ends[middle]}, balanced(ends[:middle]), balanced(ends[middle+1:]))
	}
	return balanced(ends)
}

// treeWithoutSearch returns the smallest tree where that takes no search, and otherwise the axes to search along.
func treeWithoutSearch(groups []*problemGroup) (*node, []int) {
	if len(goodForAll(groups)) > 0 {
		return &node{leaves: 1}, nil
	}
	axes := axesOf(groups)
	if len(axes) == 1 && axes[0] != gpuAxis {
		return treeAlongOneAxis(axes[0], groups), nil
	}
	return nil, axes
}

// countLeftOut returns, for each start of a list, how many of its groups the most widely good configuration leaves out.
func countLeftOut(groups []*problemGroup) []int {
	counts, most, left := map[int]int{}, 0, make([]int, len(groups))
	for i, p := range groups {
		for _, c := range p.good {
			counts[c]++
			most = max(most, counts[c])
		}
		left[i] = i + 1 - most
	}
	return left
}

// greedyTree cuts where the fewest groups are then unserved. Deep down it cuts in the middle, which bounds its time.
func greedyTree(groups []*problemGroup, depth int) *node {
	const deep = 24
	tree, axes := treeWithoutSearch(groups)
	if tree != nil {
		return tree
	}
	var best cut
	least := [2]int{len(groups) + 1}
	for _, axis := range axes {
		sorted := sortedAlong(axis, groups)
		backward := slices.Clone(sorted)
		slices.Reverse(backward)
		before, after := countLeftOut(sorted), countLeftOut(backward)
		for i := 1; i < len(sorted); i++ {
			cost := [2]int{before[i-1] + after[len(sorted)-1-i], max(i, len(sorted)-i)}
			if depth > deep {
				cost[0] = 0
			}
			if sorted[i-1].at[axis] != sorted[i].at[axis] && slices.Compare(cost[:], least[:]) < 0 {
				if least, best = cost, (cut{axis: axis, threshold: sorted[i-1].at[axis]}); axis == gpuAxis {
					best.gpus = valuesAlong(axis, sorted[:i])
				}
			}
		}
	}
	left, right := best.split(groups)
	return branchNode(best, greedyTree(left, depth+1), greedyTree(right, depth+1))
}

// leastLeaves counts groups that have no configuration in common, since each needs a leaf of its own.
func leastLeaves(groups []*problemGroup) (leaves int) {
	taken := map[int]bool{}
	for _, p := range groups {
		if !slices.ContainsFunc(p.good, func(c int) bool { return taken[c] }) {
			leaves++
			for _, c := range p.good {
				taken[c] = true
			}
		}
	}
	return leaves
}

type search struct {
	known    map[uint64]*subtreeMemo // by the sum of the groups' keys
	workLeft int
	cutShort bool
}

type subtreeMemo struct {
	tree  *node // the smallest; nil until it is found
	least int   // the leaves that any tree needs
	axes  []int
}

// smallestTree is false if a smaller one may exist. Of equally small ones it takes that which cuts along the earlier axes.
func smallestTree(groups []*problemGroup) (tree *node, smallest bool) {
	s := search{known: map[uint64]*subtreeMemo{}, workLeft: min(workPerGroup*len(groups), mostWork)}
	tree = greedyTree(groups, 0)
	return cmp.Or(s.smallest(groups, tree.leaves), tree), !s.cutShort
}

// smallest returns nil if every tree has more than this many leaves.
func (s *search) smallest(groups []*problemGroup, most int) *node {
	var key uint64
	for _, p := range groups {
		key += p.key
	}
	f := s.known[key]
	if s.workLeft -= len(groups); f == nil {
		const newSet = 8 // times the work of one that is known
		f, s.workLeft = &subtreeMemo{}, s.workLeft-newSet*len(groups)
		if f.tree, f.axes = treeWithoutSearch(groups); f.tree == nil {
			f.least = max(2, leastLeaves(groups))
		}
		s.known[key] = f
	}
	if f.tree == nil && f.least <= most {
		allowed := most
		for _, axis := range f.axes {
			if tree := s.smallestAlong(axis, groups, f.least, allowed); tree != nil {
				f.tree, allowed = tree, tree.leaves-1
			}
		}
		f.least = most + 1
	}
	if f.tree == nil || f.tree.leaves > most {
		return nil
	}
	return f.tree
}

// smallestAlong is smallest, among the trees whose first cut is along one axis.
func (s *search) smallestAlong(axis int, groups []*problemGroup, least, most int) (best *node) {
	for c, sides := range s.cutsAlong(axis, groups) {
		if s.cutShort = s.cutShort || s.workLeft < 0 && most >= least; s.workLeft < 0 || most < least {
			break
		}
		left := s.smallest(sides[0], most-1)
		if left == nil && axis != gpuAxis {
			break // a later threshold only adds groups
		} else if left == nil {
			continue
		}
		if right := s.smallest(sides[1], most-left.leaves); right != nil {
			best = branchNode(c, left, right)
			most = best.leaves - 1
		}
	}
	return best
}

// cutsAlong yields each with the groups on its two sides.
func (s *search) cutsAlong(axis int, groups []*problemGroup) iter.Seq2[cut, [2][]*problemGroup] {
	return func(yield func(cut, [2][]*problemGroup) bool) {
		if axis != gpuAxis {
			sorted := sortedAlong(axis, groups)
			for i := 1; i < len(sorted); i++ {
				if low := sorted[i-1].at[axis]; low < sorted[i].at[axis] && !yield(cut{axis: axis, threshold: low}, [2][]*problemGroup{sorted[:i], sorted[i:]}) {
					return
				}
			}
			return
		}
		gpus := valuesAlong(axis, groups)
		if len(gpus) > mostGroupedGPUs {
			s.cutShort = true
			return
		}
		for set := uint(1); set < 1<<len(gpus)-1; set += 2 { // the first GPU is always on the left
			var c cut
			for rest := set; rest != 0; rest &= rest - 1 {
				c.gpus = append(c.gpus, gpus[bits.TrailingZeros(rest)])
			}
			if left, right := c.split(groups); !yield(c, [2][]*problemGroup{left, right}) {
				return
			}
		}
	}
}
