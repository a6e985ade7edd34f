package capture

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

func TestOnlyTheUsedPartsOfAPoolAreSaved(t *testing.T) {
	const mib = 1 << 20
	part := func(from, to uint64) Span { return Span{base + from*mib, base + to*mib} }
	for name, c := range map[string]struct {
		poolMiB     uint64
		used, saved []Span
	}{
		"parts that meet are joined": {40, []Span{part(8, 9), part(0, 1), part(7, 8)}, []Span{part(0, 1), part(7, 9)}},
		"most of it is used":         {40, []Span{part(0, 21)}, []Span{part(0, 40)}},
		"the parts are not known":    {40, nil, []Span{part(0, 40)}},
		"it is too small for a pool": {16, []Span{part(0, 1)}, []Span{part(0, 16)}},
	} {
		t.Run(name, func(t *testing.T) {
			p := &program{memory: [][]byte{make([]byte, c.poolMiB*mib)}}
			p.launch = func() { p.memory[0][8*mib+5] = 1 }
			saved := &Capture{Dir: filepath.Join(t.TempDir(), "k"), Symbol: "k", Launch: workload.Geometry{Grid: dim.Of(1), Block: dim.Of(32)}}
			require.NoError(t, saved.SaveLaunch(p, SaveOptions{
				MemoryLimits: MemoryLimits{AllowedBytes: 1 << 30, GPUBytes: 1 << 32}, Arch: 90, Code: &CodeReader{},
				FindPoolParts: func(PoolLaunch) ([]Span, error) { return c.used, nil },
			}))
			assert.Equal(t, c.saved, lists.Map(saved.Regions, SpanOf))
			written := saved.Regions[len(saved.Regions)-1]
			assert.EqualValues(t, base+8*mib, written.Address+uint64(written.Changes[0].RegionOffset))
			_, err := Load(saved.Dir)
			assert.NoError(t, err)
		})
	}
}

func TestAPointerToAnEndMovesWithItsAllocation(t *testing.T) {
	from, next := Span{base, base + 512}, Span{base + 512, base + 1024}
	for end, others := range map[uint64][]Span{1<<40 + 512: nil, base + 512: {next}} {
		arguments := [][]byte{pointers(base+8, base+512, 7)}
		MovePointers(arguments, from, 1<<40, others)
		assert.Equal(t, pointers(1<<40+8, end, 7), arguments[0])
	}
}
