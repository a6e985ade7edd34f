// Package element is the numeric types of a kernel's arguments, and their bytes.
package element

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/x448/float16"
)

// Scalar is one number's type. bench/internal/gpu/helpers/helpers.cu has the same values.
type Scalar int

// The scalars. Zero is none.
const (
	I8 Scalar = iota + 1
	U8
	I16
	U16
	I32
	U32
	I64
	U64
	F16
	BF16
	F32
	F64
)

var scalarNames = []string{"", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64"}

func (s Scalar) String() string { return scalarNames[s] }

// Bytes returns the size.
func (s Scalar) Bytes() int { return [...]int{0, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8}[s] }

// IsFloat reports whether it is no integer.
func (s Scalar) IsFloat() bool { return s >= F16 }

func (s Scalar) isSigned() bool { return s.IsFloat() || s%2 == 1 }

// Limits returns the least and the greatest value. For 64-bit integers they are those that a float64 holds exactly.
func (s Scalar) Limits() (least, most float64) {
	switch s {
	case F16:
		return -65504, 65504
	case BF16:
		return -0x1.fep127, 0x1.fep127
	case F32:
		return -math.MaxFloat32, math.MaxFloat32
	case F64:
		return -math.MaxFloat64, math.MaxFloat64
	case I64:
		return -1 << 53, 1 << 53
	case U64:
		return 0, 1 << 53
	}
	values := math.Exp2(float64(8 * s.Bytes()))
	if s.isSigned() {
		return -values / 2, values/2 - 1
	}
	return 0, values - 1
}

// CheckFits says why a value is not one of the type's.
func (s Scalar) CheckFits(v float64) error {
	least, most := s.Limits()
	switch {
	case !s.IsFloat() && v != math.Trunc(v):
		return fmt.Errorf("%s takes whole numbers; round it with ceil or floor", s)
	case !(v >= least && v <= most):
		return fmt.Errorf("%s holds %.16g to %.16g; choose a smaller value", s, least, most)
	}
	return nil
}

// DefaultTolerance is what reordering a sum of some thousands of terms, or a last rounding, can cost.
func (s Scalar) DefaultTolerance() float64 {
	return map[Scalar]float64{F16: 2e-3, BF16: 1.6e-2, F32: 1e-4, F64: 1e-10}[s]
}

// Epsilon is the most that a float's last bit is worth, as a share of its value.
func (s Scalar) Epsilon() float64 {
	return map[Scalar]float64{F16: 0x1p-10, BF16: 0x1p-7, F32: 0x1p-23, F64: 0x1p-52}[s]
}

// AppendEncoded encodes a value that has passed Check.
func (s Scalar) AppendEncoded(data []byte, v float64) []byte {
	bits := uint64(int64(v))
	switch single := math.Float32bits(float32(v)); s {
	case F16:
		bits = uint64(float16.Fromfloat32(float32(v)).Bits())
	case BF16:
		bits = uint64((single + 0x7fff + single>>16&1) >> 16) // to nearest, ties to even
	case F32:
		bits = uint64(single)
	case F64:
		bits = math.Float64bits(v)
	}
	return append(data, binary.LittleEndian.AppendUint64(nil, bits)[:s.Bytes()]...)
}

// Decode reads the number at the start of data.
func (s Scalar) Decode(data []byte) float64 {
	var word [8]byte
	copy(word[:], data[:s.Bytes()])
	bits, spare := binary.LittleEndian.Uint64(word[:]), 64-8*s.Bytes()
	switch {
	case s == F16:
		return float64(float16.Frombits(uint16(bits)).Float32())
	case s == BF16:
		return float64(math.Float32frombits(uint32(bits) << 16))
	case s == F32:
		return float64(math.Float32frombits(uint32(bits)))
	case s == F64:
		return math.Float64frombits(bits)
	case s.isSigned():
		return float64(int64(bits<<spare) >> spare)
	}
	return float64(bits)
}

// Type is a scalar, or a vector of them such as f32x4.
type Type struct {
	Scalar     Scalar
	Components int
}

const maxComponents = 64

// Parse reads a name such as i32 or bf16x2.
func Parse(text string) (Type, error) {
	name, lanes, isVector := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "x")
	t := Type{Scalar(slices.Index(scalarNames, name)), 1}
	if isVector {
		t.Components, _ = strconv.Atoi(lanes) // 0 on an error
	}
	if t.Scalar > 0 && t.Components >= 1 && t.Components <= maxComponents {
		return t, nil
	}
	if known, ok := FromC(text); ok {
		return Type{}, fmt.Errorf("write the type %s as %s", text, known)
	}
	return Type{}, fmt.Errorf("unknown type %q; choose one of %s, or a vector such as f32x4", text, strings.Join(scalarNames[1:], ", "))
}

func (t Type) String() string {
	if t.Components == 1 {
		return t.Scalar.String()
	}
	return fmt.Sprintf("%sx%d", t.Scalar, t.Components)
}

// Bytes returns the size.
func (t Type) Bytes() int { return t.Components * t.Scalar.Bytes() }

// Alignment is that of CUDA's vector types.
func (t Type) Alignment() int {
	if t.Components&(t.Components-1) != 0 {
		return t.Scalar.Bytes()
	}
	return min(t.Bytes(), 16)
}

// cNames are as a demangler spells them, and as the vector types start.
var cNames = map[string]Scalar{
	"char": I8, "signed char": I8, "unsigned char": U8, "uchar": U8, "bool": U8,
	"short": I16, "unsigned short": U16, "ushort": U16, "int": I32, "unsigned int": U32, "uint": U32,
	"long": I64, "long long": I64, "longlong": I64, "unsigned long": U64, "unsigned long long": U64, "ulong": U64, "ulonglong": U64,
	"half": F16, "__half": F16, "__nv_bfloat16": BF16, "float": F32, "double": F64,
}

// FromC knows the built-in types of CUDA C++, such as unsigned int, __half2 and float4.
func FromC(name string) (Type, bool) {
	if s, ok := cNames[name]; ok {
		return Type{s, 1}, true
	}
	name = strings.TrimSuffix(name, "_16a")
	for lanes := 1; lanes <= 4; lanes++ {
		if stem, ok := strings.CutSuffix(name, strconv.Itoa(lanes)); ok && cNames[stem] != 0 {
			return Type{cNames[stem], lanes}, true
		}
	}
	return Type{}, false
}
