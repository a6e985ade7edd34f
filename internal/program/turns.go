package program

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// MostTurns is how many are told apart. Later ones have the edit in place.
const MostTurns = 64

// Turns puts an edit in place for only some of a run. A turn starts at one of the edit's launches, and lasts until the next one starts.
// The zero value has it in place throughout.
type Turns struct {
	LaunchesEach int64  // of the edit's
	Unchanged    uint64 // a bit for each turn without the edit
}

// HasEdit counts turns from 0, in each process.
func (t Turns) HasEdit(turn int) bool { return t.Unchanged>>turn&1 == 0 }

// TurnTime is what the launches of one turn took.
type TurnTime struct {
	US float64
	// RankedUS is what they all took in the ranking run, and EditRankedUS the edit's part of that.
	RankedUS, EditRankedUS float64
	// EditUS is the part of US in the intervals that have the edit's launches.
	EditUS float64
}

// TimesOfTurns is for a run whose launches do not overlap. The last of its MostTurns also has any later ones.
// Other kernels count in a turn, since an edit can slow them, but only about as many as in most turns. The rest is another part of the program.
func (b BusyIntervals) TimesOfTurns() []TurnTime {
	var times []TurnTime
	var others [MostTurns]BusyIntervals
	for _, s := range b {
		turn := min(int(s.Turn), MostTurns-1)
		times = append(times, make([]TurnTime, max(0, turn+1-len(times)))...)
		if t := &times[turn]; s.EditRankedUS > 0 {
			t.US, t.EditUS, t.RankedUS, t.EditRankedUS = t.US+s.US, t.EditUS+s.US, t.RankedUS+s.RankedUS, t.EditRankedUS+s.EditRankedUS
		} else {
			others[turn] = append(others[turn], s)
		}
	}
	if times == nil {
		return nil
	}
	rankedUS := func(some BusyIntervals) float64 {
		return lists.Sum(some, func(s busyInterval) float64 { return s.RankedUS })
	}
	medianUS := slices.Sorted(slices.Values(lists.Map(others[:len(times)], rankedUS)))[len(times)/2]
	for turn := range times {
		leftUS := 2 * medianUS
		for _, s := range others[turn] {
			if leftUS -= s.RankedUS; leftUS >= 0 {
				times[turn].US, times[turn].RankedUS = times[turn].US+s.US, times[turn].RankedUS+s.RankedUS
			}
		}
	}
	return times
}
