package store

import (
	"io"

	"github.com/blocksweep/blocksweep/internal/text/slug"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/history"
	"github.com/blocksweep/blocksweep/results/report"
)

// HistoryViews are the forms of a history's report.
func HistoryViews(h *history.History) []View {
	d := report.History(h)
	return []View{
		{"text", File{"", d.Text}}, {"markdown", File{"", d.Markdown}}, {"html", File{"history.html", d.HTML}},
		{"csv", File{"history.csv", func(w io.Writer) error { return report.HistoryCSV(w, h) }}},
	}
}

// HistoryCharts has one for each model of GPU.
func HistoryCharts(h *history.History, formats []chart.Format) (files []File) {
	for _, trends := range h.ByGPU() {
		files = append(files, ChartFiles("history-"+slug.Of(trends[0].GPU), formats, func(w io.Writer, f chart.Format) error { return chart.History(w, f, trends) })...)
	}
	return files
}
