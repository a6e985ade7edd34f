package program

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// BusyIntervals say when the GPU worked on a run's launches, in the order of their starts.
type BusyIntervals []busyInterval

func readBusy(folder string) (BusyIntervals, error) {
	var all BusyIntervals
	err := eachLog(folder, "busy-", func(records []byte) {
		more := make(BusyIntervals, len(records)/binary.Size(busyInterval{}))
		_, _ = binary.Decode(records, binary.NativeEndian, more) // the sizes match
		all = append(all, more...)
	})
	slices.SortFunc(all, func(a, b busyInterval) int { return cmp.Compare(a.StartUS, b.StartUS) })
	return all, err
}

// LaunchCount is how many were timed.
func (b BusyIntervals) LaunchCount() uint64 {
	return lists.Sum(b, func(s busyInterval) uint64 { return s.Launches })
}

// BusyUSOfFirst is how long the GPUs were busy with this many launches from the start. Time in which several streams of one GPU work counts once.
func (b BusyIntervals) BusyUSOfFirst(launches uint64) (us float64) {
	ends := map[uint64]float64{} // by GPU
	for _, s := range b {
		if s.Launches > launches {
			s.US, s.Launches = s.US*float64(launches)/float64(s.Launches), launches
		}
		end := max(ends[s.GPU], s.StartUS+s.US)
		us += end - max(ends[s.GPU], s.StartUS)
		if ends[s.GPU], launches = end, launches-s.Launches; launches == 0 {
			break
		}
	}
	return us
}

// BusyUS is that time for all the launches.
func (b BusyIntervals) BusyUS() float64 { return b.BusyUSOfFirst(b.LaunchCount()) }

// RunsSideBySide reports whether streams or processes overlap on a GPU, for more than the events' own error.
func (b BusyIntervals) RunsSideBySide() bool {
	const allowed = 1.02
	return lists.Sum(b, func(s busyInterval) float64 { return s.US }) > allowed*b.BusyUS()
}
