//go:build cgo

package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/suitefile"
	"github.com/blocksweep/blocksweep/internal/version"
	"github.com/blocksweep/blocksweep/results"
)

// job is one sweep of this shard.
type job struct {
	sweep *results.Sweep // in the index
	plan  bench.Plan
	err   error // why it has no whole run
}

// planSuite stops at what the suite's own file gets wrong. A fault in any other file fails only the sweeps that need it.
func planSuite(p planner, path string, shard, shards int) (*suiteRun, error) {
	file, err := suitefile.Load(path)
	if err != nil {
		return nil, err
	}
	s := &suiteRun{index: &results.Suite{
		Format: results.Format, ToolVersion: version.String(), Name: file.Name, Started: time.Now().UTC().Truncate(time.Millisecond),
		Shards: shards, Held: []int{shard}, Sweeps: make([]results.Sweep, len(file.Sweeps)),
	}}
	var notes []string
	for i, asked := range file.Sweeps {
		sweep := &s.index.Sweeps[i]
		*sweep = results.Sweep{
			ID: asked.ID, Kernel: asked.Name, Size: asked.Size, Range: asked.Range, ThresholdPct: asked.ThresholdPct,
			Shard: i%shards + 1, Folder: folderFor(asked.ID), State: results.Pending, Reason: "the suite stopped before it",
		}
		var plan bench.Plan
		var note string
		var err error
		// Every shard checks every built-in, so that a mistake stops them all alike.
		if sweep.Shard == shard || asked.Request.Builtin() {
			plan, note, err = p.plan(asked.Request)
		}
		switch {
		case err != nil && asked.Request.Builtin():
			return nil, fmt.Errorf("%s: line %d: %w", path, asked.Line, err)
		case sweep.Shard != shard:
			sweep.Reason = "it belongs to another shard"
			continue
		case err == nil:
			sweep.Fingerprint = fingerprint(asked.Request, plan, p.runner.Compiler)
		default:
			sweep.State, sweep.Reason = results.Unmeasured, err.Error()
			note = fmt.Sprintf("warning: %s cannot run: %v", sweep.Label(), err)
		}
		if !slices.Contains(notes, note) {
			printNote(note)
		}
		s.jobs, notes = append(s.jobs, &job{sweep, plan, err}), append(notes, note)
	}
	return s, nil
}

// folderFor steps aside for the suite's own files. No ID ends in an underscore.
func folderFor(id string) string {
	lower := strings.ToLower(id)
	if lower == comparisonFolder || slices.Contains(suiteFileNames, lower) || lower == results.SuiteFileName || lower == results.FileName {
		return id + "_"
	}
	return id
}

// fingerprint has the include folders as seen from the kernel, so that a suite resumes from any folder.
func fingerprint(r suitefile.Request, plan bench.Plan, compiler string) string {
	source := plan.Kernel.Source
	code := []byte(source.PTX)
	if source.PTX == "" {
		code, _ = os.ReadFile(source.Path) // the sweep reports a file that cannot be read
	}
	r.Include = slices.Clone(r.Include)
	for i, folder := range r.Include {
		r.Include[i] = relativeTo(filepath.Dir(r.Kernel), folder)
	}
	if r.Kernel = filepath.Base(r.Kernel); source.PTX != "" {
		compiler = ""
	}
	sum := sha256.Sum256(fmt.Appendf(code, "\x00%#v\x00%s\x00%s", r, compiler, (*workload.Kernel)(plan.Kernel).Description().Spec))
	return fmt.Sprintf("%x", sum[:8])
}

func (s *suiteRun) lines() []string {
	lines := []string{"sweep\tshard\tcount of block sizes\tthreshold"}
	for _, j := range s.jobs {
		threshold := "default"
		if j.sweep.ThresholdPct > 0 {
			threshold = fmt.Sprintf("%g%%", j.sweep.ThresholdPct)
		}
		lines = append(lines, fmt.Sprintf("%s\t%d/%d\t%d\t%s", j.sweep.ID, j.sweep.Shard, s.index.Shards, len(j.plan.Blocks), threshold))
	}
	return lines
}

// firstError gives the exit code of the fault that must be mended first: the input, then the machine, then a kernel.
func (s *suiteRun) firstError() error {
	failed := slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool { return j.err == nil })
	if len(failed) == 0 {
		return nil
	}
	code := func(j *job) int { code, _ := explain(j.err); return code }
	order := []int{exitInterrupted, exitBadInput, exitEnvironment, exitKernelFailed}
	first := slices.MinFunc(failed, func(a, b *job) int { return cmp.Compare(slices.Index(order, code(a)), slices.Index(order, code(b))) })
	return withCode(code(first), fmt.Errorf("%d of %s failed, among them %s: %w", len(failed), count.Of(len(s.jobs), "sweep"), first.sweep.Label(), first.err))
}
