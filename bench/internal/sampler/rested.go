package sampler

import (
	"context"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/internal/smclock"
	"github.com/blocksweep/blocksweep/internal/stats"
)

// maxRestsBetweenSweeps come to 375 ms, which is about what a new worker's start would give the GPU.
const maxRestsBetweenSweeps = 4

// ReadRestedClock takes enough readings to set the steady clock. Call it before the GPU has work, or a clock that has already sagged
// would pass for the steady one. For the same reason it lets the GPU get back to earlierMHz, that of the sweep before, or 0.
func ReadRestedClock(ctx context.Context, device Device, earlierMHz float64) (clock.Group, error) {
	for rests := 0; ; rests++ {
		group, err := device.Time(ctx, slices.Repeat([]gpu.Launch{gpu.EmptyLaunch}, clockWindowReadings-1))
		if err != nil || rests == maxRestsBetweenSweeps || !smclock.IsTooFarBelowSteady(stats.Median(group.SMMHz), earlierMHz) {
			return group, err
		}
		sleep(ctx, firstRest<<rests)
	}
}
