package store

import (
	"github.com/blocksweep/blocksweep/internal/text/slug"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/history"
	"github.com/blocksweep/blocksweep/results/report"
)

// HistoryViews are the forms of a history's report.
func HistoryViews(h *history.History) []View {
	return append(documentViews(report.History(h), "", "history.html"), View{"csv", newFileToWrite("history.csv", report.HistoryCSV, h)})
}

// HistoryCharts has one for each model of GPU.
func HistoryCharts(h *history.History, formats []chart.Format) (files []FileToWrite) {
	for _, trends := range h.ByGPU() {
		files = append(files, ChartFiles("history-"+slug.Of(trends[0].GPU), formats, chart.History, trends)...)
	}
	return files
}
