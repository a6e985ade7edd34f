// Package suite plans one shard of a suite, runs it over the GPUs, and resumes it. Package suitefile reads its YAML.
package suite

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/request"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/suite/suitefile"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/version"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
)

// Suite is one shard under way. Its Index is saved as it goes, and names only records that are whole.
type Suite struct {
	Options
	Index *results.Suite
	Jobs  []*Job

	planner       request.Planner
	out           *store.Folder
	gpus          []results.Device
	reportWriters errgroup.Group

	mutex                 sync.Mutex // guards the index while the GPUs run
	sweepsSinceIndexSaved int        // that have ended since it was saved
}

// Job is one sweep of this shard.
type Job struct {
	Sweep *results.Sweep // in the index
	Plan  bench.Plan
	err   error // why it has no whole run
}

// Options say which part of a suite to run, where and how.
type Options struct {
	Shard, Shards int
	Device        string // the first GPU if empty
	AllGPUs       bool   // spread the sweeps over them; Device is then only for a sweep that must be compiled to be planned
	Formats       []chart.Format
	Force, Resume bool // replace an earlier suite in the folder, or go on with it
	// Note is given what the user should know, a line at a time. It must pass over an empty one.
	Note func(string)
}

// Plan stops at what the suite's own file gets wrong. A fault in any other file fails only the sweeps that need it.
func Plan(ctx context.Context, planner request.Planner, path string, o Options) (*Suite, error) {
	file, err := suitefile.Load(path)
	if err != nil {
		return nil, err
	}
	s := &Suite{Options: o, planner: planner, Index: &results.Suite{
		Format: results.FormatVersion, ToolVersion: version.String(), Name: file.Name, Started: time.Now().UTC().Truncate(time.Millisecond),
		ShardCount: o.Shards, HeldShards: []int{o.Shard}, Sweeps: make([]results.Sweep, len(file.Sweeps)),
	}}
	noted := map[string]bool{}
	for i, asked := range file.Sweeps {
		asked.Shard, asked.Folder = i%o.Shards+1, store.SweepFolderName(asked.ID)
		asked.State, asked.Reason = results.Pending, "the suite stopped before it"
		s.Index.Sweeps[i], asked.Request.Plan.Device = asked.Sweep, o.Device
		j, note := &Job{Sweep: &s.Index.Sweeps[i]}, ""
		// Every shard checks every built-in, so that a mistake stops them all alike.
		if j.Sweep.Shard == o.Shard || asked.Request.IsBuiltin() {
			j.Plan, note, j.err = planner.Plan(ctx, asked.Request)
		}
		switch {
		case j.err != nil && asked.Request.IsBuiltin():
			return nil, fmt.Errorf("%s: line %d: %w", path, asked.Line, j.err)
		case j.Sweep.Shard != o.Shard:
			j.Sweep.Reason = "it belongs to another shard"
			continue
		case j.err == nil:
			j.Sweep.Fingerprint = planner.Fingerprint(asked.Request, j.Plan.Kernel)
		default:
			j.Sweep.State, j.Sweep.Reason = results.SetupFailed, j.err.Error()
			note = fmt.Sprintf("warning: %s cannot run: %v", j.Sweep.Label(), j.err)
		}
		if !noted[note] {
			s.Note(note)
		}
		s.Jobs, noted[note] = append(s.Jobs, j), true
	}
	return s, nil
}

// Err has the fault that must be mended first: the input, then the machine, then a kernel. It is nil if no sweep has failed.
func (s *Suite) Err() error {
	failed := lists.Filter(s.Jobs, func(j *Job) bool { return j.err != nil })
	if len(failed) == 0 {
		return nil
	}
	first := slices.MinFunc(failed, lists.By(func(j *Job) blame.Cause { return blame.CauseOf(j.err) }))
	return fmt.Errorf("%d of %s failed, among them %s: %w", len(failed), count.Of(len(s.Jobs), "sweep"), first.Sweep.Label(), first.err)
}
