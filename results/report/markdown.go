package report

import (
	"io"
	"regexp"
	"strings"

	"github.com/blocksweep/blocksweep/internal/text/printable"
)

// maxMarkdownBytes leaves room under the 1 MiB at which GitHub drops a step's summary.
const maxMarkdownBytes = 400_000

var (
	markupPattern     = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#$]")
	autolinkPattern   = regexp.MustCompile(`(?i):/|www\.|@`)
	listMarkerPattern = regexp.MustCompile(`^(\d*)([-+.)])( |$|-)`)
)

// escapeMarkdown keeps text from being read as markup, and on one line.
func escapeMarkdown(text string) string {
	text = markupPattern.ReplaceAllString(printable.Text(strings.Join(strings.Fields(text), " ")), `\$0`)
	text = autolinkPattern.ReplaceAllStringFunc(text, func(start string) string { return start[:len(start)-1] + `\` + start[len(start)-1:] })
	return listMarkerPattern.ReplaceAllString(text, `$1\$2$3`)
}

// Markdown writes the document without its charts, for a job's summary.
func (d *Document) Markdown(w io.Writer) error {
	var out strings.Builder
	out.WriteString("## " + escapeMarkdown(d.title) + "\n\n")
	writeMarkdown(&out, append(paragraphParts(strings.Join(d.details, " · ")), d.parts...))
	text := out.String()
	if len(text) > maxMarkdownBytes {
		text = text[:strings.LastIndexByte(text[:maxMarkdownBytes], '\n')+1] + "\nThe rest is left out here; report.html has it all.\n\n"
	}
	_, err := io.WriteString(w, text)
	return err
}

func writeMarkdown(out *strings.Builder, parts []part) {
	for _, p := range parts {
		switch {
		case p.PageOnly:
		case p.Paragraph != "":
			out.WriteString(escapeMarkdown(p.Paragraph) + "\n\n")
		case len(p.Items) > 0:
			for _, item := range p.Items {
				out.WriteString("- " + escapeMarkdown(item) + "\n")
			}
			out.WriteString("\n")
		case p.Table != nil:
			writeMarkdownTable(out, p.Table)
		case p.Section != nil && p.Section.Notable:
			out.WriteString("### " + escapeMarkdown(p.Section.Title) + "\n\n")
			writeMarkdown(out, p.Section.Parts)
		}
	}
}

func writeMarkdownTable(out *strings.Builder, t *table) {
	align := t.alignWithNote()
	for i, row := range t.rows {
		cells := make([]string, len(align))
		cells[len(align)-1] = row.note
		copy(cells, row.cells)
		for _, cell := range cells {
			out.WriteString("| " + escapeMarkdown(cell) + " ")
		}
		out.WriteString("|\n")
		if i == 0 {
			out.WriteString(strings.NewReplacer("l", "|---", "r", "|--:").Replace(align) + "|\n")
		}
	}
	out.WriteString("\n")
}
