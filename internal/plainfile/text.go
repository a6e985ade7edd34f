package plainfile

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ToUTF8 undoes a byte-order mark and UTF-16.
func ToUTF8(data []byte) []byte {
	// This decoder fails on nothing: it replaces what it cannot read.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return decoded
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// UnixLineEnds undoes the line ends of other systems.
func UnixLineEnds(text string) string { return lineEnds.Replace(text) }

// NormalizedText does both.
func NormalizedText(data []byte) string { return UnixLineEnds(string(ToUTF8(data))) }

// LineAt returns the line that has the byte at an offset, counted from 1.
func LineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
