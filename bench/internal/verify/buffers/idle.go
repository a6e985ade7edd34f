package buffers

import (
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/results"
)

// writeLevel is the most that a launch was seen to change.
type writeLevel int

const (
	writesNothing writeLevel = iota
	writesVariables
	writesBuffers
)

// sizeWithWrites is a size, with what it changed.
type sizeWithWrites struct {
	writes writeLevel
	name   string
}

// whyWritesTooLittle fails the sizes that write nothing where another does. That needs no comparison of values, so it holds for outputs
// that are not checked, and for a sum that is rightly zero. Variables count as the output of a kernel that has no other.
func (c *Checker) whyWritesTooLittle(p *results.Point, trial check.Trial) (reason string) {
	if c.job.ToleranceScaleIsOne {
		return "" // the CPU reference says more
	}
	own := sizeWithWrites{name: c.axis.PointName(p)}
	if trial.WroteBuffer() {
		own.writes = writesBuffers
	} else if len(trial.Variables) > 0 {
		own.writes = writesVariables
	}
	if own.writes > c.topWriter.writes && !c.verdictsAreFinal {
		c.topWriter = own
		c.failAgreed(c.topWriter.noWriteReason())
	}
	if own.writes < c.topWriter.writes {
		return c.topWriter.noWriteReason()
	}
	return ""
}

func (w sizeWithWrites) noWriteReason() string {
	return "it writes nothing, unlike " + w.name + unwrittenAdvice
}
