package program

import (
	"errors"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// This file keeps copies of a launch's memory, so that other launches can be tried on it.

// deviceAllocation is memory that sweep has allocated in the program.
type deviceAllocation struct{ at, bytes uint64 }

// maxKeptScratchBytes is what stays allocated from one pause to the next. The program may need the rest.
const maxKeptScratchBytes = 256 << 20

// ErrNoRoom means that the GPU cannot hold the copies of a launch's memory.
var ErrNoRoom = errors.New("the GPU has no room for copies of its memory")

func (p *Paused) reserveScratch(bytes uint64) (err error) {
	spare := p.server.keptScratch[p.Context()]
	delete(p.server.keptScratch, p.Context())
	if p.scratch = spare; spare.bytes >= bytes {
		return nil
	}
	p.FreeScratch()
	p.scratch, err = p.allocateMemory(bytes)
	return err
}

// IsScratch reports whether an allocation is one that sweep keeps between pauses.
func (p *Paused) IsScratch(start uint64) bool { return p.server.keptScratch[p.Context()].at == start }

// FreeScratch ends the use of any MemorySnapshot.
func (p *Paused) FreeScratch() {
	if p.scratch.at != 0 {
		_, _ = p.ask(request{Verb: free, At: p.scratch.at}) // a process that fails at this has no more use for it
	}
	p.scratch = deviceAllocation{}
}

func (p *Paused) keepOrFreeScratch() {
	if _, hasSpare := p.server.keptScratch[p.Context()]; hasSpare || p.scratch.bytes > maxKeptScratchBytes || p.server.run.Purpose != checkingRun {
		p.FreeScratch()
	} else if p.scratch.at != 0 {
		p.server.keptScratch[p.Context()] = p.scratch
	}
}

// MemorySnapshot is memory on which launches can be tried, since it can be put back.
type MemorySnapshot struct {
	// CopyAddresses has the address of each span's copy, and SpareAddress that of the memory that was asked for beside them.
	CopyAddresses []uint64
	SpareAddress  uint64

	paused      *Paused
	undo        []Copy
	temporaries []uint64
}

// AlignedBytes rounds a size up, so that what follows is aligned as an allocation is.
func AlignedBytes(bytes uint64) uint64 { return (bytes + 255) &^ 255 }

// SnapshotMemory makes the spans hold what the launch finds in them, and copies that. A graph runs to its end first, with its branches side by side,
// and makes the copies as it gets to the kernel. Call it once in a pause, and then PutBack. The spans that are also in onlyRead are copied, and never written.
func (p *Paused) SnapshotMemory(spans, onlyRead []capture.Span, spareBytes uint64) (*MemorySnapshot, error) {
	each := lists.Sum(spans, func(s capture.Span) uint64 { return AlignedBytes(s.End - s.Start) })
	all := each
	if p.InGraph() {
		all += each
	}
	if err := p.reserveScratch(all + max(spareBytes, 1)); err != nil {
		return nil, err
	}
	h, at := &MemorySnapshot{SpareAddress: p.scratch.at + all, paused: p}, p.scratch.at
	var save, keepEnd, rewind []Copy
	for _, span := range spans {
		bytes, last := span.End-span.Start, at+all-each
		if !slices.Contains(onlyRead, span) {
			keepEnd, rewind = append(keepEnd, Copy{last, span.Start, bytes}), append(rewind, Copy{span.Start, at, bytes})
			h.undo = append(h.undo, Copy{span.Start, last, bytes})
		}
		save, h.CopyAddresses, at = append(save, Copy{at, span.Start, bytes}), append(h.CopyAddresses, at), at+AlignedBytes(bytes)
	}
	if !p.InGraph() {
		return h, p.Copy(save)
	}
	if err := p.runGraph(save); err != nil {
		p.scratch = deviceAllocation{} // the graph may still be using it
		return nil, err
	}
	return h, p.Copy(append(keepEnd, rewind...))
}

func (p *Paused) runGraph(copies []Copy) error {
	data := encode(copies)
	if _, err := p.askWithData(request{Verb: runGraph, At: p.timeoutSeconds, Bytes: uint64(len(data))}, data); err != nil {
		return err
	}
	p.server.endTurn()
	_, err := p.receive()
	p.server.takeTurn()
	if _, isDrivers := errors.AsType[DriverError](err); isDrivers {
		return fmt.Errorf("its graph cannot be run to its end with copies of the memory (%w); profile the program without its graphs", err)
	}
	return err
}

// AllocateTemporary allocates memory that lasts until PutBack.
func (h *MemorySnapshot) AllocateTemporary(bytes uint64) (at uint64, _ error) {
	b, err := h.paused.allocateMemory(bytes)
	if err == nil {
		h.temporaries = append(h.temporaries, b.at)
	}
	return b.at, err
}

// PutBack leaves the memory as the program had it.
func (h *MemorySnapshot) PutBack() error {
	for _, at := range h.temporaries {
		if _, err := h.paused.ask(request{Verb: free, At: at}); err != nil {
			return err
		}
	}
	return h.paused.copyAndWait(h.undo, h.paused.timeoutSeconds)
}

// Rewind is SnapshotMemory for a capture.
func (p *Paused) Rewind(spans []capture.Span) (putBack func() error, err error) {
	h, err := p.SnapshotMemory(spans, nil, 0)
	if err != nil {
		return nil, err
	}
	return h.PutBack, nil
}
