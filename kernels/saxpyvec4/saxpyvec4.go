// Package saxpyvec4 is the built-in kernel saxpy-vec4. Use it through kernels.Builtin.
package saxpyvec4

import (
	"embed"

	"github.com/blocksweep/blocksweep/kernels/internal/reference"
	"github.com/blocksweep/blocksweep/kernels/saxpy"
)

//go:embed spec.yaml saxpy_vec4.ptx
var files embed.FS

// Kernel is the built-in's files and CPU reference.
var Kernel = reference.Kernel{Files: files, Expect: saxpy.Kernel.Expect}
