package choose

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// This file turns a tree with few leaves into one that loses little: it gives each leaf its configuration, and each threshold its value.

func (k *Kernel) refineTree(tree *treeNode, groups []*problemGroup) *treeNode {
	const rounds = 2 // since moving a threshold can change which configuration is best
	tree = pruneTree(tree, groups)
	for range rounds {
		assignConfigurations(tree, groups)
		moveThresholdsToLeastLoss(tree, groups)
		tree = pruneTree(tree, groups)
	}
	assignConfigurations(tree, groups)
	k.placeThresholds(tree, groups)
	return tree
}

// pruneTree returns a copy without the conditions that are not needed.
func pruneTree(n *treeNode, groups []*problemGroup) *treeNode {
	if n.isLeaf() || len(acceptableToAll(groups)) > 0 {
		return &treeNode{leafCount: 1}
	}
	left, right := n.split(groups)
	switch {
	case left == nil:
		return pruneTree(n.right, right)
	case right == nil:
		return pruneTree(n.left, left)
	}
	return branchNode(n.condition, pruneTree(n.left, left), pruneTree(n.right, right))
}

// placeThresholds puts each between its two measured neighbours, where straight lines through the two sides' losses cross.
func (k *Kernel) placeThresholds(n *treeNode, groups []*problemGroup) {
	if n.isLeaf() {
		return
	}
	left, right := n.split(groups)
	k.placeThresholds(n.left, left)
	k.placeThresholds(n.right, right)
	if n.axis == gpuAxis {
		return
	}
	// lead is how much better one side's configuration is than the other's, at a value. It is NaN if that was not measured.
	lead := func(own, other *treeNode, groups []*problemGroup, value float64) float64 {
		var leads []float64
		for _, p := range groups {
			for _, problem := range p.problems {
				ours, theirs := problem.TimedOutcome(k.Configurations[own.leafOf(p).configurationIndex]), problem.TimedOutcome(k.Configurations[other.leafOf(p).configurationIndex])
				if p.coords[n.axis] == value && ours != nil && theirs != nil {
					leads = append(leads, max(0, theirs.LossPct-ours.LossPct)+lossNoisePct)
				}
			}
		}
		return floats.Sum(leads) / float64(len(leads))
	}
	low, high := slices.Max(valuesAlong(n.axis, left)), valuesAlong(n.axis, right)[0]
	below, above := lead(n.left, n.right, left, low), lead(n.right, n.left, right, high)
	switch { // a configuration stays near the problems on which it ran
	case math.IsNaN(below) && math.IsNaN(above):
		below, above = 1, 1
	case math.IsNaN(below):
		below, above = 9, 1
	case math.IsNaN(above):
		below, above = 1, 9
	}
	n.threshold = roundNumberBetween(low, high, below/(below+above))
}

// roundNumberBetween returns a round number that is this share of the way from low to high, and below high. It goes by ratios, as times do.
func roundNumberBetween(low, high, share float64) float64 {
	middle := low*(1-share) + high*share
	if low > 0 {
		middle = math.Pow(low, 1-share) * math.Pow(high, share)
	}
	if low == math.Trunc(low) && high == math.Trunc(high) {
		middle = math.Floor(middle)
	}
	for digits := 2; digits <= 17; digits++ {
		// It is a number that FormatFloat wrote.
		if round, _ := strconv.ParseFloat(strconv.FormatFloat(middle, 'g', digits, 64), 64); round >= low && round < high && math.Abs(round-middle) <= (high-low)/10 {
			return round
		}
	}
	return low
}

func (n *treeNode) leafOf(p *problemGroup) *treeNode {
	for !n.isLeaf() {
		if n.holdsFor(p) {
			n = n.left
		} else {
			n = n.right
		}
	}
	return n
}

// assignConfigurations lets the leaves share configurations where they can, since each may have to be compiled. Then each takes the best of those.
func assignConfigurations(tree *treeNode, groups []*problemGroup) {
	type leaf struct {
		*treeNode
		worst map[int]float64 // by the configurations that are good for all its groups
	}
	var leaves []leaf
	for _, own := range lists.GroupBy(groups, tree.leafOf) {
		l := leaf{tree.leafOf(own[0]), map[int]float64{}}
		for _, c := range acceptableToAll(own) {
			for _, p := range own {
				l.worst[c] = max(l.worst[c], p.lossOf(c))
			}
		}
		leaves = append(leaves, l)
	}
	var taken []int
	for open := slices.Clone(leaves); len(open) > 0; {
		serves, worst := map[int]int{}, map[int]float64{}
		for _, l := range open {
			for c, loss := range l.worst {
				serves[c], worst[c] = serves[c]+1, max(worst[c], loss)
			}
		}
		next := slices.MinFunc(slices.Collect(maps.Keys(serves)), func(a, b int) int { return cmp.Or(serves[b]-serves[a], cmp.Compare(worst[a], worst[b]), a-b) })
		taken, open = append(taken, next), slices.DeleteFunc(open, func(l leaf) bool { _, served := l.worst[next]; return served })
	}
	for _, l := range leaves {
		least := math.Inf(1)
		for _, c := range taken {
			if loss, good := l.worst[c]; good && loss < least {
				l.configurationIndex, least = c, loss
			}
		}
	}
}

// moveThresholdsToLeastLoss gives the groups that either side would serve to the one with which they lose less.
func moveThresholdsToLeastLoss(n *treeNode, groups []*problemGroup) {
	if n.isLeaf() || len(groups) == 0 {
		return
	}
	if n.axis != gpuAxis {
		sorted := sortedAlong(n.axis, groups)
		// onRight[i] is the loss of the groups from i on, if they go to the right.
		onRight := make([]float64, len(sorted)+1)
		for i, p := range slices.Backward(sorted) {
			onRight[i] = onRight[i+1] + p.lossOf(n.right.leafOf(p).configurationIndex)
		}
		onLeft, least := 0.0, math.Inf(1)
		for i, p := range sorted[:len(sorted)-1] {
			onLeft += p.lossOf(n.left.leafOf(p).configurationIndex)
			if p.coords[n.axis] < sorted[i+1].coords[n.axis] && onLeft+onRight[i+1] < least {
				n.threshold, least = p.coords[n.axis], onLeft+onRight[i+1]
			}
		}
	}
	left, right := n.split(groups)
	moveThresholdsToLeastLoss(n.left, left)
	moveThresholdsToLeastLoss(n.right, right)
}
