package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
)

// maxListedFields keeps a draft readable, and within a spec's limits.
const maxListedFields = 200

// canListFields reports whether a spec's own layout can put each of a struct's fields in its place, which in a packed one it cannot.
func canListFields(p signature.Parameter) bool {
	return p.Type.Components == 0 && len(p.Fields) > 0 && len(p.Fields) <= maxListedFields &&
		!slices.ContainsFunc(p.Fields, func(f signature.Field) bool { return f.Offset%fieldAlignment(f) != 0 || p.Bytes%fieldAlignment(f) != 0 })
}

func fieldAlignment(f signature.Field) int {
	switch {
	case f.IsPointer:
		return f.Bytes
	case f.Type.Components == 0:
		return 1
	}
	return f.Type.Alignment()
}

// problemSizeNamesIn names the numbers that may size the problem.
func problemSizeNamesIn(p signature.Parameter) (names []string) {
	if mayBeProblemSize(p) {
		return []string{p.Name}
	}
	for _, f := range p.Fields {
		if canListFields(p) && mayBeProblemSize(f.Parameter) && f.ArrayLength == 1 {
			names = append(names, p.Name+"."+f.Name)
		}
	}
	return names
}

// draftFields lists the fields of inner structs with the others, and adds padding wherever a spec would not by itself.
func draftFields(p signature.Parameter, oneInteger bool) (fields []argument) {
	end, widest := 0, 1
	padTo := func(offset, unit int) {
		if offset-end >= unit {
			fields = append(fields, argument{name: fmt.Sprint("padding_", end), yamlKeys: "type: u8, value: " + zeroListYAML(offset-end)})
		}
	}
	for _, f := range p.Fields {
		padTo(f.Offset, fieldAlignment(f))
		name := cmp.Or(f.Name, fmt.Sprint("bytes_", f.Offset))
		f.Name = p.Name + "." + name
		a := draftArgument(f.Parameter, oneInteger)
		switch {
		case !f.IsPointer && f.Type.Components == 0:
			a = argument{yamlKeys: "type: u8, value: " + zeroListYAML(f.Bytes), todo: "is a union or a bit field, so it is given as bytes"}
		case f.ArrayLength > 1:
			a = argument{yamlKeys: fmt.Sprintf("type: %s, value: %s", f.Type, zeroListYAML(f.ArrayLength*f.Type.Components)), todo: fmt.Sprintf("(%s[%d]) has no obvious values", f.CType, f.ArrayLength)}
		}
		a.name = name
		fields, end, widest = append(fields, a), f.Offset+f.ArrayLength*f.Bytes, max(widest, fieldAlignment(f))
	}
	padTo(p.Bytes, widest)
	return fields
}

func zeroListYAML(n int) string { return "[" + strings.Repeat("0, ", max(n-1, 0)) + "0]" }
