package headline

import (
	"fmt"
	"time"

	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results/history"
)

// DateRange returns when the first and the last of some trends' runs started.
func DateRange(trends []history.Trend) (first, last time.Time) {
	for i, t := range trends {
		if from := t.Nights[0].Started; i == 0 || from.Before(first) {
			first = from
		}
		if to := t.Nights[len(t.Nights)-1].Started; to.After(last) {
			last = to
		}
	}
	return first, last
}

// Trends sums up those of one model of GPU.
func Trends(trends []history.Trend) string {
	moved, nights := 0, 0
	for _, t := range trends {
		nights = max(nights, len(t.Nights))
		if len(t.Levels) > 1 {
			moved++
		}
	}
	if moved == 0 {
		return fmt.Sprintf("%s: no level changed in %s", trends[0].GPU, count.Of(nights, "run"))
	}
	return fmt.Sprintf("%s: %d of %s changed level in %s", trends[0].GPU, moved, count.Of(len(trends), "sweep"), count.Of(nights, "run"))
}
