package program

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// ReadBack is one copy from the GPU to the host.
type ReadBack struct {
	// Key is the same for the same copy in another run. Copies in several threads or processes may share one.
	Key, Hash uint64
	Bytes     int64
	Sample    []byte // from the same places in each run; may be empty
}

// eachLog gives read the part of each file that is in use.
func eachLog(folder, prefix string, read func(records []byte)) error {
	return eachFile(folder, prefix, func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("reading what the program did: %w", err)
		}
		if len(data) >= 8 { // or the process was killed as it made the file
			read(data[8:][:min(binary.NativeEndian.Uint64(data), uint64(len(data)-8))])
		}
		return nil
	})
}

func readReadBacks(folder string) (all []ReadBack, err error) {
	err = eachLog(folder, "read-", func(records []byte) {
		for head := (readBack{}); ; {
			n, err := binary.Decode(records, binary.NativeEndian, &head)
			padded := (head.SampleBytes + 7) &^ 7
			if err != nil || padded > uint64(len(records)-n) {
				return
			}
			all = append(all, ReadBack{head.Key, head.Hash, int64(head.Bytes), slices.Clone(records[n:][:head.SampleBytes])})
			records = records[n:][padded:]
		}
	})
	return all, err
}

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

// keptOutput keeps the start and the end of what a program prints.
type keptOutput struct{ head, tail []byte }

func (k *keptOutput) Write(data []byte) (int, error) {
	const half = limit.ComparedOutputBytes / 2
	n := min(len(data), half-len(k.head))
	k.head, k.tail = append(k.head, data[:n]...), append(k.tail, data[n:]...)
	k.tail = k.tail[max(0, len(k.tail)-half):]
	return len(data), nil
}

func (k *keptOutput) String() string { return string(k.head) + string(k.tail) }
