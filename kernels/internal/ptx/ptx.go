// Package ptx reads the few facts from PTX text that the driver does not report.
package ptx

import (
	"fmt"
	"regexp"
	"strconv"
)

// Entry describes one kernel.
type Entry struct {
	ParameterBytes []int
	Barriers       int // one more than the highest barrier that the entry's own body names
}

const barriersPerBlock = 16

var (
	commentPattern   = regexp.MustCompile(`//[^\n]*|(?s:/\*.*?\*/)`)
	parameterPattern = regexp.MustCompile(`\.param\b[^,]*?\.[usbf](\d+)\b[^,\[]*(?:\[(\d+)\])?`)
	// bar.red has its result before the barrier's number.
	barrierPattern = regexp.MustCompile(`\b(?:bar|barrier)(?:\.cta)?\.(?:(?:sync|arrive)\S*|red\S*\s+[^,]+,)\s*([%\w]+)`)
)

// ReadEntry finds a kernel by its entry name.
func ReadEntry(text, name string) (Entry, error) {
	text = commentPattern.ReplaceAllString(text, "")
	header := regexp.MustCompile(`\.entry\s+` + regexp.QuoteMeta(name) + `\s*\(([^)]*)\)[^{;]*\{`).FindStringSubmatchIndex(text)
	if header == nil {
		return Entry{}, fmt.Errorf("the PTX has no kernel %q", name)
	}
	var entry Entry
	for _, match := range parameterPattern.FindAllStringSubmatch(text[header[2]:header[3]], -1) {
		entry.ParameterBytes = append(entry.ParameterBytes, numberOr(match[1], 0)/8*numberOr(match[2], 1))
	}
	for _, match := range barrierPattern.FindAllStringSubmatch(body(text[header[1]:]), -1) {
		// A number held in a register could be any barrier.
		entry.Barriers = max(entry.Barriers, numberOr(match[1], barriersPerBlock-1)+1)
	}
	return entry, nil
}

// body returns the text up to the brace that closes one already open.
func body(text string) string {
	depth := 1
	for i, c := range text {
		switch c {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return text[:i]
			}
		}
	}
	return text
}

func numberOr(text string, fallback int) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return fallback
}
