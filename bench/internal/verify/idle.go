package verify

import (
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/results"
)

// writes is the most that a launch was seen to change.
type writes int

const (
	writesNothing writes = iota
	writesVariables
	writesBuffers
)

// writer is a size, with what it changed.
type writer struct {
	writes writes
	name   string
	// These are for one that writes only variables: their checksum, and why no size can pass once another has left other bytes there.
	variablesSum uint64
	dispute      string
}

// idle fails the sizes that write nothing where another does. That needs no comparison of values, so it holds for outputs
// that are not checked, and for a sum that is rightly zero. Variables count as the output of a kernel that has no other.
func (c *Checker) idle(p *results.Point, trial check.Trial) (complaint string) {
	if c.job.UnitScale {
		return "" // the CPU reference says more
	}
	own := writer{name: c.axis.Name(p)}
	if trial.WroteBuffer() {
		own.writes = writesBuffers
	} else if len(trial.Variables) > 0 {
		own.writes, own.variablesSum = writesVariables, trial.VariablesSum
	}
	if own.writes > c.busiest.writes && !c.settled {
		c.busiest = own
		c.failAgreed(c.busiest.idleReason())
	}
	if own.writes < c.busiest.writes {
		return c.busiest.idleReason()
	}
	if own.variablesSum == c.busiest.variablesSum {
		return c.busiest.dispute
	}
	dispute := own.name + " and " + c.busiest.name + " leave other bytes in the __device__ variables, and write nothing else; " +
		"to allow for rounding, write the result to a buffer"
	if !c.settled {
		c.busiest.dispute = dispute
		c.failAgreed(dispute)
	}
	return dispute
}

func (w writer) idleReason() string {
	return "it writes nothing, unlike " + w.name + "; look for a size that is fixed in the code, or check the grid"
}
