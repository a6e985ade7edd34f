package program

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
)

// Paused is a program that waits at a launch. It is a capture.Paused.
type Paused struct {
	gpu

	Geometry           workload.Geometry
	Attributes         workload.LaunchAttributes
	UUID               string // of the GPU
	Registers          int    // of a thread
	SharedLimitBytes   int    // of dynamic shared memory, as the program has set it
	HasCreatedTextures bool   // at any time so far

	server      *pauseServer
	scratch     deviceAllocation
	pid         int
	description launchDescription

	timeoutSeconds uint64
}

func (p *Paused) readLaunchDescription() error {
	socket, err := p.socket.SyscallConn()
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
	d := &p.description
	_, err = binary.Decode(p.sharedBuffer, binary.NativeEndian, d)
	p.Geometry = workload.Geometry{Grid: d.Grid.dim(), Block: d.Block.dim(), SharedBytes: int(d.Shared)}
	p.Attributes = workload.LaunchAttributes{Cooperative: d.Cooperative != 0, StackBytes: int64(d.StackBytes), HeapBytes: int64(d.HeapBytes)}
	p.Attributes.JITOptions = d.JIT.byOption()
	p.Attributes.Caches = d.Caches.forReplay()
	if d.Cluster.dim().Count() > 1 {
		p.Attributes.Cluster = d.Cluster.dim()
	}
	p.UUID = fmt.Sprintf("GPU-%x-%x-%x-%x-%x", d.UUID[:4], d.UUID[4:6], d.UUID[6:8], d.UUID[8:10], d.UUID[10:])
	p.HasCreatedTextures, p.Registers, p.SharedLimitBytes = d.MadeTextures != 0, int(d.Registers), int(d.SharedLimit)
	return err
}

func (c cachePolicy) forReplay() (policy workload.CachePolicy) {
	if c.CarveOutPct >= 0 {
		policy.HasCarveOut, policy.CarveOutPct = true, int(c.CarveOutPct)
	}
	if c.WindowBytes > 0 {
		policy.Window = workload.AccessWindow{
			Address: c.WindowAt, Bytes: int64(c.WindowBytes), HitRatio: c.HitRatio, OnHit: c.OnHit, OnMiss: c.OnMiss, PersistingL2Bytes: int64(c.PersistingBytes),
		}
	}
	return policy
}

// WaitUntilIdle must come before the GPU's memory is read. Launch waits as long.
func (p *Paused) WaitUntilIdle(patience time.Duration) error {
	p.timeoutSeconds = uint64(patience.Seconds())
	return p.waitForGPU(waitUntilIdle, "the GPU does not become idle before it, as when another kernel waits for the host", "the program's work before it failed")
}

// waitForGPU asks for something that ends when the GPU is idle, and gives the cause if that never comes or the work fails.
func (p *Paused) waitForGPU(verb uint64, ifBusy, ifFailed string) error {
	_, err := p.ask(request{Verb: verb, At: p.timeoutSeconds})
	switch {
	case errors.Is(err, NotReady):
		return errors.New(ifBusy + "; write a spec with `sweep init`")
	case err != nil && !errors.Is(err, ErrProgramEnded):
		return fmt.Errorf("%s (%w); find the cause with compute-sanitizer", ifFailed, err)
	}
	return err
}

// Code returns the image that the kernel was loaded from.
func (p *Paused) Code() (image []byte, err error) {
	size := p.description.CodeBytes
	if size == 0 {
		return nil, errors.New("its code was loaded in a way that sweep does not see, as by a CUDA runtime before 12.0; build it with a newer toolkit, or write a spec with `sweep init`")
	}
	if size > 16*limit.CodeBytes {
		return nil, errors.New("its code is part of a fatbin that is too large to read; compile it for this GPU alone")
	}
	for at := uint64(0); at < size && err == nil; at += windowBytes {
		var a answer
		a, err = p.ask(request{Verb: readCode, At: at, Bytes: min(windowBytes, size-at)})
		image = append(image, p.sharedBuffer[:a.Bytes]...)
	}
	return image, err
}

// Arguments returns the bytes of each.
func (p *Paused) Arguments() (arguments [][]byte, err error) {
	if p.description.KnowsParameters == 0 {
		return nil, errors.New("this driver does not tell a kernel's parameters; install driver 550 or newer, or write a spec with `sweep init`")
	}
	for {
		a, err := p.ask(request{Verb: readArgument, At: uint64(len(arguments))})
		if errors.Is(err, ErrProgramEnded) {
			return nil, err
		} else if err != nil { // there is no such parameter
			return arguments, nil
		}
		arguments = append(arguments, slices.Clone(p.sharedBuffer[:a.Bytes]))
	}
}

// InGraph reports whether the launch is a graph's.
func (p *Paused) InGraph() bool { return p.description.InGraph != 0 }

// Launch makes the launch, and waits for it.
func (p *Paused) Launch() error {
	return p.waitForGPU(launch, "it does not end by itself, as when it waits for the host or another kernel", "the launch failed in the program itself")
}

// Context is one of a process's. Modules and functions belong to it.
type Context struct {
	pid    int
	number uint64
}

// Context is the launch's.
func (p *Paused) Context() Context { return Context{p.pid, p.description.Context} }

// NoChange leaves the launch as the program has it.
func (p *Paused) NoChange() LaunchChange {
	return LaunchChange{Choice: grid.Choice{Block: p.Geometry.Block}, Rule: workload.GeometryRule{Grid: workload.GridFixed}}
}

// RefusedError is the driver's answer to a launch that it does not start. The program is none the worse for it.
type RefusedError struct{ DriverError }

// TryLaunch makes the paused launch with a change and these arguments, and waits for it. Any error but a RefusedError means that the program cannot go on.
func (p *Paused) TryLaunch(f Function, change LaunchChange, arguments [][]byte) error {
	data := encode(trialLaunch{Change: change.forLibrary(), ArgumentCount: uint64(len(arguments))})
	for _, argument := range arguments {
		data = append(binary.NativeEndian.AppendUint64(data, uint64(len(argument))), argument...)
		data = append(data, make([]byte, -len(data)&7)...)
	}
	a, err := p.askWithData(request{Verb: tryLaunch, At: uint64(f), Bytes: p.timeoutSeconds}, data)
	if code, isDrivers := errors.AsType[DriverError](err); isDrivers && a.Kind == 1 && !code.IsFault() {
		return RefusedError{code}
	}
	return err
}
