package plainfile

import (
	"cmp"
	"path/filepath"
	"strings"
)

// ResolvePath resolves a path that a file in this folder names.
func ResolvePath(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// Stem returns a file's name without its folder and its extension.
func Stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// RelativeTo returns a relative path as it is seen from a folder. An absolute one stays as it is.
func RelativeTo(folder, path string) string {
	from, fromErr := filepath.Abs(folder)
	to, toErr := filepath.Abs(path)
	relative, err := filepath.Rel(from, to)
	if filepath.IsAbs(path) || cmp.Or(fromErr, toErr, err) != nil {
		return path
	}
	return relative
}
