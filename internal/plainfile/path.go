package plainfile

import (
	"cmp"
	"path/filepath"
	"slices"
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

// RelativeToUnlessAbs returns a relative path as it is seen from a folder. An absolute one stays as it is.
func RelativeToUnlessAbs(folder, path string) string {
	from, fromErr := filepath.Abs(folder)
	to, toErr := filepath.Abs(path)
	relative, err := filepath.Rel(from, to)
	if filepath.IsAbs(path) || cmp.Or(fromErr, toErr, err) != nil {
		return path
	}
	return relative
}

// The kinds of file that a kernel can be given as.
var (
	SpecExtensions = []string{".yaml", ".yml"}
	CodeExtensions = []string{".cu", ".cuh", ".ptx", ".cubin", ".fatbin"}
)

// HasExtension ignores the letters' case.
func HasExtension(path string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}
