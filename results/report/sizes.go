package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/choose"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// sizeParts are for a profiled kernel that was replayed at several problem sizes.
func sizeParts(k *results.ProgramKernel) []part {
	if len(k.OtherSizes) == 0 {
		return nil
	}
	sizes, eachOwnUS := k.Sizes(), 0.0
	slices.SortStableFunc(sizes, func(a, b results.ProblemSize) int { return a.Current.Grid.Count() - b.Current.Grid.Count() })
	t := &table{align: "lrrlrrrr"}
	t.add("", "launch", "of its time", "µs", "becomes", "µs", "gain", "its own best", "gain")
	for _, s := range sizes {
		cells, own := []string{chevrons(s.Current), words.Percent(100 * s.AlikeUS / k.TotalUS), timeCell(s.Current.US), chevrons(s.Best), timeCell(s.Best.US), words.Percent(s.GainPct())}, s
		if best := s.Run.Summarize().Best(); best != nil {
			own.Best.US = &best.Measured.MeanUS
			cells, eachOwnUS = append(cells, best.Point.Label(), words.Percent(own.GainPct())), eachOwnUS+own.SavedUS()
		}
		t.add("", cells...)
	}
	text := fmt.Sprintf("It was replayed at %s. Of the blocks that are right at all of them and slower at none, %s saves the most.", count.Of(len(sizes), "problem size"), k.Best.Block)
	if k.Best.Block == k.Current.Block {
		text = fmt.Sprintf("It was replayed at %s. No other block is faster at one without being slower or wrong at another.", count.Of(len(sizes), "problem size"))
	}
	const worthATable = 3 // percentage points
	if ownPct, pct := 100*eachOwnUS/k.TotalUS, 100*k.SavedUS()/k.TotalUS; ownPct > pct+worthATable && !k.NoFasterInProgram() {
		text += fmt.Sprintf(" A block for each size would save %s of the kernel's time, not %s; `sweep choose` on this profile's folder writes that table.", words.Percent(ownPct), words.Percent(pct))
	}
	return append(paragraphParts(text), part{table: t}, part{chart: func(w io.Writer) error {
		for _, chosen := range choose.Profile(choose.Options{}, k).Kernels {
			if err := chart.Choice(w, chart.SVG, chosen); err != nil {
				return err
			}
		}
		return nil
	}})
}
