package chart

import (
	"fmt"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// hoverArea is an area that shows a text under the pointer.
type hoverArea struct {
	vg.Rectangle
	text string
}

func hoverAround(centre, size vg.Point, text string) hoverArea {
	return hoverArea{vg.Rectangle{Min: centre.Sub(size.Scale(0.5)), Max: centre.Add(size.Scale(0.5))}, text}
}

// hoverColumns gives each value along the axis the strip that is nearest to it. Of strips too thin to point at, it keeps a few.
func (a xAxis) hoverColumns(plt *plot.Plot, c draw.Canvas, top vg.Length) (spots []hoverArea) {
	const thinnest = 2
	if a.hoverText == nil {
		return nil
	}
	data := plt.DataCanvas(c)
	x, _ := plt.Transforms(&data)
	left := data.Min.X
	for i, value := range a.values {
		right, last := data.Max.X, i == len(a.values)-1
		if !last {
			right = (x(float64(value)) + x(float64(a.values[i+1]))) / 2
		}
		if right-left >= thinnest || last {
			spots = append(spots, hoverArea{vg.Rectangle{Min: vg.Point{X: left, Y: data.Min.Y}, Max: vg.Point{X: right, Y: top}}, a.hoverText(value)})
			left = right
		}
	}
	return spots
}

func describeRow(axis results.Axis, r explain.Row) string {
	p, s := r.Point, r.Measured
	if s == nil {
		return fmt.Sprintf("%s\n%s: %s", axis.PointName(p), p.Status, p.Reason)
	}
	lines := []string{axis.PointName(p), words.Microseconds(s.MeanUS), fmt.Sprintf("occupancy %.0f%%", p.Occupancy.Percent)}
	if s.CI95US != nil {
		lines[1] += fmt.Sprintf(" ± %.2f", *s.CI95US)
	}
	if p.Activity != nil {
		lines[2] += fmt.Sprintf(", achieved %.0f%%", p.Activity.AchievedOccupancyPct)
	}
	if r.Tied {
		return strings.Join(append(lines, "the best, or tied with it"), "\n")
	}
	return strings.Join(append(lines, fmt.Sprintf("%s against the best: %s", words.SignedPercent(s.SlowerThanBestPct), r.MainCause)), "\n")
}

func versusBestText(axis results.Axis, r results.Row) string {
	return fmt.Sprintf("%s: %s (%s)", axis.PointName(r.Point), words.MeanTime(r.Measured), words.SignedPercent(r.Measured.SlowerThanBestPct))
}
