package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/printable"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// layoutByKind has what differs between the reports of the kinds of run.
var layoutByKind = map[results.Kind]struct {
	text func(io.Writer, *results.Run) error
	// page puts the warnings and the origin among its own parts.
	page       func(run *results.Run, warnings part, origin string) (details []string, parts []part)
	csvColumns func(*results.Run) []extraColumn // after those that every run has
}{
	results.Plain: {writeCurveText, curvePage, func(*results.Run) []extraColumn { return nil }},
	results.Tuned: {writeTunedText, tunedPage, tunedColumns},
}

// Text writes the recommendation, the main causes and the table for a terminal.
func Text(w io.Writer, run *results.Run) error { return layoutByKind[run.Kind()].text(w, run) }

func writeCurveText(w io.Writer, run *results.Run) error {
	x := explain.Run(run)
	heading := fmt.Sprintf("%s on %s, %s\n%s", run.Kernel.Name, run.Device.Name, words.Workload(run),
		strings.Join(append([]string{registerCountText(run)}, words.SamplingAndTimingConditions(run, x.Summary)...), ", "))
	t, folded := pointTable(run, x)
	lines := findingLines(run, x.Summary)
	text := heading + "\n" + wrapParagraphs(append(lines[:1:1], x.Brief...)...) + "\n" + t.String()
	if notes := slices.Concat(folded, lines[1:]); len(notes) > 0 {
		text += "\n" + strings.Join(notes, "\n") + "\n"
	}
	_, err := io.WriteString(w, printable.Text(text))
	return err
}

// registerCountText gives a range where each size has its own code.
func registerCountText(run *results.Run) string {
	least, most := run.Kernel.Usage.Registers, run.Kernel.Usage.Registers
	for _, p := range run.Points {
		if !run.Axis().FixedBlock && p.Registers > 0 {
			least, most = min(least, p.Registers), max(most, p.Registers)
		}
	}
	if least < most {
		return fmt.Sprintf("%d to %d registers", least, most)
	}
	return count.Of(most, "register")
}

// Warnings writes a line for each of the run's caveats.
func Warnings(w io.Writer, run *results.Run) error {
	for _, warning := range run.Warnings {
		if _, err := fmt.Fprintln(w, "warning:", printable.Text(warning.Message)); err != nil {
			return err
		}
	}
	return nil
}

func findingLines(run *results.Run, summary results.Summary) []string {
	best := summary.Best()
	if best == nil {
		return []string{"No block size has a time, so none is recommended."}
	}
	lines := []string{axisLayoutOf(run).answer(summary)}
	if frugal := words.LeastEnergySentence(run, summary); frugal != "" {
		lines = append(lines, frugal)
	}
	if s := summary.DriverSuggested; s != nil && s.Measured != nil {
		verdict := "tied with the best"
		// A size outside the sweep can beat every size in it.
		margin := stats.TieMargin(s.Measured.MeanUS, run.ResolutionUS())
		if slower := s.Measured.SlowerThanBestPct; best.Measured.MeanUS-s.Measured.MeanUS > margin {
			verdict = fmt.Sprintf("%.0f%% faster; add it to the sweep", -slower)
		} else if !s.Tied {
			verdict = fmt.Sprintf("%.1f%% slower", slower)
		}
		lines = append(lines, fmt.Sprintf("The driver suggests %d: %s, %s.", s.Block, words.MeanTime(s.Measured), verdict))
	}
	return slices.Concat(lines, timerNotes(run, summary), launchRequirementNotes(run, best.Point), restoredBufferNotes(run), replayNotes(run),
		outputCheckNotes[run.Kernel.CheckedAgainst])
}

var outputCheckNotes = map[results.OutputReference][]string{
	results.ProgramResult:   {"Each size was checked against the program's own result, on this input only and on a scrambled copy of it."},
	results.OtherBlockSizes: {"Outputs were compared between sizes only, so an error that they all share would not show."},
	results.UntunedKernel:   {"Each configuration was checked against the untuned kernel, so an error that it has too would not show."},
	results.Unchecked:       {"No output was compared."},
}

// samplingNotes is for a page. The terminal leaves it out.
func samplingNotes(run *results.Run, summary results.Summary) (lines []string) {
	if summary.Best() == nil {
		return nil
	}
	if summary.TimerFloorUS != nil && run.TimingMode() == results.Single {
		lines = append(lines, fmt.Sprintf("The timer's floor is %s (an empty kernel); it is not subtracted.", words.Microseconds(*summary.TimerFloorUS)))
	}
	var samples, outliers, retaken int
	for _, row := range summary.Timed() {
		samples, outliers = samples+row.Measured.Samples, outliers+row.Measured.Outliers
		retaken += len(row.Point.DiscardedLowClockSamples.TimeUS)
	}
	return append(lines, fmt.Sprintf("%s: %s left out of the means, %s retaken for a low clock.",
		count.Of(samples, "sample"), count.Of(outliers, "outlier"), count.WithCommas(retaken)))
}

// coarseTickUS is where the tick starts to widen the ties.
const coarseTickUS = 0.1

func timerNotes(run *results.Run, summary results.Summary) (lines []string) {
	if summary.TimerFloorUS != nil && run.TimingMode() == results.Batch {
		lines = append(lines, fmt.Sprintf("Each time is that of one launch among %d, back to back in a graph. An empty kernel takes %s there; it is not subtracted.",
			run.Timing.BatchLaunches, words.Microseconds(*summary.TimerFloorUS)))
	}
	if run.Timing.EmptyKernel.TickUS >= coarseTickUS {
		lines = append(lines, fmt.Sprintf("This GPU's timer ticks every %s, which the intervals and the ties allow for.", words.Microseconds(run.Timing.TickUS)))
	}
	if run.Timing.ClockWanders {
		lines = append(lines, "The SM clock wandered by a few percent, and rests did not steady it. The sizes took turns, so that falls on all alike.")
	}
	return lines
}

// launchRequirementNotes says what a program must ask for too, to launch the kernel as it was measured.
func launchRequirementNotes(run *results.Run, best *results.Point) []string {
	var how []string
	k := run.Kernel
	if k.Cooperative {
		how = append(how, "cooperatively")
	}
	if cluster := best.Cluster; cluster != nil {
		how = append(how, fmt.Sprintf("in clusters of %s blocks", cluster))
	}
	if k.StackBytes > 0 {
		how = append(how, "with a stack of "+count.Bytes(k.StackBytes)+" a thread")
	}
	if k.HeapBytes > 0 {
		how = append(how, "with a heap of "+count.Bytes(k.HeapBytes))
	}
	if how == nil {
		return nil
	}
	return []string{"Launched " + strings.Join(how, ", ") + "."}
}

// restoredBufferNotes gives a line for each reason.
func restoredBufferNotes(run *results.Run) (lines []string) {
	for _, group := range lists.GroupBy(run.Timing.Restored, func(r results.RestoredBuffer) string { return r.Reason }) {
		lines = append(lines, fmt.Sprintf("Restored before each sample, outside the timed span: %s (%s).", words.RestoredNames(group), group[0].Reason))
	}
	return lines
}

// wrapParagraphs indents each finding's later lines, so that a terminal does not break them inside a word.
func wrapParagraphs(texts ...string) string {
	const width, indent = 118, "  "
	wrap := func(text string) string {
		return strings.ReplaceAll(wordwrap.WrapString(text, width), "\n", "\n"+indent)
	}
	return "\n" + strings.Join(lists.Map(texts, wrap), "\n") + "\n"
}
