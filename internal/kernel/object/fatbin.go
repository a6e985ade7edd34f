package object

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

var fatbinMagic = []byte{0x50, 0xed, 0x55, 0xba}

const (
	fatbinHeaderBytes, memberHeaderBytes = 16, 64
	ptxMember, cubinMember               = 1, 2
	lz4Flag, zstdFlag                    = 0x2000, 0x8000
)

var errCutShort = errors.New("is a fatbin that is cut short; compile it again")

// member is one architecture's PTX or cubin.
type member struct {
	arch          int
	flags         uint64
	whole, data   []byte // with its header, and without
	expandedBytes uint64
}

// readFatbin leaves the choice of code to the driver. It reads the newest PTX that the GPU can compile, or else a cubin.
func readFatbin(data []byte, arch int) (*Object, error) {
	members, err := fatbinMembers(data)
	if err != nil {
		return nil, err
	}
	var chosen *member
	for _, kind := range []uint16{ptxMember, cubinMember} {
		for _, m := range members[kind] {
			if m.arch <= arch && (chosen == nil || m.arch > chosen.arch) {
				chosen = &m
			}
		}
		if chosen != nil {
			break
		}
	}
	// Whether newer code can run is for the driver to say.
	if all := slices.Concat(members[cubinMember], members[ptxMember]); chosen == nil && len(all) > 0 {
		chosen = &all[0]
	}
	if chosen == nil {
		return nil, errors.New("is a fatbin with neither PTX nor a cubin in it; compile it without -dlto")
	}
	content, err := chosen.expand()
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

// ForGPU returns an image without the code for other architectures, and the variables of the code that the driver loads from it.
func ForGPU(image []byte, arch int) ([]byte, []ptx.Variable, error) {
	loaded := image
	if bytes.HasPrefix(image, fatbinMagic) {
		members, err := fatbinMembers(image)
		if err != nil {
			return nil, nil, err
		}
		cubins := slices.DeleteFunc(members[cubinMember], func(m member) bool { return m.arch > arch || m.arch/10 != arch/10 })
		kept := slices.Concat(newest(cubins), newest(slices.DeleteFunc(members[ptxMember], func(m member) bool { return m.arch > arch })))
		if len(kept) == 0 {
			return nil, nil, errors.New("has neither PTX nor a cubin for this GPU; compile it without -dlto")
		}
		image = slices.Clone(image[:fatbinHeaderBytes])
		for _, m := range kept {
			image = append(image, m.whole...)
		}
		le.PutUint64(image[8:], uint64(len(image)-fatbinHeaderBytes))
		if loaded, err = kept[0].expand(); err != nil {
			return nil, nil, fmt.Errorf("cannot be expanded (%w); compile it with --no-compress", err)
		}
	}
	o, err := Read(loaded, arch)
	if err != nil {
		return nil, nil, err
	}
	return image, o.Variables, nil
}

// newest keeps several where one is for sm_90 and another for sm_90a.
func newest(members []member) []member {
	arch := 0
	for _, m := range members {
		arch = max(arch, m.arch)
	}
	return slices.DeleteFunc(members, func(m member) bool { return m.arch < arch })
}

func fatbinMembers(data []byte) (map[uint16][]member, error) {
	if len(data) < fatbinHeaderBytes || le.Uint64(data[8:]) > uint64(len(data)-fatbinHeaderBytes) {
		return nil, errCutShort
	}
	members := map[uint16][]member{}
	for rest := data[fatbinHeaderBytes:][:le.Uint64(data[8:])]; len(rest) > 0; {
		if len(rest) < memberHeaderBytes {
			return nil, errCutShort
		}
		kind, header, size, compressed := le.Uint16(rest), uint64(le.Uint32(rest[4:])), le.Uint64(rest[8:]), uint64(le.Uint32(rest[16:]))
		if header < memberHeaderBytes || header > uint64(len(rest)) || size > uint64(len(rest))-header || compressed > size {
			return nil, errCutShort
		}
		m := member{arch: int(le.Uint32(rest[28:])), flags: le.Uint64(rest[40:]), whole: rest[:header+size], data: rest[header:][:size], expandedBytes: le.Uint64(rest[56:])}
		if m.flags&(lz4Flag|zstdFlag) != 0 {
			m.data = m.data[:compressed]
		}
		members[kind], rest = append(members[kind], m), rest[header+size:]
	}
	return members, nil
}

func (m member) expand() ([]byte, error) {
	switch {
	case m.flags&(lz4Flag|zstdFlag) == 0:
		return m.data, nil
	case m.expandedBytes > limit.CodeBytes:
		return nil, fmt.Errorf("a part claims %d bytes, and the limit is %s", m.expandedBytes, count.Bytes(limit.CodeBytes))
	case m.flags&lz4Flag != 0:
		expanded := make([]byte, m.expandedBytes)
		n, err := lz4.UncompressBlock(m.data, expanded)
		return expanded[:n], err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(limit.CodeBytes))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(m.data, nil)
}
