package report

import (
	"fmt"
	"io"
	"strconv"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// OccupancyText writes the calculated occupancy at each size for a terminal.
func OccupancyText(w io.Writer, limits occupancy.Limits, usage occupancy.Usage, blocks []int) error {
	t := newTable("rrrrl", "block", "blocks/SM", "threads/SM", "occupancy", "limiter")
	for _, block := range blocks {
		r, note := limits.At(usage, block), ""
		if r.BlocksPerSM == 0 {
			note = "cannot launch"
		}
		t.addRow(note, strconv.Itoa(block), strconv.Itoa(r.BlocksPerSM), strconv.Itoa(r.BlocksPerSM*block), fmt.Sprintf("%.0f%%", r.Percent), r.Limiter())
	}
	_, err := fmt.Fprintf(w, "Theoretical occupancy on %s (calculated): %s\n\n%s", limits.Arch(), words.ResourceUsage(usage), t)
	return err
}

// OccupancyCSV writes the calculated occupancy at each size. A size that cannot launch has 0 blocks.
func OccupancyCSV(w io.Writer, limits occupancy.Limits, usage occupancy.Usage, blocks []int) error {
	return writeCSV(w, []string{"block", "blocks_per_sm", "occupancy_pct", "limiter"}, lists.Map(blocks, func(block int) []any {
		r := limits.At(usage, block)
		return []any{block, r.BlocksPerSM, r.Percent, r.Limiter()}
	}))
}
