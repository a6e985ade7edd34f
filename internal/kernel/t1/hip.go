package t1

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/plainfile"
)

// It passes over an #include under an #if, which a file has if it is written for both.
var hipHeaderPattern = regexp.MustCompile(`(?m)^\s*#\s*(?:(if)|include\s*["<]hip/)`)

// unhipifiedPath returns the file that hipify started from, in the place of one that needs HIP's headers. The CUDA toolkit has none.
func (c *converter) unhipifiedPath(path string) (string, error) {
	original, isHipified := strings.CutSuffix(path, ".hip")
	if !isHipified {
		return path, nil
	}
	text, err := plainfile.Read(path, limit.SourceBytes)
	if first := hipHeaderPattern.FindSubmatch(text); first == nil || first[1] != nil {
		return path, err
	}
	if _, err := plainfile.Stat(original); err == nil {
		return original, nil
	}
	addsHeaders := func(option string) bool { return strings.HasPrefix(option, "-I") }
	if slices.ContainsFunc(c.KernelSpecification.CompilerOptions, addsHeaders) {
		return path, nil
	}
	return "", fmt.Errorf("its KernelFile includes HIP's headers, and there is no %s; remove that #include, or name the CUDA source", original)
}
