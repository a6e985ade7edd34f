package verify

import (
	"fmt"
	"math"
	"path/filepath"
	"strconv"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// againstTruth finds what is wrong with a trial without looking at any other size.
func (c *Checker) againstTruth(trial check.Trial) (complaint string) {
	for _, r := range trial.Reductions {
		b, cpu := c.job.Buffers[r.Buffer], c.references[r.Buffer]
		switch {
		case r.Got.Unwritten > 0 && c.job.ElementPerBlock[r.Buffer]:
			return fmt.Sprintf("it left %s of %s unwritten, which has one for each block; check which thread writes it", count.Of(r.Got.Unwritten, "element"), b.Name)
		case cpu != nil && !cpu.near(r.Got.Value, cpu.reduced):
			return fmt.Sprintf("the %s of %s is %.12g; the CPU reference gives %.12g", b.Check, b.Name, r.Got.Value, cpu.reduced)
		case c.job.Fixed(r.Buffer) && !c.alike(r):
			return fmt.Sprintf("the %s of %s is %.12g; %s gives %.12g", b.Check, b.Name, r.Got.Value, truthOf(b), r.Kept.Value)
		}
	}
	for _, d := range trial.Differences {
		if b := c.job.Buffers[d.Buffer]; c.job.Fixed(d.Buffer) {
			got, want := "is "+show(b, d.Got), "gives "+show(b, d.Kept)
			if d.Kind == helpers.Unwritten {
				got = "was not written"
			} else if d.Kind == helpers.Extra && b.Use == workload.Out {
				want = "leaves it alone"
			}
			return fmt.Sprintf("%s %s; %s %s (%s in all)%s", c.element(d), got, truthOf(b), want, count.Of(d.Count, "such element"), c.sumsAdvice(d))
		}
	}
	return ""
}

func (c *Checker) alike(r check.Reduction) bool {
	b, got, kept := c.job.Buffers[r.Buffer], r.Got.Value, r.Kept.Value
	if b.Check == workload.Sum && b.Tolerance == 0 && !b.Type.Scalar.Float() {
		return r.Got.Whole == r.Kept.Whole
	}
	return got == kept || math.IsNaN(got) && math.IsNaN(kept) ||
		!math.IsInf(got-kept, 0) && math.Abs(got-kept) <= b.Tolerance*(min(r.Got.Scale, r.Kept.Scale)+min(math.Abs(got), math.Abs(kept)))
}

func truthOf(b workload.Buffer) string {
	if b.Expected != nil {
		return filepath.Base(b.Expected.Path)
	}
	return "the reference kernel"
}

// show prints as many digits as the type has.
func show(b workload.Buffer, v float64) string {
	switch {
	case !b.Type.Scalar.Float():
		return strconv.FormatFloat(v, 'f', 0, 64)
	case b.Type.Scalar == element.F64:
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
	return strconv.FormatFloat(v, 'g', 2*b.Type.Scalar.Bytes(), 64)
}
