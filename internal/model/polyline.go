package model

import (
	"cmp"
	"math"
	"slices"
)

// polyline is straight between its vertices in the logarithms of both axes, and level beyond them.
type polyline []vertex

type vertex struct{ x, y float64 }

func (l polyline) withVertex(x, y float64) polyline {
	l = append(l, vertex{x, y})
	slices.SortStableFunc(l, func(a, b vertex) int { return cmp.Compare(a.x, b.x) })
	return l
}

// at is 1 if there are no vertices.
func (l polyline) at(x float64) float64 {
	i := slices.IndexFunc(l, func(k vertex) bool { return k.x >= x })
	switch {
	case len(l) == 0:
		return 1
	case i < 0:
		return l[len(l)-1].y
	case i == 0:
		return l[0].y
	}
	a, b := l[i-1], l[i]
	return a.y * math.Pow(b.y/a.y, math.Log(x/a.x)/math.Log(b.x/a.x))
}
