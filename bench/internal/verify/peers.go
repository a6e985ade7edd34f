package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// peers is what is known of outputs that can be compared only between sizes.
type peers struct {
	witnesses []witness
	disputes  []dispute        // with the agreed sizes
	again     []*results.Point // that disputed sizes which have since been convicted
	leavers   []*results.Point // that left elements untouched, but may be alone in writing others
	settled   bool             // the requested sizes have been judged, and no other launch may overturn that
}

// witness is proof that some elements are to be written.
type witness struct {
	gpu.Difference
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
	value  gpu.Reduced // the trial's
}

func (d difference) against(other string) string {
	return fmt.Sprintf("%s is %s, and %s at %s%s", d.what, d.got, d.kept, other, d.extent)
}

const unrepeatableAdvice = "; look for a race, or raise `tolerance` if atomics reorder a sum (`check: none` if it is all rounding)"

// judge compares a trial with the agreed sizes. A size that only disputes them gets no status until Settle.
func (c *Checker) judge(ctx context.Context, p *results.Point, trial gpu.Trial) (complaint string, disputed bool, err error) {
	values, differs := c.firstDifference(trial)
	if !differs {
		return "", false, nil
	}
	keptName, differences := c.axis.Name(c.agreed[0]), c.open(trial.Differences)
	if d, found := c.untouched(differences, gpu.Unwritten); found {
		c.witnesses = append(c.witnesses, witness{d, keptName})
		complaint, c.leavers = c.witnesses[len(c.witnesses)-1].accuse(c), append(c.leavers, p)
	}
	if c.outwritten(p, differences) || complaint != "" {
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

// outwritten convicts the agreed sizes if this one writes elements that they leave untouched.
func (c *Checker) outwritten(p *results.Point, differences []gpu.Difference) bool {
	d, found := c.untouched(differences, gpu.Extra)
	if !found || c.settled {
		return false
	}
	w := witness{d, c.axis.Name(p)}
	c.witnesses, c.leavers = append(c.witnesses, w), append(c.leavers, c.agreed[0])
	c.convictAgreed(w.accuse(c))
	return true
}

// unsteady launches a size again. If the value in dispute then moves by more than the tolerance, this size is the wrong one.
func (c *Checker) unsteady(ctx context.Context, p *results.Point, first difference) (complaint string, err error) {
	second, err := c.device.Try(ctx, gpu.LaunchOf(p), false)
	if complaint := c.trespass(p, second); complaint != "" || err != nil {
		return complaint, err
	}
	r := gpu.Reduction{Buffer: first.buffer, Kept: first.value}
	if i := slices.IndexFunc(second.Reductions, func(r gpu.Reduction) bool { return r.Buffer == first.buffer }); i >= 0 {
		r.Got = second.Reductions[i].Got
	} else {
		e, err := c.device.Read(ctx, first.buffer, false, []gpu.Span{{Start: first.index, Length: 1}})
		if err != nil {
			return "", err
		}
		r.Got = gpu.Reduced{Value: e.Values[0], Scale: first.value.Scale}
	}
	if c.alike(r) {
		return "", nil
	}
	return first.against(c.axis.Name(c.agreed[0])) + ", and it changes from launch to launch" + unrepeatableAdvice, nil
}

func (c *Checker) firstDifference(trial gpu.Trial) (difference, bool) {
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
	d := differences[max(0, slices.IndexFunc(differences, func(d gpu.Difference) bool { return d.Kind == gpu.Changed }))]
	b := c.job.Buffers[d.Buffer]
	return difference{
		what: c.element(d), got: show(b, d.Got), kept: show(b, d.Kept), extent: " (" + count.Of(d.Count, "such element") + ")",
		buffer: d.Buffer, index: d.First, value: gpu.Reduced{Value: d.Got, Scale: d.Scale},
	}, true
}

func (c *Checker) betweenSizes(buffer int) bool {
	return c.job.Buffers[buffer].Check != workload.Nothing && c.references[buffer] == nil && !c.job.Fixed(buffer)
}

// untouched finds elements that one side left alone. Among many values that differ, some equal the content
// before the launch by chance, unless that is a poison which no kernel writes.
func (c *Checker) untouched(differences []gpu.Difference, kind gpu.Kind) (gpu.Difference, bool) {
	const byChance = 16
	for _, d := range differences {
		own := slices.DeleteFunc(slices.Clone(differences), func(other gpu.Difference) bool { return other.Buffer != d.Buffer })
		if d.Kind == kind && (gpu.PoisonIsCertain(c.job.Buffers[d.Buffer]) || d.Count*byChance > total(own, gpu.Changed)) {
			return d, true
		}
	}
	return gpu.Difference{}, false
}

func (w witness) accuse(c *Checker) string {
	return fmt.Sprintf("%s was not written%s; look for a size that is fixed in the code, or check the grid", c.element(w.Difference), extent(w.Difference, w.writer))
}

// leavesWitnessed holds a size that is about to be kept against what earlier sizes were seen to write.
func (c *Checker) leavesWitnessed(ctx context.Context, p *results.Point) (complaint string, err error) {
	for _, w := range c.witnesses {
		if w.Last >= c.job.Setups[p.BlockDim()].Lengths[w.Buffer]*int64(c.job.Buffers[w.Buffer].Type.Lanes) {
			continue
		}
		e, err := c.device.Read(ctx, w.Buffer, false, ends(w.Difference))
		if err != nil {
			return "", err
		}
		if i := slices.Index(e.Untouched, true); i >= 0 {
			name := gpu.ElementName(c.job.Buffers[w.Buffer], ends(w.Difference)[i].Start)
			c.leavers = append(c.leavers, p)
			return fmt.Sprintf("%s was not written, unlike at %s; look for a size that is fixed in the code, or check the grid", name, w.writer), nil
		}
	}
	return "", nil
}

// repeat launches the size that was just kept once more. One that differs from itself is no measure for the others.
// A built-in is spared that, and its trial is then empty.
func (c *Checker) repeat(ctx context.Context, p *results.Point) (trial gpu.Trial, complaint string, err error) {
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
	return trial, c.trespass(p, trial), err
}
