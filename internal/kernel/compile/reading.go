package compile

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

// filesRead is what a compiler read for a unit, as its own preprocessor tells.
type filesRead struct {
	Text     string       // a digest of the preprocessor's output; empty if there is none, or a file was edited meanwhile
	Own      []sourceFile // the source, and then the headers that are neither the toolkit's nor the system's
	Toolkits []sourceFile // with no Content
	// MayDependOnMore means that the same files need not give the same text again.
	MayDependOnMore bool
}

type sourceFile struct {
	Path, SHA256 string
	Content      []byte
}

func sha256Hex(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func readFile(path string, most int64) (sourceFile, error) {
	content, err := plainfile.Read(path, most)
	return sourceFile{path, sha256Hex(content), content}, err
}

// lineMarkerPattern matches the line that a preprocessor writes as it enters a file. gcc's flag 3 marks a system header.
var lineMarkerPattern = regexp.MustCompile(`^#(?: 1 (".*") 1( 3)?[ \d]*|line 1 (".*"))$`)

// parseFilesRead takes a preprocessor's output, which it began to make at the given time.
func parseFilesRead(u compileUnit, output string, toolkitFolders []string, began time.Time) filesRead {
	r := filesRead{Own: []sourceFile{u.mainFile}}
	if output != "" && !plainfile.ChangedSince(u.mainFile.Path, began) && u.mainFile.isUnchanged() {
		r.Text = sha256Hex([]byte(output))
	}
	seen, inSource := map[string]bool{u.mainFile.Path: true}, false
	for line := range strings.SplitSeq(output, "\n") {
		if !strings.HasPrefix(line, "# 1 ") && !strings.HasPrefix(line, "#line 1 ") {
			continue
		}
		match := lineMarkerPattern.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		quoted := match[1] + match[3]
		path, err := strconv.Unquote(quoted)
		if err != nil {
			path = quoted
		}
		// nvcc includes the runtime's and the system's headers before the source, which shows where those are.
		inSource = inSource || path == u.mainFile.Path
		if !inSource && (match[2] != "" || filepath.Base(path) == "cuda_runtime.h") && !isUnder(path, toolkitFolders) {
			toolkitFolders = append(toolkitFolders, path[:strings.LastIndex(path, "/")+1])
		}
		if !seen[path] {
			seen[path] = true
			r.addFile(path, isUnder(path, toolkitFolders), began)
		}
	}
	r.MayDependOnMore = r.MayDependOnMore || slices.ContainsFunc(r.Own, func(f sourceFile) bool { return bytes.Contains(f.Content, []byte("__has_include")) })
	return r
}

func isUnder(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return folder != "" && strings.HasPrefix(path, folder) })
}

func (r *filesRead) addFile(path string, isToolkits bool, began time.Time) {
	f, err := readFile(path, limit.CodeBytes)
	switch {
	case err != nil: // with no folder, it is a name of the compiler's own
		r.MayDependOnMore = r.MayDependOnMore || strings.Contains(path, "/")
		return
	case isToolkits:
		r.Toolkits = append(r.Toolkits, sourceFile{Path: f.Path, SHA256: f.SHA256})
	default:
		r.Own = append(r.Own, f)
	}
	if plainfile.ChangedSince(path, began) {
		r.Text = ""
	}
}

func (f sourceFile) isUnchanged() bool {
	now, err := readFile(f.Path, limit.CodeBytes)
	return err == nil && now.SHA256 == f.SHA256
}

func (r filesRead) files() []sourceFile { return slices.Concat(r.Own, r.Toolkits) }

func (r filesRead) kernelDeclarations() (found []signature.Declaration) {
	for _, f := range r.Own {
		found = append(found, signature.KernelDeclarations(plainfile.NormalizedText(f.Content))...)
	}
	return found
}
