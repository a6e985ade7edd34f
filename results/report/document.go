package report

import (
	"io"
	"strings"

	"github.com/blocksweep/blocksweep/internal/text/printable"
	"github.com/blocksweep/blocksweep/results/explain"
)

// Document is a report that can be written for a terminal, as Markdown or as HTML.
type Document struct {
	title   string
	details []string
	parts   []part

	comparison string
}

// LinkComparison gives the HTML page a link to the page of a comparison, at a relative URL.
func (d *Document) LinkComparison(url string) { d.comparison = url }

// part has one of its first five fields set.
type part struct {
	paragraph string
	items     []string
	table     *table
	chart     func(svg io.Writer) error // HTML only
	section   *section
	// A paragraph of an explanation is for the page, or for the terminal and Markdown, which are shorter.
	full, brief bool
}

// section is one sweep among many.
type section struct {
	id, title string
	notable   bool // it starts open in HTML, and the other forms have only these
	parts     []part
}

func (s *section) part() part { return part{section: s} }

func paragraphParts(texts ...string) (parts []part) {
	for _, text := range texts {
		if text != "" {
			parts = append(parts, part{paragraph: text})
		}
	}
	return parts
}

// explanationParts gives each form its own length of an explanation.
func explanationParts(x explain.Explanation) (parts []part) {
	for _, text := range x.Brief {
		parts = append(parts, part{paragraph: text, brief: true})
	}
	for _, text := range x.Findings {
		parts = append(parts, part{paragraph: text, full: true})
	}
	return parts
}

// Title is the finding in one line. Its wording may change, as may all text for people.
func (d *Document) Title() string { return printable.Text(d.title) }

// Text writes the document for a terminal.
func (d *Document) Text(w io.Writer) error {
	heading := strings.TrimSpace(d.title + "\n" + strings.Join(d.details, ", "))
	_, err := io.WriteString(w, printable.Text(heading+"\n"+partsText(d.parts)))
	return err
}

func partsText(parts []part) string {
	var text strings.Builder
	for _, p := range parts {
		switch {
		case p.full:
		case p.paragraph != "":
			text.WriteString(paragraphs([]string{p.paragraph}))
		case len(p.items) > 0:
			text.WriteString("\n  " + strings.ReplaceAll(strings.Join(p.items, "\n"), "\n", "\n  ") + "\n")
		case p.table != nil:
			text.WriteString("\n" + p.table.String())
		case p.section != nil && p.section.notable:
			text.WriteString("\n== " + p.section.title + "\n" + partsText(p.section.parts))
		}
	}
	return text.String()
}
