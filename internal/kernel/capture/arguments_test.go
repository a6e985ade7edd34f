package capture

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

func TestOtherArgumentsKeepTheSavedPointers(t *testing.T) {
	word := func(value uint64) []byte { return binary.LittleEndian.AppendUint64(nil, value) }
	// An int, a pointer, and a struct of an end pointer and an int.
	arguments := func(n, start, end, m uint64) [][]byte {
		return [][]byte{word(n)[:4], word(start), slices.Concat(word(end), word(m)[:4])}
	}
	packed := func(n, start, end, m uint64) []byte { return slices.Concat(word(n), word(start), word(end), word(m)) }
	c := &Capture{Arguments: arguments(1, base, base+64, 2), Regions: []workload.Region{{Address: base, Bytes: 64}}}

	const elsewhere = base + 4096
	c.AddOtherArgumentSets([][]byte{packed(1, elsewhere, elsewhere+64, 2), packed(3, elsewhere, 0, 4), packed(3, base, base+64, 4), word(5)})
	assert.Equal(t, [][][]byte{arguments(3, base, base+64, 4), arguments(5, base, base+64, 2)}, c.OtherArgumentSets)

	for n := range uint64(20) {
		c.AddOtherArgumentSets([][]byte{word(n)})
	}
	assert.Len(t, c.OtherArgumentSets, maxOtherArgumentSets)
}
