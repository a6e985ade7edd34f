package object

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

var fatbinMagic = []byte{0x50, 0xed, 0x55, 0xba}

const (
	fatbinHeaderBytes, memberHeaderBytes = 16, 64
	ptxMember, cubinMember               = 1, 2
	lz4Flag, zstdFlag                    = 0x2000, 0x8000
	// These mark code for one architecture alone, as for sm_90a, and for one family, as for sm_100f.
	archOnlyFlag, familyOnlyFlag = 0x100000, 0x200000
)

var errTruncatedFatbin = errors.New("is a fatbin that is cut short; compile it again")

// fatbinMember is one architecture's PTX or cubin.
type fatbinMember struct {
	kind                      uint16
	arch                      int
	flags                     uint64
	headerAndPayload, payload []byte // with its header, and without
	decompressedBytes         uint64
}

// tegraArchs are the chips of Jetson, DRIVE and the like. Their cubins run on no other GPU, and they run no other's.
var tegraArchs = []int{32, 53, 62, 72, 87, 88, 101, 110}

// runsOn is true of PTX for any older GPU, and of a cubin for an older desktop GPU of the same major version.
func (m fatbinMember) runsOn(arch int) bool {
	ofOneFamily := m.flags&familyOnlyFlag != 0 || m.kind == cubinMember
	switch {
	case m.flags&archOnlyFlag != 0, ofOneFamily && (slices.Contains(tegraArchs, m.arch) || slices.Contains(tegraArchs, arch)):
		return m.arch == arch
	case ofOneFamily:
		return m.arch <= arch && m.arch/10 == arch/10
	}
	return m.arch <= arch
}

// readFatbin leaves the choice of code to the driver. It reads the newest PTX that the GPU can compile, or else a cubin.
func readFatbin(data []byte, arch int) (*Object, error) {
	members, err := fatbinMembers(data)
	if err != nil {
		return nil, err
	}
	// Whether other code can run is for the driver to say.
	choices := slices.Concat(newestRunnableOn(arch, members[ptxMember]), newestRunnableOn(arch, members[cubinMember]), members[cubinMember], members[ptxMember])
	if len(choices) == 0 {
		return nil, errors.New("is a fatbin with neither PTX nor a cubin in it; compile it without -dlto")
	}
	content, err := choices[0].decompress()
	if err != nil {
		return nil, fmt.Errorf("is a damaged fatbin (%w); compile it again", err)
	}
	o, err := readCubin(content)
	if err != nil {
		if o, err = ReadPTX(string(content)); err != nil {
			return nil, errors.New("is a damaged fatbin; compile it again")
		}
	}
	o.Image = data
	return o, nil
}

// TrimToArch returns an image without the code for other architectures, and the code that the driver loads from it.
func TrimToArch(image []byte, arch int) ([]byte, *Object, error) {
	loaded := image
	if bytes.HasPrefix(image, fatbinMagic) {
		members, err := fatbinMembers(image)
		if err != nil {
			return nil, nil, err
		}
		kept := slices.Concat(newestRunnableOn(arch, members[cubinMember]), newestRunnableOn(arch, members[ptxMember]))
		if len(kept) == 0 {
			return nil, nil, errors.New("has neither PTX nor a cubin for this GPU; compile it without -dlto, and with -rdc=true link it for this GPU")
		}
		image = slices.Clone(image[:fatbinHeaderBytes])
		for _, m := range kept {
			image = append(image, m.headerAndPayload...)
		}
		le.PutUint64(image[8:], uint64(len(image)-fatbinHeaderBytes))
		if loaded, err = kept[0].decompress(); err != nil {
			return nil, nil, fmt.Errorf("cannot be expanded (%w); compile it with --no-compress", err)
		}
	}
	o, err := Read(loaded, arch)
	return image, o, err
}

// newestRunnableOn returns the newest that run on an architecture. That is several where one is for sm_90 and another for sm_90a.
func newestRunnableOn(arch int, members []fatbinMember) []fatbinMember {
	members, newest := lists.Filter(members, func(m fatbinMember) bool { return m.runsOn(arch) }), 0
	for _, m := range members {
		newest = max(newest, m.arch)
	}
	return slices.DeleteFunc(members, func(m fatbinMember) bool { return m.arch < newest })
}

func fatbinMembers(data []byte) (map[uint16][]fatbinMember, error) {
	if len(data) < fatbinHeaderBytes || le.Uint64(data[8:]) > uint64(len(data)-fatbinHeaderBytes) {
		return nil, errTruncatedFatbin
	}
	members := map[uint16][]fatbinMember{}
	for rest := data[fatbinHeaderBytes:][:le.Uint64(data[8:])]; len(rest) > 0; {
		if len(rest) < memberHeaderBytes {
			return nil, errTruncatedFatbin
		}
		kind, header, size, compressed := le.Uint16(rest), uint64(le.Uint32(rest[4:])), le.Uint64(rest[8:]), uint64(le.Uint32(rest[16:]))
		if header < memberHeaderBytes || header > uint64(len(rest)) || size > uint64(len(rest))-header || compressed > size {
			return nil, errTruncatedFatbin
		}
		m := fatbinMember{kind: kind, arch: int(le.Uint32(rest[28:])), flags: le.Uint64(rest[40:]), decompressedBytes: le.Uint64(rest[56:])}
		m.headerAndPayload, m.payload = rest[:header+size], rest[header:][:size]
		if m.flags&(lz4Flag|zstdFlag) != 0 {
			m.payload = m.payload[:compressed]
		}
		members[kind], rest = append(members[kind], m), rest[header+size:]
	}
	return members, nil
}

func (m fatbinMember) decompress() ([]byte, error) {
	switch {
	case m.flags&(lz4Flag|zstdFlag) == 0:
		return m.payload, nil
	case m.decompressedBytes > limit.CodeBytes:
		return nil, fmt.Errorf("a part claims %d bytes, and the limit is %s", m.decompressedBytes, count.Bytes(limit.CodeBytes))
	case m.flags&lz4Flag != 0:
		expanded := make([]byte, m.decompressedBytes)
		n, err := lz4.UncompressBlock(m.payload, expanded)
		return expanded[:n], err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(limit.CodeBytes))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(m.payload, nil)
}
