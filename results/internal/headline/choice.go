package headline

import (
	"fmt"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results/choose"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// Configuration names one in a sentence: block 32x4 with TILE=16.
func Configuration(c choose.Configuration) string {
	if c.Tuned.IsZero() {
		return "block " + c.Shape.String()
	}
	return "block " + c.Shape.String() + " with " + c.Tuned.String()
}

// NeedsLaunchTable reports whether the overall configuration is not the whole answer.
func NeedsLaunchTable(k *choose.Kernel) bool {
	return len(k.Table) > 1 || len(k.Table) == 1 && (k.Overall == nil || k.Table[0].Configuration != k.Overall.Configuration)
}

// worstTableLossPct is the most that the table loses on any problem.
func worstTableLossPct(k *choose.Kernel) (worst float64) {
	for _, row := range k.Table {
		worst = max(worst, row.WorstLossPct)
	}
	return worst
}

// Choice is a kernel's answer in one line.
func Choice(k *choose.Kernel) string {
	table := fmt.Sprintf("a table of %s loses %s", count.Of(len(k.Table), "row"), words.Percent(worstTableLossPct(k)))
	switch {
	case len(k.Table) == 0:
		return k.Name + ": nothing has a time"
	case k.Overall == nil:
		return k.Name + ": no one configuration suits every problem; " + table + " at worst"
	case len(k.Problems) == 1 && k.Overall.WorstLossPct == 0:
		return fmt.Sprintf("%s: %s is the fastest on the only problem with a time", k.Name, Configuration(k.Overall.Configuration))
	}
	text := fmt.Sprintf("%s: %s loses %s at worst over %s", k.Name, Configuration(k.Overall.Configuration), words.Percent(k.Overall.WorstLossPct), count.Of(len(k.Problems), "problem"))
	if len(k.Table) > 1 {
		text += "; " + table
	}
	return text
}

// ChoiceDetails name the GPUs and the days.
func ChoiceDetails(kernels ...*choose.Kernel) []string {
	var gpus, days []string
	for _, k := range kernels {
		gpus = append(gpus, k.GPUs...)
		for _, p := range k.Problems {
			days = append(days, words.Date(p.NewestRun.Started))
		}
	}
	if days == nil {
		return nil
	}
	return []string{words.List(lists.SortedDistinct(gpus)), words.MeasuredDateRange(days)}
}
