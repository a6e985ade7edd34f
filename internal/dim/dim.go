// Package dim is the shape of a block or a grid, and the lists of shapes that users type.
package dim

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// Dim is CUDA's dim3. An unused dimension is 1.
type Dim struct {
	X int `json:"x"`
	Y int `json:"y"`
	Z int `json:"z"`
}

// Of takes up to three sides.
func Of(sides ...int) Dim {
	all := [3]int{1, 1, 1}
	copy(all[:], sides)
	return Dim{all[0], all[1], all[2]}
}

// Sides returns x, y and z.
func (d Dim) Sides() [3]int { return [3]int{d.X, d.Y, d.Z} }

// Count returns the threads in a block, or the blocks in a grid.
func (d Dim) Count() int { return d.X * d.Y * d.Z }

// Rank is 1, 2 or 3: the last side that is not 1.
func (d Dim) Rank() int {
	switch {
	case d.Z != 1:
		return 3
	case d.Y != 1:
		return 2
	}
	return 1
}

func (d Dim) String() string { return d.TextWithMinRank(1) }

// TextWithMinRank prints at least this many sides, as in 256x1.
func (d Dim) TextWithMinRank(rank int) string {
	sides := d.Sides()
	return strings.Join(lists.Map(sides[:max(rank, d.Rank())], strconv.Itoa), "x")
}

// Compare orders shapes by their count, and then narrowest first.
func Compare(a, b Dim) int { return cmp.Or(a.Count()-b.Count(), a.X-b.X, a.Y-b.Y) }

// Divides reports whether each side of whole is a multiple of part's.
func Divides(part, whole Dim) bool {
	return whole.X%part.X == 0 && whole.Y%part.Y == 0 && whole.Z%part.Z == 0
}

// ShapeDistance is how much two blocks differ in the way they lie in memory, whatever their sizes: in width, and less so in depth.
func ShapeDistance(a, b Dim) float64 {
	return math.Abs(math.Log(float64(a.X)/float64(b.X))) + math.Abs(math.Log(float64(a.Z)/float64(b.Z)))/2
}

// LogDistance counts the doublings and halvings of sides that lead from one shape to the other.
func LogDistance(a, b Dim) (sum float64) {
	for i, side := range a.Sides() {
		sum += math.Abs(math.Log2(float64(side) / float64(b.Sides()[i])))
	}
	return sum
}
