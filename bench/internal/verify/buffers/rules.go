package buffers

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/verify/agree"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// rules say what one trial shows by itself. They launch nothing.
type rules struct {
	job           *gpu.Job
	cpuReferences []*cpuReference // by buffer; nil for one with no CPU reference
}

// whyDiffersFromReference finds what is wrong with a trial without looking at any other size.
func (c rules) whyDiffersFromReference(trial check.Trial) (reason string) {
	for _, r := range trial.Reductions {
		b, cpu := c.job.Buffers[r.Buffer], c.cpuReferences[r.Buffer]
		switch {
		case r.Got.Unwritten > 0 && c.job.ElementPerBlock[r.Buffer]:
			return fmt.Sprintf("it left %s of %s unwritten, which has one for each block; check which thread writes it", count.Of(r.Got.Unwritten, "element"), b.Name)
		case cpu != nil && !cpu.isClose(r.Got.Value, cpu.reducedValue):
			return fmt.Sprintf("the %s of %s is %.12g; the CPU reference gives %.12g", b.Check, b.Name, r.Got.Value, cpu.reducedValue)
		case c.job.HasKnownOutput(r.Buffer) && !c.reductionsAgree(r):
			return fmt.Sprintf("the %s of %s is %.12g; %s gives %.12g", b.Check, b.Name, r.Got.Value, referenceName(b), r.Want.Value)
		}
	}
	for _, d := range trial.Differences {
		if b := c.job.Buffers[d.Buffer]; c.job.HasKnownOutput(d.Buffer) {
			got, want := "is "+formatElement(b, d.Got), "gives "+formatElement(b, d.Want)
			if d.Kind == helpers.Unwritten {
				got = "was not written"
			} else if d.Kind == helpers.ExtraWrite && b.Use == workload.Out {
				want = "leaves it alone"
			}
			return fmt.Sprintf("%s %s; %s %s (%s in all)%s", c.elementName(d), got, referenceName(b), want, count.Of(d.Count, "such element"), c.cancellingSumsAdvice(d))
		}
	}
	return ""
}

func (c rules) reductionsAgree(r check.Reduction) bool {
	b, got, kept := c.job.Buffers[r.Buffer], r.Got.Value, r.Want.Value
	if b.Check == workload.CompareSum && b.Tolerance == 0 && !b.Type.Scalar.IsFloat() {
		return r.Got.IntegerSum == r.Want.IntegerSum
	}
	return got == kept || math.IsNaN(got) && math.IsNaN(kept) || element.Agree(got, kept, b.Tolerance, min(r.Got.RoundingScale, r.Want.RoundingScale))
}

func referenceName(b workload.Buffer) string {
	if b.ExpectedFile != nil {
		return filepath.Base(b.ExpectedFile.Path)
	}
	return "the reference kernel"
}

// formatElement prints as many digits as the type has.
func formatElement(b workload.Buffer, v float64) string {
	switch {
	case !b.Type.Scalar.IsFloat():
		return strconv.FormatFloat(v, 'f', 0, 64)
	case b.Type.Scalar == element.F64:
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
	return strconv.FormatFloat(v, 'g', 2*b.Type.Scalar.Bytes(), 64)
}

// whyNotFinite fails a size whose output is NaN or infinite, since a wrong launch leaves that too. Only a file can say that it is meant.
func (c rules) whyNotFinite(trial check.Trial) (reason string) {
	const advice = ", so no error could show; use inputs that give finite values, or set `expected` or `check: none` on %s"
	for i, survey := range trial.Stats {
		b := c.job.Buffers[i]
		switch {
		case survey.NotFinite == 0 || b.ExpectedFile != nil:
		case b.Check == workload.CompareElements && survey.NotFinite == survey.Written:
			return fmt.Sprintf("all that it writes to %s is NaN or infinite"+advice, b.Name, b.Name)
		case b.Check.IsReduction():
			for _, r := range trial.Reductions {
				if r.Buffer == i && finiteOrNil(r.Got.Value) == nil {
					return fmt.Sprintf("the %s of %s is %g"+advice, b.Check, b.Name, r.Got.Value, b.Name)
				}
			}
		}
	}
	return ""
}

func (c rules) mayBeRounding(differences []check.Difference) (may bool) {
	for _, d := range differences {
		if b := c.job.Buffers[d.Buffer]; d.Kind != helpers.ValueDiffers && memory.CanDetectUnwritten(b) && !b.Check.IsReduction() {
			return false
		}
		may = may || c.job.CanMeasureScales(d.Buffer)
	}
	return may
}

// cancellingSumsAdvice follows the words for a difference that may be rounding, though nothing shows that.
func (c rules) cancellingSumsAdvice(d check.Difference) string {
	if d.SuggestedScale == 0 {
		return ""
	}
	return fmt.Sprintf("; if %s holds sums that cancel, say how large their terms are, as with `scale: %g`",
		c.job.Buffers[d.Buffer].Name, math.Exp2(math.Ceil(math.Log2(d.SuggestedScale))))
}

// HasOutputWithoutReference is as for an engine.Verifier.
func (c rules) HasOutputWithoutReference() bool {
	for i := range c.job.Buffers {
		if c.isComparedBetweenSizes(i) {
			return true
		}
	}
	return false
}

// diffsBetweenSizes returns the differences that are between sizes, element by element.
func (c rules) diffsBetweenSizes(differences []check.Difference) []check.Difference {
	return lists.Filter(differences, func(d check.Difference) bool {
		return !c.job.HasKnownOutput(d.Buffer) && !c.job.Buffers[d.Buffer].Check.IsReduction()
	})
}

func (c rules) elementName(d check.Difference) string {
	return memory.ElementName(c.job.Buffers[d.Buffer], d.First)
}

func (c rules) firstDifference(trial check.Trial) (difference, bool) {
	for _, r := range trial.Reductions {
		if b := c.job.Buffers[r.Buffer]; c.isComparedBetweenSizes(r.Buffer) && !c.reductionsAgree(r) {
			return difference{
				valueName: fmt.Sprintf("the %s of %s", b.Check, b.Name), got: fmt.Sprintf("%.10g", r.Got.Value), want: fmt.Sprintf("%.10g", r.Want.Value),
				buffer: r.Buffer, value: r.Got,
			}, true
		}
	}
	differences := c.diffsBetweenSizes(trial.Differences)
	if len(differences) == 0 {
		return difference{}, false
	}
	d := differences[max(0, slices.IndexFunc(differences, func(d check.Difference) bool { return d.Kind == helpers.ValueDiffers }))]
	b := c.job.Buffers[d.Buffer]
	return difference{
		valueName: c.elementName(d), got: formatElement(b, d.Got), want: formatElement(b, d.Want), textSuffix: " (" + count.Of(d.Count, "such element") + ")" + c.cancellingSumsAdvice(d),
		buffer: d.Buffer, index: d.First, value: check.Reduced{Value: d.Got, RoundingScale: d.Scale},
	}, true
}

func (c rules) isComparedBetweenSizes(buffer int) bool {
	return c.job.Buffers[buffer].Check != workload.CompareNothing && c.job.Buffers[buffer].CPUReference == nil && !c.job.HasKnownOutput(buffer)
}

// findUnwritten finds elements that one side left alone. Among many values that differ, some equal the content
// before the launch by chance, unless that is a poison which no kernel writes.
func (c rules) findUnwritten(differences []check.Difference, kind helpers.DifferenceKind) (check.Difference, bool) {
	for _, d := range differences {
		own := lists.Filter(differences, func(other check.Difference) bool { return other.Buffer == d.Buffer })
		if d.Kind == kind && (memory.CanDetectUnwritten(c.job.Buffers[d.Buffer]) || d.Count*agree.ChanceMatchOdds > countElements(own, helpers.ValueDiffers)) {
			return d, true
		}
	}
	return check.Difference{}, false
}
