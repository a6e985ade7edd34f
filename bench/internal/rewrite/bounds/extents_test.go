package bounds

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func words(values ...uint64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

func TestExtentsAreMeasuredOnlyOfAKernelThatKeepsToItsArguments(t *testing.T) {
	for body, isMeasured := range map[string]bool{
		"@q ld.global.u32 r, [y+8]; @!q st.global.u32 [y], r; st.u32 [y+4], r;":                                true,
		"mov.u32 s, tile; ld.volatile.shared.u32 r, [s]; st.local.u32 [depot], r;":                             true,
		"ld.global.u64 p, [y]; ld.u32 r, [p];":                                                                 false,
		"add.u64 p, a, i; ld.global.cs.u32 r, [p];":                                                            true,
		"ld.global.u32 r, [table];":                                                                            false,
		"ld.const.u32 r, [taps+4];":                                                                            false,
		"spin: ld.volatile.global.u32 r, [y]; setp.eq.u32 q, r, 0; @q bra spin; bar.sync 0; bar.warp.sync -1;": true,
		"bar.sync 1, 64;": false,
		"ld.global.u64 p, [y]; setp.lt.u64 q, y, p;":                  false,
		"mov.u32 s, tile; cp.async.ca.shared.global [s], [y], 16, r;": false,
		".param .u64 to; st.param.u64 [to], y; call store, (to);":     false,
	} {
		t.Run(body, func(t *testing.T) {
			c, err := NewExtentsCopy(kernelWith(body), "k", 64, Bounds{[]Allocation{{Start: 1 << 40, Bytes: 64}}, [][]byte{words(1 << 40), words(1 << 40), words(1)}})
			require.Equal(t, isMeasured, err == nil, err)
			if isMeasured {
				assemble(t, c.PTX)
			}
		})
	}
}

func TestAnExtentHoldsItsPointerAndStaysInItsAllocation(t *testing.T) {
	const start, unit = 1<<40 + 512, extentUnit
	b := Bounds{Allocations: []Allocation{{Start: start, Bytes: 9 * unit}}, Arguments: [][]byte{words(start + unit), words(start + 9*unit - 8), words(1)}}
	text := kernelWith("ld.global.u32 r, [x]; @q st.global.u32 [y], r;")
	c, err := NewExtentsCopy(text, "k", 64, b)
	require.NoError(t, err)
	reached := words(0, 0, ^uint64(1<<40), 1<<40+3*unit-1, 0, 0)
	assert.Equal(t, []Extent{{0, 0, 3*unit - 512}, {0, 9*unit - 512, 9 * unit}}, c.Extents(b, reached))

	b.Arguments[1] = words(1 << 30)
	_, err = NewExtentsCopy(text, "k", 64, b)
	assert.ErrorContains(t, err, "none of the allocations")
}
