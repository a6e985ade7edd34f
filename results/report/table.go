package report

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// table aligns each column by itself, which text/tabwriter cannot: numbers go right and words left.
type table struct {
	align string // 'r' or 'l' for each column
	rows  []tableRow
}

type tableRow struct {
	cells []string
	rest  string // follows the cells and widens no column
}

func (t *table) add(rest string, cells ...string) { t.rows = append(t.rows, tableRow{cells, rest}) }

func (t *table) String() string {
	widths := make([]int, len(t.align))
	for _, row := range t.rows {
		for i, cell := range row.cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row.cells {
			width := widths[i]
			if t.align[i] == 'l' {
				width = -width
			}
			fmt.Fprintf(&line, "%*s  ", width, cell)
		}
		text.WriteString(strings.TrimRight(line.String()+row.rest, " ") + "\n")
	}
	return text.String()
}

// printable keeps text from a stored run from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
