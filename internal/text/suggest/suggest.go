// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns "" if no name is near. Letter case, and - for _, count for nothing.
func Nearest(typed string, names []string) (nearest string) {
	const longest = 200 // beyond it, the distance costs too much
	fold := func(s string) string { return strings.ReplaceAll(strings.ToLower(s), "_", "-") }
	want := fold(typed)
	if want == "" || len(want) > longest {
		return ""
	}
	// Twice the edits, so that a name that only starts with the typed one ranks between one edit and two.
	least := 2*min((len(want)+2)/3, 3) + 2
	for _, name := range names {
		other := fold(name[:min(len(name), longest)])
		distance := 2 * levenshtein.ComputeDistance(want, other)
		if distance >= 2*max(len(want), len(other)) {
			continue
		}
		if min(len(want), len(other)) >= 3 && (strings.HasPrefix(other, want) || strings.HasPrefix(want, other)) {
			distance = min(distance, 3)
		}
		if distance < least {
			nearest, least = name, distance
		}
	}
	return nearest
}

// DidYouMean follows a name in a message. It is empty if no other is near.
func DidYouMean(typed string, names []string) string {
	if nearest := Nearest(typed, names); nearest != "" && nearest != typed {
		return " (did you mean " + nearest + "?)"
	}
	return ""
}
