package chart

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
)

const (
	axisPaddingShare = 0.025 // of the axis, at each end
	minLabelGapShare = 0.042 // of the axis: room for four digits
	maxTicks         = 128   // more would merge into a bar
)

// xAxis has its ticks at the swept values.
type xAxis struct {
	title               string
	values              []int                  // ascending
	tickLabel           func(value int) string // the number itself if nil
	forceLinear         bool                   // even where a log scale would suit
	alwaysLabelledValue int                    // one of the values
	valuesKeptInRange   []int                  // kept in range
	tickAt              []int                  // if not at the values
	labelGapScale       float64                // widens the room for a label
	hoverText           func(value int) string
}

// isLogScale suits sizes such as 8, 32, 128, 512, which a linear axis would crowd into its corner.
func (a xAxis) isLogScale() bool {
	n := len(a.values)
	return !a.forceLinear && n > 2 && a.values[n-1]-a.values[n-2] >= 4*(a.values[1]-a.values[0]) && a.values[n-1] >= 16*a.values[0]
}

func (a xAxis) titleWithScale() string {
	if a.isLogScale() {
		return a.title + ", log scale"
	}
	return a.title
}

// includeIfNear stretches the axis to a size that was not swept, unless that would squeeze the swept ones.
func (a *xAxis) includeIfNear(block int) {
	low, high := a.extent()
	if reach := (high - low) / 4; block >= low-reach && block <= high+reach {
		a.valuesKeptInRange = append(a.valuesKeptInRange, block)
	}
}

func (a xAxis) extent() (low, high int) {
	shown := append([]int{a.values[0], a.values[len(a.values)-1]}, a.valuesKeptInRange...)
	return slices.Min(shown), slices.Max(shown)
}

func (a xAxis) applyTo(axis *plot.Axis) {
	first, last := a.extent()
	low, high := float64(first), float64(last)
	if a.isLogScale() {
		pad := math.Pow(high/low, axisPaddingShare)
		axis.Min, axis.Max, axis.Scale = low/pad, high*pad, plot.LogScale{}
	} else {
		pad := max(axisPaddingShare*(high-low), 0.5)
		axis.Min, axis.Max = low-pad, high+pad
	}
	axis.Tick.Marker = plot.ConstantTicks(a.ticks(func(block int) float64 { return axis.Norm(float64(block)) }))
}

// ticks labels the anchor, then every size that has room, the roundest first.
func (a xAxis) ticks(position func(block int) float64) []plot.Tick {
	if a.tickAt != nil {
		a.values, a.alwaysLabelledValue = slices.Compact(slices.Clone(a.tickAt)), a.tickAt[0]
	}
	labelled, gap := []int{a.alwaysLabelledValue}, minLabelGapShare*max(a.labelGapScale, 1)
	roundestFirst := func(x, y int) int { return bits.TrailingZeros(uint(y)) - bits.TrailingZeros(uint(x)) }
	for _, block := range slices.SortedStableFunc(slices.Values(a.values), roundestFirst) {
		if !slices.ContainsFunc(labelled, func(other int) bool { return math.Abs(position(block)-position(other)) < gap }) {
			labelled = append(labelled, block)
		}
	}
	label := a.tickLabel
	if label == nil {
		label = strconv.Itoa
	}
	var ticks []plot.Tick
	for _, block := range a.values {
		if slices.Contains(labelled, block) {
			ticks = append(ticks, plot.Tick{Value: float64(block), Label: label(block)})
		} else if len(a.values) <= maxTicks {
			ticks = append(ticks, plot.Tick{Value: float64(block)})
		}
	}
	return ticks
}

var noTicks = plot.ConstantTicks{}

var occupancyTicks = plot.ConstantTicks{{Value: 0, Label: "0%"}, {Value: 25, Label: "25%"}, {Value: 50, Label: "50%"}, {Value: 75, Label: "75%"}, {Value: 100, Label: "100%"}}

func percentTicks(low, high float64) plot.ConstantTicks {
	ticks := valueTicks(low, high)
	for i := range ticks {
		ticks[i].Label += "%"
	}
	return ticks
}

// valueTicks marks round values from low to high, about five of them.
func valueTicks(low, high float64) plot.ConstantTicks {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/7)))
	for _, factor := range []float64{2, 2.5, 2} { // 1, 2, 5, 10
		if (high-low)/step > 7 {
			step *= factor
		}
	}
	decimals := max(0, int(-math.Floor(math.Log10(step)+1e-9)))
	var ticks plot.ConstantTicks
	for n := math.Ceil(low / step); n*step <= high; n++ {
		ticks = append(ticks, plot.Tick{Value: n * step, Label: strings.Replace(strconv.FormatFloat(n*step+0, 'f', decimals, 64), "-", "−", 1)})
	}
	return ticks
}
