package compile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/semaphore"
)

// assemblerSlots is apart from compilerSlots, since the sweep under way must not wait behind those that are compiled ahead.
var assemblerSlots = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// CanAssemble reports whether nvcc made the code's cubin.
func (c *Compiler) CanAssemble(code *Code) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	_, isNVCC := c.backend.(nvcc)
	return isNVCC && code.unit != nil && code.Image != nil
}

// Assemble makes a cubin of a changed copy of a code's PTX, with the same nvcc and options. CanAssemble must hold.
func (c *Compiler) Assemble(ctx context.Context, code *Code, ptx string) ([]byte, error) {
	n, _ := c.backend.(nvcc)
	u := compileUnit{source: code.unit.source, wrapperText: ptx, options: code.unit.options}
	key, _, err := c.cacheKey(ctx, u)
	if err != nil {
		return nil, err
	}
	if made, ok := readCache(key); ok {
		return made.Cubin, nil
	}
	if err := assemblerSlots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer assemblerSlots.Release(1)
	made, err := compileWithRetries(ctx, u, func(ctx context.Context) (artifact, error) { return n.assemble(ctx, u) })
	if err == nil {
		writeCache(key, made)
	}
	return made.Cubin, err
}

// AssembleProfiled makes a cubin of a changed copy of a profiled program's PTX, where there is an nvcc. It caches nothing, since a profile leaves no code behind.
func (c *Compiler) AssembleProfiled(ctx context.Context, ptx string, arch int) ([]byte, error) {
	if err := c.ensureBackend(); err != nil {
		return nil, err
	}
	n, isNVCC := c.backend.(nvcc)
	if !isNVCC {
		return nil, ErrToolkit
	}
	if err := assemblerSlots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer assemblerSlots.Release(1)
	made, err := n.assemble(ctx, compileUnit{wrapperText: ptx, options: []string{fmt.Sprintf("-arch=sm_%d", arch)}})
	return made.Cubin, err
}

func (n nvcc) assemble(ctx context.Context, u compileUnit) (made artifact, err error) {
	w, err := n.newFolder(u, "copy.ptx")
	if err != nil {
		return made, err
	}
	defer w.Remove()
	cubin := filepath.Join(w.Path, "copy.cubin")
	if log, err := w.runNVCC(ctx, u.options, "-cubin", "-o", cubin); errors.Is(err, errRejected) {
		return made, &Error{Path: u.source.Path, Log: log}
	} else if err != nil {
		return made, err
	}
	made.Cubin, err = os.ReadFile(cubin)
	return made, err
}
