package replay

import (
	"errors"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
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

// mergedSpans widens each allocation, and joins those that then overlap. The regions are in the order of their addresses.
func mergedSpans(regions []workload.Region, widen func(Span) Span) (spans []Span) {
	for _, r := range regions {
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

// Reservations are the addresses that a process needs for a snapshot, and for those that it may serve next.
func Reservations(s *workload.Snapshot) []Span {
	all := slices.Concat(s.Regions, s.RegionsOfOthers)
	slices.SortFunc(all, lists.By(func(r workload.Region) uint64 { return r.Address }))
	return mergedSpans(all, func(a Span) Span { return a.roundedOut(reservationBytes) })
}

// spansToMap has a page to spare around each allocation, so that a stray write is more often seen than fatal.
func spansToMap(s *workload.Snapshot) []Span {
	return mergedSpans(s.Regions, func(a Span) Span {
		reserved, pages := a.roundedOut(reservationBytes), a.roundedOut(pageBytes)
		return Span{max(reserved.Start, pages.Start-pageBytes), min(reserved.End, pages.End+pageBytes)}
	})
}

// mapPages puts the host's memory behind the pages where the program had it, so that the kernel takes as long to reach it.
func mapPages(s *workload.Snapshot, device cuda.Device, allocator *memory.Allocator) error {
	onHost := mergedSpans(lists.Filter(s.Regions, func(r workload.Region) bool { return r.OnHost }), func(a Span) Span { return a.roundedOut(pageBytes) })
	for _, span := range spansToMap(s) {
		for ; len(onHost) > 0 && onHost[0].Start < span.End; onHost = onHost[1:] {
			if err := allocator.Map(device.Map, span.Start, Span{span.Start, onHost[0].Start}.bytes()); err != nil {
				return err
			}
			if err := allocator.Map(device.MapHost, onHost[0].Start, onHost[0].bytes()); err != nil {
				return fmt.Errorf("it uses pinned host memory, which this driver does not map at the program's addresses (%w); update the driver, or write a spec with `sweep init`", err)
			}
			span.Start = onHost[0].End
		}
		if err := allocator.Map(device.Map, span.Start, span.bytes()); err != nil {
			return err
		}
	}
	return nil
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
