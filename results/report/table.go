package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// table aligns each column by itself, which text/tabwriter cannot: numbers go right and words left.
type table struct {
	align string // 'r' or 'l' for each column
	rows  []*tableRow
}

type tableRow struct {
	cells []string
	note  string // follows the cells and widens no column

	cssClass, sectionID string // in HTML: its colour, and where its first cell leads
}

// These are classes of page.css.
const goodClass, badClass, doubtfulClass = "good", "bad", "doubtful"

func newTable(align string, titles ...string) *table {
	return &table{align, []*tableRow{{cells: titles}}}
}

// alignWithNote gives what follows the cells a last column, if any row has it.
func (t *table) alignWithNote() string {
	if slices.ContainsFunc(t.rows, func(row *tableRow) bool { return row.note != "" }) {
		return t.align + "l"
	}
	return t.align
}

func (t *table) addRow(note string, cells ...string) *tableRow {
	row := &tableRow{cells: cells, note: note}
	t.rows = append(t.rows, row)
	return row
}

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
		text.WriteString(strings.TrimRight(line.String()+row.note, " ") + "\n")
	}
	return text.String()
}
