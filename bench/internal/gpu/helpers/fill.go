package helpers

import (
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// FillCall writes a ramp or random values.
func FillCall(to cuda.Address, scalar element.Scalar, length int64, f workload.Fill) Call {
	return Call{"fill", length, []cuda.Arg{
		to.Arg(), cuda.Uint64(uint64(length)), cuda.Uint32(uint32(scalar)), cuda.Uint32(uint32(scalar.Bytes())),
		cuda.Uint32(uint32(f.Kind)), cuda.Uint64(f.Stream), cuda.Float64(f.A), cuda.Float64(f.B),
	}}
}
