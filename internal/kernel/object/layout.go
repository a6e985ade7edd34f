package object

import (
	"debug/dwarf"
	"fmt"
	"strings"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/limit"
)

// StructLayouts are the fields of a kernel's structs. What is no struct, or has too many fields, has none.
type StructLayouts struct {
	Parameters [][]signature.Field
	Variables  map[string][]signature.Field // by symbol
}

// attrLinkageName is DW_AT_MIPS_linkage_name, where NVIDIA's compilers put the symbol.
const attrLinkageName dwarf.Attr = 0x2007

// ReadStructLayouts reads the debug information of a cubin that was compiled with -G.
func ReadStructLayouts(cubin []byte, entry string) (StructLayouts, error) {
	l := StructLayouts{Variables: map[string][]signature.Field{}}
	data, err := debugInfo(cubin)
	if err != nil {
		return l, err
	}
	inKernel := false
	for reader := data.Reader(); ; {
		e, err := reader.Next()
		if e == nil || err != nil {
			return l, err
		}
		symbol, _ := e.Val(attrLinkageName).(string)
		switch {
		case e.Tag == dwarf.TagFormalParameter && inKernel:
			l.Parameters = append(l.Parameters, fieldsOf(data, e))
		case e.Tag == dwarf.TagVariable && symbol != "":
			l.Variables[symbol], inKernel = fieldsOf(data, e), false
		default:
			inKernel = e.Tag == dwarf.TagSubprogram && symbol == entry
		}
	}
}

// debugInfo does without elf.File.DWARF, which knows no relocations for CUDA. Types need none.
func debugInfo(cubin []byte) (*dwarf.Data, error) {
	file, err := openCubin(cubin)
	if err != nil {
		return nil, err
	}
	var sections [3][]byte
	for i, name := range []string{".debug_abbrev", ".debug_info", ".debug_str"} {
		if section := file.Section(name); section != nil {
			if sections[i], err = section.Data(); err != nil {
				return nil, err
			}
		}
	}
	return dwarf.New(sections[0], nil, nil, sections[1], nil, nil, nil, sections[2])
}

func fieldsOf(data *dwarf.Data, e *dwarf.Entry) []signature.Field {
	offset, _ := e.Val(dwarf.AttrType).(dwarf.Offset)
	t, err := data.Type(offset)
	if err != nil {
		return nil
	}
	t, _ = underlyingType(t)
	if _, isStruct := t.(*dwarf.StructType); !isStruct {
		return nil
	}
	var fields []signature.Field
	addFields(&fields, "", 0, t)
	if len(fields) > limit.SpecNames {
		return nil
	}
	return fields
}

// underlyingType drops typedefs and qualifiers.
func underlyingType(t dwarf.Type) (_ dwarf.Type, isConst bool) {
	for {
		switch wrapped := t.(type) {
		case *dwarf.TypedefType:
			t = wrapped.Type
		case *dwarf.QualType:
			t, isConst = wrapped.Type, isConst || wrapped.Qual == "const"
		default:
			return t, isConst
		}
	}
}

func addFields(fields *[]signature.Field, name string, offset int, t dwarf.Type) {
	t, _ = underlyingType(t)
	item, items := t, 1
	for array, ok := item.(*dwarf.ArrayType); ok; array, ok = item.(*dwarf.ArrayType) {
		item, _ = underlyingType(array.Type)
		items *= int(max(array.Count, 0))
	}
	f := signature.Field{Parameter: parameterOfType(item), Offset: offset, ArrayLength: items}
	f.Name = name
	record, _ := t.(*dwarf.StructType)
	switch {
	case items == 0:
	case f.Type.Components > 0 && !f.IsPointer, f.IsPointer && items == 1:
		*fields = append(*fields, f)
	case item != t:
		for i := 0; i < items && len(*fields) <= limit.SpecNames; i++ {
			addFields(fields, fmt.Sprintf("%s[%d]", name, i), offset+i*f.Bytes, item)
		}
	case record != nil && record.Kind != "union":
		for _, member := range record.Field {
			path := strings.TrimPrefix(name+"."+member.Name, ".")
			if member.Name == "" || strings.HasPrefix(member.Name, "__b_") { // a base class
				path = name
			}
			if member.BitSize != 0 {
				addBitField(fields, path, offset, member)
			} else {
				addFields(fields, path, offset+int(member.ByteOffset), member.Type)
			}
		}
	case f.Bytes > 0:
		*fields = append(*fields, f)
	}
}

// addBitField gives the bytes that it touches, as one field with any bit field that shares the first of them.
func addBitField(fields *[]signature.Field, name string, offset int, member *dwarf.StructField) {
	first := member.DataBitOffset
	if member.ByteSize != 0 { // counted from the top of its word
		first = 8*(member.ByteOffset+member.ByteSize) - member.BitOffset - member.BitSize
	}
	start, end := offset+int(first/8), offset+int(first+member.BitSize+7)/8
	if n := len(*fields) - 1; n >= 0 && (*fields)[n].Offset+(*fields)[n].Bytes > start {
		(*fields)[n].Bytes = end - (*fields)[n].Offset
		return
	}
	*fields = append(*fields, signature.Field{Parameter: signature.Parameter{Name: name, Bytes: end - start}, Offset: start, ArrayLength: 1})
}

func parameterOfType(t dwarf.Type) signature.Parameter {
	p := signature.Parameter{Bytes: int(t.Size())}
	if pointer, ok := t.(*dwarf.PtrType); ok {
		t, p.PointsToConst = underlyingType(pointer.Type)
		p.IsPointer, p.Bytes = true, 8
	}
	switch t := t.(type) {
	case *dwarf.StructType:
		p.CType = t.StructName
	case *dwarf.EnumType:
		p.CType, p.IsEnum = t.EnumName, true
		p.Type, _ = element.Parse(fmt.Sprint("i", 8*t.Size()))
		return p
	case *dwarf.PtrType:
		p.CType = t.Type.String() + "*"
	default:
		p.CType = t.Common().Name
	}
	p.Type, _ = element.FromC(p.CType)
	return p
}
