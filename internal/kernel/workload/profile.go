package workload

import (
	"time"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/grid"
)

// ProfileSweep is what a profile asks of a snapshot's sweep. It is zero for any other sweep.
type ProfileSweep struct {
	// OtherBlocksReplaced are those that a new block would also take the place of in the program.
	OtherBlocksReplaced []dim.Dim
	// RegionsOfOthers are those of the profile's other snapshots. Their addresses are reserved too, so that one worker serves all.
	RegionsOfOthers []Region

	// Registers is what the kernel has in the program. With it, a copy can be assembled before the kernel is loaded.
	Registers int

	// SearchGrids asks whether the kernel strides, and if so for its fastest grids.
	SearchGrids bool
	// GridsToTry are timed in any case, since one edit must suit other launches too. It is called once the sweeps before this one have ended.
	GridsToTry func() []grid.Choice

	Effort Effort
}

// Effort says how much a sweep is worth. It is turned into counts of launches, so that a busy host does not change what is tried.
// The zero value sets no bound.
type Effort struct {
	// Time is about what the whole sweep may take, and LaunchTime what the kernel takes.
	Time, LaunchTime time.Duration
	// MinUsefulGain is the share of LaunchTime that a launch must save to be worth an edit.
	MinUsefulGain float64
}

// IsBounded is false for the zero value.
func (e Effort) IsBounded() bool { return e.Time > 0 }

// Launches returns about how many fit, each with the host's part and the restoring of its memory.
func (e Effort) Launches() int {
	const besideLaunch = 700 * time.Microsecond
	return int(e.Time / (e.LaunchTime + besideLaunch))
}

// Affords reports whether so many launches fit.
func (e Effort) Affords(launches int) bool { return !e.IsBounded() || launches <= e.Launches() }
