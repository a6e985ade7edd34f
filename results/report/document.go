package report

import (
	"io"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/printable"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/explain"
)

// Document is a report that can be written for a terminal, as Markdown or as HTML.
type Document struct {
	title   string
	details []string
	parts   []part

	comparisonURL string
}

// LinkComparison gives the HTML page a link to the page of a comparison, at a relative URL.
func (d *Document) LinkComparison(url string) { d.comparisonURL = url }

// part has one of its first five fields set, or is empty and shows nothing. They are exported for the page's template.
type part struct {
	Paragraph string
	Items     []string
	Table     *table
	Chart     func(svg io.Writer) error // HTML only
	Section   *section
	// A paragraph of an explanation is for the page, or for the terminal and Markdown, which are shorter.
	PageOnly, Brief bool
}

// section is one sweep among many.
type section struct {
	ID, Title string
	Notable   bool // it starts open in HTML, and the other forms have only these
	Parts     []part
}

func chartPart[T any](draw func(io.Writer, chart.Format, T) error, of T) part {
	return part{Chart: func(w io.Writer) error { return draw(w, chart.SVG, of) }}
}

func paragraphParts(texts ...string) []part {
	return lists.Map(texts, func(text string) part { return part{Paragraph: text} })
}

// explanationParts gives each form its own length of an explanation.
func explanationParts(x explain.Explanation) (parts []part) {
	for _, text := range x.Brief {
		parts = append(parts, part{Paragraph: text, Brief: true})
	}
	for _, text := range x.Findings {
		parts = append(parts, part{Paragraph: text, PageOnly: true})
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
		case p.PageOnly:
		case p.Paragraph != "":
			text.WriteString(wrapParagraphs(p.Paragraph))
		case len(p.Items) > 0:
			text.WriteString("\n  " + strings.ReplaceAll(strings.Join(p.Items, "\n"), "\n", "\n  ") + "\n")
		case p.Table != nil:
			text.WriteString("\n" + p.Table.String())
		case p.Section != nil && p.Section.Notable:
			text.WriteString("\n== " + p.Section.Title + "\n" + partsText(p.Section.Parts))
		}
	}
	return text.String()
}
