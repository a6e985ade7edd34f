package compile

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// pathHashPattern matches what nvcc puts into the names of static things, which changes with its temporary folder.
var pathHashPattern = regexp.MustCompile(`(?:INTERNAL|GLOBAL__N_)_\w+|sweep-\d+|__nv_static_\d+__\w+`)

func withoutPathHashes(line string) string {
	if !strings.Contains(line, "INTERNAL") && !strings.Contains(line, "GLOBAL__N") && !strings.Contains(line, "sweep") && !strings.Contains(line, "__nv_static") {
		return line // the pattern is slow
	}
	return pathHashPattern.ReplaceAllString(line, "")
}

// SameAs reports whether two compilations of one source made the same code.
func (c *Code) SameAs(other *Code) bool {
	return slices.EqualFunc(strings.Split(c.PTX, "\n"), strings.Split(other.PTX, "\n"), func(a, b string) bool {
		return a == b || withoutPathHashes(a) == withoutPathHashes(b)
	})
}

// Digest is the same for two compilations that made the same instructions and data, wherever their files were.
func (c *Code) Digest() string {
	hash := sha256.New()
	if c.unit == nil {
		_, _ = io.WriteString(hash, c.PTX)
		hash.Write(c.Image)
		return fmt.Sprintf("%x", hash.Sum(nil))
	}
	for line := range strings.Lines(c.PTX) {
		isPath := strings.HasPrefix(strings.TrimSpace(line), ".file") || strings.HasPrefix(line, ".global") && strings.Contains(line, " $str") // as assert has one
		if !isPath {
			_, _ = io.WriteString(hash, withoutPathHashes(line))
		}
	}
	_, _ = io.WriteString(hash, c.assembledWith) // the cubin itself changes with the paths
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// Files has a digest of the source and of each of its own headers, by its path from the source's folder. It is empty for a file that came compiled.
func (c *Code) Files() map[string]string {
	files := map[string]string{}
	for _, f := range c.read.Own {
		path, _ := filepath.Abs(f.Path) // the compiler has found it from this folder
		name, _ := filepath.Rel(filepath.Dir(c.read.Own[0].Path), path)
		files[name] = f.SHA256
	}
	return files
}

// Paths are those of all the files that the compiler read.
func (c *Code) Paths() (paths []string) {
	for _, f := range c.read.files() {
		paths = append(paths, f.Path)
	}
	return paths
}
