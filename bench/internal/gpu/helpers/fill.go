package helpers

import (
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// FillCall writes a ramp or random values.
func FillCall(to cuda.Address, scalar element.Scalar, length int64, f workload.Fill) Call {
	a := Arrays{Scalar: scalar, Length: length}
	return a.call("fill", []cuda.Address{to}, cuda.Uint32(uint32(f.Kind)), cuda.Uint64(f.Seed), cuda.Float64(f.A), cuda.Float64(f.B))
}
