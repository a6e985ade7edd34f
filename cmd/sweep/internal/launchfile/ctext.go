package launchfile

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// This file keeps users' text from being read as C.

var notInIdentifier = regexp.MustCompile(`[^A-Za-z0-9]+`)

// cIdentifiers gives each name one that starts with the prefix, and that differs from the others in any letter case.
func cIdentifiers(prefix string, names []string) []string {
	const longest = 80
	taken, all := map[string]bool{}, make([]string, len(names))
	for i, name := range names {
		stem := strings.Trim(notInIdentifier.ReplaceAllString(name, "_"), "_")
		stem = prefix + cmp.Or(strings.TrimRight(stem[:min(len(stem), longest)], "_"), "unnamed")
		all[i] = stem
		for n := 2; taken[strings.ToLower(all[i])]; n++ {
			all[i] = fmt.Sprintf("%s_%d", stem, n)
		}
		taken[strings.ToLower(all[i])] = true
	}
	return all
}

// cStringLiteral is a C string. It is safe inside a comment too, and has no trigraph.
func cStringLiteral(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || strings.IndexByte(`"\?*`, b) >= 0 {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return `"` + out.String() + `"`
}

// escapeForComment is text that cannot end a comment or a line.
func escapeForComment(text string) string { return strings.TrimSuffix(cStringLiteral(text)[1:], `"`) }

var (
	safeCharactersPattern = regexp.MustCompile(`^[\w .,:<>()+*/%&|!=~^-]*$`)
	unsafeTokenPattern    = regexp.MustCompile(`//|/\*|\*/|%:|<%|%>|<:|:>|\b_Pragma\b|\b__pragma\b`)
	identifierPattern     = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// isSafeCExpression reports whether text is a name, a type or an expression, which stays within the place where it is put.
func isSafeCExpression(text string) bool {
	depth := 0
	for _, r := range text {
		if depth += map[rune]int{'(': 1, ')': -1}[r]; depth < 0 {
			return false
		}
	}
	return depth == 0 && safeCharactersPattern.MatchString(text) && !unsafeTokenPattern.MatchString(text)
}
