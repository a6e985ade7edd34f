package program

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// This file has what sweep can do on the GPU of a program that has paused. Its work runs in the order of the calls.

// Context is one of a process's. Modules and functions belong to it.
type Context struct {
	pid    int
	number uint64
}

// Context is the launch's.
func (p *Paused) Context() Context { return Context{p.pid, p.described.Context} }

// Module is code that sweep has loaded into the program.
type Module uint64

// Function is a kernel of such a Module. Zero stands for the paused launch's own.
type Function uint64

// askWith puts a request's data into the window first.
func (p *Paused) askWith(r request, data []byte) (answer, error) {
	if len(data) > len(p.window) {
		return answer{}, DriverError(invalidValue)
	}
	copy(p.window, data)
	return p.ask(r)
}

// Load compiles PTX, and finds some kernels in it.
func (p *Paused) Load(ptx string, names ...string) (Module, map[string]Function, error) {
	module, err := p.askWith(request{Verb: loadModule}, []byte(ptx+"\x00"))
	functions := map[string]Function{}
	for i := 0; i < len(names) && err == nil; i++ {
		var found answer
		found, err = p.askWith(request{Verb: findFunction, At: module.At}, []byte(names[i]+"\x00"))
		functions[names[i]] = Function(found.At)
	}
	return Module(module.At), functions, err
}

// VariableIn returns an empty span for one that the driver has dropped.
func (p *Paused) VariableIn(module Module, symbol string) (capture.Span, error) {
	a, err := p.askWith(request{Verb: findVariable, At: uint64(module)}, []byte(symbol+"\x00"))
	if errors.Is(err, ErrGone) {
		return capture.Span{}, err
	}
	return capture.Span{Start: a.At, End: a.At + a.Bytes}, nil
}

// Write copies to the GPU.
func (p *Paused) Write(at uint64, data []byte) error {
	_, err := p.askWith(request{Verb: writeMemory, At: at, Bytes: uint64(len(data))}, data)
	return err
}

// ReadBytes copies from the GPU.
func (p *Paused) ReadBytes(at uint64, bytes int) (data []byte, err error) {
	err = p.Read(capture.Span{Start: at, End: at + uint64(bytes)}, func(piece []byte) error {
		data = append(data, piece...)
		return nil
	})
	return data, err
}

// Copy is one within the GPU.
type Copy = deviceCopy

// Copy makes them in their order.
func (p *Paused) Copy(copies []Copy) error { return p.copyAndWait(copies, 0) }

func (p *Paused) copyAndWait(copies []Copy, seconds uint64) error {
	if len(copies) == 0 {
		return nil
	}
	data := encode(copies)
	_, err := p.askWith(request{Verb: copyMemory, At: seconds, Bytes: uint64(len(data))}, data)
	return err
}

// LaunchHelper takes arguments of up to 8 bytes each.
func (p *Paused) LaunchHelper(f Function, grid, block int, arguments [][]byte) error {
	data := binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(nil, uint64(grid)), uint64(block))
	for _, argument := range arguments {
		data = append(append(data, argument...), make([]byte, 8-len(argument))...)
	}
	_, err := p.askWith(request{Verb: launchHelper, At: uint64(f), Bytes: uint64(len(data))}, data)
	return err
}

// RefusedError is the driver's answer to a launch that it does not start. The program is none the worse for it.
type RefusedError struct{ DriverError }

// Try makes the paused launch with another block, and waits for it. Any error but a RefusedError means that the program cannot go on.
func (p *Paused) Try(f Function, block dim.Dim, rule workload.Rule) error {
	a, err := p.askWith(request{Verb: tryLaunch, At: uint64(f), Bytes: p.patienceSeconds}, encode(changeOf(block, rule)))
	if code, isDrivers := errors.AsType[DriverError](err); isDrivers && a.Kind == 1 && !code.IsFault() {
		return RefusedError{code}
	}
	return err
}

// block is memory that sweep has allocated in the program.
type block struct{ at, bytes uint64 }

// mostSpareBytes is what stays allocated from one pause to the next. The program may need the rest.
const mostSpareBytes = 256 << 20

// ErrNoRoom means that the GPU cannot hold the copies of a launch's memory.
var ErrNoRoom = errors.New("the GPU has no room for copies of its memory")

func (p *Paused) allocate(bytes uint64) (err error) {
	spare := p.server.spares[p.Context()]
	delete(p.server.spares, p.Context())
	if p.scratch = spare; spare.bytes >= bytes {
		return nil
	}
	p.free()
	p.scratch, err = p.newBlock(bytes)
	return err
}

func (p *Paused) newBlock(bytes uint64) (block, error) {
	a, err := p.ask(request{Verb: allocate, Bytes: bytes})
	if _, isDrivers := errors.AsType[DriverError](err); isDrivers {
		return block{}, fmt.Errorf("%w (%s); profile a smaller problem", ErrNoRoom, count.Bytes(int64(bytes)))
	}
	return block{a.At, bytes}, err
}

// IsScratch reports whether an allocation is one that sweep keeps between pauses.
func (p *Paused) IsScratch(start uint64) bool { return p.server.spares[p.Context()].at == start }

func (p *Paused) free() {
	if p.scratch.at != 0 {
		_, _ = p.ask(request{Verb: free, At: p.scratch.at}) // a process that fails at this has no more use for it
	}
	p.scratch = block{}
}

func (p *Paused) releaseScratch() {
	if _, hasSpare := p.server.spares[p.Context()]; hasSpare || p.scratch.bytes > mostSpareBytes || p.server.run.Purpose != checking {
		p.free()
	} else if p.scratch.at != 0 {
		p.server.spares[p.Context()] = p.scratch
	}
}

// Held is memory on which launches can be tried, since it can be put back.
type Held struct {
	// Before has the address of each span's copy, and Spare that of the memory that was asked for beside them.
	Before []uint64
	Spare  uint64

	paused   *Paused
	undo     []Copy
	borrowed []uint64
}

// Aligned rounds a size up, so that what follows is aligned as an allocation is.
func Aligned(bytes uint64) uint64 { return (bytes + 255) &^ 255 }

// Hold makes the spans hold what the launch finds in them, and copies that. A graph runs to its end first, with its branches side by side,
// and makes the copies as it gets to the kernel. Call it once in a pause, and then PutBack.
func (p *Paused) Hold(spans []capture.Span, spareBytes uint64) (*Held, error) {
	var each uint64
	for _, span := range spans {
		each += Aligned(span.End - span.Start)
	}
	all := each
	if p.InGraph() {
		all += each
	}
	if err := p.allocate(all + max(spareBytes, 1)); err != nil {
		return nil, err
	}
	h, at := &Held{Spare: p.scratch.at + all, paused: p}, p.scratch.at
	var save, swap []Copy
	for _, span := range spans {
		bytes, last := span.End-span.Start, at+all-each
		save, swap = append(save, Copy{at, span.Start, bytes}), append(swap, Copy{last, span.Start, bytes})
		h.Before, h.undo, at = append(h.Before, at), append(h.undo, Copy{span.Start, last, bytes}), at+Aligned(bytes)
	}
	if !p.InGraph() {
		return h, p.Copy(save)
	}
	if err := p.runGraph(save); err != nil {
		p.scratch = block{} // the graph may still be using it
		return nil, err
	}
	for _, c := range save {
		swap = append(swap, Copy{c.From, c.To, c.Bytes})
	}
	return h, p.Copy(swap)
}

func (p *Paused) runGraph(copies []Copy) error {
	data := encode(copies)
	if _, err := p.askWith(request{Verb: runGraph, At: p.patienceSeconds, Bytes: uint64(len(data))}, data); err != nil {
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

// Borrow allocates memory that lasts until PutBack.
func (h *Held) Borrow(bytes uint64) (at uint64, _ error) {
	b, err := h.paused.newBlock(bytes)
	if err == nil {
		h.borrowed = append(h.borrowed, b.at)
	}
	return b.at, err
}

// PutBack leaves the memory as the program had it.
func (h *Held) PutBack() error {
	for _, at := range h.borrowed {
		if _, err := h.paused.ask(request{Verb: free, At: at}); err != nil {
			return err
		}
	}
	return h.paused.copyAndWait(h.undo, h.paused.patienceSeconds)
}

// Rewind is Hold for a capture.
func (p *Paused) Rewind(spans []capture.Span) (putBack func() error, err error) {
	h, err := p.Hold(spans, 0)
	if err != nil {
		return nil, err
	}
	return h.PutBack, nil
}
