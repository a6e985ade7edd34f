package replay

import (
	"errors"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

const (
	pageBytes = 2 << 20
	// The driver gives an address that is asked for only in these units.
	reservationBytes = 32 << 20
)

// Span is a range of addresses.
type Span struct{ Start, End cuda.Address }

func (s Span) bytes() int64 { return int64(s.End - s.Start) }

func (s Span) roundedOut(unit cuda.Address) Span {
	return Span{s.Start / unit * unit, (s.End + unit - 1) / unit * unit}
}

func spanOf(r workload.Region) Span {
	return Span{cuda.Address(r.Address), cuda.Address(r.Address) + cuda.Address(r.Bytes)}
}

// mergedSpans widens each allocation, and joins those that then overlap.
func mergedSpans(s *workload.Snapshot, widen func(Span) Span) (spans []Span) {
	for _, r := range s.Regions {
		if r.Symbol != "" {
			continue
		}
		if next, last := widen(spanOf(r)), len(spans)-1; last >= 0 && next.Start < spans[last].End {
			spans[last].End = max(spans[last].End, next.End)
		} else {
			spans = append(spans, next)
		}
	}
	return spans
}

// Reservations are the addresses that a process needs for a snapshot.
func Reservations(s *workload.Snapshot) []Span {
	return mergedSpans(s, func(a Span) Span { return a.roundedOut(reservationBytes) })
}

// spansToMap has a page to spare around each allocation, so that a stray write is more often seen than fatal.
func spansToMap(s *workload.Snapshot) []Span {
	return mergedSpans(s, func(a Span) Span {
		reserved, pages := a.roundedOut(reservationBytes), a.roundedOut(pageBytes)
		return Span{max(reserved.Start, pages.Start-pageBytes), min(reserved.End, pages.End+pageBytes)}
	})
}

// ErrAddressTaken means that this process cannot have the addresses. Another, with its own layout, most likely can.
var ErrAddressTaken = errors.New("the driver does not give the program's addresses to another process; profile the program again")

// supportsVMM is CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED.
const supportsVMM cuda.DeviceAttribute = 102

// Reserve must come before there is a context, which would take some of them.
func Reserve(device cuda.Device, spans []Span) error {
	if len(spans) == 0 {
		return nil
	}
	if supported, err := device.Attribute(supportsVMM); err != nil {
		return err
	} else if supported == 0 {
		return errors.New("this GPU or its driver has no virtual memory management, which a replay needs to put memory at the program's addresses; " +
			"use another GPU, or write a spec with `sweep init`")
	}
	for _, span := range spans {
		if got, err := span.Start.Reserve(span.bytes()); err != nil {
			return err
		} else if got != span.Start {
			return ErrAddressTaken
		}
	}
	return nil
}
