//go:build cgo

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/limit"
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
		r.fail(fmt.Errorf("--shard: %q is not I/N with I from 1 to N, and N at most %s; write one such as 1/4", r.c.String("shard"), count.Format(limit.Shards)))
	}
	return shard, shards
}

func runSuite(c *cli.Context) error {
	flags := flagReader{c: c}
	switch {
	case c.NArg() != 1:
		return usageError(c, errors.New("name one suite, as in `sweep run nightly/suite.yaml`"))
	case c.Bool("resume") && (c.String("out") == "" || c.Bool("force")):
		return errors.New("--resume continues the suite in the folder that --out names; give --out, and not --force")
	}
	shard, shards := flags.shard()
	formats, against := flags.charts(), flags.baseline()
	if flags.err != nil {
		return flags.err
	}
	device, everyGPU := c.String("device"), strings.EqualFold(c.String("device"), allDevices)
	if everyGPU {
		device = ""
	}
	p := planner{c.Context, &bench.Runner{Compiler: c.String("compiler")}, device}
	s, err := planSuite(p, c.Args().First(), shard, shards)
	if err != nil {
		return err
	}
	if err := cmp.Or(c.Err(), against.checkNames(s.index.Sweeps)); err != nil {
		return err
	}
	if c.Bool("list") {
		return cmp.Or(printColumns(s.lines()), s.firstError())
	}
	if s.out, err = claimRunFolder(c.String("out"), s.index.Name, suiteKind, c.Bool("force") || c.Bool("resume")); errors.Is(err, errHeld) {
		return fmt.Errorf("%w, or continue it with --resume", err)
	} else if err != nil {
		return err
	}
	defer s.out.release()
	lanes, err := s.start(c, p, everyGPU)
	if err != nil {
		return err
	}
	s.formats = formats
	saveErr := s.measure(c.Context, lanes)
	if err := s.reload(); err != nil {
		return environment(cmp.Or(saveErr, err))
	}
	return s.finish(c, cmp.Or(saveErr, drawSuite(s.out.path, s.index, formats)), against)
}

// start changes the folder only once it is known that something can be measured.
func (s *suiteRun) start(c *cli.Context, p planner, everyGPU bool) ([]lane, error) {
	earlier, err := s.earlier(c.Bool("resume"))
	if err == nil && !c.Bool("force") {
		err = s.out.refuseStrays(suiteFiles(s.index))
	}
	if err != nil {
		return nil, err
	}
	if earlier != nil && len(s.jobs) > 0 && !slices.ContainsFunc(s.jobs, func(j *job) bool { return j.err == nil }) {
		printNote("note: no sweep can run, so the earlier suite in " + s.out.path + " is kept")
		return nil, s.firstError()
	}
	lanes, err := findLanes(p, everyGPU)
	if err != nil {
		return nil, cmp.Or(s.firstError(), environment(err))
	}
	return lanes, environment(s.begin(earlier, c.Bool("resume")))
}

func (s *suiteRun) finish(c *cli.Context, saveErr error, against *baseline) error {
	format := "text"
	if c.Bool("json") {
		format = "json"
	}
	printErr := printView(format, s.index)
	if saveErr != nil {
		return environment(saveErr)
	}
	printNote(fmt.Sprintf("Saved %s, overview.png, %s and a folder for each sweep in %s", results.SuiteFileName, pageName, s.out.path))
	if err := c.Err(); err != nil {
		printNote("To go on, run the same command with --resume --out " + shellWord(s.out.path))
		return err
	}
	return cmp.Or(s.firstError(), against.afterRun(c, s.index, s.out.path, s.formats), environment(printErr))
}

// afterRun compares what was just measured, if that was asked for. With --json, stdout holds only the record.
func (b *baseline) afterRun(c *cli.Context, suite *results.Suite, dir string, formats []chart.Format) error {
	if b == nil {
		return nil
	}
	w := os.Stdout
	if c.Bool("json") {
		w = os.Stderr
	}
	_, _ = fmt.Fprintln(w) // the next write reports a failure
	b.options.OwnShards, b.pageDir = true, dir
	return b.judge(suite, filepath.Join(dir, comparisonFolder), formats, w, "text")
}

// lane is one GPU, which runs its sweeps one after another.
type lane struct {
	device results.Device
	runner *bench.Runner
}

func findLanes(p planner, everyGPU bool) (lanes []lane, err error) {
	if !everyGPU {
		device, err := p.runner.Device(p.ctx, p.device)
		return []lane{{device, p.runner}}, err
	}
	devices, err := bench.Devices(p.ctx)
	for _, device := range devices {
		lanes = append(lanes, lane{device, &bench.Runner{Compiler: p.runner.Compiler}})
	}
	return lanes, err
}
