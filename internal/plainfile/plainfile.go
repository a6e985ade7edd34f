// Package plainfile finds and reads the files that users name, however they were saved.
package plainfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

type missingError struct{ path string }

func (e missingError) Is(target error) bool { return target == fs.ErrNotExist }

func (e missingError) Error() string {
	return fmt.Sprintf("there is no file %s%s; check its path", e.path, MissingPathHint(e.path))
}

// MissingPathHint follows a path that does not exist in a message. It may be empty.
func MissingPathHint(path string) string {
	if strings.Contains(path, `\`) {
		return ` (folders are separated by /, not \)`
	}
	entries, _ := os.ReadDir(filepath.Dir(path)) // only the hint needs it
	var names []string
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), filepath.Ext(path)) {
			names = append(names, entry.Name())
		}
	}
	return suggest.DidYouMean(filepath.Base(path), names)
}

// Stat is os.Stat for a plain file. It refuses a pipe or a device, which might never end.
func Stat(path string) (os.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, missingError{path}
	case err == nil && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file; name one, not a folder or a pipe", path)
	}
	return info, err
}

// Read is os.ReadFile for a plain file of at most this many bytes.
func Read(path string, most int64) ([]byte, error) {
	if _, err := Stat(path); err != nil {
		return nil, err
	}
	return ReadFileOrPipe(path, most)
}

// ReadFileOrPipe also takes a pipe.
func ReadFileOrPipe(path string, most int64) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missingError{path}
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() <= most {
		if data, err := io.ReadAll(io.LimitReader(file, most+1)); err != nil || int64(len(data)) <= most {
			return data, err
		}
	}
	return nil, fmt.Errorf("%s is larger than the limit of %s for such a file; check that it is the one you meant", path, count.Bytes(most))
}
