package helpers

import (
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// Call is a launch of a helper. One that reports does so into a Slot, whose address is its last argument.
type Call struct {
	Name     string
	Elements int64 // that it strides over
	Args     []cuda.Arg
}

var reporting = []string{"compare", "survey", "digest"}

// Callable has the names that a Call can have.
var Callable = append([]string{"fill", "disturb", "note_movement"}, reporting...)

// ArgsWith adds the slot, if the helper takes one.
func (c Call) ArgsWith(slot cuda.Address) []cuda.Arg {
	if slices.Contains(reporting, c.Name) {
		return append(c.Args, slot.Arg())
	}
	return c.Args
}

// Reporter runs helpers in the worker, or in a program that has paused.
type Reporter interface {
	Report(calls ...Call) ([]Slot, error)
}

// Report makes one call.
func Report(r Reporter, call Call) (Slot, error) {
	slots, err := r.Report(call)
	if err != nil {
		return Slot{}, err
	}
	return slots[0], nil
}

// Report makes Kernels a Reporter.
func (k *Kernels) Report(calls ...Call) ([]Slot, error) {
	return k.QueueAndReadSlots(len(calls), func(i int, slot cuda.Address) error { return k.queue(calls[i], slot) })
}

// Queue is for a Call that reports nothing.
func (k *Kernels) Queue(call Call) error { return k.queue(call, 0) }

func (k *Kernels) queue(call Call, slot cuda.Address) error {
	return k.LaunchOver(k.callable[call.Name], call.Elements, call.ArgsWith(slot)...)
}

// Digest is two sums over the 32-bit words of some memory: one that depends on their places, and one that does not.
type Digest struct{ Placed, Unplaced uint64 }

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
