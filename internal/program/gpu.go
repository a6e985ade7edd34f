package program

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// gpu is the memory and the code on a paused program's GPU. Its work runs in the order of the calls.
type gpu struct{ connection }

// Module is code that sweep has loaded into the program.
type Module uint64

// Function is a kernel of such a Module. Zero stands for the paused launch's own.
type Function uint64

// LoadPTX compiles PTX, and finds some kernels in it.
func (g *gpu) LoadPTX(ptx string, names ...string) (Module, map[string]Function, error) {
	module, err := g.askWithData(request{Verb: loadModule}, []byte(ptx+"\x00"))
	functions := map[string]Function{}
	for i := 0; i < len(names) && err == nil; i++ {
		var found answer
		found, err = g.askWithData(request{Verb: findFunction, At: module.At}, []byte(names[i]+"\x00"))
		functions[names[i]] = Function(found.At)
	}
	return Module(module.At), functions, err
}

// VariableIn returns an empty span for one that the driver has dropped.
func (g *gpu) VariableIn(module Module, symbol string) (capture.Span, error) {
	a, err := g.askWithData(request{Verb: findVariable, At: uint64(module)}, []byte(symbol+"\x00"))
	if errors.Is(err, ErrProgramEnded) {
		return capture.Span{}, err
	}
	return capture.Span{Start: a.At, End: a.At + a.Bytes}, nil
}

// Write copies to the GPU.
func (g *gpu) Write(at uint64, data []byte) error {
	_, err := g.askWithData(request{Verb: writeMemory, At: at, Bytes: uint64(len(data))}, data)
	return err
}

// ReadBytes copies from the GPU.
func (g *gpu) ReadBytes(at uint64, bytes int) (data []byte, err error) {
	err = g.Read(capture.Span{Start: at, End: at + uint64(bytes)}, func(piece []byte) error {
		data = append(data, piece...)
		return nil
	})
	return data, err
}

// Copy is one within the GPU.
type Copy = deviceCopy

// Copy makes them in their order.
func (g *gpu) Copy(copies []Copy) error { return g.copyAndWait(copies, 0) }

func (g *gpu) copyAndWait(copies []Copy, seconds uint64) error {
	if len(copies) == 0 {
		return nil
	}
	data := encode(copies)
	_, err := g.askWithData(request{Verb: copyMemory, At: seconds, Bytes: uint64(len(data))}, data)
	return err
}

// LaunchHelper takes arguments of up to 8 bytes each.
func (g *gpu) LaunchHelper(f Function, grid, block int, arguments [][]byte) error {
	data := binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(nil, uint64(grid)), uint64(block))
	for _, argument := range arguments {
		data = append(append(data, argument...), make([]byte, 8-len(argument))...)
	}
	_, err := g.askWithData(request{Verb: launchHelper, At: uint64(f), Bytes: uint64(len(data))}, data)
	return err
}

// Variable finds one of the module's.
func (g *gpu) Variable(symbol string) (capture.Span, error) {
	return g.VariableIn(0, symbol)
}

// unsupportedMemoryKinds is indexed by an answer's kind.
var unsupportedMemoryKinds = [...]string{
	managedMemory: "managed memory", peerMemory: "another GPU's memory", ipcMemory: "memory that another process can open",
}

// Allocation finds the one that holds an address.
func (g *gpu) Allocation(address uint64) (capture.Allocation, error) {
	a, err := g.ask(request{Verb: findAllocation, At: address})
	found := capture.Allocation{Span: capture.Span{Start: a.At, End: a.At + a.Bytes}, UnsupportedMemoryKind: unsupportedMemoryKinds[a.Kind], OnHost: a.Kind == hostMemory}
	if found.OnHost && address-a.At >= a.Bytes {
		found.UnsupportedMemoryKind = "registered host memory that has another address on the GPU"
	}
	return found, err
}

// Read has the program fill one half of the window while visit has the other.
func (g *gpu) Read(span capture.Span, visit func(piece []byte) error) error {
	const half = windowBytes / 2
	piece := func(at uint64) request {
		return request{Verb: readMemory, At: at, Bytes: min(half, span.End-at), WindowAt: (at - span.Start) % windowBytes}
	}
	_, err := g.ask(piece(span.Start))
	for at := span.Start; at < span.End && err == nil; at += half {
		r, more := piece(at), at+half < span.End
		if more {
			if err := g.send(piece(at + half)); err != nil {
				return err
			}
		}
		err = visit(g.sharedBuffer[r.WindowAt:][:r.Bytes])
		if more {
			_, receiveErr := g.receive() // even after an error, or the next request would get this answer
			err = cmp.Or(err, receiveErr)
		}
	}
	if _, refused := errors.AsType[DriverError](err); refused {
		return fmt.Errorf("some of its memory cannot be read (%w); write a spec with `sweep init`", err)
	}
	return err
}

func (g *gpu) allocateMemory(bytes uint64) (deviceAllocation, error) {
	a, err := g.ask(request{Verb: allocate, Bytes: bytes})
	if _, isDrivers := errors.AsType[DriverError](err); isDrivers {
		return deviceAllocation{}, fmt.Errorf("%w (%s); profile a smaller problem", ErrNoRoom, count.Bytes(int64(bytes)))
	}
	return deviceAllocation{a.At, bytes}, err
}
