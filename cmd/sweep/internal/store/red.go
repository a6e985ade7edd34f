package store

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/compare"
)

// redFile is what --red names. It is apart from the baseline, which only accepting changes.
type redFile struct {
	Format int                            `json:"format"`
	Red    []compare.UnresolvedRegression `json:"red"`
}

// LoadRedSweeps takes a file that does not exist yet as an empty list.
func LoadRedSweeps(path string) ([]compare.UnresolvedRegression, error) {
	if path == "" || Missing(path) {
		return nil, nil
	}
	data, err := plainfile.Read(path, limit.RecordBytes)
	if err != nil {
		return nil, err
	}
	var file redFile
	if json.Unmarshal(plainfile.UTF8(data), &file) != nil || file.Red == nil || file.Format > results.Format {
		return nil, fmt.Errorf("%s is no list of red sweeps that this sweep can read; name another file, or delete it to start the list afresh", path)
	}
	return file.Red, nil
}

// SaveRedSweeps replaces the list.
func SaveRedSweeps(path string, red []compare.UnresolvedRegression) error {
	if err := MakeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return WriteFile(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(redFile{results.Format, red}) })
}
