package capture

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// Reached is the memory that a launch can get to.
type Reached struct {
	Regions               []workload.Region // the variables have their addresses too
	UnsupportedMemoryKind string            // names any that cannot be copied for a trial
}

// SpanOf returns a region's addresses.
func SpanOf(r workload.Region) Span { return Span{r.Address, r.Address + uint64(r.Bytes)} }

// FindReachableMemory follows the pointers in a launch's arguments and variables, and in any allocation of up to searchedBytes.
// With math.MaxInt64 it takes no short cut.
func FindReachableMemory(p PausedProgram, arguments [][]byte, variables []workload.Region, searchedBytes int64) (Reached, error) {
	w := pointerWalk{program: p, Reached: Reached{Regions: slices.Clone(variables)}, skippedAddresses: map[uint64]bool{}, isExhaustive: searchedBytes == math.MaxInt64}
	for _, argument := range arguments {
		if err := w.followAll(pointersIn(argument, allAddresses), true); err != nil {
			return Reached{}, err
		}
	}
	for i := 0; i < len(w.Regions); i++ { //nolint:intrange // it grows as pointers are found
		if w.Regions[i].Bytes > searchedBytes {
			continue
		}
		var found []uint64
		err := p.Read(SpanOf(w.Regions[i]), func(piece []byte) error {
			more, err := w.pointersIn(piece)
			found = append(found, more...)
			return err
		})
		if err == nil {
			err = w.followAll(found, false)
		}
		if err != nil {
			return Reached{}, err
		}
	}
	return w.Reached, nil
}

const pinnedMemory = "pinned host memory"

// PinnedMemoryBehindPointer is what no trial in a program can be kept from, since only an argument can be pointed at a copy.
const PinnedMemoryBehindPointer = pinnedMemory + " through a pointer in memory"

var errTooManyAllocations = fmt.Errorf("it reaches more than the limit of %s; profile a smaller problem", count.Of(limit.CaptureAllocations, "allocation"))

var allAddresses = spans{{lowestAddress, highestAddress}}

type pointerWalk struct {
	Reached
	isExhaustive              bool
	program                   PausedProgram
	allocations, addressSpace spans // the first leaves out those on the host
	hostAllocations           spans
	skippedAddresses          map[uint64]bool // to the 256 bytes that allocations are aligned to
}

// pointersIn asks for the process's mappings only if some word lies near its allocations, since that is slow. Registered host memory may lie far from them.
func (w *pointerWalk) pointersIn(data []byte) (_ []uint64, err error) {
	const near = 1 << 40
	if !w.isExhaustive && w.addressSpace == nil && len(w.allocations) > 0 && pointersIn(data, spans{{max(w.allocations[0].Start, near) - near, w.allocations[len(w.allocations)-1].End + near}}) == nil {
		return nil, nil
	}
	if w.addressSpace == nil {
		w.addressSpace, err = w.program.AddressSpace()
	}
	return slices.DeleteFunc(pointersIn(data, w.addressSpace), w.allocations.contains), err
}

func (w *pointerWalk) followAll(addresses []uint64, areArguments bool) error {
	for _, address := range addresses {
		if w.allocations.contains(address) || w.skippedAddresses[address&^255] || len(w.skippedAddresses) == maxUnknownPointers {
			continue
		}
		a, err := w.program.Allocation(address)
		switch {
		case err != nil:
			return err
		case a.UnsupportedMemoryKind != "" || a.Span == Span{}:
			w.UnsupportedMemoryKind, w.skippedAddresses[address&^255] = cmp.Or(a.UnsupportedMemoryKind, w.UnsupportedMemoryKind), true
		case a.OnHost && !areArguments:
			w.UnsupportedMemoryKind, w.skippedAddresses[address&^255] = PinnedMemoryBehindPointer, true
		case w.hostAllocations.contains(address):
		case len(w.Regions) == limit.CaptureAllocations:
			return errTooManyAllocations
		default:
			if a.OnHost {
				w.hostAllocations.add(a.Span)
			} else {
				w.allocations.add(a.Span)
			}
			w.Regions = append(w.Regions, workload.Region{Address: a.Start, Bytes: int64(a.End - a.Start), OnHost: a.OnHost})
		}
	}
	return nil
}

// LocateVariables gives variables their addresses and sizes in a program. It leaves out those that the driver has dropped.
func LocateVariables(p PausedProgram, variables []workload.Region) (found []workload.Region, err error) {
	for _, v := range variables {
		span, err := p.Variable(v.Symbol)
		if err != nil {
			return nil, err
		}
		if span.End > span.Start {
			found = append(found, workload.Region{Symbol: v.Symbol, ReadOnly: v.ReadOnly, Address: span.Start, Bytes: int64(span.End - span.Start)})
		}
	}
	return found, nil
}
