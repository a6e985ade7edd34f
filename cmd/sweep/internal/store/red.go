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

// regressionsFile is what --red names. It is apart from the baseline, which only accepting changes.
type regressionsFile struct {
	Format      int                            `json:"format"`
	Regressions []compare.UnresolvedRegression `json:"red"`
}

// LoadRegressions takes a file that does not exist yet as an empty list.
func LoadRegressions(path string) ([]compare.UnresolvedRegression, error) {
	if path == "" || IsMissing(path) {
		return nil, nil
	}
	data, err := plainfile.Read(path, limit.RecordBytes)
	if err != nil {
		return nil, err
	}
	var file regressionsFile
	if json.Unmarshal(plainfile.ToUTF8(data), &file) != nil || file.Regressions == nil || file.Format > results.FormatVersion {
		return nil, fmt.Errorf("%s is no list of red sweeps that this sweep can read; name another file, or delete it to start the list afresh", path)
	}
	return file.Regressions, nil
}

// SaveRegressions replaces the list.
func SaveRegressions(path string, red []compare.UnresolvedRegression) error {
	if err := MakeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return WriteFile(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(regressionsFile{results.FormatVersion, red}) })
}
