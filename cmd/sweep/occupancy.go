package main

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/report"
)

func occupancyCommand() *cli.Command {
	return &cli.Command{
		Name: "occupancy", Usage: "calculate theoretical occupancy (no GPU needed)",
		Description: "nvcc -Xptxas -v prints a kernel's registers, shared memory and barriers.\n\n" +
			"  sweep occupancy --gpu sm_90 --registers 40 --blocks 32,64 --csv",
		Flags: slices.Concat(
			[]cli.Flag{
				valueFlag("gpu", "the `GPU`: sm_52, 5.2, or a card such as \"Quadro M5000\"", ""),
				valueFlag("registers", "`N` registers a thread", "not counted"),
				valueFlag("shared", "static shared memory a block, in `BYTES`", "0"),
				valueFlag("dynamic-shared", "dynamic shared memory a block, in `BYTES`", "0"),
				valueFlag("barriers", "`N` barriers a block; __syncthreads uses 1", "0"),
			},
			blockFlags(),
			[]cli.Flag{
				boolFlag("csv", "print CSV instead of the table, and draw no chart unless --out is given"),
				valueFlag("out", "write occupancy.png into `DIR`", "the current folder"),
				chartFlag(),
			}),
		Action: refusingArguments(runOccupancy),
	}
}

func runOccupancy(c *cli.Context) error {
	if !c.IsSet("gpu") {
		return usageError(c, "name a GPU, as in `sweep occupancy --gpu sm_90`")
	}
	limits, err := occupancy.Lookup(c.String("gpu"))
	if err != nil {
		return err
	}
	const mostShared, mostStaticShared, mostBarriers = 1 << 30, 48 << 10, 16
	flags := flagReader{c: c}
	usage := occupancy.Usage{
		Registers:          int(flags.readCount("registers", 0, limit.Registers)),
		StaticSharedBytes:  int(flags.readCount("shared", 0, mostShared)),
		DynamicSharedBytes: int(flags.readCount("dynamic-shared", 0, mostShared)),
		Barriers:           int(flags.readCount("barriers", 0, mostBarriers)),
	}
	shapes, note := flags.blockSizes()
	formats := flags.chartFormats()
	blocks := lists.Map(shapes, results.Dim.Count)
	if flags.err != nil {
		return flags.err
	}
	printNote(note)
	if usage.StaticSharedBytes > mostStaticShared {
		printNote("note: nvcc allows 48 KB of static shared memory; this assumes that the rest is dynamic")
	}

	write := report.OccupancyText
	if c.Bool("csv") {
		write = report.OccupancyCSV
	}
	printTable := func() error { return blameMachine(write(os.Stdout, limits, usage, blocks)) }
	if c.Bool("csv") && !c.IsSet("out") {
		return printTable()
	}
	// Saving comes first, because a closed stdout ends the process.
	draw := func(w io.Writer, format chart.Format, blocks []int) error {
		return chart.Occupancy(w, format, limits, usage, blocks)
	}
	charts := store.ChartViews("occupancy", formats, draw, blocks)
	saveErr, printErr := saveAndListFiles(cmp.Or(c.String("out"), "."), charts), printTable()
	return cmp.Or(saveErr, printErr)
}
