package compile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/object"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// structLayouts compiles the source once more, with -G, since only debug information has a struct's fields.
// It is empty for a source that does not compile that way.
func (c *Compiler) structLayouts(ctx context.Context, code *Code) object.StructLayouts {
	u := *code.unit
	u.options = append(slices.DeleteFunc(slices.Clone(u.options), isDebugInfoOption), "-G")
	made, _ := c.compile(ctx, u) // a failure leaves no cubin to read
	l, err := object.ReadStructLayouts(made.Cubin, code.EntrySymbol)
	if err != nil || len(l.Parameters) != len(code.Parameters) {
		return object.StructLayouts{}
	}
	return l
}

func isDebugInfoOption(option string) bool {
	return slices.Contains([]string{"G", "device-debug", "lineinfo", "generate-line-info", "dopt=on"}, strings.TrimLeft(option, "-"))
}

func isStruct(p signature.Parameter) bool { return !p.IsPointer && p.Type.Components == 0 }

// CheckStructs holds the structs among a spec's arguments and constants against the source's. An error is a field that the kernel
// would misread. A warning is of something that may be meant.
func (c *Compiler) CheckStructs(ctx context.Context, code *Code, arguments []workload.Value, w *workload.Workload) (warnings []string, err error) {
	hasFields := func(constant workload.Constant) bool { return constant.Fields != nil }
	if code.unit == nil || !slices.ContainsFunc(code.Parameters, isStruct) && !slices.ContainsFunc(w.Constants, hasFields) {
		return nil, nil
	}
	l := c.structLayouts(ctx, code)
	if l.Variables == nil {
		return []string{"the spec's structs were not held against the source's, which gives no debug information with -G; check their fields"}, ctx.Err()
	}
	values, layouts := slices.Clone(arguments), l.Parameters
	for _, constant := range w.Constants {
		if symbol, err := code.VariableSymbol(constant.Name, constant.SizeBytes); err == nil && hasFields(constant) {
			values, layouts = append(values, constant.Value), append(layouts, l.Variables[symbol])
		}
	}
	for i, v := range values {
		s := structCheck{name: v.Name, sourceFields: layouts[i], specFields: v.Fields}
		if s.specFields == nil {
			s.specFields = []workload.Field{{Value: v}}
		}
		if err := s.check(w.Buffers); err != nil {
			return nil, fmt.Errorf("%w; `sweep init` lists the struct's fields", err)
		}
		if missing := s.missingFields(); missing != nil {
			warnings = append(warnings, fmt.Sprintf("the spec's %s leaves out %s, so the kernel reads zero there", v.Name, strings.Join(missing, ", ")))
		}
	}
	return warnings, nil
}

// structCheck is one struct, as the source declares it and as the spec gives it.
type structCheck struct {
	name         string
	sourceFields []signature.Field
	specFields   []workload.Field
}

func (s structCheck) check(buffers []workload.Buffer) error {
	for _, given := range s.specFields {
		for _, declared := range s.sourceFields {
			if !fieldsOverlap(declared, given) || isZerosOrRawBytes(given) || isStruct(declared.Parameter) {
				continue
			}
			takes, gives := fieldMismatch(declared, given)
			switch {
			case takes != "":
				return fmt.Errorf("the field %s of %s, at byte %d, is %s, and the spec's %s there is %s", declared.Name, s.name, declared.Offset, takes, given.Name, gives)
			case declared.PointsToConst && given.IsBuffer() && buffers[given.Pointers[0].BufferIndex].Use == workload.Out:
				return fmt.Errorf("the field %s of %s points to const, and the spec's %s there is an output", declared.Name, s.name, given.Name)
			case s.namesAreSwapped(declared, given):
				return fmt.Errorf("%s has its field %s at byte %d, and the spec has %s there and %[2]s elsewhere", s.name, declared.Name, declared.Offset, given.Name)
			}
		}
	}
	return nil
}

func fieldsOverlap(declared signature.Field, given workload.Field) bool {
	return given.Offset < declared.Offset+declared.ArrayLength*declared.Bytes && declared.Offset < given.Offset+len(given.Bytes)
}

// isZerosOrRawBytes is true of what stands for any content: zeros, or an array of bytes.
func isZerosOrRawBytes(given workload.Field) bool {
	return !given.IsBuffer() && (slices.Max(given.Bytes) == 0 || given.Type.Scalar.Bytes() == 1 && len(given.Bytes) > 1)
}

// fieldMismatch compares one number of each, since a vector or an array may be given as its numbers, and the other way round.
func fieldMismatch(declared signature.Field, given workload.Field) (takes, gives string) {
	p, v := declared.Parameter, given.Value
	if !p.IsPointer {
		p.Bytes = p.Type.Scalar.Bytes()
	}
	step := len(v.Bytes)
	if !v.IsBuffer() {
		step = v.Type.Scalar.Bytes()
		v.Bytes = v.Bytes[max(0, declared.Offset-given.Offset)/step*step:][:step]
	}
	shift := declared.Offset - given.Offset
	if shift%p.Bytes != 0 && shift < 0 || shift%step != 0 && shift > 0 {
		return fieldTypeText(p), "a part of " + v.Type.String() + ", which starts at another byte"
	}
	if p.Bytes != step && !p.IsPointer && !v.IsBuffer() && !p.Type.Scalar.IsFloat() && !v.Type.Scalar.IsFloat() {
		return "", "" // an integer of another width, with padding beside it
	}
	if takes, gives = argumentMismatch(p, v); p.Bytes != step {
		takes, gives = fieldTypeText(p), fieldTypeText(signature.Parameter{IsPointer: v.IsBuffer(), Type: element.Type{Scalar: v.Type.Scalar, Components: 1}})
	}
	return takes, gives
}

func fieldTypeText(p signature.Parameter) string {
	if p.IsPointer {
		return "a pointer"
	}
	return p.Type.String()
}

// namesAreSwapped is true if both names are in both lists. Other names that differ are only the spec's own.
func (s structCheck) namesAreSwapped(declared signature.Field, given workload.Field) bool {
	return declared.Name != given.Name && declared.Offset == given.Offset &&
		slices.ContainsFunc(s.specFields, func(f workload.Field) bool { return f.Name == declared.Name }) &&
		slices.ContainsFunc(s.sourceFields, func(f signature.Field) bool { return f.Name == given.Name })
}

func (s structCheck) missingFields() (names []string) {
	for _, declared := range s.sourceFields {
		if !slices.ContainsFunc(s.specFields, func(given workload.Field) bool { return fieldsOverlap(declared, given) }) {
			names = append(names, declared.Name)
		}
	}
	return names
}

// SwappedArguments names those that the spec has in each other's places, going by the source's names for them.
func (c *Code) SwappedArguments(arguments []workload.Value) (names []string) {
	for i, v := range arguments {
		declared := c.Parameters[i].Name
		if v.Name != declared && slices.ContainsFunc(arguments, func(other workload.Value) bool { return other.Name == declared }) &&
			slices.ContainsFunc(c.Parameters, func(p signature.Parameter) bool { return p.Name == v.Name }) {
			names = append(names, v.Name)
		}
	}
	return names
}
