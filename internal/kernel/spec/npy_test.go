package spec

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

func inspectNPY(t *testing.T, version byte, header, as string) (workload.DataFile, error) {
	start := binary.LittleEndian.AppendUint32([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', version, 0}, uint32(len(header)+1))
	if version == 1 {
		start = start[:10]
	}
	path := filepath.Join(t.TempDir(), "x.npy")
	require.NoError(t, os.WriteFile(path, append(append(start, header+"\n"...), make([]byte, 48)...), 0o600))
	typ, err := element.Parse(as)
	require.NoError(t, err)
	return readDataFileHeader(path, typ)
}

func TestEveryValidNPYHeaderIsRead(t *testing.T) {
	for _, header := range []string{
		"{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }   ", `{"shape":(12,),"descr":"<f4","fortran_order":False}`,
		"{'fortran_order': False, 'shape': (2L, 6L), 'descr': '=f4'}", "{'descr': '<c8', 'fortran_order': False, 'shape': (6,), }",
	} {
		for version, start := range map[byte]int{1: 10, 2: 12, 3: 12} {
			file, err := inspectNPY(t, version, header, "f32x2")
			require.NoError(t, err, header)
			assert.Equal(t, []int64{int64(start + len(header) + 1), 6}, []int64{file.Offset, file.Length}, header)
		}
	}
	for _, as := range []string{"f32", "f64x2"} {
		_, err := inspectNPY(t, 1, "{'descr': '<c8', 'fortran_order': False, 'shape': (6,), }", as)
		assert.ErrorContains(t, err, "make its type f32x2, which keeps the imaginary parts")
	}
	_, err := inspectNPY(t, 3, "{'descr': [('é', '<f4')], 'fortran_order': False, 'shape': (12,), }", "f32")
	assert.ErrorContains(t, err, "a dtype with fields")
	_, err = inspectNPY(t, 4, "{}", "f32")
	assert.ErrorContains(t, err, "version 4")
}
