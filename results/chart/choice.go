package chart

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
	"github.com/blocksweep/blocksweep/results/internal/headline"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

const (
	maxLossRows, maxLossColumns                = 48, 24
	lossRowHeight, problemLabelLineHeight      = 14, 10
	maxProblemLabelLines, worstLossColumnWidth = 5, 48
)

// lossMap has a row for each configuration, and a column for each problem.
type lossMap struct {
	*choose.Kernel
	format       Format
	rows         []choose.Configuration
	problems     []*choose.Problem
	columnLabels [][]string // the lines under each problem
}

// Choice draws each configuration's loss on each problem, with what was chosen marked.
func Choice(w io.Writer, format Format, k *choose.Kernel) error {
	if len(k.Problems) == 0 {
		return errors.New("the kernel has no problem with a time to draw")
	}
	m := lossMap{Kernel: k, format: format, problems: shownProblems(k)}
	rows, all := m.shownRows()
	m.rows, m.columnLabels = rows, lists.Map(m.problems, m.problemLabelLines)
	lines := slices.Max(lists.Map(m.columnLabels, func(label []string) int { return len(label) }))
	details := headline.ChoiceDetails(k)
	if len(rows) < all {
		details = append(details, fmt.Sprintf("the best %d of %s", len(rows), count.Of(all, "configuration")))
	}
	if len(m.problems) < len(k.Problems) {
		details = append(details, fmt.Sprintf("%d of %s", len(m.problems), count.Of(len(k.Problems), "problem")))
	}
	return figure{
		title: headline.Choice(k), details: details, drawBody: m.draw,
		height: headerHeight + legendHeight + 2*margin + lossRowHeight*vg.Length(len(rows)) + problemLabelLineHeight*vg.Length(lines),
	}.write(w, format)
}

// shownProblems takes an even spread of too many, and the one on which the overall configuration does worst.
func shownProblems(k *choose.Kernel) (shown []*choose.Problem) {
	n := len(k.Problems)
	for i, p := range k.Problems {
		if n <= maxLossColumns || i == 0 || i*(maxLossColumns-2)/(n-1) != (i-1)*(maxLossColumns-2)/(n-1) || k.Overall != nil && i == *k.Overall.WorstProblemIndex {
			shown = append(shown, p)
		}
	}
	return shown
}

// shownRows keeps, of too many, those that are chosen, in use or fastest somewhere, and then those that lose least.
func (m lossMap) shownRows() (rows []choose.Configuration, all int) {
	rank := map[choose.Configuration]float64{}
	for _, c := range m.Configurations {
		if rating := m.Evaluate(c); rating.WorstProblemIndex != nil {
			rows, rank[c] = append(rows, c), rating.WorstLossPct
		}
	}
	for _, e := range m.ExcludedFromOverall {
		if _, timed := rank[e.Configuration]; !timed && e.Status.Failed() {
			rows = append(rows, e.Configuration)
		}
		rank[e.Configuration] += 1e6
	}
	for _, p := range m.problems {
		if rank[p.Fastest.Configuration] = -1; p.Current != nil {
			rank[p.Current.Configuration] = -2
		}
	}
	for _, c := range m.ChosenConfigurations() {
		rank[c] = -3
	}
	if m.Overall != nil {
		rank[m.Overall.Configuration] = -4
	}
	best := slices.SortedStableFunc(slices.Values(rows), lists.By(func(c choose.Configuration) float64 { return rank[c] }))
	best, all = lists.First(best, maxLossRows), len(rows)
	return slices.DeleteFunc(rows, func(c choose.Configuration) bool { return !slices.Contains(best, c) }), all
}

func (m lossMap) problemLabelLines(p *choose.Problem) (lines []string) {
	rest := p.Label
	if len(m.GPUs) > 1 {
		lines, rest = []string{words.Truncate(strings.TrimPrefix(p.GPU, "NVIDIA "), 14)}, strings.TrimPrefix(rest, p.GPU)
	}
	if lines = append(lines, strings.Fields(rest)...); len(lines) > maxProblemLabelLines {
		lines = append(lines[:maxProblemLabelLines-1], "…")
	}
	return lists.Map(lines, m.format.escapeMissingGlyphs)
}

func lossCell(pct float64) cell {
	return cell{fill: lossColour(pct), text: strings.TrimSuffix(words.Percent(pct), "%")}
}

func (m lossMap) draw(c draw.Canvas) (spots []hoverArea) {
	style, left := textStyle(9, black), vg.Length(0)
	for _, row := range m.rows {
		left = max(left, bold(style).Width(m.format.escapeMissingGlyphs(row.String())))
	}
	left = c.Min.X + min(left, figureWidth/3) + 6
	l := lossLegend("% slower than the problem's fastest", " or more")

	top, right := c.Max.Y-legendHeight-2, c.Max.X-worstLossColumnWidth
	size := vg.Point{X: (right - 6 - left) / vg.Length(len(m.problems)), Y: lossRowHeight}
	for i, row := range m.rows {
		y, name, own := top-size.Y*(vg.Length(i)+0.5), m.format.escapeMissingGlyphs(row.String()), style
		for j, p := range m.problems {
			centre := vg.Point{X: left + size.X*(vg.Length(j)+0.5), Y: y}
			spots = append(spots, hoverAround(centre, size, m.drawCell(c, &l, centre, size, row, p)))
		}
		worst, centre, worstSize := cell{fill: gridlineGrey, text: "–"}, vg.Point{X: right + worstLossColumnWidth/2, Y: y}, vg.Point{X: worstLossColumnWidth, Y: size.Y}
		if !slices.ContainsFunc(m.ExcludedFromOverall, func(e choose.Exclusion) bool { return e.Configuration == row }) {
			worst = lossCell(m.Evaluate(row).WorstLossPct)
		}
		worst.draw(c, centre, worstSize, worstSize.Sub(vg.Point{Y: 1}), false)
		if m.Overall != nil && row == m.Overall.Configuration {
			own = bold(textStyle(9, vermilion))
			c.StrokeLines(solid(l.add(glyph(draw.SquareGlyph{}, 6, vermilion), "least worst loss").Color, 1.8), rectanglePath(centre, worstSize.Sub(vg.Point{Y: 1})))
		}
		drawTextToFit(c, middleAligned(own, text.XRight), left-5, y+1, name, left-c.Min.X-6)
	}
	m.drawLabels(c, vg.Point{X: left, Y: top - size.Y*vg.Length(len(m.rows)) - 2}, size.X)
	l.draw(c, c.Min.X-15, c.Max.X, c.Max.Y-legendHeight/2)
	return spots
}

// drawCell returns its text for the pointer.
func (m lossMap) drawCell(c draw.Canvas, l *legend, centre, size vg.Point, row choose.Configuration, p *choose.Problem) string {
	o := cmp.Or(p.Outcomes[row], &choose.Outcome{Status: results.NotRun, Reason: "it was not tried"})
	own, says := cell{fill: gridlineGrey, text: string(o.Status)}, fmt.Sprintf("%s: %s", o.Status, o.Reason)
	switch o.Status {
	case results.OK:
		own, says = lossCell(o.LossPct), words.Microseconds(o.MeanUS)+", "+words.SignedPercent(o.LossPct)
	case results.NotRun:
		own.text = "–"
	}
	inner := size.Sub(vg.Point{X: 1, Y: 1})
	own.draw(c, centre, size, inner, o.Status.Failed())
	if o == p.Chosen {
		meaning := map[bool]string{true: "the table's", false: "chosen"}[headline.NeedsLaunchTable(m.Kernel)]
		c.StrokeLines(solid(l.add(glyph(draw.SquareGlyph{}, 6, orange), meaning).Color, 1.8), rectanglePath(centre, inner.Sub(vg.Point{X: 1, Y: 1})))
	}
	if o == p.Current {
		c.StrokeLines(dashed(l.add(glyph(dashedLine, 6, black), "in use").Color), rectanglePath(centre, size))
	}
	return headline.Configuration(row) + "\n" + p.Label + "\n" + says
}

func (m lossMap) drawLabels(c draw.Canvas, from vg.Point, width vg.Length) {
	drawText(c, centred(bold(textStyle(9, black)), text.YTop), c.Max.X-worstLossColumnWidth/2, from.Y, "worst")
	styles := slices.Repeat([]text.Style{centred(textStyle(8.5, darkGrey), text.YTop)}, maxProblemLabelLines)
	for _, lines := range m.columnLabels {
		for j, line := range lines {
			styles[j] = shrinkToFit(styles[j], line, 0.9*width)
		}
	}
	for i, lines := range m.columnLabels {
		for j, line := range lines {
			drawText(c, styles[j], from.X+width*(vg.Length(i)+0.5), from.Y-problemLabelLineHeight*vg.Length(j), line)
		}
	}
}
