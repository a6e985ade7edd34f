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
	// The search ends after it has looked at each group this often, or at maxSearchWork in all. It counts work and not time, so that an answer repeats.
	searchWorkPerGroup, maxSearchWork = 20_000, 10_000_000
	// maxGPUModelsToPartition bounds the models of GPU for which every grouping is tried.
	maxGPUModelsToPartition = 10
)

// treeNode is a leaf, or a condition that sends the groups for which it holds to the left.
type treeNode struct {
	condition
	left, right *treeNode
	leafCount   int

	configurationIndex int // of a leaf, once it is settled
}

// condition holds for some GPUs, or for a parameter up to a threshold.
type condition struct {
	axis       int
	threshold  float64
	gpuIndexes []float64
}

func (c condition) holdsFor(p *problemGroup) bool {
	if c.axis == gpuAxis {
		return slices.Contains(c.gpuIndexes, p.coords[gpuAxis])
	}
	return p.coords[c.axis] <= c.threshold
}

func (c condition) split(groups []*problemGroup) (left, right []*problemGroup) {
	for _, p := range groups {
		if c.holdsFor(p) {
			left = append(left, p)
		} else {
			right = append(right, p)
		}
	}
	return left, right
}

func (n *treeNode) isLeaf() bool { return n.left == nil }

func branchNode(c condition, left, right *treeNode) *treeNode {
	return &treeNode{condition: c, left: left, right: right, leafCount: left.leafCount + right.leafCount}
}

// acceptableToAll lists the configurations that all the groups have.
func acceptableToAll(groups []*problemGroup) []int {
	common := slices.Clone(groups[0].acceptableConfigurations)
	for i := 1; i < len(groups) && len(common) > 0; i++ {
		common = keepAcceptable(common, groups[i])
	}
	return common
}

func keepAcceptable(configurations []int, p *problemGroup) []int {
	return slices.DeleteFunc(configurations, func(c int) bool { _, good := slices.BinarySearch(p.acceptableConfigurations, c); return !good })
}

func sortedAlong(axis int, groups []*problemGroup) []*problemGroup {
	sorted := slices.Clone(groups)
	slices.SortFunc(sorted, func(a, b *problemGroup) int { return cmp.Compare(a.coords[axis], b.coords[axis]) })
	return sorted
}

func valuesAlong(axis int, groups []*problemGroup) []float64 {
	return lists.SortedDistinct(lists.Map(groups, func(p *problemGroup) float64 { return p.coords[axis] }))
}

// varyingAxes lists those along which the groups differ. It leaves out a parameter that only grows with an earlier one.
func varyingAxes(groups []*problemGroup) (axes []int) {
	for axis := range groups[0].coords {
		follows := func(earlier int) bool {
			if earlier == gpuAxis {
				return false
			}
			sorted := sortedAlong(earlier, groups)
			for i := 1; i < len(sorted); i++ {
				if a, b := sorted[i-1].coords, sorted[i].coords; a[axis] > b[axis] || a[earlier] == b[earlier] && a[axis] != b[axis] {
					return false
				}
			}
			return true
		}
		if slices.ContainsFunc(groups, func(p *problemGroup) bool { return p.coords[axis] != groups[0].coords[axis] }) && !slices.ContainsFunc(axes, follows) {
			axes = append(axes, axis)
		}
	}
	return axes
}

// treeAlongOneAxis makes each leaf as long as it can be, which no other way beats. No two of the groups may share a value.
func treeAlongOneAxis(axis int, groups []*problemGroup) *treeNode {
	var ends []float64
	sorted := sortedAlong(axis, groups)
	common := slices.Clone(sorted[0].acceptableConfigurations)
	for i, p := range sorted[1:] {
		if common = keepAcceptable(common, p); len(common) == 0 {
			ends, common = append(ends, sorted[i].coords[axis]), slices.Clone(p.acceptableConfigurations)
		}
	}
	var balanced func(ends []float64) *treeNode
	balanced = func(ends []float64) *treeNode {
		if len(ends) == 0 {
			return &treeNode{leafCount: 1}
		}
		middle := len(ends) / 2
		return branchNode(condition{axis: axis, threshold: ends[middle]}, balanced(ends[:middle]), balanced(ends[middle+1:]))
	}
	return balanced(ends)
}

// treeWithoutSearch returns the smallest tree where that takes no search, and otherwise the axes to search along.
func treeWithoutSearch(groups []*problemGroup) (*treeNode, []int) {
	if len(acceptableToAll(groups)) > 0 {
		return &treeNode{leafCount: 1}, nil
	}
	axes := varyingAxes(groups)
	if len(axes) == 1 && axes[0] != gpuAxis {
		return treeAlongOneAxis(axes[0], groups), nil
	}
	return nil, axes
}

// unservedPerPrefix returns, for each start of a list, how many of its groups the most widely good configuration leaves out.
func unservedPerPrefix(groups []*problemGroup) []int {
	counts, most, left := map[int]int{}, 0, make([]int, len(groups))
	for i, p := range groups {
		for _, c := range p.acceptableConfigurations {
			counts[c]++
			most = max(most, counts[c])
		}
		left[i] = i + 1 - most
	}
	return left
}

// greedyTree cuts where the fewest groups are then unserved. Deep down it cuts in the middle, which bounds its time.
func greedyTree(groups []*problemGroup, depth int) *treeNode {
	const deep = 24
	tree, axes := treeWithoutSearch(groups)
	if tree != nil {
		return tree
	}
	var best condition
	least := [2]int{len(groups) + 1}
	for _, axis := range axes {
		sorted := sortedAlong(axis, groups)
		backward := slices.Clone(sorted)
		slices.Reverse(backward)
		before, after := unservedPerPrefix(sorted), unservedPerPrefix(backward)
		for i := 1; i < len(sorted); i++ {
			cost := [2]int{before[i-1] + after[len(sorted)-1-i], max(i, len(sorted)-i)}
			if depth > deep {
				cost[0] = 0
			}
			if sorted[i-1].coords[axis] != sorted[i].coords[axis] && slices.Compare(cost[:], least[:]) < 0 {
				if least, best = cost, (condition{axis: axis, threshold: sorted[i-1].coords[axis]}); axis == gpuAxis {
					best.gpuIndexes = valuesAlong(axis, sorted[:i])
				}
			}
		}
	}
	left, right := best.split(groups)
	return branchNode(best, greedyTree(left, depth+1), greedyTree(right, depth+1))
}

// leafCountLowerBound counts groups that have no configuration in common, since each needs a leaf of its own.
func leafCountLowerBound(groups []*problemGroup) (leaves int) {
	taken := map[int]bool{}
	for _, p := range groups {
		if !slices.ContainsFunc(p.acceptableConfigurations, func(c int) bool { return taken[c] }) {
			leaves++
			for _, c := range p.acceptableConfigurations {
				taken[c] = true
			}
		}
	}
	return leaves
}

type treeSearch struct {
	memo     map[uint64]*subtreeMemo // by the sum of the groups' hashes
	workLeft int
	gaveUp   bool
}

type subtreeMemo struct {
	tree      *treeNode // the smallest; nil until it is found
	minLeaves int       // the leaves that any tree needs
	axes      []int
}

// smallestTree is false if a smaller one may exist. Of equally small ones it takes that which cuts along the earlier axes.
func smallestTree(groups []*problemGroup) (tree *treeNode, smallest bool) {
	s := treeSearch{memo: map[uint64]*subtreeMemo{}, workLeft: min(searchWorkPerGroup*len(groups), maxSearchWork)}
	tree = greedyTree(groups, 0)
	return cmp.Or(s.smallestTree(groups, tree.leafCount), tree), !s.gaveUp
}

// smallestTree returns nil if every tree has more than this many leaves.
func (s *treeSearch) smallestTree(groups []*problemGroup, most int) *treeNode {
	var key uint64
	for _, p := range groups {
		key += p.hash
	}
	f := s.memo[key]
	if s.workLeft -= len(groups); f == nil {
		const newSet = 8 // times the work of one that is known
		f, s.workLeft = &subtreeMemo{}, s.workLeft-newSet*len(groups)
		if f.tree, f.axes = treeWithoutSearch(groups); f.tree == nil {
			f.minLeaves = max(2, leafCountLowerBound(groups))
		}
		s.memo[key] = f
	}
	if f.tree == nil && f.minLeaves <= most {
		allowed := most
		for _, axis := range f.axes {
			if tree := s.smallestTreeAlong(axis, groups, f.minLeaves, allowed); tree != nil {
				f.tree, allowed = tree, tree.leafCount-1
			}
		}
		f.minLeaves = most + 1
	}
	if f.tree == nil || f.tree.leafCount > most {
		return nil
	}
	return f.tree
}

// smallestTreeAlong is smallestTree, among the trees whose first condition is along one axis.
func (s *treeSearch) smallestTreeAlong(axis int, groups []*problemGroup, least, most int) (best *treeNode) {
	for c, sides := range s.conditionsAlong(axis, groups) {
		if s.gaveUp = s.gaveUp || s.workLeft < 0 && most >= least; s.workLeft < 0 || most < least {
			break
		}
		left := s.smallestTree(sides[0], most-1)
		if left == nil && axis != gpuAxis {
			break // a later threshold only adds groups
		} else if left == nil {
			continue
		}
		if right := s.smallestTree(sides[1], most-left.leafCount); right != nil {
			best = branchNode(c, left, right)
			most = best.leafCount - 1
		}
	}
	return best
}

// conditionsAlong yields each with the groups on its two sides.
func (s *treeSearch) conditionsAlong(axis int, groups []*problemGroup) iter.Seq2[condition, [2][]*problemGroup] {
	return func(yield func(condition, [2][]*problemGroup) bool) {
		if axis != gpuAxis {
			sorted := sortedAlong(axis, groups)
			for i := 1; i < len(sorted); i++ {
				if low := sorted[i-1].coords[axis]; low < sorted[i].coords[axis] && !yield(condition{axis: axis, threshold: low}, [2][]*problemGroup{sorted[:i], sorted[i:]}) {
					return
				}
			}
			return
		}
		gpus := valuesAlong(axis, groups)
		if len(gpus) > maxGPUModelsToPartition {
			s.gaveUp = true
			return
		}
		for set := uint(1); set < 1<<len(gpus)-1; set += 2 { // the first GPU is always on the left
			var c condition
			for rest := set; rest != 0; rest &= rest - 1 {
				c.gpuIndexes = append(c.gpuIndexes, gpus[bits.TrailingZeros(rest)])
			}
			if left, right := c.split(groups); !yield(c, [2][]*problemGroup{left, right}) {
				return
			}
		}
	}
}
