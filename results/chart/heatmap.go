package chart

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

const (
	mapLeftMargin, mapBottomMargin = 50, 34 // room for the axes
	maxCellHeight, maxMapHeight    = 32, 420
)

// needsHeatMap is false where one side alone changes, or where no two shapes share a side or a size: a curve shows those better.
func needsHeatMap(rows []explain.Row) bool {
	widths, heights, sizes := map[int]bool{}, map[[2]int]bool{}, map[int]bool{}
	for _, r := range rows {
		d := r.Point.BlockDim()
		widths[d.X], heights[[2]int{d.Y, d.Z}], sizes[r.Block] = true, true, true
	}
	const fewest = 3 // that make a diagonal
	n := len(rows)
	diagonal := n >= fewest && len(widths) == n && len(heights) == n
	return len(sizes) < n || len(widths) > 1 && len(heights) > 1 && !diagonal
}

// heatMap has a column for each width, and a row for each height and depth.
type heatMap struct {
	rows      []explain.Row
	best      *results.Row
	current   *results.Row // nil if none was named
	blockXs   []int
	blockYZs  []results.Dim // with no X
	hasBlockZ bool
}

// heatMapLayer is one of the figure's maps. Its legend is told whether any cell had room for its second text.
type heatMapLayer struct {
	legend func(second bool) legend
	cell   func(explain.Row) cell
}

// cell is how one shape is drawn.
type cell struct {
	fill          color.Color
	text, subtext string
}

func blockYZ(p *results.Point) results.Dim { return results.Dim{Y: p.BlockDim().Y, Z: p.BlockDim().Z} }

func heatMapFigure(title string, x explain.Explanation) figure {
	m := heatMap{rows: x.Rows, best: x.Summary.Best(), current: x.Summary.Current()}
	for _, r := range x.Rows {
		m.blockXs, m.blockYZs = append(m.blockXs, r.Point.BlockDim().X), append(m.blockYZs, blockYZ(r.Point))
		m.hasBlockZ = m.hasBlockZ || r.Point.BlockDim().Z > 1
	}
	slices.SortFunc(m.blockYZs, func(a, b results.Dim) int { return cmp.Or(a.Z-b.Z, a.Y-b.Y) })
	m.blockXs, m.blockYZs = lists.SortedDistinct(m.blockXs), slices.Compact(m.blockYZs)

	each := legendHeight + min(maxCellHeight*vg.Length(len(m.blockYZs)), maxMapHeight) + mapBottomMargin
	layers := []heatMapLayer{{m.timeLegend, timeCell}, {occupancyLegend, occupancyCell}}
	if frugal := x.Summary.LeastEnergy(); frugal != nil {
		layers = slices.Insert(layers, 1, energyLayer(frugal.Point))
	}
	n := vg.Length(len(layers))
	return figure{title: title, height: n*each + headerHeight + cautionHeight + 2*margin, drawBody: func(c draw.Canvas) (spots []hoverArea) {
		height := c.Size().Y / n
		for _, l := range layers {
			c.Min.Y = c.Max.Y - height
			spots, c.Max.Y = append(spots, m.draw(c, l)...), c.Min.Y
		}
		return spots
	}}
}

// tintOf goes from nearly white to a colour.
func tintOf(to color.RGBA, share float64) color.Color {
	mix := func(v uint8) uint8 { return uint8(250 + (float64(v)-250)*min(max(share, 0), 1)) }
	return color.RGBA{mix(to.R), mix(to.G), mix(to.B), 0xff}
}

// lossColour spends most of its range on small losses, so that one very slow shape does not wash out the rest.
func lossColour(pct float64) color.Color { return tintOf(blue, math.Sqrt(max(pct, 0)/100)) }

// lossLegend is the key to lossColour. The suffix follows its last entry.
func lossLegend(title, suffix string) (l legend) {
	l.add(glyph(nil, 0, black), title)
	for _, pct := range []float64{5, 20, 50, 100} {
		l.add(squareGlyph(6, lossColour(pct)), fmt.Sprintf("%.0f%%", pct))
	}
	l[len(l)-1].text += suffix
	return l
}

func (m heatMap) timeLegend(causes bool) legend {
	what := "time (µs)"
	if causes {
		what += " and main cause"
	}
	l := lossLegend(what+"; slower than the best by", " or more")
	l.add(glyph(draw.SquareGlyph{}, 6, vermilion), "best")
	if slices.ContainsFunc(m.rows, func(r explain.Row) bool { return r.Tied && r.Point != m.best.Point }) {
		l.add(glyph(draw.SquareGlyph{}, 6, orange), "tied")
	}
	l.addIf(m.current != nil, glyph(dashedLine, 6, black), "in use")
	return l
}

func timeCell(r explain.Row) cell {
	if r.Measured == nil {
		return cell{fill: gridlineGrey, text: string(r.Point.Status)}
	}
	c := cell{fill: lossColour(r.Measured.SlowerThanBestPct), text: words.ThreeDigits(r.Measured.MeanUS)}
	if !r.Tied {
		c.subtext = string(r.MainCause)
	}
	return c
}

func occupancyLegend(theoretical bool) (l legend) {
	l.add(glyph(nil, 0, black), "achieved occupancy")
	if theoretical {
		l[0].text += ", and theoretical"
	}
	for _, pct := range []float64{25, 50, 75, 100} {
		l.add(squareGlyph(6, tintOf(green, pct/100)), fmt.Sprintf("%.0f%%", pct))
	}
	return l
}

func occupancyCell(r explain.Row) cell {
	theoretical := r.Point.Occupancy.Percent
	c := cell{fill: gridlineGrey, text: "–", subtext: fmt.Sprintf("of %.0f%%", theoretical)}
	if a := r.Point.Activity; a != nil {
		c.fill, c.text = tintOf(green, a.AchievedOccupancyPct/100), fmt.Sprintf("%.0f%%", a.AchievedOccupancyPct)
	}
	return c
}

func (m heatMap) draw(c draw.Canvas, l heatMapLayer) (spots []hoverArea) {
	second := false
	area := draw.Crop(c, mapLeftMargin, 0, mapBottomMargin, -legendHeight).Rectangle
	size := vg.Point{X: area.Size().X / vg.Length(len(m.blockXs)), Y: area.Size().Y / vg.Length(len(m.blockYZs))}
	m.drawAxes(c, area, size)
	for _, r := range m.rows {
		column, row := slices.Index(m.blockXs, r.Point.BlockDim().X), slices.Index(m.blockYZs, blockYZ(r.Point))
		centre := area.Min.Add(vg.Point{X: (vg.Length(column) + 0.5) * size.X, Y: (vg.Length(row) + 0.5) * size.Y})
		spots = append(spots, hoverAround(centre, size, describeRow(results.VaryBlock, r)))
		second = l.cell(r).draw(c, centre, size, size.Scale(0.97), r.Point.Status.Failed()) || second
		line := solid(orange, min(1.2, size.Y/8))
		if r.Tied && r.Point == m.best.Point {
			line.Color, line.Width = vermilion, 2*line.Width
		}
		if r.Tied {
			c.StrokeLines(line, rectanglePath(centre, size.Scale(0.97).Sub(vg.Point{X: line.Width, Y: line.Width})))
		}
		if m.current != nil && r.Point == m.current.Point {
			c.StrokeLines(dashed(black), rectanglePath(centre, size))
		}
	}
	l.legend(second).draw(c, c.Min.X+mapLeftMargin-15, c.Max.X, c.Max.Y-legendHeight/2)
	return spots
}

// rectanglePath ends where it starts, and a side later, so that a line through them has no gap.
func rectanglePath(centre, size vg.Point) (path []vg.Point) {
	for _, sign := range []vg.Point{{X: -1, Y: -1}, {X: 1, Y: -1}, {X: 1, Y: 1}, {X: -1, Y: 1}, {X: -1, Y: -1}, {X: 1, Y: -1}} {
		path = append(path, vg.Point{X: centre.X + sign.X*size.X/2, Y: centre.Y + sign.Y*size.Y/2})
	}
	return path
}

// draw puts the second text beside the first in a low cell, and leaves out what there is no room for.
func (x cell) draw(c draw.Canvas, centre, size, fillSize vg.Point, failed bool) (wroteBoth bool) {
	const smallest = 5
	c.FillPolygon(x.fill, rectanglePath(centre, fillSize))
	var colour color.Color = black
	if failed {
		colour = vermilion
	} else if color.GrayModel.Convert(x.fill).(color.Gray).Y < 0x80 {
		colour = color.White
	}
	first := shrinkToFit(centred(textStyle(min(10.5, 0.7*size.Y), colour), text.YCenter), x.text, 0.88*size.X)
	under := shrinkToFit(centred(textStyle(7.5, colour), text.YCenter), x.subtext, 0.92*size.X)
	both := x.text + "  " + x.subtext
	beside := shrinkToFit(centred(textStyle(min(9, 0.7*size.Y), colour), text.YCenter), both, 0.92*size.X)
	switch {
	case x.subtext != "" && under.Font.Size >= smallest && size.Y >= 22:
		c.FillText(under, centre.Sub(vg.Point{Y: 5.5}), x.subtext)
		centre.Y, wroteBoth = centre.Y+4.5, true
	case x.subtext != "" && beside.Font.Size >= smallest:
		first, x.text, wroteBoth = beside, both, true
	}
	if first.Font.Size >= smallest {
		c.FillText(first, centre.Add(vg.Point{Y: 1}), x.text)
	}
	return wroteBoth
}

func (m heatMap) drawAxes(c draw.Canvas, area vg.Rectangle, size vg.Point) {
	ticks := textStyle(9, darkGrey)
	for i := 0; i < len(m.blockXs); i += 1 + int(24/size.X) {
		drawText(c, centred(ticks, text.YTop), area.Min.X+(vg.Length(i)+0.5)*size.X, area.Min.Y-2, strconv.Itoa(m.blockXs[i]))
	}
	for i := 0; i < len(m.blockYZs); i += 1 + int(9/size.Y) {
		label := strconv.Itoa(m.blockYZs[i].Y)
		if m.hasBlockZ {
			label += "x" + strconv.Itoa(m.blockYZs[i].Z)
		}
		drawText(c, middleAligned(ticks, text.XRight), area.Min.X-4, area.Min.Y+(vg.Length(i)+0.5)*size.Y+1, label)
	}
	title, side := centred(textStyle(10.5, black), text.YTop), "height (y)"
	drawText(c, title, (area.Min.X+area.Max.X)/2, area.Min.Y-14, "block width (x)")
	if title.Rotation = math.Pi / 2; m.hasBlockZ {
		side = "height and depth (y, z)"
	}
	drawText(c, title, c.Min.X, (area.Min.Y+area.Max.Y)/2, side)
}
