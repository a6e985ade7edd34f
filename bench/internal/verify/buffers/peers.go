package buffers

import (
	"context"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/results"
)

// sizeComparison is what is known of outputs that can be compared only between sizes.
type sizeComparison struct {
	knownWrites           []knownWrite
	disputes              []dispute        // with the agreed sizes
	toRecheck             []*results.Point // that disputed sizes which have since been found wrong
	leftUnwritten         []*results.Point // that left elements untouched, but may be alone in writing others
	keptVariableChecksums variableChecksums
	verdictsAreFinal      bool // the requested sizes have been judged, and no other launch may overturn that
}

// knownWrite is proof that some elements are to be written.
type knownWrite struct {
	check.Difference
	writerName string
}

// dispute is a size that writes the same elements as the agreed ones, with other values.
type dispute struct {
	point *results.Point
	difference
}

// difference is the first value in dispute, with words for either side.
type difference struct {
	valueName, got, want, textSuffix string

	buffer int
	index  int64
	value  check.Reduced // the trial's

	variableName string // instead of all the others, if the difference is in one
}

func (d difference) textAgainst(other string) string {
	if d.variableName != "" {
		return fmt.Sprintf("the variable %s differs from that at %s", d.variableName, other)
	}
	return fmt.Sprintf("%s is %s, and %s at %s%s", d.valueName, d.got, d.want, other, d.textSuffix)
}

func (d difference) advice() string {
	if d.variableName != "" {
		return "; if it depends on the size by design, list it in `unchecked_variables`. If it differs by rounding, write it to a buffer, which has a tolerance"
	}
	return "; nothing tells which is right. Add `expected` or a `reference`, raise `tolerance`, " +
		"or use `check: sum` or `none` for an output that depends on the size"
}

const unrepeatableAdvice = "; look for a race, or raise `tolerance` if atomics reorder a sum (`check: none` if it is all rounding)"

const unwrittenAdvice = "; look for a size that is fixed in the code, or check the grid"

// compareSizes compares a trial with the agreed sizes. A size that only disputes them gets no status until FinalizeVerdicts.
func (c *Checker) compareSizes(ctx context.Context, p *results.Point, trial check.Trial) (reason string, disputed bool, err error) {
	values, differs := c.firstDifference(trial)
	if !differs {
		reason, disputed = c.compareVariables(p, trial)
		return reason, disputed, nil
	}
	keptName, differences := c.axis.PointName(c.agreed[0]), c.diffsBetweenSizes(trial.Differences)
	if d, found := c.findUnwritten(differences, helpers.Unwritten); found {
		w := knownWrite{d, keptName}
		reason, c.knownWrites, c.leftUnwritten = w.reason(c), append(c.knownWrites, w), append(c.leftUnwritten, p)
	}
	if c.failSizesThatWriteLess(p, differences) || reason != "" {
		return reason, false, nil
	}
	if reason, err := c.whyUnrepeatable(ctx, p, values); reason != "" || err != nil {
		return reason, false, err
	}
	if c.verdictsAreFinal {
		return values.textAgainst(keptName), false, nil
	}
	c.disputes = append(c.disputes, dispute{p, values})
	return "", true, nil
}

// failSizesThatWriteLess fails the agreed sizes if this one writes elements that they leave untouched.
func (c *Checker) failSizesThatWriteLess(p *results.Point, differences []check.Difference) bool {
	d, found := c.findUnwritten(differences, helpers.ExtraWrite)
	if !found || c.verdictsAreFinal {
		return false
	}
	w := knownWrite{d, c.axis.PointName(p)}
	c.knownWrites, c.leftUnwritten = append(c.knownWrites, w), append(c.leftUnwritten, c.agreed[0])
	c.failAgreed(w.reason(c))
	return true
}

// whyUnrepeatable launches a size again. If the value in dispute then moves by more than the tolerance, this size is the wrong one.
func (c *Checker) whyUnrepeatable(ctx context.Context, p *results.Point, first difference) (reason string, err error) {
	second, err := c.tryOnce(ctx, gpu.LaunchOf(p), false)
	if reason := c.handleIllegalWrite(p, second); reason != "" || err != nil {
		return reason, err
	}
	r := check.Reduction{Buffer: first.buffer, Want: first.value}
	if i := slices.IndexFunc(second.Reductions, func(r check.Reduction) bool { return r.Buffer == first.buffer }); i >= 0 {
		r.Got = second.Reductions[i].Got
	} else {
		e, err := c.readOutput(ctx, first.buffer, false, []memory.Span{{Start: first.index, Length: 1}})
		if err != nil {
			return "", err
		}
		r.Got = check.Reduced{Value: e.Values[0], RoundingScale: first.value.RoundingScale}
	}
	if c.reductionsAgree(r) {
		return "", nil
	}
	return first.textAgainst(c.axis.PointName(c.agreed[0])) + ", and it changes from launch to launch" + unrepeatableAdvice, nil
}

func (w knownWrite) reason(c *Checker) string {
	return c.elementName(w.Difference) + " was not written" + differsFromSuffix(w.Difference, w.writerName) + unwrittenAdvice
}

// whyMissesKnownWrites holds a size that is about to be kept against what earlier sizes were seen to write.
func (c *Checker) whyMissesKnownWrites(ctx context.Context, p *results.Point) (reason string, err error) {
	for _, w := range c.knownWrites {
		if w.Last >= c.job.Setups[p.BlockAndTunedOnly()].BufferLengths[w.Buffer]*int64(c.job.Buffers[w.Buffer].Type.Components) {
			continue
		}
		e, err := c.readOutput(ctx, w.Buffer, false, firstAndLast(w.Difference))
		if err != nil {
			return "", err
		}
		if i := slices.Index(e.Untouched, true); i >= 0 {
			name := memory.ElementName(c.job.Buffers[w.Buffer], firstAndLast(w.Difference)[i].Start)
			c.leftUnwritten = append(c.leftUnwritten, p)
			return name + " was not written, unlike at " + w.writerName + unwrittenAdvice, nil
		}
	}
	return "", nil
}
