//go:build cgo

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/suite"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
)

const allDevices = "all"

func (r *flagReader) shard() (shard, shards int) {
	if !r.c.IsSet("shard") {
		return 1, 1
	}
	first, second, _ := strings.Cut(r.c.String("shard"), "/")
	shard, shardErr := strconv.Atoi(strings.TrimSpace(first))
	shards, shardsErr := strconv.Atoi(strings.TrimSpace(second))
	if shardErr != nil || shardsErr != nil || shard < 1 || shard > shards || shards > limit.Shards {
		r.keepFirstError(fmt.Errorf("--shard: %q is not I/N with I from 1 to N, and N at most %s; write one such as 1/4", r.c.String("shard"), count.WithCommas(limit.Shards)))
	}
	return shard, shards
}

func runSuite(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageError(c, "name one suite, as in `sweep run nightly/suite.yaml`")
	}
	flags := flagReader{c: c, err: checkResumeFlag(c, "suite")}
	shard, shards := flags.shard()
	options := suite.Options{
		Shard: shard, Shards: shards, Device: c.String("device"), Formats: flags.chartFormats(),
		Force: c.Bool("force"), Resume: c.Bool("resume"), Note: printNote,
	}
	against := flags.readBaseline()
	if flags.err != nil {
		return flags.err
	}
	if strings.EqualFold(options.Device, allDevices) {
		options.Device, options.AllGPUs = "", true
	}
	planner := newPlanner(c, nil)
	defer planner.Runner.Close()
	s, err := suite.Plan(c.Context, planner, c.Args().First(), options)
	if err != nil {
		return err
	}
	if err := c.Err(); err != nil {
		return err
	}
	if err := against.checkThresholdNames(s.Index.Sweeps); err != nil {
		return err
	}
	if c.Bool("list") {
		if err := printColumns(sweepListLines(s)); err != nil {
			return err
		}
		return s.Err()
	}
	out, err := store.LockOutput(c.String("out"), s.Index.Name, store.SuiteKind, c.Bool("force") || c.Bool("resume"))
	if errors.Is(err, store.ErrHasResults) {
		return fmt.Errorf("%w, or continue it with --resume", err)
	} else if err != nil {
		return err
	}
	defer out.Unlock()
	if err := s.PrepareFolderAndGPUs(c.Context, out); err != nil {
		return err
	}
	for _, j := range s.Jobs {
		j.Plan.Favourites = against.bestTunedConfigurations(j.Plan.Kernel)
	}
	return measureAndReportSuite(c, s, out.Path, against)
}

func measureAndReportSuite(c *cli.Context, s *suite.Suite, dir string, against *baseline) error {
	saveErr := s.Measure(c.Context)
	document, err := s.WriteReports()
	saveErr = cmp.Or(saveErr, err)
	if document == nil {
		return blameMachine(saveErr)
	}
	write := document.Text
	if c.Bool("json") {
		write = s.Index.WriteJSON
	}
	printErr := write(os.Stdout)
	if saveErr != nil {
		return blameMachine(saveErr)
	}
	printNote(fmt.Sprintf("Saved %s, overview.png, %s and a folder for each sweep in %s", results.SuiteFileName, store.PageName, dir))
	if err := c.Err(); err != nil {
		printNote("To go on, run the same command with --resume --out " + shellescape.Quote(dir))
		return err
	}
	verdict := against.compareAfterRun(c, s.Index, dir, s.Formats) // also where a sweep has failed
	return cmp.Or(s.Err(), verdict, blameMachine(printErr))
}

func sweepListLines(s *suite.Suite) []string {
	lines := []string{"sweep\tshard\tcount of block sizes\tthreshold"}
	for _, j := range s.Jobs {
		threshold := "default"
		if j.Sweep.ThresholdPct > 0 {
			threshold = fmt.Sprintf("%g%%", j.Sweep.ThresholdPct)
		}
		lines = append(lines, fmt.Sprintf("%s\t%d/%d\t%d\t%s", j.Sweep.ID, j.Sweep.Shard, s.Index.ShardCount, len(j.Plan.Blocks), threshold))
	}
	return lines
}

// compareAfterRun compares what was just measured, if that was asked for. With --json, stdout holds only the record.
func (b *baseline) compareAfterRun(c *cli.Context, measured *results.Suite, dir string, formats []chart.Format) error {
	if b == nil {
		return nil
	}
	w := os.Stdout
	if c.Bool("json") {
		w = os.Stderr
	}
	_, _ = fmt.Fprintln(w) // the next write reports a failure
	b.options.OnlyHeldShards, b.linkingPageDir = true, dir
	return b.compareAndReport(measured, filepath.Join(dir, store.ComparisonFolder), formats, w, "text")
}
