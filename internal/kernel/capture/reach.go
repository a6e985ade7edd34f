package capture

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// Reached is the memory that a launch can get to.
type Reached struct {
	Regions []workload.Region // the variables have their addresses too
	Foreign string            // names any that is not the GPU's own
}

// SpanOf returns a region's addresses.
func SpanOf(r workload.Region) Span { return Span{r.Address, r.Address + uint64(r.Bytes)} }

// FindReachableMemory follows the pointers in a launch's arguments and variables, and in any allocation of up to searchedBytes.
func FindReachableMemory(p Paused, arguments [][]byte, variables []workload.Region, searchedBytes int64) (Reached, error) {
	w := pointerWalk{program: p, Reached: Reached{Regions: slices.Clone(variables)}, refused: map[uint64]bool{}}
	for _, argument := range arguments {
		if err := w.followAll(pointersIn(argument, anywhere)); err != nil {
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
			err = w.followAll(found)
		}
		if err != nil {
			return Reached{}, err
		}
	}
	return w.Reached, nil
}

var errTooManyAllocations = fmt.Errorf("it reaches more than the limit of %s; profile a smaller problem", count.Of(limit.Allocations, "allocation"))

var anywhere = spans{{lowestAddress, highestAddress}}

type pointerWalk struct {
	Reached
	program       Paused
	known, mapped spans
	refused       map[uint64]bool // to the 256 bytes that allocations are aligned to
}

// pointersIn asks for the process's mappings only if some word lies near its allocations, since that is slow.
func (w *pointerWalk) pointersIn(data []byte) (_ []uint64, err error) {
	const near = 1 << 40
	if w.mapped == nil && len(w.known) > 0 && pointersIn(data, spans{{max(w.known[0].Start, near) - near, w.known[len(w.known)-1].End + near}}) == nil {
		return nil, nil
	}
	if w.mapped == nil {
		w.mapped, err = w.program.AddressSpace()
	}
	return slices.DeleteFunc(pointersIn(data, w.mapped), w.known.hold), err
}

func (w *pointerWalk) followAll(addresses []uint64) error {
	for _, address := range addresses {
		if w.known.hold(address) || w.refused[address&^255] || len(w.refused) == mostUnknown {
			continue
		}
		a, err := w.program.Allocation(address)
		switch {
		case err != nil:
			return err
		case a.Foreign != "" || a.Span == Span{}:
			w.Foreign, w.refused[address&^255] = cmp.Or(a.Foreign, w.Foreign), true
		case len(w.Regions) == limit.Allocations:
			return errTooManyAllocations
		default:
			w.known.add(a.Span)
			w.Regions = append(w.Regions, workload.Region{Address: a.Start, Bytes: int64(a.End - a.Start)})
		}
	}
	return nil
}

// FindVariables gives variables their addresses and sizes in a program. It leaves out those that the driver has dropped.
func FindVariables(p Paused, variables []workload.Region) (found []workload.Region, err error) {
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
