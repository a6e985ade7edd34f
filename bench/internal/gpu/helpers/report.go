package helpers

import (
	"encoding/binary"

	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// Slot is what one launch of a helper reports: for compare, three words of each DifferenceKind and one more.
type Slot [3*Kinds + 1]uint64

const (
	slotBytes   = 8 * len(Slot{})
	reportSlots = 256
	// ReportBytes is the size of the memory that SetReportMemory takes.
	ReportBytes = int64(reportSlots * slotBytes)
)

// SetReportMemory gives the helpers memory to report in, for one sweep.
func (k *Kernels) SetReportMemory(report cuda.Address) { k.report = report }

// QueueAndReadSlots gives each of n helpers a slot of zeros, and reads many at once.
func (k *Kernels) QueueAndReadSlots(n int, queue func(i int, slot cuda.Address) error) (slots []Slot, err error) {
	slots = make([]Slot, n)
	for first := 0; first < n; first += reportSlots {
		part := slots[first:min(first+reportSlots, n)]
		data := make([]byte, len(part)*slotBytes)
		if err == nil {
			err = k.Stream.Fill(k.report, 0, int64(len(data)/4))
		}
		for i := range part {
			if err == nil {
				err = queue(first+i, k.report+cuda.Address(i*slotBytes))
			}
		}
		if err == nil {
			err = k.report.Read(data)
		}
		_, _ = binary.Decode(data, binary.LittleEndian, part) // the sizes match
	}
	return slots, err
}
