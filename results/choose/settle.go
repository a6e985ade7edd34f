package choose

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
)

// This file turns a tree with few leaves into one that loses little: it gives each leaf its configuration, and each threshold its place.

func settled(tree *node, places []*place) *node {
	const rounds = 2 // since moving a threshold can change which configuration is best
	tree = pruned(tree, places)
	for range rounds {
		assign(tree, places)
		moveThresholds(tree, places)
		tree = pruned(tree, places)
	}
	assign(tree, places)
	return tree
}

// pruned returns a copy without the cuts that are not needed, and with each threshold between its two neighbours.
func pruned(n *node, places []*place) *node {
	if n.isLeaf() || len(goodForAll(places)) > 0 {
		return &node{leaves: 1}
	}
	c := n.cut
	left, right := c.split(places)
	switch {
	case left == nil:
		return pruned(n.right, right)
	case right == nil:
		return pruned(n.left, left)
	case c.axis != gpuAxis:
		c.threshold = between(slices.Max(valuesAlong(c.axis, left)), valuesAlong(c.axis, right)[0])
	}
	return joined(c, pruned(n.left, left), pruned(n.right, right))
}

// between returns a round number from low up to high, without high. It is near their geometric mean, since times go by ratios.
func between(low, high float64) float64 {
	middle := low/2 + high/2
	if low > 0 {
		middle = math.Sqrt(low) * math.Sqrt(high)
	}
	if low == math.Trunc(low) && high == math.Trunc(high) {
		middle = math.Floor(middle)
	}
	for digits := 2; digits <= 17; digits++ {
		// It is a number that FormatFloat wrote.
		if round, _ := strconv.ParseFloat(strconv.FormatFloat(middle, 'g', digits, 64), 64); round >= low && round < high && math.Abs(round-middle) <= (high-low)/4 {
			return round
		}
	}
	return low
}

func (n *node) leafOf(p *place) *node {
	for !n.isLeaf() {
		if n.holds(p) {
			n = n.left
		} else {
			n = n.right
		}
	}
	return n
}

// assign lets the leaves share configurations where they can, since each may have to be compiled. Then each takes the best of those.
func assign(tree *node, places []*place) {
	type leaf struct {
		*node
		worst map[int]float64 // by the configurations that are good for all its places
	}
	var leaves []leaf
	for _, own := range groupBy(places, tree.leafOf) {
		l := leaf{tree.leafOf(own[0]), map[int]float64{}}
		for _, c := range goodForAll(own) {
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
				l.configuration, least = c, loss
			}
		}
	}
}

// moveThresholds puts each where the places that either side would serve lose least, which is where the two sides' times cross.
func moveThresholds(n *node, places []*place) {
	if n.isLeaf() || len(places) == 0 {
		return
	}
	if n.axis != gpuAxis {
		sorted := sortedAlong(n.axis, places)
		// onRight[i] is the loss of the places from i on, if they go to the right.
		onRight := make([]float64, len(sorted)+1)
		for i, p := range slices.Backward(sorted) {
			onRight[i] = onRight[i+1] + p.lossOf(n.right.leafOf(p).configuration)
		}
		onLeft, least := 0.0, math.Inf(1)
		for i, p := range sorted[:len(sorted)-1] {
			onLeft += p.lossOf(n.left.leafOf(p).configuration)
			if p.at[n.axis] < sorted[i+1].at[n.axis] && onLeft+onRight[i+1] < least {
				n.threshold, least = p.at[n.axis], onLeft+onRight[i+1]
			}
		}
	}
	left, right := n.split(places)
	moveThresholds(n.left, left)
	moveThresholds(n.right, right)
}
