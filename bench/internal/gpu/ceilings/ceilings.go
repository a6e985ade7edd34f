// Package ceilings measures the most that each unit of a GPU can do, with small kernels of its own.
package ceilings

import (
	_ "embed"
	"errors"
	"math"
	"math/bits"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/results"
)

// PTX holds the kernels.
//
//go:embed ceilings.ptx
var PTX string

const (
	chainsPerThread = 8 // as in ceilings.cu
	// A launch of minLaunchUS hides its own start and end, and is over before the GPU's power limit acts.
	minLaunchUS   = 300
	timedLaunches = 3
)

// microbenchmark is a kernel, the elements that it goes round, and the units of work in one operation of a warp.
type microbenchmark struct {
	kernel             string
	workingSetElements int64
	workPerOp          float64
	ratePerUS          *float64
}

func powerOfTwoAtMost(n int64) int64 { return 1 << (bits.Len64(uint64(n)) - 1) }

// Measure takes a timer that has begun a sweep. It returns zeros if too little memory is free.
func Measure(d results.Device, freeBytes int64, stream cuda.Stream, timer *clock.Timer) (c results.Ceilings, err error) {
	const least = 1 << 10
	inL2, beyondL2 := powerOfTwoAtMost(max(d.L2Bytes/6, least)), powerOfTwoAtMost(max(16*d.L2Bytes, least))
	if freeBytes < 2*beyondL2 {
		return c, nil
	}
	module, err := cuda.LoadPTX(PTX)
	if err != nil {
		return c, err
	}
	// The sweep's times are taken by now, and a failure to tidy up must not cost them.
	defer func() { _ = module.Unload() }()
	data, err := cuda.Alloc(beyondL2)
	if err != nil {
		return c, err
	}
	defer func() { _ = data.Free() }()
	if err := stream.Fill(data, 0x3f5a5a5a, beyondL2/4); err != nil {
		return c, err
	}
	ungated := timer.WhyUngated()
	m := benchRunner{stream, timer, module, data, int64(d.SMs * d.Limits.WarpsPerSM), &c}
	const sectorsOfVectors, sectorsOfFloats, warpsPerBlock = 16, 4, 8
	for _, l := range []microbenchmark{
		{"reads", beyondL2 / 16, sectorsOfVectors, &c.DRAMSectorsPerUS}, {"reads", inL2 / 16, sectorsOfVectors, &c.L2SectorsPerUS},
		{"requests", inL2 / 4, occupancy.WarpSize, &c.L2RequestsPerUS}, {"writes", inL2 / 4, 1 + sectorsOfFloats, &c.PacketsToL2PerUS},
		{"atomics", inL2 / 4, sectorsOfFloats, &c.AtomicSectorsPerUS}, {"hottest", 1, 1.0 / warpsPerBlock, &c.BusiestSectorAtomicsPerUS},
		{"wavefronts", 1, 2, &c.WavefrontsPerUS}, {"special", 1, 1, &c.SpecialInstructionsPerUS}, {"integer", 1, 1, &c.IntegerInstructionsPerUS}, {"fp64", 1, 1, &c.FP64InstructionsPerUS}, {"fp32", 1, 1, &c.FP32InstructionsPerUS},
	} {
		if err := m.measure(l); err != nil {
			return c, err
		}
	}
	// The sweep's own times were gated, so nothing else would keep these from being stored.
	if timer.WhyUngated() != ungated {
		return c, errors.New(timer.WhyUngated())
	}
	return c, nil
}

type benchRunner struct {
	stream        cuda.Stream
	timer         *clock.Timer
	module        cuda.Module
	data          cuda.Address
	residentWarps int64 // that fill the GPU
	ceilings      *results.Ceilings
}

// measure lengthens the launch until it is long enough, and keeps the best of a few.
func (m benchRunner) measure(l microbenchmark) error {
	function, err := m.module.Function("ceiling_" + l.kernel)
	if err != nil {
		return err
	}
	geometry, rounds := helpers.GeometryForThreads(m.residentWarps*occupancy.WarpSize), 2.0
	launch := func() error {
		return m.stream.Launch(function, geometry, m.data.Arg(), cuda.Uint32(uint32(l.workingSetElements)), cuda.Uint32(uint32(rounds)))
	}
	sample := func() (func() error, error) { return launch, nil }
	if err := m.timer.WarmUp(sample); err != nil {
		return err
	}
	for taken := 0; taken < timedLaunches; {
		group, err := m.timer.Time([]clock.Sample{sample})
		if err != nil {
			return err
		}
		us := group.TimeUS[0]
		if us < minLaunchUS && rounds < math.MaxUint16 {
			rounds *= math.Ceil(1.2 * minLaunchUS / us)
			continue
		}
		*l.ratePerUS = max(*l.ratePerUS, math.Round(float64(m.residentWarps)*rounds*chainsPerThread*l.workPerOp/us))
		m.ceilings.SMMHz = max(m.ceilings.SMMHz, group.SMMHz[0])
		taken++
	}
	return nil
}
