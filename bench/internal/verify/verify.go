// Package verify decides which block sizes compute the right output. docs/method.md gives its rules.
//
// The first size that passes is kept on the GPU, and every later size is compared with it whole. Where two differ,
// a built-in's CPU reference decides. Without one, only elements that are left untouched can tell which is wrong.
// Either may fail the kept size, and every size that agreed with it.
package verify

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

// Device is the part of worker.Client that checking uses.
type Device interface {
	Try(ctx context.Context, l gpu.Launch, compare bool) (check.Trial, error)
	Retry(ctx context.Context, l gpu.Launch, compare bool) (check.Trial, error)
	Keep(ctx context.Context) error
	Read(ctx context.Context, buffer int, kept bool, spans []memory.Span) (memory.Elements, error)
	Restart()
}

// Checker checks the sizes of one workload.
type Checker struct {
	// Outputs describe what the size that was kept last wrote. It is nil until one is kept.
	Outputs []results.Output
	// Hidden counts, by buffer, the terms of a sum that are too small to show in it.
	Hidden map[int]int64
	// Variables are the symbols of the __device__ variables that any size changed.
	Variables []string

	device      Device
	job         *gpu.Job
	axis        results.Axis  // only for naming points
	references  []*reference  // by buffer; nil for one with no CPU reference
	computed    chan struct{} // closed once references is filled
	computeRest func()

	agreed  []*results.Point // right so far, and equal to each other
	kept    bool             // the worker holds their output
	written int64            // how many elements they write; counted only for smaller grids
	peers

	busiest   writer // the first of the sizes that wrote the most
	noRetries bool   // the kernel has failed on disturbed inputs
	pinned    bool   // see Pin
}

// New starts computing the CPU reference in the background. The buffers are the workload's own, which alone have it.
func New(device Device, job *gpu.Job, w *workload.Workload, axis results.Axis) *Checker {
	c := &Checker{device: device, job: job, axis: axis, references: make([]*reference, len(w.Buffers)), computed: make(chan struct{})}
	var computing sync.WaitGroup
	lengths := job.Setups[job.First].Lengths
	compute := func(reduced bool) {
		for i, b := range w.Buffers {
			if b.Expect != nil && b.Check.Reduces() == reduced {
				computing.Go(func() { c.references[i] = newReference(b, lengths[i], w.Seed) })
			}
		}
	}
	compute(false)
	// A sum reads every element. For a problem that the GPU then refuses, it would hold the CPU for hours.
	c.computeRest = sync.OnceFunc(func() {
		compute(true)
		go func() {
			computing.Wait()
			close(c.computed)
		}()
	})
	return c
}

// Check launches a size. It sets the status and reason of each point, this or an earlier one, that turns out bad,
// and leaves the others alone. An error means that no size can go on.
func (c *Checker) Check(ctx context.Context, p *results.Point) error {
	c.computeRest()
	select {
	case <-c.computed:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := c.regainKept(ctx); err != nil {
		return err
	}
	if c.pinned && !c.kept && c.ComparesSizes() {
		return errors.New("the untuned kernel failed when it was launched again, so nothing is left to check against; look for a race, or add a `reference`")
	}
	return c.checkAndBlame(ctx, p)
}

// Pin follows Settle. It makes the points that have agreed so far the measure of all later ones, which do not join them.
func (c *Checker) Pin() { c.pinned = true }

// Agreed returns the points that may be launched again, to bring the kept output back.
func (c *Checker) Agreed() []*results.Point { return c.agreed }

// ComparesSizes reports whether some output has nothing to be checked against but other launches.
func (c *Checker) ComparesSizes() bool {
	for i, b := range c.job.Buffers {
		if b.Expect == nil && b.Check != workload.Nothing && !c.job.Fixed(i) {
			return true
		}
	}
	return false
}

func (c *Checker) checkAndBlame(ctx context.Context, p *results.Point) error {
	err := c.check(ctx, p)
	if errors.Is(err, errStartAgain) {
		return c.Check(ctx, p)
	}
	return c.blame(p, err)
}

// regainKept is for when the last worker took the kept output with it.
func (c *Checker) regainKept(ctx context.Context) error {
	for len(c.agreed) > 0 && !c.kept {
		first := c.agreed[0]
		c.agreed = c.agreed[1:]
		if err := c.checkAndBlame(ctx, first); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checker) blame(p *results.Point, err error) error {
	failure := worker.KernelFailure(err)
	if failure == nil {
		return err
	}
	failure.Mark(p, "")
	c.WorkerLost()
	return nil
}

// WorkerLost must be called when a call to the device has failed elsewhere, since the kept output is then gone.
func (c *Checker) WorkerLost() { c.kept = false }

func (c *Checker) check(ctx context.Context, p *results.Point) error {
	launch := c.checkWhole
	if p.GridDim() != c.job.Setups[p.Base()].Grid {
		launch = c.checkPart
	}
	complaint, err := launch(ctx, p)
	if complaint != "" {
		p.Status, p.Reason = results.Wrong, complaint
	}
	return err
}

func (c *Checker) checkWhole(ctx context.Context, p *results.Point) (complaint string, err error) {
	trial, err := c.try(ctx, p, c.kept)
	if err != nil {
		return "", err
	}
	if complaint := cmp.Or(c.illegalWrite(p, trial), c.againstTruth(trial)); complaint != "" {
		return complaint, nil
	}
	if complaint := c.idle(p, trial); complaint != "" {
		return complaint, nil
	}
	if complaint := c.blind(trial); complaint != "" {
		return complaint, nil
	}
	differences := c.open(trial.Differences)
	switch {
	case len(differences) > 0 && c.references[differences[0].Buffer] != nil:
		complaint, err = c.arbitrate(ctx, p, differences)
	case c.kept:
		var disputed bool
		if complaint, disputed, err = c.judge(ctx, p, trial); disputed {
			return "", nil
		}
	}
	joins := !c.kept || !c.pinned
	if complaint == "" && err == nil && !c.kept {
		complaint, err = c.keepIfRight(ctx, p, trial)
	}
	if complaint == "" && err == nil && joins {
		c.agreed = append(c.agreed, p)
	}
	return complaint, err
}

// open returns the differences that are between sizes, element by element.
func (c *Checker) open(differences []check.Difference) []check.Difference {
	return slices.DeleteFunc(slices.Clone(differences), func(d check.Difference) bool {
		return c.job.Fixed(d.Buffer) || c.job.Buffers[d.Buffer].Check.Reduces()
	})
}

func (c *Checker) illegalWrite(p *results.Point, trial check.Trial) string {
	t := trial.IllegalWrite
	if t == nil {
		return ""
	}
	if t.Far {
		c.device.Restart()
		c.WorkerLost()
	}
	text := "the kernel " + t.Text
	switch spare := c.job.Setups[p.Base()].Spare(); {
	case t.PastEnd && spare > 0:
		return fmt.Sprintf("%s; the grid has %s to spare, so add a bounds check, or use --exact", text, count.Of(spare, "thread"))
	case t.PastEnd:
		return text + "; check its indexing, and the buffer's length"
	}
	return text
}

// checkPart is for a grid that covers only part of the threads. It must write something, and agree there with the whole one.
func (c *Checker) checkPart(ctx context.Context, p *results.Point) (complaint string, err error) {
	if !c.kept {
		p.Status, p.Reason = results.Skipped, "cannot be checked, because the largest grid failed"
		return "", nil
	}
	whole := c.axis.Name(c.agreed[0])
	if c.written == 0 {
		// An empty kernel leaves all of the whole grid's elements unwritten.
		nothing, err := c.device.Try(ctx, gpu.LaunchOf(p).Emptied(), true)
		if err != nil {
			return "", err
		}
		c.written = total(nothing.Differences, helpers.Unwritten)
	}
	trial, err := c.device.Try(ctx, gpu.LaunchOf(p), true)
	if err != nil {
		return "", err
	}
	if complaint := c.illegalWrite(p, trial); complaint != "" {
		return complaint, nil
	}
	if c.written > 0 && total(trial.Differences, helpers.Unwritten) == c.written {
		return "it writes nothing, unlike " + whole, nil
	}
	// What all blocks add to is rightly smaller.
	differences := slices.DeleteFunc(trial.Differences, func(d check.Difference) bool {
		b := c.job.Buffers[d.Buffer]
		return d.Kind == helpers.Unwritten || b.Check.Reduces() && b.Use == workload.InOut
	})
	switch {
	case len(differences) == 0:
		return "", nil
	case c.references[differences[0].Buffer] != nil && len(c.open(differences)) == len(differences):
		return c.arbitrate(ctx, p, differences)
	}
	return c.element(differences[0]) + " differs" + extent(differences[0], whole), nil
}

func (c *Checker) keepIfRight(ctx context.Context, p *results.Point, trial check.Trial) (complaint string, err error) {
	for i, r := range c.references {
		if r == nil {
			continue
		}
		e, err := c.device.Read(ctx, i, false, r.spans)
		if err != nil {
			return "", err
		}
		if complaint := r.firstComplaint(e); complaint != "" {
			return complaint, nil
		}
	}
	if complaint, err := c.missesKnownWrites(ctx, p); complaint != "" || err != nil {
		return complaint, err
	}
	if trial.Surveys == nil { // a built-in that has just overturned the kept size
		if trial, err = c.device.Try(ctx, gpu.LaunchOf(p), false); err != nil || trial.IllegalWrite != nil {
			return c.illegalWrite(p, trial), err
		}
	}
	if err := c.device.Keep(ctx); err != nil {
		return "", err
	}
	c.keptVariables = sumsOf(trial)
	again, complaint, err := c.repeat(ctx, p)
	if complaint == "" && err == nil {
		err = c.describeOutputs(ctx, p, trial, again)
	}
	c.kept = complaint == "" && err == nil
	return complaint, err
}

func total(differences []check.Difference, kind helpers.Kind) (elements int64) {
	for _, d := range differences {
		if d.Kind == kind {
			elements += d.Count
		}
	}
	return elements
}

func (c *Checker) element(d check.Difference) string {
	return memory.ElementName(c.job.Buffers[d.Buffer], d.First)
}

func ends(d check.Difference) []memory.Span {
	return []memory.Span{{Start: d.First, Length: 1}, {Start: d.Last, Length: 1}}
}

func extent(d check.Difference, other string) string {
	return fmt.Sprintf(" (unlike %s in %s)", other, count.Of(d.Count, "element"))
}
