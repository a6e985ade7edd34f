package memory

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPointerIntoARangeOrToItsEndIsFound(t *testing.T) {
	ranges := []Range{{At: 1 << 30, Bytes: 8}, {At: 1 << 40, Bytes: 64}}
	for word, want := range map[uint64]bool{0: false, 1<<40 - 1: false, 1 << 40: true, 1<<40 + 64: true, 1<<40 + 65: false} {
		assert.Equal(t, want, pointsInto(append(binary.LittleEndian.AppendUint64(make([]byte, 16), word), 1, 2, 3), ranges), word)
	}
}
