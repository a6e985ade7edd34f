package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/history"
	"github.com/blocksweep/blocksweep/results/internal/headline"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// History reports each trend's level, and where it changed.
func History(h *history.History) *Document {
	first, last := headline.DateRange(h.Trends)
	d := &Document{title: "History", details: []string{"each run's fastest time", words.Date(first) + " to " + words.Date(last)}}
	for i, trends := range h.ByGPU() {
		t := newTable("lrrrlr", "sweep", "runs", "last µs", "level µs", "since", "last vs level")
		var steps []string
		for _, trend := range trends {
			addTrendRow(t, trend)
			for _, level := range trend.Levels[min(1, len(trend.Levels)):] {
				steps = append(steps, describeStep(trend, level))
			}
		}
		slices.Sort(steps) // each starts with its date
		d.parts = append(d.parts, part{Section: &section{ID: sectionID(i), Title: headline.Trends(trends), Notable: true, Parts: []part{
			{Table: t}, {Items: steps}, chartPart(chart.History, trends),
		}}})
	}
	return d
}

func addTrendRow(t *table, trend history.Trend) {
	cells, note := []string{trend.Label, strconv.Itoa(len(trend.Nights))}, ""
	if n := len(trend.Levels); n > 0 {
		level := trend.Levels[n-1]
		last := trend.Nights[level.LastNightIndex].FastestUS
		cells = append(cells, microsecondsOrDash(last), microsecondsOrDash(&level.MedianUS), words.Date(trend.Nights[level.FirstNightIndex].Started), words.SignedPercent(100*(*last/level.MedianUS-1)))
	}
	if last := trend.Nights[len(trend.Nights)-1]; !last.HasTime() {
		note = "the last run: " + string(last.State)
	}
	t.addRow(note, cells...)
}

func describeStep(trend history.Trend, level history.Level) string {
	date := words.Date(trend.Nights[level.FirstNightIndex].Started)
	step := fmt.Sprintf("%s, %s: %s to %s", date, trend.Label, words.SignedPercent(level.ChangePct), words.Microseconds(level.MedianUS))
	return strings.Join(append([]string{step}, lists.Map(level.Changes, compare.NonTimingChange.String)...), "; ")
}

// HistoryCSV writes a row for each run of each trend.
func HistoryCSV(w io.Writer, h *history.History) error {
	var rows [][]any
	for _, trend := range h.Trends {
		medians, steps := make([]*float64, len(trend.Nights)), make([]*float64, len(trend.Nights))
		for i, level := range trend.Levels {
			for night := level.FirstNightIndex; night <= level.LastNightIndex; night++ {
				medians[night] = &level.MedianUS
			}
			if i > 0 {
				steps[level.FirstNightIndex] = &level.ChangePct
			}
		}
		for i, n := range trend.Nights {
			rows = append(rows, []any{
				trend.GPU, trend.ID, n.ProblemKey, n.Started.Format(time.RFC3339), n.State, n.FastestUS, n.BestName,
				medians[i], steps[i], n.Registers, n.CodeSHA256, n.Driver, n.UUID,
			})
		}
	}
	return writeCSV(w, strings.Fields("gpu sweep problem started status fastest_us best level_us level_change_pct registers sha256 driver uuid"), rows)
}
