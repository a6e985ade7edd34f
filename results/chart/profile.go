package chart

import (
	"fmt"
	"image/color"
	"io"
	"strings"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

const shareBarHeight, maxShareBars = 24, 40

// shareBar is one kernel's part of a program's GPU time.
type shareBar struct {
	name, outcome               string
	sharePct, savedPctOfProgram float64
	swept                       bool
}

type shareBars []shareBar

// Profile draws each kernel's share of a program's GPU time, and the part of it that the best launch saves.
func Profile(w io.Writer, format Format, p *results.Profile) error {
	listed, rest, restUS := words.SplitListedKernels(p, maxShareBars)
	var bars shareBars
	for _, k := range listed {
		bars = append(bars, shareBar{format.escapeMissingGlyphs(words.ShortKernelName(k)), outcomeText(p, k), p.PctOfKernelTime(k.TotalUS), min(savedPct(k), p.PctOfKernelTime(k.TotalUS)), k.Status == results.Swept})
	}
	if rest != "" {
		bars = append(bars, shareBar{name: rest, sharePct: p.PctOfKernelTime(restUS)})
	}
	f := figure{title: words.ProfileFinding(p), details: words.ProfileDetails(p), height: vg.Length(shareBarHeight*len(bars) + 104), drawBody: bars.draw}
	if p.RankingRun.Failure != "" {
		f.caution, f.height = "Caution: the program failed ("+p.RankingRun.Failure+")", f.height+cautionHeight
	}
	return f.write(w, format)
}

func savedPct(k *results.ProgramKernel) float64 {
	if advice := k.Advice(); advice != nil {
		return max(0, advice.Gain.Pct*k.PartOfGain())
	}
	return 0
}

func outcomeText(p *results.Profile, k *results.ProgramKernel) string {
	switch c := k.LeadingCandidate(); {
	case c != nil && c.Verdict == results.Proved:
		return changeText(k, c)
	case c != nil:
		return words.WhyNotAdvised(p, *c)
	case k.Status == results.Swept:
		return fmt.Sprintf("block %s is fastest", k.Current.Block)
	case k.Status == results.BlockIsFixed:
		return fmt.Sprintf("fixed at block %s", k.Current.Block)
	case k.IsLeftToItsLibrary():
		return k.Library + "'s"
	}
	return string(k.Status)
}

func changeText(k *results.ProgramKernel, c *results.Candidate) string {
	change := fmt.Sprintf("block %s → %s", k.Current.Block, c.Launch.Block)
	if f := c.Launch.GridFormula; !f.IsZero() && c.Launch.Block == k.Current.Block {
		change = fmt.Sprintf("grid %s → %s", k.Current.Grid, f)
	} else if !f.IsZero() {
		change = fmt.Sprintf("<<<%s, %s>>>", f, c.Launch.Block)
	}
	if c.GainCountedFor != "" {
		return change + " in the same edit"
	}
	return change + " saves " + words.Percent(c.Gain.Pct) + " of all"
}

func (bars shareBars) draw(c draw.Canvas) []hoverArea {
	const gap, outcomeWidth = 8, 235
	style := middleAligned(textStyle(10.5, black), text.XLeft)
	var nameWidth vg.Length
	mostPct := 1.0
	for _, b := range bars {
		nameWidth, mostPct = max(nameWidth, min(style.Width(b.name), figureWidth/3)), max(mostPct, b.sharePct)
	}
	left := c.Min.X + nameWidth + gap
	at := func(pct float64) vg.Length { return left + (c.Max.X-outcomeWidth-left)*vg.Length(pct/mostPct) }
	var l legend
	for i, b := range bars {
		y := c.Max.Y - legendHeight - 4 - shareBarHeight*(vg.Length(i)+0.5)
		fill := func(from, to float64, colour color.Color, meaning string) {
			l.add(squareGlyph(5, colour), meaning)
			drawBar(c, vg.Point{X: (at(from) + at(to)) / 2, Y: y - shareBarHeight/3}, vg.Point{Y: y + shareBarHeight/3}, at(to)-at(from), colour)
		}
		if b.swept {
			fill(0, b.sharePct-b.savedPctOfProgram, blue, "share of the GPU time, at the best size")
		} else {
			fill(0, b.sharePct, curveGrey, "share of the GPU time, at the current size")
		}
		outcome := style
		if b.savedPctOfProgram > 0 {
			fill(b.sharePct-b.savedPctOfProgram, b.sharePct, orange, "saved")
			outcome = bold(style)
		}
		label := strings.TrimSuffix(words.Percent(b.sharePct)+":  "+b.outcome, ":  ")
		drawTextToFit(c, middleAligned(style, text.XRight), left-gap, y+1, b.name, nameWidth)
		drawTextToFit(c, outcome, at(b.sharePct)+gap, y+1, label, c.Max.X-at(b.sharePct)-gap)
	}
	l.draw(c, left, c.Max.X, c.Max.Y-legendHeight/2)
	return nil
}
