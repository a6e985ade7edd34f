package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// peers is what is known of outputs that can be compared only between sizes.
type peers struct {
	knownWrites   []knownWrite
	disputes      []dispute        // with the agreed sizes
	again         []*results.Point // that disputed sizes which have since been found wrong
	incomplete    []*results.Point // that left elements untouched, but may be alone in writing others
	keptVariables variableSums
	settled       bool // the requested sizes have been judged, and no other launch may overturn that
}

// knownWrite is proof that some elements are to be written.
type knownWrite struct {
	check.Difference
	writer string
}

// dispute is a size that writes the same elements as the agreed ones, with other values.
type dispute struct {
	point  *results.Point
	values difference
}

// difference is the first value in dispute, with words for either side.
type difference struct {
	what, got, kept, extent string

	buffer int
	index  int64
	value  check.Reduced // the trial's

	variable string // instead of all the others, if the difference is in one
}

func (d difference) against(other string) string {
	if d.variable != "" {
		return fmt.Sprintf("the variable %s differs from that at %s", d.variable, other)
	}
	return fmt.Sprintf("%s is %s, and %s at %s%s", d.what, d.got, d.kept, other, d.extent)
}

func (d difference) advice() string {
	if d.variable != "" {
		return "; if it depends on the size by design, list it in `unchecked_variables`. If it differs by rounding, write it to a buffer, which has a tolerance"
	}
	return "; nothing tells which is right. Add `expected` or a `reference`, raise `tolerance`, " +
		"or use `check: sum` or `none` for an output that depends on the size"
}

const unrepeatableAdvice = "; look for a race, or raise `tolerance` if atomics reorder a sum (`check: none` if it is all rounding)"

// judge compares a trial with the agreed sizes. A size that only disputes them gets no status until Settle.
func (c *Checker) judge(ctx context.Context, p *results.Point, trial check.Trial) (complaint string, disputed bool, err error) {
	values, differs := c.firstDifference(trial)
	if !differs {
		complaint, disputed = c.judgeVariables(p, trial)
		return complaint, disputed, nil
	}
	keptName, differences := c.axis.Name(c.agreed[0]), c.open(trial.Differences)
	if d, found := c.untouched(differences, helpers.Unwritten); found {
		c.knownWrites = append(c.knownWrites, knownWrite{d, keptName})
		complaint, c.incomplete = c.knownWrites[len(c.knownWrites)-1].reason(c), append(c.incomplete, p)
	}
	if c.writesMore(p, differences) || complaint != "" {
		return complaint, false, nil
	}
	if complaint, err := c.unsteady(ctx, p, values); complaint != "" || err != nil {
		return complaint, false, err
	}
	if c.settled {
		return values.against(keptName), false, nil
	}
	c.disputes = append(c.disputes, dispute{p, values})
	return "", true, nil
}

// writesMore fails the agreed sizes if this one writes elements that they leave untouched.
func (c *Checker) writesMore(p *results.Point, differences []check.Difference) bool {
	d, found := c.untouched(differences, helpers.Extra)
	if !found || c.settled {
		return false
	}
	w := knownWrite{d, c.axis.Name(p)}
	c.knownWrites, c.incomplete = append(c.knownWrites, w), append(c.incomplete, c.agreed[0])
	c.failAgreed(w.reason(c))
	return true
}

// unsteady launches a size again. If the value in dispute then moves by more than the tolerance, this size is the wrong one.
func (c *Checker) unsteady(ctx context.Context, p *results.Point, first difference) (complaint string, err error) {
	second, err := c.device.Try(ctx, gpu.LaunchOf(p), false)
	if complaint := c.illegalWrite(p, second); complaint != "" || err != nil {
		return complaint, err
	}
	r := check.Reduction{Buffer: first.buffer, Kept: first.value}
	if i := slices.IndexFunc(second.Reductions, func(r check.Reduction) bool { return r.Buffer == first.buffer }); i >= 0 {
		r.Got = second.Reductions[i].Got
	} else {
		e, err := c.device.Read(ctx, first.buffer, false, []memory.Span{{Start: first.index, Length: 1}})
		if err != nil {
			return "", err
		}
		r.Got = check.Reduced{Value: e.Values[0], Scale: first.value.Scale}
	}
	if c.alike(r) {
		return "", nil
	}
	return first.against(c.axis.Name(c.agreed[0])) + ", and it changes from launch to launch" + unrepeatableAdvice, nil
}

func (c *Checker) firstDifference(trial check.Trial) (difference, bool) {
	for _, r := range trial.Reductions {
		if b := c.job.Buffers[r.Buffer]; c.betweenSizes(r.Buffer) && !c.alike(r) {
			return difference{
				what: fmt.Sprintf("the %s of %s", b.Check, b.Name), got: fmt.Sprintf("%.10g", r.Got.Value), kept: fmt.Sprintf("%.10g", r.Kept.Value),
				buffer: r.Buffer, value: r.Got,
			}, true
		}
	}
	differences := c.open(trial.Differences)
	if len(differences) == 0 {
		return difference{}, false
	}
	d := differences[max(0, slices.IndexFunc(differences, func(d check.Difference) bool { return d.Kind == helpers.Changed }))]
	b := c.job.Buffers[d.Buffer]
	return difference{
		what: c.element(d), got: show(b, d.Got), kept: show(b, d.Kept), extent: " (" + count.Of(d.Count, "such element") + ")" + c.sumsAdvice(d),
		buffer: d.Buffer, index: d.First, value: check.Reduced{Value: d.Got, Scale: d.Scale},
	}, true
}

func (c *Checker) betweenSizes(buffer int) bool {
	return c.job.Buffers[buffer].Check != workload.Nothing && c.references[buffer] == nil && !c.job.Fixed(buffer)
}

// untouched finds elements that one side left alone. Among many values that differ, some equal the content
// before the launch by chance, unless that is a poison which no kernel writes.
func (c *Checker) untouched(differences []check.Difference, kind helpers.Kind) (check.Difference, bool) {
	const byChance = 16
	for _, d := range differences {
		own := slices.DeleteFunc(slices.Clone(differences), func(other check.Difference) bool { return other.Buffer != d.Buffer })
		if d.Kind == kind && (memory.PoisonIsCertain(c.job.Buffers[d.Buffer]) || d.Count*byChance > total(own, helpers.Changed)) {
			return d, true
		}
	}
	return check.Difference{}, false
}

func (w knownWrite) reason(c *Checker) string {
	return fmt.Sprintf("%s was not written%s; look for a size that is fixed in the code, or check the grid", c.element(w.Difference), extent(w.Difference, w.writer))
}

// missesKnownWrites holds a size that is about to be kept against what earlier sizes were seen to write.
func (c *Checker) missesKnownWrites(ctx context.Context, p *results.Point) (complaint string, err error) {
	for _, w := range c.knownWrites {
		if w.Last >= c.job.Setups[p.Base()].Lengths[w.Buffer]*int64(c.job.Buffers[w.Buffer].Type.Lanes) {
			continue
		}
		e, err := c.device.Read(ctx, w.Buffer, false, ends(w.Difference))
		if err != nil {
			return "", err
		}
		if i := slices.Index(e.Untouched, true); i >= 0 {
			name := memory.ElementName(c.job.Buffers[w.Buffer], ends(w.Difference)[i].Start)
			c.incomplete = append(c.incomplete, p)
			return fmt.Sprintf("%s was not written, unlike at %s; look for a size that is fixed in the code, or check the grid", name, w.writer), nil
		}
	}
	return "", nil
}

// repeat launches the size that was just kept once more. One that differs from itself is no measure for the others.
// A built-in is spared that, and its trial is then empty.
func (c *Checker) repeat(ctx context.Context, p *results.Point) (trial check.Trial, complaint string, err error) {
	needed := false
	for i, b := range c.job.Buffers {
		needed = needed || b.Check != workload.Nothing && c.references[i] == nil
	}
	if !needed {
		return trial, "", nil
	}
	trial, err = c.try(ctx, p, true)
	if values, differs := c.firstDifference(trial); differs {
		return trial, values.against("the launch before") + unrepeatableAdvice, err
	}
	if complaint = c.againstTruth(trial); complaint != "" {
		return trial, complaint + ", though the launch before was right" + unrepeatableAdvice, err
	}
	return trial, c.illegalWrite(p, trial), err
}
