package helpers

import (
	"encoding/binary"
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// Call is a launch of a helper. One that reports does so into a Slot, whose address is its last argument.
type Call struct {
	Name     string
	Elements int64 // that it strides over
	Args     []cuda.Arg
}

// ReportSlot is what one launch of a helper reports: for compare, three words of each DifferenceKind and one more.
type ReportSlot [3*KindCount + 1]uint64

const (
	slotBytes   = 8 * len(ReportSlot{})
	reportSlots = 256
	// ReportBytes is the memory that the helpers report in.
	ReportBytes = int64(reportSlots * slotBytes)
)

var helpersWithSlot = []string{"compare", "survey", "digest", "checksum"}

// InProgramKernels has the helpers that a paused program needs.
var InProgramKernels = []string{"fill", "disturb", "note_movement", "compare", "survey", "digest"}

// ArgsWithSlot adds the slot, if the helper takes one.
func (c Call) ArgsWithSlot(slot cuda.Address) []cuda.Arg {
	if slices.Contains(helpersWithSlot, c.Name) {
		return append(c.Args, slot.Arg())
	}
	return c.Args
}

// Reporter runs helpers in the worker, or in a program that has paused.
type Reporter interface {
	Report(calls ...Call) ([]ReportSlot, error)
}

// Report makes one call.
func Report(r Reporter, call Call) (ReportSlot, error) {
	slots, err := r.Report(call)
	if err != nil {
		return ReportSlot{}, err
	}
	return slots[0], nil
}

// Report gives each call a slot of zeros, and reads many at once. The zero Call launches nothing.
func (k *Kernels) Report(calls ...Call) (slots []ReportSlot, err error) {
	slots = make([]ReportSlot, len(calls))
	for first := 0; first < len(calls) && err == nil; first += reportSlots {
		part := calls[first:min(first+reportSlots, len(calls))]
		data := make([]byte, len(part)*slotBytes)
		err = k.Stream.Fill(k.ReportMemory, 0, int64(len(data)/4))
		for i, call := range part {
			if call.Name != "" && err == nil {
				err = k.LaunchGridStride(call.Name, call.Elements, call.ArgsWithSlot(k.ReportMemory+cuda.Address(i*slotBytes))...)
			}
		}
		if err == nil {
			err = k.ReportMemory.Read(data)
		}
		_, _ = binary.Decode(data, binary.LittleEndian, slots[first:first+len(part)]) // the sizes match
	}
	return slots, err
}

// Queue is for a Call that reports nothing.
func (k *Kernels) Queue(call Call) error {
	return k.LaunchGridStride(call.Name, call.Elements, call.Args...)
}

// Digest is two sums over the 32-bit words of some memory: one that depends on their places, and one that does not.
type Digest struct{ Ordered, Unordered uint64 }

// Digests takes memory that is aligned to 8 bytes, and reads each to a multiple of that.
func Digests(r Reporter, n int, memory func(i int) (at cuda.Address, bytes int64)) ([]Digest, error) {
	calls, digests := make([]Call, n), make([]Digest, n)
	for i := range calls {
		at, bytes := memory(i)
		words := (bytes + 7) / 8
		// Every thread ends with two atomics, so each takes many words.
		calls[i] = Call{"digest", words/64 + 1, []cuda.Arg{at.Arg(), cuda.Uint64(uint64(words))}}
	}
	slots, err := r.Report(calls...)
	for i, slot := range slots {
		digests[i] = Digest{slot[0], slot[1]}
	}
	return digests, err
}
