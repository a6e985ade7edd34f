package buffers

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

const (
	maxFullyCheckedElements = 1 << 18 // elements; a longer output is sampled
	endSpanLength           = 4096    // at each end, where a missing guard or a short grid shows
	randomSpanCount         = 256
	randomSpanLength        = 128
)

// expectation is one element of the CPU reference.
type expectation struct {
	value   float64
	written bool
}

// cpuReference is the part of a built-in's output that the CPU checks.
type cpuReference struct {
	workload.Buffer
	spans        []memory.Span
	expected     []expectation // the spans' elements, end to end
	reducedValue float64       // of an output that is reduced, which has no spans
}

func newCPUReference(b workload.Buffer, length int64, seed uint64) *cpuReference {
	r := &cpuReference{Buffer: b}
	if b.Check.IsReduction() {
		r.reducedValue = r.expectedAt(0).value
		return r
	}
	if length <= maxFullyCheckedElements {
		r.addSpan(memory.Span{Length: length})
		return r
	}
	r.addSpan(memory.Span{Length: endSpanLength})
	r.addSpan(memory.Span{Start: length - endSpanLength, Length: endSpanLength})
	random := rand.New(rand.NewPCG(seed, uint64(length)))
	for range randomSpanCount {
		r.addSpan(memory.Span{Start: random.Int64N(length - randomSpanLength), Length: randomSpanLength})
	}
	return r
}

func (r *cpuReference) addSpan(span memory.Span) {
	r.spans = append(r.spans, span)
	for i := range span.Length {
		r.expected = append(r.expected, r.expectedAt(span.Start+i))
	}
}

func (r *cpuReference) expectedAt(i int64) expectation {
	value, written := r.CPUReference(i)
	return expectation{value, written}
}

// firstMismatch checks the elements of r.spans. It returns "" if all are right.
func (r *cpuReference) firstMismatch(e memory.Elements) string {
	n := 0
	for _, span := range r.spans {
		for i := range span.Length {
			if reason := r.whyWrong(span.Start+i, e.Values[n], e.Untouched[n], r.expected[n]); reason != "" {
				return reason
			}
			n++
		}
	}
	return ""
}

func (r *cpuReference) isClose(got, want float64) bool {
	return element.Agree(got, want, r.Tolerance, 1)
}

// whyWrong says what is wrong with one element, or returns "".
func (r *cpuReference) whyWrong(i int64, got float64, untouched bool, want expectation) string {
	switch {
	case want.written && r.isClose(got, want.value), untouched && !want.written:
		return ""
	case untouched:
		return fmt.Sprintf("%s[%d] was not written; the CPU reference gives %.7g", r.Name, i, want.value)
	case !want.written:
		return fmt.Sprintf("%s[%d] was written (%.7g); the CPU reference leaves it alone", r.Name, i, got)
	}
	return fmt.Sprintf("%s[%d] is %.7g; the CPU reference gives %.7g", r.Name, i, got, want.value)
}

// askCPUReference asks the CPU reference about the elements in which two sizes differ. It returns what is wrong
// with the size just tried, if anything, and fails the agreed sizes if they are wrong.
func (c *Checker) askCPUReference(ctx context.Context, tried *results.Point, differences []check.Difference) (string, error) {
	triedName, keptName := c.axis.PointName(tried), c.axis.PointName(c.agreed[0])
	var triedReason, keptReason string
	for _, d := range differences {
		r := c.cpuReferences[d.Buffer]
		for _, side := range []struct {
			kept   bool
			reason *string
			other  string
		}{{false, &triedReason, keptName}, {true, &keptReason, triedName}} {
			e, err := c.readOutput(ctx, d.Buffer, side.kept, firstAndLast(d))
			if err != nil {
				return "", err
			}
			for n, end := range firstAndLast(d) {
				if found := r.whyWrong(end.Start, e.Values[n], e.Untouched[n], r.expectedAt(end.Start)); found != "" && *side.reason == "" {
					*side.reason = found + differsFromSuffix(d, side.other)
				}
			}
		}
		// Whichever size is kept next must be right here too.
		for _, end := range firstAndLast(d) {
			r.addSpan(end)
		}
	}
	if keptReason != "" {
		c.failAgreed(keptReason)
	} else if triedReason == "" {
		d := differences[0]
		triedReason = fmt.Sprintf("%s is at the edge of the tolerance%s", c.elementName(d), differsFromSuffix(d, keptName))
	}
	return triedReason, nil
}
