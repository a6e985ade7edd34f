package workload

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/element"
)

const pointerBytes = 8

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
	Offset int
	Buffer int // an index into Workload.Buffers
}

// IsBuffer reports whether the value is one address and nothing else.
func (v Value) IsBuffer() bool { return v.Type.Lanes > 0 && len(v.Pointers) > 0 }

// encoder must meet the values in the order of Workload.Buffers.
type encoder struct {
	*scope
	next int
}

func (e *encoder) value(v specValue) Value {
	value, _ := e.aligned(v)
	return value
}

func (e *encoder) aligned(v specValue) (value Value, alignment int) {
	if v.Fields != nil {
		return e.layOut(v)
	}
	value = Value{Name: v.Name.Text, Type: v.elementType(e.scope)}
	if v.isBuffer() {
		value.Bytes, value.Pointers = make([]byte, pointerBytes), []Pointer{{Buffer: e.next}}
		e.next++
		return value, pointerBytes
	}
	if e.err != nil {
		return value, 1
	}
	// One number fills a vector, and more than fit make an array.
	formulas := v.Value
	if len(formulas) == 1 {
		formulas = slices.Repeat(formulas, value.Type.Lanes)
	}
	if len(formulas) == 0 || len(formulas)%value.Type.Lanes != 0 {
		e.fail(v.Name.Errorf("%s has %d numbers, and a %s takes %d", value.Name, len(formulas), value.Type, value.Type.Lanes))
	}
	for _, f := range formulas {
		value.Bytes = value.Type.Scalar.Append(value.Bytes, e.typed(value.Name, f, value.Type.Scalar))
	}
	return value, value.Type.Alignment()
}

// layOut places a struct's fields as C does.
func (e *encoder) layOut(v specValue) (value Value, alignment int) {
	value, alignment = Value{Name: v.Name.Text}, 1
	padTo := func(unit int) { value.Bytes = append(value.Bytes, make([]byte, -len(value.Bytes)&(unit-1))...) }
	for _, field := range v.Fields {
		member, unit := e.aligned(field)
		padTo(unit)
		for _, p := range member.Pointers {
			value.Pointers = append(value.Pointers, Pointer{len(value.Bytes) + p.Offset, p.Buffer})
		}
		if field.Fields == nil {
			value.Fields = append(value.Fields, Field{member, len(value.Bytes)})
		}
		for _, inner := range member.Fields {
			inner.Name, inner.Offset = member.Name+"."+inner.Name, len(value.Bytes)+inner.Offset
			value.Fields = append(value.Fields, inner)
		}
		value.Bytes, alignment = append(value.Bytes, member.Bytes...), max(alignment, unit)
	}
	padTo(alignment)
	return value, alignment
}

func (s *scope) typed(what string, f formula, scalar element.Scalar) float64 {
	value := s.number(what, f)
	if err := scalar.Check(value); err != nil {
		s.reject(what, f, value, err.Error())
	}
	return value
}

func (v specValue) elementType(sc *scope) element.Type {
	t, err := element.Parse(v.Type.Text)
	if v.Type.Text == "" {
		sc.fail(v.Name.Errorf("%s has no `type`, such as f32 or i32", v.Name.Text))
	} else if err != nil {
		sc.fail(v.Type.Errorf("%s: %w", v.Name.Text, err))
	}
	return t
}
