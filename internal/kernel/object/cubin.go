package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

// NVIDIA does not document these. The tests hold them against the PTX of the same kernels.
const (
	kernelSymbolFlag = 0x10 // in a symbol's st_other

	sizedAttributeFormat        = 4 // an attribute whose value is a length, followed by that many bytes
	requiredBlockAttribute      = 0x10
	parameterAttribute          = 0x17
	clusterAttribute            = 0x3d
	inClustersAttribute         = 0x3e
	gridCountsClustersAttribute = 0x5b
	largeParametersAttribute    = 0x45 // where the parameters take more than 4 KB
	barriersAttribute           = 0x4c
	// Before CUDA 13, the count of barriers is in the flags of the code's section.
	barriersShift, barriersMask = 20, 0x1f

	deviceDebugSection = ".nv_debug_info_reg_sass" // -G writes it, and -lineinfo does not
)

var le = binary.LittleEndian

func openCubin(data []byte) (*elf.File, error) {
	// Before CUDA 13 the header holds the toolkit's version where the format's belongs, and debug/elf refuses that.
	const versionAt = 20
	patched := bytes.Clone(data)
	if len(patched) >= versionAt+4 {
		le.PutUint32(patched[versionAt:], uint32(elf.EV_CURRENT))
	}
	return elf.NewFile(bytes.NewReader(patched))
}

func readCubin(data []byte) (*Object, error) {
	const damaged = "is a damaged cubin (%w); compile it again"
	file, err := openCubin(data)
	if err != nil {
		return nil, fmt.Errorf(damaged, err)
	}
	if file.Machine != elf.EM_CUDA {
		return nil, errors.New("holds code for a CPU; take its kernels out with cuobjdump -xelf all, or name the .cu file")
	}
	symbols, err := file.Symbols()
	if err != nil {
		return nil, fmt.Errorf(damaged, err)
	}
	code := findFunctionPointerOffsets(file, symbols)
	o := &Object{Image: data, CallsThroughPointers: len(code) > 0, cubinEntries: map[string]ptx.Entry{}}
	allocates := slices.ContainsFunc(symbols, func(symbol elf.Symbol) bool { return ptx.IsAllocator(symbol.Name) })
	for _, symbol := range symbols {
		switch kind := elf.ST_TYPE(symbol.Info); {
		case symbol.Section == elf.SHN_UNDEF:
		case kind == elf.STT_OBJECT:
			constant := int(symbol.Section) < len(file.Sections) && strings.HasPrefix(file.Sections[symbol.Section].Name, ".nv.constant")
			toCode := slices.ContainsFunc(code[symbol.Section], func(at uint64) bool { return at-symbol.Value < symbol.Size })
			o.Variables = append(o.Variables, ptx.Variable{Name: symbol.Name, Bytes: int(symbol.Size), InConstantMemory: constant, PointsToCode: toCode})
		case kind == elf.STT_FUNC && symbol.Other&kernelSymbolFlag != 0:
			o.Kernels = append(o.Kernels, symbol.Name)
			if o.cubinEntries[symbol.Name], err = cubinEntry(file, symbol.Name, allocates); err != nil {
				return nil, fmt.Errorf(damaged, err)
			}
		}
	}
	return o, nil
}

func cubinEntry(file *elf.File, name string, allocates bool) (ptx.Entry, error) {
	info, code := file.Section(".nv.info."+name), file.Section(".text."+name)
	if info == nil || code == nil {
		return ptx.Entry{}, fmt.Errorf("%s has no code or no attributes", name)
	}
	if info.Flags&elf.SHF_COMPRESSED != 0 { // no compiler writes that, and it could expand without end
		return ptx.Entry{}, fmt.Errorf("the attributes of %s are compressed", name)
	}
	entry := ptx.Entry{Barriers: int(code.Flags >> barriersShift & barriersMask), Debug: file.Section(deviceDebugSection) != nil}
	entry.UsesDeviceHeap, entry.IgnoresThreadIdx = allocates, unreadThreadIdxSides(file, code)
	data, err := info.Data()
	for len(data) >= 4 {
		format, attribute, value := data[0], data[1], int(le.Uint16(data[2:]))
		var payload []byte
		data = data[4:]
		if format == sizedAttributeFormat {
			if value > len(data) {
				return entry, fmt.Errorf("an attribute of %s is cut short", name)
			}
			payload, data = data[:value], data[value:]
		}
		switch {
		case attribute == barriersAttribute:
			entry.Barriers = value
		case attribute == inClustersAttribute:
			entry.InClusters = true
		case attribute == gridCountsClustersAttribute:
			entry.GridCountsClusters = true
		case len(payload) < 12:
		case attribute == clusterAttribute:
			entry.Cluster = decodeDim3(payload)
		case attribute == requiredBlockAttribute:
			entry.RequiredBlock = decodeDim3(payload)
		case attribute == parameterAttribute, attribute == largeParametersAttribute:
			ordinal, size := int(le.Uint16(payload[4:])), le.Uint32(payload[8:])>>18
			if attribute == largeParametersAttribute {
				size = uint32(le.Uint16(payload[8:]))
			}
			entry.Parameters = append(entry.Parameters, make([]ptx.Parameter, max(0, ordinal+1-len(entry.Parameters)))...)
			entry.Parameters[ordinal].Bytes = int(size)
		}
	}
	return entry, err
}

func decodeDim3(payload []byte) []int {
	return []int{int(le.Uint32(payload)), int(le.Uint32(payload[4:])), int(le.Uint32(payload[8:]))}
}
