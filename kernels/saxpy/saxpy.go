// Package saxpy is the built-in kernel saxpy. Use it through kernels.Builtin.
package saxpy

import (
	"embed"

	"github.com/blocksweep/blocksweep/kernels/internal/reference"
)

//go:embed spec.yaml saxpy.ptx
var files embed.FS

// Kernel is the built-in's files and CPU reference.
var Kernel = reference.Kernel{Files: files, Expect: expect}

func expect(in reference.Inputs) map[string]reference.Output {
	a, x, y := float64(float32(in.Parameters["a"])), in.Buffers["x"], in.Buffers["y"]
	return map[string]reference.Output{
		"y": func(i int64) (float64, bool) { return a*x(i) + y(i), true },
	}
}
