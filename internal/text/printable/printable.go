// Package printable makes users' text safe to show.
package printable

import (
	"strings"
	"unicode"
)

// Text keeps users' text from steering a terminal or breaking XML.
func Text(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
