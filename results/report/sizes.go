package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/choose"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// minExtraGainPct is the least that another course must add to the gain, in percentage points of the kernel's time.
const minExtraGainPct = 3

// tradeOffSentence is a sentence to append, about a block that would save more in all but slows some size. It may be empty.
func tradeOffSentence(k *results.ProgramKernel, leadingUS float64) (text string) {
	sizes, mostUS := k.ProblemSizes(), leadingUS+minExtraGainPct/100.0*k.TotalUS
	savedUS, timed, slowest := map[results.Dim]float64{}, map[results.Dim]int{}, map[results.Dim]results.ProblemSize{}
	for _, s := range sizes {
		for _, row := range s.Run.Summarize().Timed() {
			block := row.Point.BlockDim()
			s.Best.US = &row.Measured.MeanUS
			if timed[block] == 0 || s.GainPct() < slowest[block].GainPct() {
				slowest[block] = s
			}
			savedUS[block], timed[block] = savedUS[block]+s.SavedUS(), timed[block]+1
		}
	}
	for _, p := range k.Run.Points {
		if block := p.BlockDim(); timed[block] == len(sizes) && savedUS[block] > mostUS && slowest[block].GainPct() < 0 {
			mostUS, text = savedUS[block], fmt.Sprintf(" Block %s would save %s of the kernel's time in all, but %s would take %s.",
				block, words.Percent(100*savedUS[block]/k.TotalUS), launchSyntax(slowest[block].Current), words.LongerOrLessTime(1-slowest[block].GainPct()/100))
		}
	}
	return text
}

// problemSizeParts are for a profiled kernel that was replayed at several problem sizes.
func problemSizeParts(k *results.ProgramKernel) []part {
	if len(k.OtherProblemSizes) == 0 {
		return nil
	}
	block, leadingUS, eachOwnUS := k.Current.Choice(), 0.0, 0.0
	if c := k.LeadingCandidate(); c != nil && c.TogetherWith == nil && (c.Verdict == results.Proved || c.Verdict == results.NotTried) {
		block, leadingUS = c.Launch.Choice(), c.ReplaySavedUS
	} else if c != nil {
		return nil // what the replays say has been overruled
	}
	sizes, _ := k.ProblemSizesWith(block)
	slices.SortStableFunc(sizes, func(a, b results.ProblemSize) int { return a.Current.Grid.Count() - b.Current.Grid.Count() })
	t := newTable("lrrlrrrr", "launch", "of its time", "µs", "becomes", "µs", "gain", "its own best", "gain")
	for _, s := range sizes {
		cells, own := []string{launchSyntax(s.Current), words.Percent(100 * s.SimilarLaunchesUS / k.TotalUS), microsecondsOrDash(s.Current.US), launchSyntax(s.Best), microsecondsOrDash(s.Best.US), words.Percent(s.GainPct())}, s
		if best := s.Run.Summarize().Best(); best != nil {
			own.Best.US = &best.Measured.MeanUS
			cells, eachOwnUS = append(cells, best.Point.BlockLabel(), words.Percent(own.GainPct())), eachOwnUS+own.SavedUS()
		}
		t.addRow("", cells...)
	}
	verdict := fmt.Sprintf("Block %s is slower at none of them.", block)
	if block == k.Current.Choice() {
		verdict = "No other block is faster at one without being slower or wrong at another."
	}
	text := "It was replayed at " + count.Of(len(sizes), "problem size") + ". " + verdict + tradeOffSentence(k, leadingUS)
	if ownPct, pct := 100*eachOwnUS/k.TotalUS, 100*leadingUS/k.TotalUS; ownPct > pct+minExtraGainPct {
		text += fmt.Sprintf(" A block for each size would save %s of the kernel's time in the replays, not %s; `sweep choose` on a profile made with --confirm=false "+
			"writes that table, which is not proved.", words.Percent(ownPct), words.Percent(pct))
	}
	return []part{{Paragraph: text}, {Table: t}, {Chart: func(w io.Writer) error {
		for _, chosen := range choose.FromProfileKernels(choose.Options{}, k).Kernels {
			if err := chart.Choice(w, chart.SVG, chosen); err != nil {
				return err
			}
		}
		return nil
	}}}
}
