package program

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
)

// Paused is a program that waits at a launch. It is a capture.Paused.
type Paused struct {
	Geometry     workload.Geometry
	Attributes   workload.Attributes
	UUID         string // of the GPU
	MadeTextures bool   // at any time so far

	server     *server
	scratch    block
	connection *net.UnixConn
	window     []byte
	pid        int
	described  description

	patienceSeconds uint64
}

// ErrGone means that the program has ended during a pause.
var ErrGone = errors.New("the program ended while the launch was being saved; run it again, with a longer --duration if you gave one")

func (p *Paused) send(r request) error {
	if _, err := p.connection.Write(encode(r)); err != nil {
		return ErrGone
	}
	return nil
}

// DriverError is a CUresult.
type DriverError uint64

// NotReady means that the GPU has not become idle in time.
const NotReady = DriverError(600)

const invalidValue = 1

// IsFault reports whether a kernel has faulted, which ends its context.
func (e DriverError) IsFault() bool { return e >= 700 && e <= 719 && e != 701 }

func (e DriverError) Error() string {
	names := map[DriverError]string{1: "invalid value", 700: "illegal address", 701: "too many resources", 716: "misaligned address", 720: "too large a cooperative launch"}
	if name := names[e]; name != "" {
		return fmt.Sprintf("CUDA error %d, %s", uint64(e), name)
	}
	return fmt.Sprintf("CUDA error %d", uint64(e))
}

func (p *Paused) receive() (a answer, err error) {
	if binary.Read(p.connection, binary.NativeEndian, &a) != nil {
		return a, ErrGone
	}
	if a.Status != 0 {
		return a, DriverError(a.Status)
	}
	return a, nil
}

func (p *Paused) ask(r request) (answer, error) {
	if err := p.send(r); err != nil {
		return answer{}, err
	}
	return p.receive()
}

func (p *Paused) describe() error {
	socket, err := p.connection.SyscallConn()
	if err != nil {
		return err
	}
	_ = socket.Control(func(fd uintptr) { // with no process, its address space cannot be read, and that says so
		if peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
			p.pid = int(peer.Pid)
		}
	})
	if _, err := p.ask(request{Verb: describe}); err != nil {
		return err
	}
	d := &p.described
	_, err = binary.Decode(p.window, binary.NativeEndian, d)
	p.Geometry = workload.Geometry{Grid: d.Grid.dim(), Block: d.Block.dim(), SharedBytes: int(d.Shared)}
	p.Attributes = workload.Attributes{Cooperative: d.Cooperative != 0, StackBytes: int64(d.StackBytes), HeapBytes: int64(d.HeapBytes)}
	p.Attributes.JITOptions = d.JIT.byOption()
	if d.Cluster.dim().Count() > 1 {
		p.Attributes.Cluster = d.Cluster.dim()
	}
	p.UUID = fmt.Sprintf("GPU-%x-%x-%x-%x-%x", d.UUID[:4], d.UUID[4:6], d.UUID[6:8], d.UUID[8:10], d.UUID[10:])
	p.MadeTextures = d.MadeTextures != 0
	return err
}

// WaitUntilIdle must come before the GPU's memory is read. Launch waits as long.
func (p *Paused) WaitUntilIdle(patience time.Duration) error {
	p.patienceSeconds = uint64(patience.Seconds())
	return p.waitForGPU(waitUntilIdle, "the GPU does not become idle before it, as when another kernel waits for the host", "the program's work before it failed")
}

// waitForGPU asks for something that ends when the GPU is idle, and gives the cause if that never comes or the work fails.
func (p *Paused) waitForGPU(verb uint64, ifBusy, ifFailed string) error {
	_, err := p.ask(request{Verb: verb, At: p.patienceSeconds})
	switch {
	case errors.Is(err, NotReady):
		return errors.New(ifBusy + "; write a spec with `sweep init`")
	case err != nil && !errors.Is(err, ErrGone):
		return fmt.Errorf("%s (%w); find the cause with compute-sanitizer", ifFailed, err)
	}
	return err
}

// Code returns the image that the kernel was loaded from.
func (p *Paused) Code() (image []byte, err error) {
	size := p.described.CodeBytes
	if size == 0 {
		return nil, errors.New("its code was loaded in a way that sweep does not see, as by a CUDA runtime before 12.0; build it with a newer toolkit, or write a spec with `sweep init`")
	}
	if size > 16*limit.CodeBytes {
		return nil, errors.New("its code is part of a fatbin that is too large to read; compile it for this GPU alone")
	}
	for at := uint64(0); at < size && err == nil; at += windowBytes {
		var a answer
		a, err = p.ask(request{Verb: readCode, At: at, Bytes: min(windowBytes, size-at)})
		image = append(image, p.window[:a.Bytes]...)
	}
	return image, err
}

// Arguments returns the bytes of each.
func (p *Paused) Arguments() (arguments [][]byte, err error) {
	if p.described.KnowsParameters == 0 {
		return nil, errors.New("this driver does not tell a kernel's parameters; install driver 550 or newer, or write a spec with `sweep init`")
	}
	for {
		a, err := p.ask(request{Verb: readArgument, At: uint64(len(arguments))})
		if errors.Is(err, ErrGone) {
			return nil, err
		} else if err != nil { // there is no such parameter
			return arguments, nil
		}
		arguments = append(arguments, slices.Clone(p.window[:a.Bytes]))
	}
}

// Variable finds one of the module's.
func (p *Paused) Variable(symbol string) (capture.Span, error) {
	return p.VariableIn(0, symbol)
}

// InGraph reports whether the launch is a graph's.
func (p *Paused) InGraph() bool { return p.described.InGraph != 0 }

// foreignMemory is indexed by an answer's kind.
var foreignMemory = [...]string{
	hostMemory: "pinned host memory", managedMemory: "managed memory",
	peerMemory: "another GPU's memory", ipcMemory: "memory that another process can open",
}

// Allocation finds the one that holds an address.
func (p *Paused) Allocation(address uint64) (capture.Allocation, error) {
	a, err := p.ask(request{Verb: findAllocation, At: address})
	return capture.Allocation{Span: capture.Span{Start: a.At, End: a.At + a.Bytes}, Foreign: foreignMemory[a.Kind]}, err
}

// Read has the program fill one half of the window while visit has the other.
func (p *Paused) Read(span capture.Span, visit func(piece []byte) error) error {
	const half = windowBytes / 2
	piece := func(at uint64) request {
		return request{Verb: readMemory, At: at, Bytes: min(half, span.End-at), WindowAt: (at - span.Start) % windowBytes}
	}
	_, err := p.ask(piece(span.Start))
	for at := span.Start; at < span.End && err == nil; at += half {
		r, more := piece(at), at+half < span.End
		if more {
			err = p.send(piece(at + half))
		}
		if err = cmp.Or(err, visit(p.window[r.WindowAt:][:r.Bytes])); more {
			_, receiveErr := p.receive()
			err = cmp.Or(err, receiveErr)
		}
	}
	if _, refused := errors.AsType[DriverError](err); refused {
		return fmt.Errorf("some of its memory cannot be read (%w); write a spec with `sweep init`", err)
	}
	return err
}

// Launch makes the launch, and waits for it.
func (p *Paused) Launch() error {
	return p.waitForGPU(launch, "it does not end by itself, as when it waits for the host or another kernel", "the launch failed in the program itself")
}
