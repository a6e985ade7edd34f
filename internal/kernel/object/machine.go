package object

import (
	"debug/elf"
	"strings"
)

// This file reads a cubin's instructions and relocations. NVIDIA does not document the first, so the tests hold them against PTX.

// From compute capability 7.0 on, an instruction has 16 bytes. One opcode reads a special register, whose number is in a fixed place.
const (
	instructionBytes, opcodeMask           = 16, 0xfff
	readSpecialOpcode, specialRegisterByte = 0x919, 9
	threadIdxXRegister                     = 0x21
)

func dataUnlessCompressed(section *elf.Section) []byte {
	if section.Flags&elf.SHF_COMPRESSED != 0 { // no compiler writes that, and it could expand without end
		return nil
	}
	data, _ := section.Data() // a damaged section tells nothing
	return data
}

// unreadThreadIdxSides looks in the device functions too, which relocatable code has in sections of their own.
func unreadThreadIdxSides(file *elf.File, kernel *elf.Section) (ignored [3]bool) {
	var read [3]bool
	for _, section := range file.Sections {
		name, isCode := strings.CutPrefix(section.Name, ".text.")
		if !isCode || section != kernel && file.Section(".nv.constant0."+name) != nil {
			continue
		}
		for code := dataUnlessCompressed(section); len(code) >= instructionBytes; code = code[instructionBytes:] {
			if side := int(code[specialRegisterByte]) - threadIdxXRegister; le.Uint16(code)&opcodeMask == readSpecialOpcode && side >= 0 && side < len(read) {
				read[side] = true
			}
		}
	}
	if read == [3]bool{} { // so the instructions may be of another form
		return ignored
	}
	return [3]bool{!read[0], !read[1], !read[2]}
}

// findFunctionPointerOffsets returns the places in each section of variables that the loader fills with a device function's address.
func findFunctionPointerOffsets(file *elf.File, symbols []elf.Symbol) map[elf.SectionIndex][]uint64 {
	found := map[elf.SectionIndex][]uint64{}
	for _, section := range file.Sections {
		each := map[elf.SectionType]int{elf.SHT_REL: 16, elf.SHT_RELA: 24}[section.Type] //nolint:misspell // ELF's name
		if each == 0 || int(section.Info) >= len(file.Sections) || !strings.HasPrefix(file.Sections[section.Info].Name, ".nv.") {
			continue
		}
		for data := dataUnlessCompressed(section); len(data) >= each; data = data[each:] {
			i := int(elf.R_SYM64(le.Uint64(data[8:]))) - 1
			if i >= 0 && i < len(symbols) && elf.ST_TYPE(symbols[i].Info) == elf.STT_FUNC && symbols[i].Section != elf.SHN_UNDEF {
				found[elf.SectionIndex(section.Info)] = append(found[elf.SectionIndex(section.Info)], le.Uint64(data))
			}
		}
	}
	return found
}
