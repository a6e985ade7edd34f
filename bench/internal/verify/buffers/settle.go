package buffers

import (
	"context"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/results"
)

func (c *Checker) failAgreed(reason string) {
	for _, p := range c.agreed {
		p.Status, p.Reason = results.Wrong, reason
	}
	for _, d := range c.disputes {
		c.toRecheck = append(c.toRecheck, d.point)
	}
	c.agreed, c.keptOutputLoadNumber, c.disputes = nil, 0, nil
}

// FinalizeVerdicts ends the checking of the requested sizes. If some still disagree, none can be trusted: a majority is no evidence.
func (c *Checker) FinalizeVerdicts(ctx context.Context) error {
	if c.referenceFrozen {
		return nil
	}
	for failed := true; failed; {
		for len(c.toRecheck) > 0 {
			p := c.toRecheck[0]
			c.toRecheck = c.toRecheck[1:]
			if err := c.Check(ctx, p); err != nil {
				return err
			}
		}
		var err error
		if failed, err = c.compareWithIncompleteSizes(ctx); err != nil {
			return err
		}
	}
	c.verdictsAreFinal = true
	if len(c.disputes) == 0 {
		return nil
	}
	first, keptName := c.disputes[0], "another size"
	if len(c.agreed) > 0 {
		keptName = c.axis.PointName(c.agreed[0])
	}
	for _, d := range c.disputes {
		d.point.Status, d.point.Reason = results.Wrong, d.textAgainst(keptName)+d.advice()
	}
	first.got, first.want, c.disputes = first.want, first.got, nil
	c.failAgreed(first.textAgainst(c.axis.PointName(first.point)) + first.advice())
	return nil
}

// compareWithIncompleteSizes holds the agreed sizes against those that were found wrong, some of them before the agreed ones were kept.
func (c *Checker) compareWithIncompleteSizes(ctx context.Context) (failed bool, err error) {
	for _, p := range c.leftUnwritten {
		if err := c.rebuildKeptOutput(ctx); err != nil || !c.hasKeptOutput() {
			return len(c.toRecheck) > 0, err
		}
		trial, err := c.tryOnce(ctx, gpu.LaunchOf(p), true)
		if err := c.markFailure(p, err); err != nil {
			return false, err
		}
		if c.handleIllegalWrite(p, trial) == "" && c.failSizesThatWriteLess(p, c.diffsBetweenSizes(trial.Differences)) {
			return true, nil
		}
	}
	return false, nil
}
