package report

import (
	"fmt"

	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// This file is for a profiled kernel that strides over its grid.

// gridFormulaSentence says what the names in a new grid stand for. It is empty if there are none.
func gridFormulaSentence(k *results.ProgramKernel, l results.TimedLaunch) string {
	const strides = "The kernel strides over its grid, so any grid covers the problem. "
	switch f := l.GridFormula; {
	case f.SizeArgument > 0:
		return strides + fmt.Sprintf("n is its argument %d, which makes %s here.", f.SizeArgument, count.Of(l.Grid.X, "block"))
	case f.BlocksPerSM > 0:
		return strides + fmt.Sprintf("sms is cudaDevAttrMultiProcessorCount: %d here, which makes %s.", k.Run.Device.SMs, count.Of(l.Grid.X, "block"))
	}
	return ""
}

// gridParts has the fastest grids of a kernel that strides, beside the launch in use.
func gridParts(run *results.Run) []part {
	rows, current := run.TimedGridRows(), run.Summarize().Current()
	if rows == nil || current == nil || current.Measured == nil {
		return nil
	}
	t := newTable("lrrrr", "launch", "blocks", "waves", "µs", "gain")
	for _, row := range append([]results.Row{*current}, rows...) {
		t.addRow("", launchSyntax(row.Launch()), count.WithCommas(row.Point.Grid), fmt.Sprintf("%.2f", wavesOf(run, row.Point)), microsecondsOrDash(&row.Measured.MeanUS),
			words.Percent(100*(1-row.Measured.MeanUS/current.Measured.MeanUS)))
	}
	return []part{{Paragraph: "The fastest grids in the replay, after the one in use:"}, {Table: t}}
}

func wavesOf(run *results.Run, p *results.Point) float64 {
	return float64(p.Grid) / float64(run.Device.SMs*p.Occupancy.BlocksPerSM)
}

// whyGridIsFaster is empty unless the grid in use plainly leaves room on the GPU.
func whyGridIsFaster(run *results.Run, advised results.TimedLaunch) string {
	current, best := run.Summarize().Current(), run.TimedRow(advised.Choice())
	if current == nil || current.Measured == nil || best.Measured == nil {
		return ""
	}
	const nearlyFull = 0.9
	waves := wavesOf(run, current.Point)
	if waves >= nearlyFull || wavesOf(run, best.Point) <= waves {
		return ""
	}
	return fmt.Sprintf("The grid in use is too small: it has %s, and the GPU holds %s of them at once.",
		count.Of(current.Point.Grid, "block"), count.WithCommas(run.Device.SMs*current.Point.Occupancy.BlocksPerSM))
}
