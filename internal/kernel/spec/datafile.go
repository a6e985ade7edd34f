package spec

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

func (r *bufferReader) readDataFile(name word, t element.Type) *workload.DataFile {
	file, err := readDataFileHeader(r.spec.resolvePath(name.Text), t)
	if err != nil {
		r.fail(name.Errorf("%w", err))
	}
	return &file
}

// readDataFileHeader reads no more than a header: the data goes from the file to the GPU.
func readDataFileHeader(path string, t element.Type) (workload.DataFile, error) {
	d := workload.DataFile{Path: path}
	info, err := plainfile.Stat(path)
	if err != nil {
		return d, err
	}
	file, err := os.Open(path)
	if err != nil {
		return d, err
	}
	defer func() { _ = file.Close() }() // it was only read

	start, err := io.ReadAll(io.LimitReader(file, maxNPYHeaderBytes))
	if err != nil {
		return d, err
	}
	bytes := info.Size()
	if strings.HasPrefix(string(start), npyMagic) || strings.EqualFold(filepath.Ext(path), ".npy") {
		if d.Offset, bytes, err = findNPYData(start, t); err != nil {
			return d, fmt.Errorf("%s %w", path, err)
		}
		if bytes > info.Size()-d.Offset {
			return d, fmt.Errorf("%s is shorter than its header says; save it again", path)
		}
	}
	if d.Length = bytes / int64(t.Bytes()); bytes == 0 || bytes%int64(t.Bytes()) != 0 {
		return d, fmt.Errorf("%s holds %s of data, which is no whole number of %s elements; check the type", path, count.Of(bytes, "byte"), t)
	}
	return d, nil
}
