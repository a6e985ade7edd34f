package suite

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// resumeFrom keeps the sweeps that ran to their end, failed or not, if they are still asked for and their code and data are the same.
// A tuned one that did not end goes on from its points.
func (s *Suite) resumeFrom(ctx context.Context, earlier *results.Suite) error {
	s.Index.Started = earlier.Started
	before := map[string]results.Sweep{}
	for _, old := range earlier.Sweeps {
		before[old.ID] = old
	}
	whyStale, notes := s.planner.Runner.WhyStale(), make([]string, len(s.Jobs))
	err := lists.InParallel(s.Jobs, func(i int, j *Job) error {
		old, known := before[j.Sweep.ID]
		if !known || j.err != nil {
			return nil
		}
		named := old.Digest != nil
		run, err := results.Load(filepath.Join(s.folderOf(j), results.FileName))
		isOwn := err == nil && j.Sweep.Fingerprint == run.Fingerprint && !run.Started.Before(earlier.Started)
		switch {
		case named && j.Sweep.Fingerprint != old.Fingerprint:
			notes[i] = "note: " + j.Sweep.Label() + " has been edited, so it runs again"
		case err != nil:
		case run.Partial:
			j.resumeTuningFrom(run, isOwn)
		case named || isOwn:
			if why := whyStale(ctx, j.Plan, run); why != "" {
				notes[i] = "note: " + j.Sweep.Label() + " runs again, since " + why
				j.resumeTuningFrom(run, isOwn)
				return ctx.Err()
			}
			j.setOutcome(run, nil)
			return store.WriteMissingReports(s.folderOf(j), run, s.Formats)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, note := range notes {
		s.Note(note)
	}
	kept := lists.Count(s.Jobs, func(j *Job) bool { return j.Sweep.Digest != nil })
	s.Note(fmt.Sprintf("Resuming: %d of %s kept", kept, count.Of(len(s.Jobs), "sweep")))
	return nil
}

// resumeTuningFrom leaves it to the tuning to take the points that still hold.
func (j *Job) resumeTuningFrom(run *results.Run, isOwn bool) {
	if isOwn && run.Kind().Resumable() {
		j.Plan.Resume, j.Plan.MayStartAfresh = run, true
	}
}
