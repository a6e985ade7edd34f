package plainfile

import (
	"path/filepath"
	"slices"
	"strings"
)

// The kinds of file that a kernel can be given as.
var (
	SpecExtensions = []string{".yaml", ".yml"}
	CodeExtensions = []string{".cu", ".cuh", ".ptx", ".cubin", ".fatbin"}
)

// HasExtension ignores the letters' case.
func HasExtension(path string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}
