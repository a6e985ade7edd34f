package callsite

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

// module is an executable or a shared library. One that cannot be read tells nothing.
type module struct {
	path      string
	symbols   []elf.Symbol // of its functions, by address
	debugData *dwarf.Data  // nil with no debug information
	tables    addressTables
	units     map[dwarf.Offset]*compileUnit
}

func openModule(path string) *module {
	m := &module{path: path, units: map[dwarf.Offset]*compileUnit{}}
	file, err := elf.Open(path)
	if err != nil {
		return m
	}
	defer func() { _ = file.Close() }() // it was only read
	symbols, _ := file.Symbols()        // a stripped file has none
	m.symbols = slices.DeleteFunc(symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0 })
	slices.SortFunc(m.symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	m.debugData, _ = file.DWARF() // nil if there is none
	m.tables = addressTablesOf(file)
	return m
}

func (m *module) symbolAt(address uint64) string {
	i, _ := slices.BinarySearchFunc(m.symbols, address+1, func(s elf.Symbol, address uint64) int { return cmp.Compare(s.Value, address) })
	if i == 0 || address-m.symbols[i-1].Value >= m.symbols[i-1].Size {
		return ""
	}
	return m.symbols[i-1].Name
}

// compileUnit is what one compiled file tells of its code.
type compileUnit struct {
	data          *dwarf.Data // that holds its entries
	compileFolder string
	files         []*dwarf.LineFile
	lines         []lineRange
	scopes        []scope // each before those inside it
	calls         []call
}

type lineRange struct {
	start, end uint64
	file       string
	line       int
}

// scope is a function, or a call that is inlined.
type scope struct {
	entry  *dwarf.Entry
	ranges [][2]uint64
}

func (s scope) hasAddress(address uint64) bool {
	return slices.ContainsFunc(s.ranges, func(r [2]uint64) bool { return address >= r[0] && address < r[1] })
}

type call struct {
	returnAddress uint64
	callee        dwarf.Offset // 0 for a call through a pointer
	isTailCall    bool
}

// These are gcc's, from before DWARF 5.
const (
	tagGNUCallSite  dwarf.Tag  = 0x4109
	attrGNUTailCall dwarf.Attr = 0x2115
)

func (m *module) unitAt(address uint64) *compileUnit {
	if m.debugData == nil {
		return nil
	}
	reader := m.debugData.Reader()
	head, err := reader.SeekPC(address)
	if err != nil {
		return nil
	}
	if m.units[head.Offset] == nil {
		u := &compileUnit{data: m.debugData}
		u.compileFolder, _ = head.Val(dwarf.AttrCompDir).(string)
		u.readLines(m.debugData, head)
		if split := m.tables.findDWO(head, u.compileFolder, m.path); split != nil {
			u.data, reader = split, split.Reader()
			_, _ = reader.Next() // the unit's own entry; after an error there are no scopes
		}
		u.readScopes(reader)
		m.units[head.Offset] = u
	}
	return m.units[head.Offset]
}

// readLines does not use LineReader.SeekPC, which takes the sequences to be in the order of their addresses. gcc puts main's last.
func (u *compileUnit) readLines(data *dwarf.Data, head *dwarf.Entry) {
	lines, err := data.LineReader(head)
	if lines == nil || err != nil {
		return
	}
	for at, next := (dwarf.LineEntry{}), (dwarf.LineEntry{}); lines.Next(&next) == nil; at = next {
		if at.File != nil && !at.EndSequence && next.Address > at.Address {
			u.lines = append(u.lines, lineRange{at.Address, next.Address, at.File.Name, at.Line})
		}
	}
	u.files = lines.Files()
}

func (u *compileUnit) readScopes(reader *dwarf.Reader) {
	for entry, err := reader.Next(); err == nil && entry != nil; entry, err = reader.Next() {
		switch entry.Tag {
		case dwarf.TagCompileUnit, dwarf.TagSkeletonUnit: // the next
			return
		case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine:
			if ranges, _ := u.data.Ranges(entry); len(ranges) > 0 { // a declaration has none
				u.scopes = append(u.scopes, scope{entry, ranges})
			}
		case dwarf.TagCallSite, tagGNUCallSite:
			c := call{isTailCall: cmp.Or(entry.Val(dwarf.AttrCallTailCall), entry.Val(attrGNUTailCall)) == true}
			c.returnAddress, _ = cmp.Or(entry.Val(dwarf.AttrCallReturnPC), entry.Val(dwarf.AttrLowpc)).(uint64)
			c.callee, _ = cmp.Or(entry.Val(dwarf.AttrCallOrigin), entry.Val(dwarf.AttrAbstractOrigin)).(dwarf.Offset)
			if start, isGiven := entry.Val(dwarf.AttrCallPC).(uint64); isGiven && c.returnAddress == 0 { // as clang has it for a jump
				c.returnAddress = start + 1
			}
			u.calls = append(u.calls, c)
		}
	}
}

// scopesAt returns the function at an address, and then the calls that are inlined there.
func (u *compileUnit) scopesAt(address uint64) []scope {
	return lists.Filter(u.scopes, func(s scope) bool { return s.hasAddress(address) })
}

// framesAt returns the call that returns to an address, and those that it is inlined into, innermost first.
func (m *module) framesAt(returns uint64) (frames []Frame) {
	at, address := Address{m.path, returns}, returns-1 // the byte before is in the call
	var scopes []scope
	u, i := m.unitAt(address), -1
	if u != nil {
		scopes, i = u.scopesAt(address), slices.IndexFunc(u.lines, func(l lineRange) bool { return address >= l.start && address < l.end })
	}
	if i < 0 || len(scopes) == 0 {
		return []Frame{{Address: at, Function: signature.DemangledName(m.symbolAt(address))}}
	}
	for _, s := range scopes {
		file, _ := s.entry.Val(dwarf.AttrCallFile).(int64)
		line, _ := s.entry.Val(dwarf.AttrCallLine).(int64)
		if len(frames) > 0 && int(file) < len(u.files) && u.files[file] != nil {
			frames[0].File, frames[0].Line = plainfile.ResolvePath(u.compileFolder, u.files[file].Name), int(line)
		}
		function := u.attribute(s.entry.Offset, dwarf.AttrName)
		frames = slices.Insert(frames, 0, Frame{at, function, plainfile.ResolvePath(u.compileFolder, u.lines[i].file), u.lines[i].line})
	}
	return frames
}

// attribute looks in a function's entry, and in the declarations behind it.
func (u *compileUnit) attribute(function dwarf.Offset, wanted dwarf.Attr) string {
	for reader, hops := u.data.Reader(), 0; function != 0 && hops < 4; hops++ {
		reader.Seek(function)
		entry, _ := reader.Next()
		if entry == nil {
			break
		}
		if text, ok := entry.Val(wanted).(string); ok {
			return text
		}
		function, _ = cmp.Or(entry.Val(dwarf.AttrAbstractOrigin), entry.Val(dwarf.AttrSpecification)).(dwarf.Offset)
	}
	return ""
}
