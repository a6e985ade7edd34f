package cuda

// #include "bridge.h"
import "C"

import (
	"encoding/binary"
	"fmt"
	"math"
	"unsafe"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/limit"
)

// Arg is one kernel argument, as the bytes that the kernel receives.
type Arg []byte

// Uint32 makes a 32-bit integer argument.
func Uint32(v uint32) Arg { return binary.LittleEndian.AppendUint32(nil, v) }

// Uint64 makes a 64-bit integer argument.
func Uint64(v uint64) Arg { return binary.LittleEndian.AppendUint64(nil, v) }

// Float64 makes a double argument.
func Float64(v float64) Arg { return Uint64(math.Float64bits(v)) }

// Arg makes a pointer argument.
func (a Address) Arg() Arg { return Uint64(uint64(a)) }

// Dim is CUDA's dim3, with the sides X, Y and Z. An unused side is 1.
type Dim = dim.Dim

// Geometry is the shape of a launch.
type Geometry struct {
	Grid, Block        Dim
	DynamicSharedBytes int
	Cluster            Dim // in blocks; zero for none
	Cooperative        bool
	AccessWindow       AccessWindow // zero for none
}

// AccessWindow says how L2 is to treat a range of addresses. OnHit and OnMiss are each a CUaccessProperty.
type AccessWindow struct {
	At            Address
	Bytes         int64
	HitRatio      float64
	OnHit, OnMiss uint32
}

func cDim(d Dim) C.sw_dim { return C.sw_dim{x: C.uint(d.X), y: C.uint(d.Y), z: C.uint(d.Z)} }

// Launch queues a kernel. The arguments must match its parameters in number and size.
func (s Stream) Launch(f Function, g Geometry, args ...Arg) error {
	packed, offsets := make([]byte, 0, 8*len(args)), make([]C.uint32_t, len(args))
	bytes := 0
	for i, arg := range args {
		bytes += max(len(arg), 1)
		packed = append(packed, make([]byte, -len(packed)&7)...) // aligned for any scalar
		offsets[i] = C.uint32_t(len(packed))
		packed = append(packed, arg...)
	}
	if bytes > limit.ParameterBytes {
		return fmt.Errorf("the kernel's arguments take %d bytes, and the limit is %d. Pass large data in a buffer", bytes, limit.ParameterBytes)
	}
	var cooperative C.int
	if g.Cooperative {
		cooperative = 1
	}
	w := g.AccessWindow
	window := C.sw_window{at: C.sw_address(w.At), bytes: C.size_t(w.Bytes), hit_ratio: C.float(w.HitRatio), on_hit: C.uint(w.OnHit), on_miss: C.uint(w.OnMiss)}
	return check("cuLaunchKernel", C.sw_launch(f.handle, cDim(g.Grid), cDim(g.Block), C.uint(g.DynamicSharedBytes), cDim(g.Cluster), cooperative, window, s.handle,
		unsafe.Pointer(unsafe.SliceData(packed)), C.size_t(len(packed)), unsafe.SliceData(offsets), C.size_t(len(offsets))))
}
