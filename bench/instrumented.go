package bench

import (
	"cmp"
	"context"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/instrument"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/results"
)

// assembleLimit is far above what ptxas takes. Beyond it the driver gets its turn, under the worker's deadline.
const assembleLimit = time.Minute

// assembly is an instrumented copy that is being assembled while the GPU works.
type assembly struct {
	done  chan struct{}
	cubin []byte // nil if that failed, and the driver is to try and give the reason
}

// startInstrumenting is needed because the driver compiles one copy at a time, on the thread that feeds the GPU.
// Its linker can work in parallel, but makes relocatable code, whose achieved occupancy is not the kernel's.
func (b *binding) startInstrumenting(ctx context.Context, code *compile.Code, registerCap int) {
	if b.arch == 0 || b.instrumented[code] != nil || !b.compiler.CanAssemble(code) {
		return
	}
	a := &assembly{done: make(chan struct{})}
	b.instrumented[code] = a
	b.background.Go(func() {
		defer close(a.done)
		ctx, cancel := context.WithTimeout(compile.AtLowPriority(ctx), assembleLimit)
		defer cancel()
		text := code.PTX
		if registerCap > 0 {
			capped, _ := instrument.CapRegisters(text, code.Entry, registerCap) // what takes no cap goes without
			text = cmp.Or(capped, text)
		}
		if text, err := instrument.Probe(text, code.Entry); err == nil {
			a.cubin, _ = b.compiler.Assemble(ctx, code, text)
		}
	})
}

// instrumentedCubin waits for a configuration's instrumented cubin. It is nil if there is none.
func (b *binding) instrumentedCubin(ctx context.Context, base results.Configuration) []byte {
	if a := b.instrumented[b.codeOf(base)]; a != nil {
		select {
		case <-a.done:
			return a.cubin
		case <-ctx.Done():
		}
	}
	return nil
}
