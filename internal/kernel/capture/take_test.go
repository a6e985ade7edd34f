package capture

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

const base = 0x7f00_0000_0000

// program has an allocation every 64 MiB from base.
type program struct {
	memory [][]byte
	launch func()
}

func addressOf(allocation int) uint64 { return base + uint64(allocation)<<26 }

func pointers(addresses ...uint64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, addresses)
	return data
}

func (*program) Code() ([]byte, error)        { return []byte(".version 8.0\n.entry k() {\n}\n"), nil }
func (*program) Arguments() ([][]byte, error) { return [][]byte{pointers(base + 8)}, nil }
func (*program) AddressSpace() ([]Span, error) {
	return []Span{{1 << 40, 1 << 41}, {base, base + 1<<40}}, nil
}
func (*program) Variable(string) (Span, error) { return Span{}, nil }

func (p *program) Allocation(address uint64) (Allocation, error) {
	if i := int((address - base) >> 26); address >= base && i < len(p.memory) {
		return Allocation{Span: Span{addressOf(i), addressOf(i) + uint64(len(p.memory[i]))}}, nil
	}
	return Allocation{}, nil
}

func (p *program) Read(span Span, visit func([]byte) error) (err error) {
	for piece := range slices.Chunk(p.memory[(span.Start-base)>>26][span.Start%(1<<26):][:span.bytes()], 1<<20) {
		if err == nil {
			err = visit(piece)
		}
	}
	return err
}

func (*program) InGraph() bool                       { return false }
func (*program) Rewind([]Span) (func() error, error) { return nil, os.ErrInvalid }

func (p *program) Launch() error {
	p.launch()
	return nil
}

func take(t *testing.T, p *program, room MemoryLimits) (*Capture, error) {
	c := &Capture{Dir: filepath.Join(t.TempDir(), "k"), Symbol: "k", Launch: workload.Geometry{Grid: dim.Of(1), Block: dim.Of(32)}}
	return c, c.SaveLaunch(p, SaveOptions{MemoryLimits: room, Arch: 90, Code: &CodeReader{}})
}

// programWithStruct passes two pointers, and its kernel loads the second.
type programWithStruct struct{ program }

func (*programWithStruct) Code() ([]byte, error) {
	return []byte(".version 8.0\n.entry k(.param .align 8 .b8 p[16]) {\nld.param.u64 %rd1, [p+8];\n}\n"), nil
}
func (*programWithStruct) Arguments() ([][]byte, error) {
	return [][]byte{pointers(addressOf(0), addressOf(1))}, nil
}

func TestAPointerThatIsNeverLoadedIsNotFollowed(t *testing.T) {
	for keepsUnread, regions := range map[bool]int{false: 1, true: 2} {
		c := &Capture{Dir: filepath.Join(t.TempDir(), "k"), Symbol: "k"}
		p := &programWithStruct{program{[][]byte{make([]byte, 64), make([]byte, 64)}, func() {}}}
		require.NoError(t, c.SaveLaunch(p, SaveOptions{MemoryLimits{AllowedBytes: 1 << 20, GPUBytes: 1 << 30}, 90, &CodeReader{}, keepsUnread, nil}))
		require.Len(t, c.Regions, regions)
		assert.Equal(t, addressOf(1), c.Regions[regions-1].Address)
		assert.Equal(t, pointers(addressOf(0), addressOf(1)), c.Arguments[0])
	}
}

func TestTakeFollowsPointersAndKeepsWhatChanged(t *testing.T) {
	// The last pointer comes after more different ones than are gathered at once.
	var table []uint64
	for i := range uint64(2 * maxUnknownPointers) {
		table = append(table, addressOf(1)+256*i)
	}
	p := &program{memory: [][]byte{
		pointers(append(table, addressOf(2), 1<<40+8)...), make([]byte, 256*len(table)), pointers(addressOf(3), base), make([]byte, 5*chunkBytes+3), {1},
	}}
	before := slices.Clone(p.memory[3])
	p.launch = func() { p.memory[3][chunkBytes], p.memory[3][2*chunkBytes], p.memory[3][5*chunkBytes+2] = 1, 2, 3 }
	taken, err := take(t, p, MemoryLimits{AllowedBytes: 1 << 30, GPUBytes: 1 << 40})
	require.NoError(t, err)
	c, err := Load(taken.Dir)
	require.NoError(t, err)
	require.Len(t, c.Regions, 4, "nothing points to the fifth")
	output := c.Regions[3]
	assert.Equal(t, []workload.ChangedRange{{RegionOffset: chunkBytes, Bytes: 2 * chunkBytes}, {RegionOffset: 5 * chunkBytes, Bytes: 3, FileOffset: 2 * chunkBytes}}, output.Changes)
	first, _ := os.ReadFile(filepath.Join(c.Dir, beforeFileName))
	changes, _ := os.ReadFile(filepath.Join(c.Dir, afterFileName))
	rebuilt := first[output.FileOffset:][:output.Bytes]
	assert.True(t, bytes.Equal(before, rebuilt))
	for _, change := range output.Changes {
		copy(rebuilt[change.RegionOffset:], changes[change.FileOffset:][:change.Bytes])
	}
	assert.True(t, bytes.Equal(p.memory[3], rebuilt))
}

func TestTakeChecksForRoomBeforeTheLaunch(t *testing.T) {
	c, err := take(t, &program{memory: [][]byte{make([]byte, 1024)}}, MemoryLimits{AllowedBytes: 1 << 20, GPUBytes: 3000})
	require.ErrorContains(t, err, "the GPU has no room")
	assert.NoDirExists(t, c.Dir)

	full := &captureWriter{limits: MemoryLimits{AllowedBytes: 1 << 20, GPUBytes: 1 << 20}, freeDiskBytes: 2000}
	assert.ErrorContains(t, full.addRegion(&regionBeingSaved{span: Span{base, base + 1024}}), "the disk has 2 KiB free")
}

func TestContentTellsFloatsFromIntegers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		stored, want element.Scalar
		value        func() float64
	}{
		"floats":        {element.F32, element.F32, random.NormFloat64},
		"doubles":       {element.F64, element.F64, random.NormFloat64},
		"whole doubles": {element.F64, element.F64, func() float64 { return float64(random.IntN(1000)) }},
		"indices":       {element.I32, 0, func() float64 { return float64(random.IntN(1 << 26)) }},
		"long indices":  {element.I64, 0, func() float64 { return float64(random.IntN(1 << 40)) }},
		"hashes":        {element.U32, 0, func() float64 { return float64(random.Uint32()) }},
		"zeros":         {element.F32, 0, func() float64 { return 0 }},
	} {
		var data []byte
		for range 4096 {
			data = c.stored.AppendEncoded(data, c.value())
		}
		var votes floatVotes
		votes.add(data)
		assert.Equal(t, c.want, votes.likelyType(), name)
	}
}
