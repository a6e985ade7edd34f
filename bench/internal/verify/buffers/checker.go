// Package buffers decides which block sizes leave the right output in a workload's typed buffers. docs/method.md gives its rules.
//
// The first size that passes is kept on the GPU, and every later size is compared with it whole. Where two differ,
// a built-in's CPU reference decides. Without one, only elements that are left untouched can tell which is wrong.
// Either may fail the kept size, and every size that agreed with it.
package buffers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// Checker checks the sizes of one workload.
type Checker struct {
	launcher
	axis              results.Axis  // only for naming points
	cpuReferencesDone chan struct{} // closed once references is filled
	startCPUSums      func()

	agreed                  []*results.Point // right so far, and equal to each other
	fullGridWrittenElements int64            // how many elements they write; counted only for smaller grids
	sizeComparison

	topWriter       sizeWithWrites // the first of the sizes that wrote the most
	referenceFrozen bool           // see FreezeReference
}

// New starts computing the CPU reference in the background. The buffers are the workload's own, which alone have it.
func New(device worker.Caller, job *gpu.Job, w *workload.Workload, axis results.Axis) *Checker {
	c := &Checker{axis: axis, cpuReferencesDone: make(chan struct{})}
	c.launcher = launcher{rules: rules{job, make([]*cpuReference, len(w.Buffers))}, worker: device}
	var computing sync.WaitGroup
	lengths := job.Setups[job.FirstConfig].BufferLengths
	compute := func(reduced bool) {
		for i, b := range w.Buffers {
			if b.CPUReference != nil && b.Check.IsReduction() == reduced {
				computing.Go(func() { c.cpuReferences[i] = newCPUReference(b, lengths[i], w.Seed) })
			}
		}
	}
	compute(false)
	// A sum reads every element. For a problem that the GPU then refuses, it would hold the CPU for hours.
	c.startCPUSums = sync.OnceFunc(func() {
		compute(true)
		go func() {
			computing.Wait()
			close(c.cpuReferencesDone)
		}()
	})
	return c
}

// Check launches a size. It sets the status and reason of each point, this or an earlier one, that turns out bad,
// and leaves the others alone. An error means that no size can go on.
func (c *Checker) Check(ctx context.Context, p *results.Point) error {
	c.startCPUSums()
	select {
	case <-c.cpuReferencesDone:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := c.rebuildKeptOutput(ctx); err != nil {
		return err
	}
	if c.referenceFrozen && !c.hasKeptOutput() && c.HasOutputWithoutReference() {
		return errors.New("the untuned kernel failed when it was launched again, so nothing is left to check against; look for a race, or add a `reference`")
	}
	return c.checkAndMark(ctx, p)
}

// FreezeReference follows FinalizeVerdicts. It makes the points that have agreed so far the measure of all later ones, which do not join them.
func (c *Checker) FreezeReference() { c.referenceFrozen = true }

// AgreedPoints returns the points that may be launched again, to bring the kept output back.
func (c *Checker) AgreedPoints() []*results.Point { return c.agreed }

func (c *Checker) checkAndMark(ctx context.Context, p *results.Point) error {
	checkGrid := c.checkFullGrid
	if p.GridDim() != c.job.Setups[p.BlockAndTunedOnly()].Grid {
		checkGrid = c.checkPartialGrid
	}
	reason, err := checkGrid(ctx, p)
	if reason != "" {
		p.Status, p.Reason = results.Wrong, reason
	}
	if errors.Is(err, errRestartCheck) {
		return c.Check(ctx, p)
	}
	return c.markFailure(p, err)
}

// rebuildKeptOutput is for when the last worker took the kept output with it.
func (c *Checker) rebuildKeptOutput(ctx context.Context) error {
	for len(c.agreed) > 0 && !c.hasKeptOutput() {
		first := c.agreed[0]
		c.agreed = c.agreed[1:]
		if err := c.checkAndMark(ctx, first); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checker) checkFullGrid(ctx context.Context, p *results.Point) (reason string, err error) {
	trial, err := c.tryAndRetryWithScales(ctx, p, c.hasKeptOutput())
	if err != nil {
		return "", err
	}
	if reason := cmp.Or(c.handleIllegalWrite(p, trial), c.whyDiffersFromReference(trial)); reason != "" {
		return reason, nil
	}
	if reason := cmp.Or(c.whyWritesTooLittle(p, trial), c.whyNotFinite(trial)); reason != "" {
		return reason, nil
	}
	differences := c.diffsBetweenSizes(trial.Differences)
	switch {
	case len(differences) > 0 && c.cpuReferences[differences[0].Buffer] != nil:
		reason, err = c.askCPUReference(ctx, p, differences)
	case c.hasKeptOutput():
		var disputed bool
		if reason, disputed, err = c.compareSizes(ctx, p, trial); disputed {
			return "", nil
		}
	}
	joins := !c.hasKeptOutput() || !c.referenceFrozen
	if reason == "" && err == nil && !c.hasKeptOutput() {
		reason, err = c.keepIfRight(ctx, p, trial)
	}
	if reason == "" && err == nil && joins {
		c.agreed = append(c.agreed, p)
	}
	return reason, err
}

// checkPartialGrid is for a grid that covers only part of the threads. It must write something, and agree there with the whole one.
func (c *Checker) checkPartialGrid(ctx context.Context, p *results.Point) (reason string, err error) {
	if !c.hasKeptOutput() {
		p.Status, p.Reason = results.Skipped, "cannot be checked, because the largest grid failed"
		return "", nil
	}
	whole := c.axis.PointName(c.agreed[0])
	if c.fullGridWrittenElements == 0 {
		// An empty kernel leaves all of the whole grid's elements unwritten.
		nothing, err := c.tryOnce(ctx, gpu.LaunchOf(p).WithEmptyKernel(), true)
		if err != nil {
			return "", err
		}
		c.fullGridWrittenElements = countElements(nothing.Differences, helpers.Unwritten)
	}
	trial, err := c.tryOnce(ctx, gpu.LaunchOf(p), true)
	if err != nil {
		return "", err
	}
	if reason := c.handleIllegalWrite(p, trial); reason != "" {
		return reason, nil
	}
	if c.fullGridWrittenElements > 0 && countElements(trial.Differences, helpers.Unwritten) == c.fullGridWrittenElements {
		return "it writes nothing, unlike " + whole, nil
	}
	// What all blocks add to is rightly smaller.
	differences := slices.DeleteFunc(trial.Differences, func(d check.Difference) bool {
		b := c.job.Buffers[d.Buffer]
		return d.Kind == helpers.Unwritten || b.Check.IsReduction() && b.Use == workload.InOut
	})
	switch {
	case len(differences) == 0:
		return "", nil
	case c.cpuReferences[differences[0].Buffer] != nil && len(c.diffsBetweenSizes(differences)) == len(differences):
		return c.askCPUReference(ctx, p, differences)
	}
	return c.elementName(differences[0]) + " differs" + differsFromSuffix(differences[0], whole), nil
}

func (c *Checker) keepIfRight(ctx context.Context, p *results.Point, trial check.Trial) (reason string, err error) {
	for i, r := range c.cpuReferences {
		if r == nil {
			continue
		}
		e, err := c.readOutput(ctx, i, false, r.spans)
		if err != nil {
			return "", err
		}
		if reason := r.firstMismatch(e); reason != "" {
			return reason, nil
		}
	}
	if reason, err := c.whyMissesKnownWrites(ctx, p); reason != "" || err != nil {
		return reason, err
	}
	if trial.Stats == nil { // a built-in that has just overturned the kept size
		if trial, err = c.tryOnce(ctx, gpu.LaunchOf(p), false); err != nil || trial.IllegalWrite != nil {
			return c.handleIllegalWrite(p, trial), err
		}
	}
	if _, err := worker.Call(ctx, c.worker, gpu.KeepOutputs{}); err != nil {
		return "", err
	}
	c.keptVariableChecksums = variableChecksumsOf(trial)
	again, reason, err := c.checkRepeatable(ctx, p)
	if reason == "" && err == nil {
		err = c.describeOutputs(ctx, p, trial, again)
	}
	if reason == "" && err == nil {
		c.keptOutputLoadNumber = c.worker.JobLoadNumber()
	}
	return reason, err
}

func countElements(differences []check.Difference, kind helpers.DifferenceKind) (elements int64) {
	for _, d := range differences {
		if d.Kind == kind {
			elements += d.Count
		}
	}
	return elements
}

func firstAndLast(d check.Difference) []memory.Span {
	return []memory.Span{{Start: d.First, Length: 1}, {Start: d.Last, Length: 1}}
}

func differsFromSuffix(d check.Difference, other string) string {
	return fmt.Sprintf(" (unlike %s in %s)", other, count.Of(d.Count, "element"))
}
