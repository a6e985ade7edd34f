package workload

import "github.com/blocksweep/blocksweep/internal/element"

// Value is the bytes of an argument or a constant, but for the addresses of buffers.
type Value struct {
	Name     string
	Type     element.Type // of a number or vector, or of a buffer's elements; zero for a struct
	Bytes    []byte       // little-endian
	Pointers []Pointer
	Fields   []Field // of a struct, with those of the structs in it
}

// Field is a number, a vector, an array or a buffer in a struct.
type Field struct {
	Value
	Offset int
}

// Pointer is the place of a buffer's address in a Value.
type Pointer struct {
	Offset      int
	BufferIndex int // an index into Workload.Buffers
}

// IsBuffer reports whether the value is one address and nothing else.
func (v Value) IsBuffer() bool { return v.Type.Components > 0 && len(v.Pointers) > 0 }

// Constant is a __constant__ or __device__ variable, and its content.
type Constant struct {
	Value
	// IsArray is true if the variable gets the elements of the Value's buffer, not their address.
	IsArray   bool
	SizeBytes int64 // in bytes
}
