// Package slug makes users' text fit for a file's name.
package slug

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const maxNameBytes = 100 // which leaves room for a prefix and a suffix

var (
	unsafePattern  = regexp.MustCompile(`[^\pL\pN_.-]+`)
	symbolReplacer = strings.NewReplacer("=", "-", "^", "p") // n=2^26 becomes n-2p26
)

// Of returns a name that is not empty, hidden or like a flag, and that no shell or file system treats specially.
func Of(text string) string {
	name := strings.Trim(unsafePattern.ReplaceAllString(symbolReplacer.Replace(text), "_"), "_.-")
	if name == "" || len(name) > maxNameBytes {
		sum := sha256.Sum256([]byte(text))
		return fmt.Sprintf("%s%x", strings.ToValidUTF8(name[:min(len(name), maxNameBytes-8)], ""), sum[:4])
	}
	return name
}
