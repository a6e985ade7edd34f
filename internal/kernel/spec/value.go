package spec

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

const pointerBytes = 8

// argumentEncoder must meet the values in the order of Workload.Buffers.
type argumentEncoder struct {
	*scope
	nextBuffer int
}

func (e *argumentEncoder) encode(v specValue) workload.Value {
	value, _ := e.encodeWithAlignment(v)
	return value
}

func (e *argumentEncoder) encodeWithAlignment(v specValue) (value workload.Value, alignment int) {
	if v.Fields != nil {
		return e.encodeStruct(v)
	}
	value = workload.Value{Name: v.Name.Text, Type: v.elementType(e.scope)}
	if v.isBuffer() {
		value.Bytes, value.Pointers = make([]byte, pointerBytes), []workload.Pointer{{BufferIndex: e.nextBuffer}}
		e.nextBuffer++
		return value, pointerBytes
	}
	if e.err != nil {
		return value, 1
	}
	// One number fills a vector, and more than fit make an array.
	formulas := v.Value
	if len(formulas) == 1 {
		formulas = slices.Repeat(formulas, value.Type.Components)
	}
	if len(formulas) == 0 || len(formulas)%value.Type.Components != 0 {
		e.fail(v.Name.Errorf("%s has %d numbers, and a %s takes %d", value.Name, len(formulas), value.Type, value.Type.Components))
	}
	for _, f := range formulas {
		value.Bytes = value.Type.Scalar.AppendEncoded(value.Bytes, e.evaluateAndCheckFits(value.Name, f, value.Type.Scalar))
	}
	return value, value.Type.Alignment()
}

// encodeStruct places a struct's fields as C does.
func (e *argumentEncoder) encodeStruct(v specValue) (value workload.Value, alignment int) {
	value, alignment = workload.Value{Name: v.Name.Text}, 1
	padTo := func(unit int) { value.Bytes = append(value.Bytes, make([]byte, -len(value.Bytes)&(unit-1))...) }
	for _, field := range v.Fields {
		member, unit := e.encodeWithAlignment(field)
		padTo(unit)
		for _, p := range member.Pointers {
			value.Pointers = append(value.Pointers, workload.Pointer{Offset: len(value.Bytes) + p.Offset, BufferIndex: p.BufferIndex})
		}
		if field.Fields == nil {
			value.Fields = append(value.Fields, workload.Field{Value: member, Offset: len(value.Bytes)})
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

func (s *scope) evaluateAndCheckFits(what string, f specFormula, scalar element.Scalar) float64 {
	value := s.evaluate(what, f)
	if err := scalar.CheckFits(value); err != nil {
		s.rejectValue(what, f, value, err.Error())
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
