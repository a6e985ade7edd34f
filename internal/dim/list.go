package dim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/parse"
)

const (
	// MaxInputSide is far beyond any GPU, so that a size too large is skipped with its reason.
	MaxInputSide = 1 << 16
	// MaxBlockThreads is the same on every GPU that CUDA 12 supports.
	MaxBlockThreads = 1024
)

// SideRange is the values of one side. A Step of 0 doubles.
type SideRange struct{ From, To, Step int }

func (r SideRange) next(v int) int { return v + cmp.Or(r.Step, v) }

// ExpandRanges returns every shape of up to three ranges. With several, it leaves out those that no GPU takes,
// since they would be most of them.
func ExpandRanges(ranges ...SideRange) ([]Dim, error) {
	sides := [3][]int{{1}, {1}, {1}}
	most := MaxInputSide * MaxInputSide * MaxInputSide
	if len(ranges) > 1 && slices.ContainsFunc(ranges, func(r SideRange) bool { return r.next(r.From) <= r.To }) {
		most = MaxBlockThreads
	}
	for i, r := range ranges {
		sides[i] = nil
		for v := r.From; v <= min(r.To, most); v = r.next(v) {
			sides[i] = append(sides[i], v)
		}
	}
	var shapes []Dim
	for _, x := range sides[0] {
		for _, y := range sides[1] {
			if x*y > most {
				break
			}
			for _, z := range sides[2] {
				if x*y*z > most {
					break
				}
				shapes = append(shapes, Dim{x, y, z})
			}
		}
	}
	if len(shapes) == 0 {
		return nil, fmt.Errorf("every shape has more than %d threads; start from a smaller one", MaxBlockThreads)
	}
	slices.SortFunc(shapes, Compare)
	return shapes, checkSizeCount(shapes)
}

func checkSizeCount(shapes []Dim) error {
	if len(shapes) > limit.BlockSizes {
		return fmt.Errorf("%s is more than the limit of %s; use a larger step", count.Of(len(shapes), "block size"), count.WithCommas(limit.BlockSizes))
	}
	return nil
}

// Parse reads one shape: 256, 16x16 or 8x8x4. It returns as many sides as were written.
func Parse(text string) ([]int, error) { return parseSides(text, parseSide) }

// ParseList reads shapes that are separated by commas. A side may be a range: 8..64 doubles, and 8..64:8 adds.
func ParseList(text string) ([]Dim, error) {
	var shapes []Dim
	for item := range strings.SplitSeq(text, ",") {
		ranges, err := parseSides(item, parseRange)
		if err != nil {
			return nil, err
		}
		more, err := ExpandRanges(ranges...)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", item, err)
		}
		shapes = append(shapes, more...)
		if err := checkSizeCount(shapes); err != nil {
			return nil, err
		}
	}
	return shapes, nil
}

func parseSides[T int | SideRange](text string, read func(string) (T, error)) ([]T, error) {
	var sides []T
	for side := range strings.SplitSeq(strings.NewReplacer("X", "x", "×", "x").Replace(text), "x") {
		value, err := read(side)
		if err != nil {
			return nil, err
		}
		sides = append(sides, value)
	}
	if len(sides) > 3 {
		return nil, fmt.Errorf("%q has %d sides, and a block has at most 3", text, len(sides))
	}
	return sides, nil
}

func parseSide(text string) (int, error) {
	n, err := parse.Count(text)
	if errors.Is(err, parse.ErrNotCount) {
		return 0, fmt.Errorf("%q is not a whole number; write sizes as in 32,64 and shapes as in 16x16,32x8", text)
	}
	if n < 1 || n > MaxInputSide {
		return 0, fmt.Errorf("%s is outside 1 to %s", strings.TrimSpace(text), count.WithCommas(MaxInputSide))
	}
	return int(n), nil
}

func parseRange(text string) (r SideRange, err error) {
	from, rest, isRange := strings.Cut(text, "..")
	if r.From, err = parseSide(from); err != nil || !isRange {
		return SideRange{From: r.From, To: r.From}, err
	}
	to, step, hasStep := strings.Cut(rest, ":")
	if r.To, err = parseSide(to); err == nil && hasStep {
		r.Step, err = parseSide(step)
	}
	if err == nil && r.From > r.To {
		err = fmt.Errorf("the range %s must go upwards", strings.TrimSpace(text))
	}
	return r, err
}
