package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// SuiteFinding says how the sweeps of the held shards ended.
func SuiteFinding(s *results.Suite) string {
	sweeps, name := s.HeldSweeps(), cmp.Or(s.Name, "single runs")
	finished := lists.Count(sweeps, func(s results.Sweep) bool { return s.State == results.Finished })
	if s.IsBaseline {
		name = "The baseline of " + name
	}
	if finished == len(sweeps) {
		return fmt.Sprintf("%s: %s finished", name, count.Of(finished, "sweep"))
	}
	return fmt.Sprintf("%s: %d of %s failed or did not finish", name, len(sweeps)-finished, count.Of(len(sweeps), "sweep"))
}

// SuiteDetails names the GPUs and the days.
func SuiteDetails(s *results.Suite) []string {
	var models, cards, days []string
	for _, sweep := range s.Sweeps {
		if d := sweep.Digest; d != nil {
			models, cards, days = append(models, d.GPU), append(cards, d.UUID), append(days, Date(d.Started))
		}
	}
	if models == nil {
		return []string{"started " + Date(s.Started)}
	}
	details := []string{List(lists.SortedDistinct(models))}
	if n := len(lists.SortedDistinct(cards)); n > 1 {
		details = append(details, count.Of(n, "card"))
	}
	return append(details, MeasuredDateRange(days))
}

// MeasuredDateRange gives the first and the last of at least one Date.
func MeasuredDateRange(days []string) string {
	return "measured " + strings.Join(slices.Compact([]string{slices.Min(days), slices.Max(days)}), " to ")
}

// MissingShards names shards as in "shards 2, 3 of 4". It is empty for none.
func MissingShards(missing []int, shards int) string {
	switch len(missing) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("shard %d of %d", missing[0], shards)
	}
	return fmt.Sprintf("shards %s of %d", IntList(missing), shards)
}
