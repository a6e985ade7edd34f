package buffers

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// sampledElements is enough to see a change to a good part of an output, and keeps a record small.
const sampledElements = 16

// describeOutputs is for the record. The second trial, which may be empty, is of the same launch as the first.
func (c *launcher) describeOutputs(ctx context.Context, p *results.Point, first, second check.Trial) error {
	c.outputs, c.uncheckableTerms = []results.Output{}, map[int]int64{}
	for i, b := range c.job.Buffers {
		if b.Use == workload.In {
			continue
		}
		survey := first.Stats[i]
		o := results.Output{
			Name: b.Name, Type: b.Type.String(), Check: string(b.Check), Tolerance: b.Tolerance, BlockLabel: p.BlockLabel(),
			Elements: c.job.Setups[p.BlockAndTunedOnly()].BufferLengths[i] * int64(b.Type.Components), InPlace: b.Use == workload.InOut,
			WrittenElements: survey.Written, NotFiniteElements: survey.NotFinite,
		}
		if b.Check == workload.CompareElements {
			if second.Stats != nil && second.Stats[i].Checksum == survey.Checksum {
				o.Checksum = fmt.Sprintf("%016x", survey.Checksum)
			}
			e, err := c.readOutput(ctx, i, false, sampledSpansOf(o.Elements))
			if err != nil {
				return err
			}
			o.TypicalMagnitude, o.SampledValues = survey.TypicalMagnitude, lists.Map(e.Values, finiteOrNil)
		}
		if n := slices.IndexFunc(first.Reductions, func(r check.Reduction) bool { return r.Buffer == i }); n >= 0 {
			reduced := first.Reductions[n].Got
			o.ReducedValue, c.uncheckableTerms[i] = finiteOrNil(reduced.Value), reduced.UncheckableTerms
			if finiteOrNil(reduced.RoundingScale) != nil {
				o.TypicalMagnitude = reduced.RoundingScale
			}
		}
		c.outputs = append(c.outputs, o)
	}
	return nil
}

// sampledSpansOf must stay as it is, since stored records hold the values at these places.
func sampledSpansOf(length int64) (spans []memory.Span) {
	count := min(length, sampledElements)
	random := rand.NewPCG(0, 0)
	for i := range count {
		spans = append(spans, memory.Span{Start: length/count*i + int64(random.Uint64()%uint64(length/count)), Length: 1})
	}
	return spans
}

// finiteOrNil is nil for what JSON cannot hold.
func finiteOrNil(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}
