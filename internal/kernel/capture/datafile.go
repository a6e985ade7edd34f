package capture

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"os"
	"path/filepath"
	"syscall"
)

// chunkBytes is the unit in which changes are kept, and in which zeros take no room on the disk.
const chunkBytes = 256 << 10

var zeros [chunkBytes]byte

// dataFile is written from start to end. It keeps its first error for close.
type dataFile struct {
	file *os.File
	fileSum
	err error
	// Nothing since dataStart has been zeros, and the disk has room set aside up to reservedEnd.
	dataStart, reservedEnd int64
}

func createDataFile(dir, name string) *dataFile {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	return &dataFile{file: file, err: err}
}

// append returns where the data lies.
func (f *dataFile) append(data []byte) (offset int64) {
	if len(data) <= chunkBytes && bytes.Equal(data, zeros[:len(data)]) {
		f.dataStart = f.Bytes + int64(len(data))
	} else if f.err == nil {
		f.reserveAhead()
		_, f.err = f.file.WriteAt(data, f.Bytes)
	}
	offset = f.Bytes
	f.Bytes, f.CRC = f.Bytes+int64(len(data)), crc32.Update(f.CRC, castagnoli, data)
	return offset
}

// reserveAhead makes writing about three times as fast on ext4. It takes no more than was just written, since zeros may follow.
func (f *dataFile) reserveAhead() {
	const mostBytes = 16 << 20
	if ahead := min(f.Bytes-f.dataStart, mostBytes); f.Bytes >= f.reservedEnd && ahead > 0 {
		f.reservedEnd = f.Bytes + ahead
		_ = syscall.Fallocate(int(f.file.Fd()), 0, f.Bytes, ahead) // the write reports a full disk
	}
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
