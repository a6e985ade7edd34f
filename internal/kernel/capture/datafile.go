package capture

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"os"
	"path/filepath"
)

// chunkBytes is the unit in which changes are kept, and in which zeros take no room on the disk.
const chunkBytes = 256 << 10

var zeros [chunkBytes]byte

// dataFile is written from start to end. It keeps its first error for close.
type dataFile struct {
	file *os.File
	fileSum
	err error
}

func createDataFile(dir, name string) *dataFile {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	return &dataFile{file: file, err: err}
}

// append returns where the data lies.
func (f *dataFile) append(data []byte) (offset int64) {
	if isZero := len(data) <= chunkBytes && bytes.Equal(data, zeros[:len(data)]); f.err == nil && !isZero {
		_, f.err = f.file.WriteAt(data, f.Bytes)
	}
	offset = f.Bytes
	f.Bytes, f.CRC = f.Bytes+int64(len(data)), crc32.Update(f.CRC, castagnoli, data)
	return offset
}

func (f *dataFile) close() error {
	if f.file == nil {
		return f.err
	}
	if f.err == nil {
		f.err = f.file.Truncate(f.Bytes)
	}
	closeErr := f.file.Close()
	return cmp.Or(f.err, closeErr)
}
