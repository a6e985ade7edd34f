package explain

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

// The night is from an H100, and the others from H200s.
var recordingFolders = []string{"../examples", "testdata/*", "../../testdata/format-1/night"}

func recordingPaths(t require.TestingT, name string) (paths []string) {
	for _, folder := range recordingFolders {
		found, err := filepath.Glob(filepath.Join(folder, name, results.FileName))
		require.NoError(t, err)
		paths = append(paths, found...)
	}
	require.NotEmpty(t, paths, name)
	return paths
}

func recording(t require.TestingT, name string) *results.Run {
	run, err := results.Load(recordingPaths(t, name)[0])
	require.NoError(t, err)
	return run.Curve()
}

func recordings(t require.TestingT) (names []string) {
	for _, path := range recordingPaths(t, "*") {
		names = append(names, filepath.Base(filepath.Dir(path)))
	}
	return names
}

func allPoints(run *results.Run) (points []*results.Point) {
	for _, some := range [][]results.Point{run.Points, run.PaddedPoints} {
		for i := range some {
			points = append(points, &some[i])
		}
	}
	return points
}

func withoutCounts(run *results.Run) *results.Run {
	for _, p := range allPoints(run) {
		p.Counts, p.Counters = nil, nil
	}
	return run
}

// asSAXPY gives every point the counts of a launch of SAXPY, as they follow from its code, and the run round figures for an H200's ceilings.
// Neither is a recording, so they test the reasoning and say nothing of its accuracy.
func asSAXPY(run *results.Run) *results.Run {
	const smCycles = 132 * 1980
	run.Ceilings = &results.Ceilings{
		FP32InstructionsPerUS: 4 * smCycles, FP64InstructionsPerUS: 2 * smCycles, IntegerInstructionsPerUS: 2 * smCycles, SpecialInstructionsPerUS: smCycles / 2, WavefrontsPerUS: smCycles,
		L2SectorsPerUS: 300e3, L2RequestsPerUS: 150e3, PacketsToL2PerUS: 200e3, DRAMSectorsPerUS: 140e3, AtomicSectorsPerUS: 80e3, BusiestSectorAtomicsPerUS: 1e3,
	}
	for _, p := range allPoints(withoutCounts(run)) {
		w := p.Grid * int64((p.Block+31)/32)
		p.Counts = &results.Counts{
			Instructions: 14 * w, LaneInstructions: 14 * p.WorkingThreads, FP32Instructions: w, IntegerInstructions: w, FLOPs: 2 * p.WorkingThreads, WarpsTouchingMemory: w,
			MemoryRoundTrips: w, L2RoundTrips: w, DRAMRoundTrips: w, SumOfLongestWarpInstructions: 14 * p.Grid, SumOfLongestWarpRoundTrips: p.Grid,
			GlobalRequests: 3 * w, GlobalCacheLines: 3 * w, L1Wavefronts: 3 * w, L2Requests: 3 * w,
			GlobalSectors: 12 * w, WrittenSectors: 4 * w, L1MissSectors: 8 * w, DRAMReadSectors: 8 * w, DRAMWrittenSectors: 4 * w,
		}
	}
	return run
}

func rowAt(x Explanation, block int) Row {
	return x.Rows[slices.IndexFunc(x.Rows, func(r Row) bool { return r.Block == block })]
}

func rowNamed(x Explanation, label string) Row {
	return x.Rows[slices.IndexFunc(x.Rows, func(r Row) bool { return r.Point.BlockLabel() == label })]
}

func prose(x Explanation) string { return strings.Join(x.Findings, "\n") }

func scale(p *results.Point, factor float64) {
	for i := range p.Samples.TimeUS {
		p.Samples.TimeUS[i] *= factor
	}
}
