package build

import (
	"context"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
)

// assembleTimeout is far above what ptxas takes. Beyond it the driver gets its turn, under the worker's deadline.
const assembleTimeout = time.Minute

type kernelCopyKey struct {
	code *compile.Code
	gpu.Copy
}

// copyKeyOf ignores the cap of a copy that records warps, since a code has only one of those.
func copyKeyOf(code *compile.Code, c gpu.Copy) kernelCopyKey {
	if c.Purpose == gpu.ToRecordWarps {
		c.RegisterCap = 0
	}
	return kernelCopyKey{code, c}
}

// CopyAssembler assembles a kernel's rewritten copies while the GPU works. The driver would compile one at a time, on the thread that feeds the GPU.
// The driver's linker can work in parallel, but makes relocatable code, whose achieved occupancy is not the kernel's.
type CopyAssembler struct {
	tools  Toolchain
	cubins map[kernelCopyKey]*pendingCubin
	// isProfiled means that the code is a program's, which the driver would compile with no options.
	isProfiled bool
}

type pendingCubin struct {
	done  chan struct{}
	cubin []byte // nil if that failed, and the driver is to try and give the reason
}

// StartAssembling assembles a copy, unless that has been started.
func (cs CopyAssembler) StartAssembling(ctx context.Context, code *compile.Code, c gpu.Copy) {
	key := copyKeyOf(code, c)
	if cs.tools.Arch == 0 || cs.cubins[key] != nil || !cs.tools.Compiler.CanAssemble(code) && !cs.isProfiled {
		return
	}
	a := &pendingCubin{done: make(chan struct{})}
	cs.cubins[key] = a
	cs.tools.Background.Go(func() {
		defer close(a.done)
		ctx, cancel := context.WithTimeout(compile.AtLowPriority(ctx), assembleTimeout)
		defer cancel()
		text, err := c.PTX(code.PTX, code.EntrySymbol)
		if err != nil && key.Copy != c { // what takes no cap goes without
			text, err = key.PTX(code.PTX, code.EntrySymbol)
		}
		if err == nil && cs.isProfiled {
			a.cubin, _ = cs.tools.Compiler.AssembleProfiled(ctx, text, cs.tools.Arch)
		} else if err == nil {
			a.cubin, _ = cs.tools.Compiler.Assemble(ctx, code, text)
		}
	})
}

// Cubin waits for a copy. It is nil if there is none.
func (cs CopyAssembler) Cubin(ctx context.Context, code *compile.Code, c gpu.Copy) []byte {
	if a := cs.cubins[copyKeyOf(code, c)]; a != nil {
		select {
		case <-a.done:
			return a.cubin
		case <-ctx.Done():
		}
	}
	return nil
}
