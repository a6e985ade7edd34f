package strategy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

func init() {
	Register(Axis{
		Name: results.VaryGrid, Sweep: sweepGrids, OneBlockSize: true, Check: checkGrids, ShortKernelAdvice: "Give each thread more work, or raise --blocks-per-sm",
		CheckWhenUnused: func(c AxisOptions) error {
			if c.BlocksPerSM != 0 {
				return errors.New("a count of blocks an SM applies only when the grid varies; add --vary grid")
			}
			return nil
		},
	})
}

const (
	defaultWaves = 3
	// gridsEachSideOfWave is how many single blocks are tried on each side of a whole wave, for the first few waves.
	gridsEachSideOfWave, wavesInDetail = 2, 8
)

// checkGrids starts with the problem of one block, since only the GPU can tell the largest grid.
func checkGrids(c AxisOptions, w *workload.Workload) (*workload.Workload, error) {
	if c.BlocksPerSM < 0 || c.BlocksPerSM > limit.GridBlocksPerSM {
		return nil, fmt.Errorf("%d blocks an SM is outside 1 to %s", c.BlocksPerSM, count.WithCommas(limit.GridBlocksPerSM))
	}
	w, err := w.WithThreads(int64(c.Blocks[0].Count()))
	if err != nil {
		return nil, fmt.Errorf("varying the grid sets the thread count, so it needs a spec that takes --threads and has no `grid`; "+
			"leave the problem's size unset and use --blocks-per-sm (%w)", err)
	}
	return w, nil
}

func sweepGrids(ctx context.Context, e Engine, c AxisOptions) error {
	whole, sms := c.Configurations()[0], int64(e.Device().SMs)
	described, err := e.Describe(ctx, whole)
	if err != nil {
		return err
	}
	blocksPerSM := cmp.Or(c.BlocksPerSM, defaultWaves*described[0].Occupancy.BlocksPerSM+1)
	if c.BlocksPerSM == 0 && e.IsCooperative() {
		blocksPerSM = max(1, described[0].Occupancy.BlocksPerSM)
	}
	if err := e.ResizeProblem(ctx, int64(blocksPerSM)*sms*int64(whole.Block.Count())); err != nil {
		return err
	}
	if described, err = e.Describe(ctx, whole); err != nil {
		return err
	}
	if described[0].Status == results.Skipped {
		return e.Evaluate(ctx, propose(CurveOnly, whole), nil)
	}
	// The shortest time is only the least work, so no grid is a contender.
	var proposals []Proposal
	for _, grid := range gridsUpTo(described[0], sms) {
		proposals = append(proposals, Proposal{results.Configuration{Block: whole.Block, Grid: grid}, CurveOnly})
	}
	return e.Evaluate(ctx, proposals, ifSeveralPass(func(passed []*results.Point) ([]PaddingSeries, error) {
		return occupancyCurvePadding(passed[len(passed)-1]), nil
	}))
}

// gridsUpTo returns, ascending: half the SMs, each multiple of them, and the neighbours of whole waves, all in whole clusters.
func gridsUpTo(largest *results.Point, sms int64) []int64 {
	grids := []int64{max(1, sms/2)}
	for grid := sms; grid <= largest.Grid; grid += sms {
		grids = append(grids, grid)
	}
	wave := sms * int64(largest.Occupancy.BlocksPerSM)
	for boundary := wave; boundary <= wavesInDetail*wave; boundary += wave {
		for grid := max(1, boundary-gridsEachSideOfWave); grid <= min(largest.Grid, boundary+gridsEachSideOfWave); grid++ {
			grids = append(grids, grid)
		}
	}
	if largest.Cluster != nil {
		each := int64(largest.Cluster.X)
		for i, grid := range grids {
			grids[i] = (grid + each - 1) / each * each
		}
	}
	slices.Sort(grids)
	return slices.Compact(grids)
}
