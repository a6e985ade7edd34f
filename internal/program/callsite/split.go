package callsite

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"path/filepath"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

// With -gsplit-dwarf a module keeps only its lines and addresses. Each unit's functions and calls are in a .dwo file.

// These are gcc's, from before DWARF 5.
const (
	attrGNUDwoName    dwarf.Attr = 0x2130
	attrGNUDwoID      dwarf.Attr = 0x2131
	attrGNURangesBase dwarf.Attr = 0x2132
	attrGNUAddrBase   dwarf.Attr = 0x2133
)

// addressTables are the sections of a module that its .dwo files refer to. They are nil if it has no such files.
type addressTables struct{ addresses, ranges, debugInfo []byte }

func addressTablesOf(file *elf.File) addressTables {
	if file.Section(".debug_addr") == nil {
		return addressTables{}
	}
	return addressTables{section(file, ".debug_addr"), section(file, ".debug_ranges"), section(file, ".debug_info")}
}

// section is nil if it is absent or damaged.
func section(file *elf.File, name string) (data []byte) {
	if s := file.Section(name); s != nil {
		data, _ = s.Data()
	}
	return data
}

func bytesFrom(data []byte, offset int64) []byte { return data[min(max(offset, 0), int64(len(data))):] }

// findDWO returns the rest of a unit, from where the compiler wrote it or from beside the module. It is nil if there is none of this build.
func (t addressTables) findDWO(skeleton *dwarf.Entry, folder, modulePath string) *dwarf.Data {
	name, isSplit := cmp.Or(skeleton.Val(dwarf.AttrDwoName), skeleton.Val(attrGNUDwoName)).(string)
	if !isSplit {
		return nil
	}
	beside := filepath.Dir(modulePath)
	for _, path := range []string{plainfile.ResolvePath(folder, name), plainfile.ResolvePath(beside, name), filepath.Join(beside, filepath.Base(name))} {
		if data := t.readDWO(skeleton, path); data != nil {
			return data
		}
	}
	return nil
}

// readDWO cuts each table to where the unit's part starts, since debug/dwarf cannot take those offsets from the skeleton.
func (t addressTables) readDWO(skeleton *dwarf.Entry, path string) *dwarf.Data {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // it was only read
	addressesAt, _ := cmp.Or(skeleton.Val(dwarf.AttrAddrBase), skeleton.Val(attrGNUAddrBase)).(int64)
	rangesAt, _ := skeleton.Val(attrGNURangesBase).(int64)
	info, offsets := section(file, ".debug_info.dwo"), section(file, ".debug_str_offsets.dwo")
	const offsetsHeaderBytes, rangeListsHeaderBytes = 8, 12
	if skeleton.Tag == dwarf.TagSkeletonUnit {
		offsets = bytesFrom(offsets, offsetsHeaderBytes)
	}
	abbreviations := withStandardForms(section(file, ".debug_abbrev.dwo"))
	data, err := dwarf.New(abbreviations, nil, nil, info, nil, nil, bytesFrom(t.ranges, rangesAt), section(file, ".debug_str.dwo"))
	if err != nil {
		return nil
	}
	for name, content := range map[string][]byte{
		".debug_addr": bytesFrom(t.addresses, addressesAt), ".debug_str_offsets": offsets,
		".debug_rnglists": bytesFrom(section(file, ".debug_rnglists.dwo"), rangeListsHeaderBytes),
	} {
		_ = data.AddSection(name, content) // it takes any bytes
	}
	head, err := data.Reader().Next()
	if err != nil || head == nil || unitID(info, head) != unitID(t.debugInfo, skeleton) {
		return nil
	}
	return data
}

// unitID is the same for a skeleton and the .dwo file that was written with it. DWARF 5 has it just before the unit's first entry.
func unitID(info []byte, head *dwarf.Entry) any {
	const idBytes = 8
	id := bytesFrom(info, int64(head.Offset)-idBytes)
	return cmp.Or(head.Val(attrGNUDwoID), any(string(lists.First(id, idBytes))))
}

// withStandardForms replaces gcc's two forms of index by DWARF 5's, which are read alike. Each keeps its two bytes.
func withStandardForms(abbreviations []byte) []byte {
	const gnuAddressIndex, gnuStringIndex, addressIndex, stringIndex, implicitConstant = 0x1f01, 0x1f02, 0x1b, 0x1a, 0x21
	reader := bytes.NewReader(abbreviations)
	next := func() uint64 {
		n, _ := binary.ReadUvarint(reader) // 0 at the end, which also ends each list
		return n
	}
	for reader.Len() > 0 {
		if code := next(); code == 0 {
			continue
		}
		next() // the tag
		next() // whether it has children
		for attribute, form := next(), next(); attribute != 0; attribute, form = next(), next() {
			read := abbreviations[:len(abbreviations)-reader.Len()]
			switch form {
			case gnuAddressIndex:
				copy(read[len(read)-2:], []byte{0x80 | addressIndex, 0})
			case gnuStringIndex:
				copy(read[len(read)-2:], []byte{0x80 | stringIndex, 0})
			case implicitConstant:
				next()
			}
		}
	}
	return abbreviations
}
