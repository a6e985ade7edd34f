package buffers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// Subject takes any workload.
func Subject(*workload.Workload) (_ engine.Subject, isOwn bool) {
	return engine.Subject{Subject: build.Subject{Warnings: specWarnings}, NewVerifier: func(s *engine.Sweep) engine.Verifier {
		return verifier{New(s.Worker, &s.Build.Job, s.Build.Plan.Workload, s.Vary), s}
	}}, true
}

// verifier puts a Checker at a sweep's service.
type verifier struct {
	*Checker
	sweep *engine.Sweep
}

func (verifier) Start(context.Context) error { return nil }

func (v verifier) Check(ctx context.Context, points []*results.Point) error {
	// A grid that covers the whole workload must come before those that are compared with it.
	chosenGrid := func(p *results.Point) int64 { return p.Configuration(v.axis).Grid }
	slices.SortStableFunc(points, func(a, b *results.Point) int { return cmp.Compare(chosenGrid(b), chosenGrid(a)) })
	for i, p := range points {
		v.sweep.ReportProgress("checking", float64(i)/float64(len(points)))
		if err := v.Checker.Check(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// CheckBounds rules out the points that read out of bounds, or overrun a shared array. Guard zones show neither.
func (v verifier) CheckBounds(ctx context.Context, points []*results.Point) error {
	for _, p := range points {
		bounded, err := v.sweep.RunBoundsCopy(ctx, p)
		if err != nil {
			return err
		}
		o, next := bounded.Overrun, "check its indexing, and the array's length"
		if spare := v.job.Setups[p.BlockAndTunedOnly()].SpareThreads(); spare > 0 && !o.OfDeclaredArray {
			next = fmt.Sprintf("the grid has %s to spare, so add a bounds check, or use --exact", count.Of(spare, "thread"))
		}
		if o.Threads > 0 {
			p.Status, p.Reason = results.Wrong, fmt.Sprintf("the kernel %s, in %s; %s", o.Text, count.Of(o.Threads, "thread"), next)
		}
	}
	return nil
}

// BuffersToCopyForBatch returns the buffers that are restored, and for a cold cache all.
func (v verifier) BuffersToCopyForBatch() (copied []gpu.CopiedBuffer, refused string) {
	job := v.job
	if len(v.changedVars) > 0 {
		return nil, engine.ChangedVariableReason(v.changedVars[0])
	}
	for i, buffer := range job.Buffers {
		if restored := buffer.Restore == workload.RestoreAlways; restored || job.Cache == results.Cold {
			copied = append(copied, gpu.CopiedBuffer{Index: i, RestoredEachSample: restored})
		}
	}
	for _, constant := range job.Constants {
		for _, p := range constant.Pointers {
			if !constant.IsArray && slices.ContainsFunc(copied, func(c gpu.CopiedBuffer) bool { return c.Index == p.BufferIndex }) {
				return nil, "each launch needs its own copy of " + job.Buffers[p.BufferIndex].Name + ", whose address is in a constant; pass it as an argument"
			}
		}
	}
	return copied, ""
}

// IsRightOnBatchCopies needs no launch, since the worker refuses to copy buffers that hold pointers.
func (verifier) IsRightOnBatchCopies(context.Context, int) (bool, error) { return true, nil }

func (v verifier) Record(run *results.Run) {
	run.Kernel.CheckedAgainst, run.Timing.Restored = checkedAgainst(v.job.Rules), v.restoredMemory()
	if len(engine.TimedPoints(v.sweep.Points)) > 0 {
		run.Outputs = v.outputs
	}
}

// restoredMemory lists the buffers, and the variables that the checks saw change.
func (v verifier) restoredMemory() (all []results.RestoredBuffer) {
	for i, buffer := range v.job.Buffers {
		if buffer.Restore == workload.RestoreAlways {
			all = append(all, results.RestoredBuffer{Name: buffer.Name, Reason: cmp.Or(v.sweep.Build.RestoreReasons[i], results.RestoredBySpec)})
		}
	}
	for _, symbol := range v.changedVars {
		r := results.RestoredBuffer{Name: signature.VariableName(symbol), Reason: "a __device__ variable that the kernel changes"}
		if !slices.Contains(all, r) {
			all = append(all, r)
		}
	}
	return all
}

// checkedAgainst names the weakest standard that any output is held to.
func checkedAgainst(rules check.Rules) results.OutputReference {
	standard := results.Unchecked
	for i, b := range rules.Buffers {
		switch {
		case b.Check == workload.CompareNothing:
		case b.CPUReference != nil:
			standard = results.CPUReference
		case !rules.HasKnownOutput(i):
			return results.OtherBlockSizes
		default:
			standard = results.SpecReference
		}
	}
	return standard
}
