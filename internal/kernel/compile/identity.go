package compile

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// pathHashPattern matches what nvcc puts into the names of static things, which changes with its temporary folder.
var pathHashPattern = regexp.MustCompile(`(?:INTERNAL|GLOBAL__N_)_\w+|sweep-\d+|__nv_static_\d+__\w+`)

func withoutPathHashes(line string) string {
	if !strings.Contains(line, "INTERNAL") && !strings.Contains(line, "GLOBAL__N") && !strings.Contains(line, "sweep") && !strings.Contains(line, "__nv_static") {
		return line // the pattern is slow
	}
	return pathHashPattern.ReplaceAllString(line, "")
}

// HasSamePTX reports whether two compilations of one source made the same code.
func (c *Code) HasSamePTX(other *Code) bool {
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
		if strings.HasPrefix(line, "\t.section\t.debug") { // these come last, and spell names and paths as numbers
			break
		}
		isPath := strings.HasPrefix(strings.TrimSpace(line), ".file") || strings.HasPrefix(line, ".global") && strings.Contains(line, " $str") // as assert has one
		if !isPath {
			_, _ = io.WriteString(hash, withoutPathHashes(line))
		}
	}
	_, _ = io.WriteString(hash, c.ptxasOptions) // the cubin itself changes with the paths
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// ptxHeaderPattern matches what says which toolkit made some PTX, and for which GPUs.
var ptxHeaderPattern = regexp.MustCompile(`(?m)^\.version (\S+)\s+\.target (\w+)`)

// FileDigests has a digest of the source and of each of its own headers, by a name that stays when the project moves.
// For PTX that came compiled it has that, under a name that tells the builds for different GPUs apart.
func (c *Code) FileDigests(source workload.Source) map[string]string {
	files := map[string]string{}
	if c.unit == nil {
		if header := ptxHeaderPattern.FindStringSubmatch(c.PTX); header != nil {
			files[fmt.Sprintf("%s (PTX %s for %s)", filepath.Base(source.Path), header[1], header[2])] = c.SHA256()
		}
		return files
	}
	for _, f := range c.filesRead.Own {
		files[c.unit.portableFileName(f.Path)] = f.SHA256
	}
	return files
}

// portableFileName goes from an include folder where it can, so that another folder's header of that name counts as an edit.
func (u compileUnit) portableFileName(path string) string {
	path, _ = filepath.Abs(path) // the compiler has found it from this folder
	for i, folder := range u.includeDirs {
		if name, found := strings.CutPrefix(path, folder+"/"); found && path != u.mainFile.Path {
			return fmt.Sprintf("%s in include folder %d", name, i+1)
		}
	}
	name, _ := filepath.Rel(filepath.Dir(u.mainFile.Path), path)
	return name
}

// FilePaths are those of all the files that the compiler read.
func (c *Code) FilePaths() []string {
	return lists.Map(c.filesRead.files(), func(f sourceFile) string { return f.Path })
}
