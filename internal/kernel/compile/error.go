package compile

import (
	"fmt"
	"slices"
	"strings"
)

// errTransient is for a compiler that was stopped from outside, or ran out of memory or disk. That says nothing of the source.
var errTransient = fmt.Errorf("%w for now", ErrToolkit)

// Error is a compiler's rejection of a source.
type Error struct {
	Path string
	Log  string // with files and lines
	Hint string
	// TimedOut means that the compiler was ended at its deadline, so the source may compile with more time.
	TimedOut bool
}

func (e *Error) Error() string {
	const mostLines = 40
	lines := strings.Split(strings.TrimSpace(e.Log), "\n")
	// Warnings can fill the space before the first error.
	if first := slices.IndexFunc(lines, isErrorLine); len(lines) > mostLines && first > 0 {
		lines = lines[first:]
	}
	if len(lines) > mostLines {
		lines = append(lines[:mostLines], fmt.Sprintf("(and %d more lines)", len(lines)-mostLines))
	}
	return strings.TrimSpace(fmt.Sprintf("%s does not compile:\n%s\n%s", e.Path, strings.Join(lines, "\n"), e.Hint))
}

// FirstErrorLine returns the first error, on one line.
func (e *Error) FirstErrorLine() string {
	lines := strings.Split(strings.TrimSpace(e.Log), "\n")
	return strings.Join(strings.Fields(lines[max(0, slices.IndexFunc(lines, isErrorLine))]), " ")
}

func isErrorLine(line string) bool {
	return strings.Contains(line, "error") && strings.Contains(line, ":") || strings.Contains(line, "fatal")
}
