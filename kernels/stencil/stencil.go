// Package stencil is the built-in kernel stencil. Use it through kernels.Builtin.
package stencil

import (
	"embed"

	"github.com/blocksweep/blocksweep/kernels/internal/reference"
)

//go:embed spec.yaml stencil.ptx
var files embed.FS

// Kernel is the built-in's files and CPU reference.
var Kernel = reference.Kernel{Files: files, Expect: expect}

func expect(in reference.Inputs) map[string]reference.Output {
	width, height, image := int64(in.Parameters["width"]), int64(in.Parameters["height"]), in.Buffers["in"]
	at := func(x, y int64) float64 { return image(min(max(y, 0), height-1)*width + min(max(x, 0), width-1)) }
	return map[string]reference.Output{"out": func(i int64) (float64, bool) {
		x, y := i%width, i/width
		return (at(x, y) + at(x-1, y) + at(x+1, y) + at(x, y-1) + at(x, y+1)) / 5, true
	}}
}
