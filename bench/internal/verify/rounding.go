package verify

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

// errStartAgain means that the worker was lost through no fault of the size being checked.
var errStartAgain = errors.New("the kernel cannot take disturbed inputs")

// try launches a size. Values that differ may be sums that cancel, so they are judged again, each against its own scale.
func (c *Checker) try(ctx context.Context, p *results.Point, compare bool) (check.Trial, error) {
	trial, err := c.device.Try(ctx, gpu.LaunchOf(p), compare)
	for _, v := range trial.Variables {
		if !slices.Contains(c.Variables, v.Symbol) {
			c.Variables = append(c.Variables, v.Symbol)
		}
	}
	if err != nil || c.noRetries || !c.mayBeRounding(trial.Differences) {
		return trial, err
	}
	trial, err = c.device.Retry(ctx, gpu.LaunchOf(p), compare)
	if trial.IllegalWrite == nil && worker.KernelFailure(err) == nil {
		return trial, err
	}
	c.noRetries = true
	c.device.Restart()
	c.WorkerLost()
	return check.Trial{}, errStartAgain
}

func (c *Checker) mayBeRounding(differences []check.Difference) (may bool) {
	for _, d := range differences {
		if b := c.job.Buffers[d.Buffer]; d.Kind != helpers.Changed && memory.PoisonIsCertain(b) && !b.Check.Reduces() {
			return false
		}
		may = may || c.job.HasScales(d.Buffer)
	}
	return may
}

// sumsAdvice follows the words for a difference that may be rounding, though nothing shows that.
func (c *Checker) sumsAdvice(d check.Difference) string {
	if d.SumsScale == 0 {
		return ""
	}
	return fmt.Sprintf("; if %s holds sums that cancel, say how large their terms are, as with `scale: %g`",
		c.job.Buffers[d.Buffer].Name, math.Exp2(math.Ceil(math.Log2(d.SumsScale))))
}
