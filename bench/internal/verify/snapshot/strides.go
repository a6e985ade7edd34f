package snapshot

import (
	"cmp"
	"context"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// This file finds out whether a kernel strides over its grid, so that any grid does all of its work.

// gridStep is the least by which a grid can change.
func (r *Replayer) gridStep() dim.Dim {
	return cmp.Or(r.job.Setups[r.job.FirstConfig].Cluster, dim.Of(1))
}

// ownLaunchWithBlocks is the program's, with about so many blocks along one side of the grid.
func (r *Replayer) ownLaunchWithBlocks(side, blocks int) gpu.Launch {
	l, step := r.job.CapturedLaunch(), r.gridStep().Sides()[side]
	sides := l.Grid.Sides()
	sides[side] = max(1, blocks/step) * step
	l.Grid = dim.Of(sides[:]...)
	return l
}

// Strides reports whether fewer blocks along a side give the program's result, and take longer. The time shows that they do the others' work,
// where a right result alone could mean that the others had none.
func (r *Replayer) Strides(ctx context.Context, side int, hints PTXHints) (strides bool, err error) {
	if strides, known := r.stridesBySide[side]; known || hints.HasPTX && (!hints.ReadsGridDim || !hints.ReadsBlockIdx) {
		return strides, nil
	}
	defer func() { r.stridesBySide[side] = strides }()
	tried, timesTell, err := r.compareTimesOfGrids(ctx, side)
	if err != nil || !timesTell {
		return false, err
	}
	v, err := r.Judge(ctx, tried) // an output that was right already would hide blocks that are missing
	return err == nil && v.Right(), err
}

// compareTimesOfGrids returns the last launch that it has tried on the program's input. It takes blocks away in steps, since one alone could outlast the timeout.
func (r *Replayer) compareTimesOfGrids(ctx context.Context, side int) (tried gpu.Launch, sharesWork bool, err error) {
	const step, clearly, enough = 4, 1.5, 3
	own := r.job.CapturedLaunch()
	ownUS, blocks := r.verdicts[own].TimeUS, own.Grid.Sides()[side]
	us := ownUS
	for fewer := blocks; fewer > 1 && us < enough*ownUS; {
		fewer = max(1, fewer/step)
		tried = r.ownLaunchWithBlocks(side, fewer)
		if us, err = r.timeIfRight(ctx, tried); us == 0 {
			return tried, false, err
		}
	}
	if us > clearly*ownUS || blocks > step || ownUS < shortestTellingUS {
		return tried, us > clearly*ownUS, nil
	}
	// There were hardly any blocks to take away, so more must make it faster.
	tried = r.ownLaunchWithBlocks(side, step*blocks)
	if ownUS, err = r.timeIfRight(ctx, own); err == nil {
		us, err = r.timeIfRight(ctx, tried)
	}
	return tried, us > 0 && clearly*us < ownUS, err
}

// shortestTellingUS is the shortest rough time that is mostly the kernel's own.
const shortestTellingUS = 25

// timeIfRight is 0 for a launch that is wrong. It takes the less of two times unless the launch is long, since the host can delay one.
func (r *Replayer) timeIfRight(ctx context.Context, l gpu.Launch) (float64, error) {
	const steadyUS = 20_000
	first, err := r.RoughTimeUS(ctx, l)
	if first == 0 || first > steadyUS {
		return first, err
	}
	second, err := r.RoughTimeUS(ctx, l)
	return min(first, second), err
}

// findOtherGrids tells the sweep which grids it may try. A cooperative grid is as large as it can be already.
func (v *verifier) findOtherGrids(ctx context.Context) (err error) {
	snapshot, own := v.job.Snapshot, v.job.Setups[v.job.FirstConfig]
	if own.IsCooperative() || own.Cluster.X > 0 || v.sweep.Build.CodeOf(v.job.FirstConfig).EntryProperties.GridCountsClusters {
		return nil
	}
	given := snapshot.GridsToTry()
	if snapshot.SearchGrids {
		if v.record.Strides, err = v.Strides(ctx, 0, v.hints()); !v.record.Strides {
			return err
		}
	} else if given == nil {
		return nil
	}
	arguments := lists.Map(own.Arguments, func(argument workload.Value) []byte { return argument.Bytes })
	v.sweep.OtherGrids = &engine.OtherGrids{
		Search: snapshot.SearchGrids, Given: given, Arguments: arguments,
		SizeArgument: sizeArgument(v.sweep.Build.CodeOf(v.job.FirstConfig).Parameters, arguments, snapshot.Regions),
		MostElements: mostElements(snapshot.Regions), BlockIsSafe: func(block dim.Dim) bool { return v.record.UnsafeVerdict(grid.Choice{Block: block}) == "" },
	}
	return nil
}

// sizeArgument finds the largest that is declared as an integer, and is the length of some allocation. The first argument is 1, and none is 0.
func sizeArgument(parameters []signature.Parameter, arguments [][]byte, regions []workload.Region) (found int) {
	const fewestElements, mostBytesPerElement = 1 << 10, 64
	most := int64(fewestElements)
	for i, argument := range arguments {
		n, declared := grid.IntegerIn(argument), parameters[i]
		isInteger := !declared.IsPointer && declared.Type.Components == 1 && !declared.Type.Scalar.IsFloat() // the bits of 2.0f are 2^30
		if isInteger && n > most && slices.ContainsFunc(regions, func(r workload.Region) bool { return r.Bytes%n == 0 && r.Bytes/n <= mostBytesPerElement }) {
			found, most = i+1, n
		}
	}
	return found
}

// mostElements bounds those of any one allocation.
func mostElements(regions []workload.Region) (most int64) {
	for _, r := range regions {
		most = max(most, r.Bytes/int64(max(1, r.GuessedFloatType.Bytes())))
	}
	return most
}
