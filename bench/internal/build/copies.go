package build

import (
	"cmp"
	"context"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/instrument"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
)

// assembleLimit is far above what ptxas takes. Beyond it the driver gets its turn, under the worker's deadline.
const assembleLimit = time.Minute

// Copy names a rewritten copy of a code: the one that records its warps, or with Registers the one that counts or checks its Bounds.
type Copy struct {
	Code      *compile.Code
	Registers int
	Bounds    bool
}

// Copies are assembled while the GPU works, because the driver compiles one at a time, on the thread that feeds the GPU.
// Its linker can work in parallel, but makes relocatable code, whose achieved occupancy is not the kernel's.
type Copies struct {
	tools   Toolchain
	started map[Copy]*assembly
}

type assembly struct {
	done  chan struct{}
	cubin []byte // nil if that failed, and the driver is to try and give the reason
}

// Start assembles the PTX that rewritten returns, unless that has been started.
func (cs Copies) Start(ctx context.Context, c Copy, rewritten func() (string, error)) {
	if cs.tools.Arch == 0 || cs.started[c] != nil || !cs.tools.Compiler.CanAssemble(c.Code) {
		return
	}
	a := &assembly{done: make(chan struct{})}
	cs.started[c] = a
	cs.tools.Background.Go(func() {
		defer close(a.done)
		ctx, cancel := context.WithTimeout(compile.AtLowPriority(ctx), assembleLimit)
		defer cancel()
		if text, err := rewritten(); err == nil {
			a.cubin, _ = cs.tools.Compiler.Assemble(ctx, c.Code, text)
		}
	})
}

// StartActivity starts the copy that records its warps. The cap is 0 for none.
func (cs Copies) StartActivity(ctx context.Context, code *compile.Code, registerCap int) {
	cs.Start(ctx, Copy{Code: code}, func() (string, error) {
		text := code.PTX
		if registerCap > 0 {
			capped, _ := instrument.CapRegisters(text, code.Entry, registerCap) // what takes no cap goes without
			text = cmp.Or(capped, text)
		}
		return instrument.Probe(text, code.Entry)
	})
}

// Cubin waits for a copy. It is nil if there is none.
func (cs Copies) Cubin(ctx context.Context, c Copy) []byte {
	if a := cs.started[c]; a != nil {
		select {
		case <-a.done:
			return a.cubin
		case <-ctx.Done():
		}
	}
	return nil
}
