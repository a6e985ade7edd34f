package strategy

import (
	"context"

	"github.com/blocksweep/blocksweep/results"
)

func init() { Register(Axis{Name: results.VaryOccupancy, Sweep: sweepOccupancy, OneBlockSize: true}) }

// sweepOccupancy pads the one size down to every count of resident blocks.
func sweepOccupancy(ctx context.Context, e Engine, c AxisOptions) error {
	return e.Evaluate(ctx, propose(MayBeFastest, c.Configurations()...), func(passed []*results.Point) ([]PaddingSeries, error) {
		if len(passed) == 0 {
			return nil, nil
		}
		series := PaddingSeries{Base: passed[0], AsResultPoints: true}
		for blocks := series.Base.Occupancy.BlocksPerSM; blocks > 0; blocks-- {
			series.BlocksPerSM = append(series.BlocksPerSM, blocks)
		}
		return []PaddingSeries{series}, nil
	})
}
