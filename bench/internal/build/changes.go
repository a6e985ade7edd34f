package build

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/results"
)

// Changes are those since an earlier run.
type Changes struct {
	Description string // in words; empty if each of its points has the same code and data now
	// NewlyCompiling are the configurations that the compiler rejected then, and takes now.
	NewlyCompiling map[results.Configuration]bool
}

// ChangesSince compiles each of an earlier run's configurations again, which the cache makes quick.
func ChangesSince(ctx context.Context, earlier *results.Run, plan Plan, compiler *compile.Compiler) (Changes, error) {
	if earlier.Inputs == nil {
		return changesWithoutDigests(ctx, earlier, plan, compiler)
	}
	arch, w := compile.Arch(earlier.Device.Limits), plan.Workload
	now, found := results.Inputs{DataDigests: dataDigests(w)}, Changes{NewlyCompiling: map[results.Configuration]bool{}}
	if w.ReferenceLaunch != nil {
		code, err := compiler.Load(ctx, w.ReferenceLaunch.Source, arch)
		if err != nil {
			return Changes{}, err
		}
		now.Add(referenceInputDigests(w.ReferenceLaunch.Source, code))
	}
	var mutex sync.Mutex
	err := lists.InParallel(pointsBySource(earlier, plan), func(_ int, same pointsOfSource) error {
		mutex.Lock()
		known := found.Description != ""
		mutex.Unlock()
		if known {
			return nil
		}
		code, err := compiler.Load(ctx, same.source, arch)
		if err != nil && !errors.Is(BlameInput(err), blame.ErrInput) {
			return err
		}
		if plan.ManyCompilations {
			compiler.ClearMemoryCache()
		}
		mutex.Lock()
		defer mutex.Unlock()
		if found.Description == "" {
			found.noteSourceChange(same, code, *earlier.Inputs)
		}
		return nil
	})
	if err != nil {
		return Changes{}, err
	}
	if found.Description == "" {
		found.Description = now.ChangeSince(*earlier.Inputs)
	}
	return found, nil
}

// noteSourceChange takes nil for a source that does not compile.
func (c *Changes) noteSourceChange(same pointsOfSource, code *compile.Code, then results.Inputs) {
	if code == nil {
		if slices.ContainsFunc(same.points, func(p *results.Point) bool { return p.Status != results.Skipped }) {
			c.Description = "it does not compile any more"
		}
		return
	}
	now := inputDigestsOf(same.source, code)
	c.Description = now.ChangeSince(then)
	for build := range now.CodeDigests {
		if _, compiledThen := then.CodeDigests[build]; compiledThen {
			continue
		}
		for _, p := range same.points {
			c.NewlyCompiling[p.BlockAndTunedOnly()] = true
			if p.Status != results.Skipped && c.Description == "" {
				c.Description = "its entry is another kernel now"
			}
		}
	}
}

type pointsOfSource struct {
	source workload.Source
	points []*results.Point
}

// pointsBySource leaves out those that never reached the compiler, and those that it was too slow for.
func pointsBySource(run *results.Run, plan Plan) []pointsOfSource {
	bySource := map[string]pointsOfSource{}
	for i := range run.Points {
		p := &run.Points[i]
		l, err := plan.LaunchAt(p.BlockAndTunedOnly())
		l.RegisterCap = 0
		if err == nil && l.RefusedReason == "" && (p.Trial == nil || !p.Trial.CompileTimedOut) {
			bySource[CodeKey(l)] = pointsOfSource{l.Source, append(bySource[CodeKey(l)].points, p)}
		}
	}
	return slices.Collect(maps.Values(bySource))
}

// OldRecordReason is the change since a record that is too old to tell.
const OldRecordReason = "an earlier release saved it, with too little to tell that its code and data are the same"

// changesWithoutDigests is for a record that has only its first code's hash. The files' times must speak for the rest.
func changesWithoutDigests(ctx context.Context, earlier *results.Run, plan Plan, compiler *compile.Compiler) (Changes, error) {
	paths, sameHash := slices.Collect(maps.Values(dataFiles(plan.Workload))), earlier.Kernel.Compiler == ""
	sources := lists.Map(pointsBySource(earlier, plan), func(same pointsOfSource) workload.Source { return same.source })
	if reference := plan.Workload.ReferenceLaunch; reference != nil {
		sources = append(sources, reference.Source)
	}
	for _, source := range sources {
		code, err := compiler.Load(ctx, source, compile.Arch(earlier.Device.Limits))
		if err != nil {
			return Changes{Description: OldRecordReason}, ctx.Err()
		}
		paths, sameHash = append(paths, code.FilePaths()...), sameHash || code.SHA256() == earlier.Kernel.SHA256
	}
	if !sameHash || slices.ContainsFunc(paths, func(path string) bool { return plainfile.ChangedSince(path, earlier.Started) }) {
		return Changes{Description: OldRecordReason}, nil
	}
	return Changes{}, nil
}
