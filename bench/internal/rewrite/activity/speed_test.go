package activity

import (
	"encoding/binary"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkActivity reads what 2^26 threads leave on 132 SMs.
func BenchmarkActivity(b *testing.B) {
	for _, warps := range []int{1, 8, 32} {
		s := NewSampling(1<<21/int64(warps), 132, min(32, 64/warps), warps)
		records := &Records{}
		for i := range uint64(s.RecordBufferBytes() / recordBytes) {
			block := i / uint64(warps)
			start := 1000 + block*7919%500 + block*3
			for _, word := range []uint64{start, block % 132, start + 900, start + 950} {
				records.Data = binary.LittleEndian.AppendUint64(records.Data, word)
			}
		}
		b.Run(strconv.Itoa(warps)+" warps", func(b *testing.B) {
			for b.Loop() {
				_, err := s.Activity(records, 64)
				require.NoError(b, err)
			}
		})
	}
}
