package search

import (
	"math/rand/v2"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// This file is for a large space that allows too few combinations to find by chance. It chooses one value after another,
// and turns back as soon as a constraint can no longer hold.

// Unchosen is the place of a parameter that has no value yet.
const Unchosen = -1

const (
	// mostSteps bounds the values that a walk tries, and so its time to a few seconds.
	mostSteps = 1 << 21
	// wantedDraws is enough for the search to choose among.
	wantedDraws = 1 << 11
)

type walk struct {
	Space
	order  []int // of the parameters
	places []int
	steps  int
}

func (s Space) newWalk() *walk {
	w := &walk{Space: s, places: slices.Repeat([]int{Unchosen}, len(s.Values))}
	left := func(group []int) float64 {
		n := 1.0
		for _, p := range group {
			if !slices.Contains(w.order, p) {
				n *= float64(len(s.Values[p]))
			}
		}
		return n
	}
	// Next comes the condition with the fewest combinations left to choose, so that each is decided early.
	for groups := slices.Clone(s.Linked); len(groups) > 0; {
		next := slices.MinFunc(groups, lists.By(left))
		w.appendToOrder(next...)
		groups = slices.DeleteFunc(groups, func(group []int) bool { return slices.Equal(group, next) })
	}
	for p := range s.Values {
		w.appendToOrder(p)
	}
	return w
}

func (w *walk) appendToOrder(parameters ...int) {
	for _, p := range parameters {
		if !slices.Contains(w.order, p) {
			w.order = append(w.order, p)
		}
	}
}

// choices are the places that may hold for the parameter at this depth, given those before it.
func (w *walk) choices(depth int) (places []int) {
	p, holds := w.order[depth], w.MayAllow
	if depth == len(w.order)-1 {
		holds = func(places []int) bool { return w.MayAllow(places) && w.Allowed(places) }
	}
	for w.places[p] = range w.Values[p] {
		if w.steps++; holds(w.places) {
			places = append(places, w.places[p])
		}
	}
	w.places[p] = Unchosen
	return places
}

// list is false if it ran out of steps.
func (w *walk) list(depth int, found *[]Index) bool {
	if depth == len(w.order) {
		*found = append(*found, w.Index(w.places))
		return true
	}
	defer func() { w.places[w.order[depth]] = Unchosen }()
	for _, w.places[w.order[depth]] = range w.choices(depth) {
		if w.steps > mostSteps || !w.list(depth+1, found) {
			return false
		}
	}
	return true
}

// draw goes down once at random. The mean weight of many draws is how many combinations are allowed (Knuth's estimate); a dead end has none.
func (w *walk) draw(random *rand.Rand) (_ Index, weight float64) {
	defer func() { w.places = slices.Repeat([]int{Unchosen}, len(w.places)) }()
	weight = 1
	for depth, p := range w.order {
		choices := w.choices(depth)
		if len(choices) == 0 {
			return 0, 0
		}
		w.places[p], weight = choices[random.IntN(len(choices))], weight*float64(len(choices))
	}
	return w.Index(w.places), weight
}

// surveySparse is like listAllowed. It lists the space if the draws promise that to be quick.
func (s Space) surveySparse(random *rand.Rand) (allowed []Index, size int64, whole bool) {
	w, draws, weights := s.newWalk(), 0.0, 0.0
	for ; len(allowed) < wantedDraws && w.steps < mostSteps/4; draws++ {
		if i, weight := w.draw(random); weight > 0 {
			allowed, weights = append(allowed, i), weights+weight
		}
	}
	if size = int64(weights / draws); size < listedUpTo {
		w.steps = 0
		var listed []Index
		if whole = w.list(0, &listed); whole || len(allowed) < wantedDraws {
			allowed = append(allowed, listed...)
		}
	}
	slices.Sort(allowed)
	if allowed = slices.Compact(allowed); whole || size < int64(len(allowed)) {
		size = int64(len(allowed))
	}
	return allowed, size, whole
}
