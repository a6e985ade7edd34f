package buffers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// launcher launches sizes on fresh outputs, and knows what the worker still holds.
type launcher struct {
	rules
	worker                 worker.Caller
	keptOutputLoadNumber   int  // the worker's JobLoadNumber that holds the agreed sizes' output, or 0
	failsOnDisturbedInputs bool // the kernel has failed on disturbed inputs

	changedVars      []string         // the symbols of the __device__ variables that any size changed
	outputs          []results.Output // of the size that was kept last; nil until one is
	uncheckableTerms map[int]int64    // by buffer, the terms of a sum that are too small to show in it
}

func (c *launcher) hasKeptOutput() bool {
	return c.keptOutputLoadNumber != 0 && c.keptOutputLoadNumber == c.worker.JobLoadNumber()
}

func (c *launcher) tryOnce(ctx context.Context, l gpu.Launch, compare bool) (check.Trial, error) {
	return worker.Call(ctx, c.worker, gpu.TryLaunch{Launch: l, CompareWithKept: compare})
}

func (c *launcher) readOutput(ctx context.Context, buffer int, kept bool, spans []memory.Span) (memory.Elements, error) {
	return worker.Call(ctx, c.worker, gpu.ReadOutput{Buffer: buffer, FromKeptCopy: kept, Spans: spans})
}

// errRestartCheck means that the worker was lost through no fault of the size being checked.
var errRestartCheck = errors.New("the kernel cannot take disturbed inputs")

// tryAndRetryWithScales launches a size. Values that differ may be sums that cancel, so they are judged again, each against its own scale.
func (c *launcher) tryAndRetryWithScales(ctx context.Context, p *results.Point, compare bool) (check.Trial, error) {
	trial, err := c.tryOnce(ctx, gpu.LaunchOf(p), compare)
	for _, v := range trial.Variables {
		if !slices.Contains(c.changedVars, v.Symbol) {
			c.changedVars = append(c.changedVars, v.Symbol)
		}
	}
	if err != nil || c.failsOnDisturbedInputs || !c.mayBeRounding(trial.Differences) {
		return trial, err
	}
	trial, err = worker.Call(ctx, c.worker, gpu.RetryWithScales{Launch: gpu.LaunchOf(p), CompareWithKept: compare})
	if trial.IllegalWrite == nil && worker.KernelFailure(err) == nil {
		return trial, err
	}
	c.failsOnDisturbedInputs = true
	c.worker.Restart()
	return check.Trial{}, errRestartCheck
}

func (c *launcher) markFailure(p *results.Point, err error) error {
	failure := worker.KernelFailure(err)
	if failure == nil {
		return err
	}
	failure.MarkPoint(p, "")
	c.keptOutputLoadNumber = 0
	return nil
}

func (c *launcher) handleIllegalWrite(p *results.Point, trial check.Trial) string {
	t := trial.IllegalWrite
	if t == nil {
		return ""
	}
	if t.FarOutside {
		c.worker.Restart()
	}
	text := "the kernel " + t.Text
	switch spare := c.job.Setups[p.BlockAndTunedOnly()].SpareThreads(); {
	case t.PastEnd && spare > 0:
		return fmt.Sprintf("%s; the grid has %s to spare, so add a bounds check, or use --exact", text, count.Of(spare, "thread"))
	case t.PastEnd:
		return text + "; check its indexing, and the buffer's length"
	}
	return text
}

// checkRepeatable launches the size that was just kept once more. One that differs from itself is no measure for the others.
// A built-in is spared that, and its trial is then empty.
func (c *launcher) checkRepeatable(ctx context.Context, p *results.Point) (trial check.Trial, reason string, err error) {
	needed := false
	for i, b := range c.job.Buffers {
		needed = needed || b.Check != workload.CompareNothing && c.cpuReferences[i] == nil
	}
	if !needed {
		return trial, "", nil
	}
	trial, err = c.tryAndRetryWithScales(ctx, p, true)
	if values, differs := c.firstDifference(trial); differs {
		return trial, values.textAgainst("the launch before") + unrepeatableAdvice, err
	}
	if reason = c.whyDiffersFromReference(trial); reason != "" {
		return trial, reason + ", though the launch before was right" + unrepeatableAdvice, err
	}
	return trial, c.handleIllegalWrite(p, trial), err
}
