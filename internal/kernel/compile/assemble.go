package compile

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"
)

// assembling is apart from cores, since the sweep under way must not wait behind those that are compiled ahead.
var assembling = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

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
	key := unit{text: ptx, options: code.unit.options}.digest(n.identity())
	if made, ok := readCache(key); ok {
		return made.Cubin, nil
	}
	if err := assembling.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer assembling.Release(1)
	dir, err := os.MkdirTemp("", "sweep")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // a leftover is no reason to fail
	source, output := filepath.Join(dir, "copy.ptx"), filepath.Join(dir, "copy.cubin")
	if err := os.WriteFile(source, []byte(ptx), 0o600); err != nil {
		return nil, err
	}
	made, err := withinDeadline(ctx, *code.unit, func(ctx context.Context) (made artifact, err error) {
		log, err := n.run(ctx, dir, slices.Concat(code.unit.options, []string{"-cubin", "-o", output, source}))
		if err != nil {
			return made, cmp.Or(ctx.Err(), error(&Error{Path: code.unit.source.Path, Log: strings.ReplaceAll(string(log), dir+"/", "")}))
		}
		made.Cubin, err = os.ReadFile(output)
		return made, err
	})
	if err == nil && code.unit.cacheable {
		writeCache(key, made)
	}
	return made.Cubin, err
}
