package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"runtime"
	"strings"
	"sync"

	"github.com/blocksweep/blocksweep/internal/text/printable"
)

var (
	//go:embed page/page.html
	pageTemplate string
	//go:embed page/page.css
	pageStyle template.CSS
	//go:embed page/page.js
	pageScript template.JS
)

// chartQueue draws a page's charts a few ahead of where it is being written, on all cores. A long suite's are never all in memory.
type chartQueue struct {
	charts           []func() (template.HTML, error)
	started, written int
}

func (q *chartQueue) addAll(parts []part) {
	for _, p := range parts {
		if p.Section != nil {
			q.addAll(p.Section.Parts)
		} else if p.Chart != nil {
			q.charts = append(q.charts, sync.OnceValues(func() (template.HTML, error) {
				var svg strings.Builder
				err := p.Chart(&svg)
				return template.HTML(svg.String()), err // package chart has escaped its text
			}))
		}
	}
}

func (q *chartQueue) next() (template.HTML, error) {
	for ; q.started < min(len(q.charts), q.written+runtime.GOMAXPROCS(0)); q.started++ {
		go q.charts[q.started]() //nolint:errcheck // its own call of next gets the same error
	}
	draw := q.charts[q.written]
	q.charts[q.written] = nil
	q.written++
	return draw()
}

type htmlRow struct {
	Class string
	Cells []htmlCell
}

type htmlCell struct {
	Text, Class, Link string
	Span              int
}

// HTML writes the document as one page that needs no other file.
func (d *Document) HTML(w io.Writer) error {
	var charts chartQueue
	charts.addAll(d.parts)
	page, err := template.New("page").Funcs(template.FuncMap{"text": printable.Text, "rows": htmlRows, "nextChart": charts.next}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	// Should some text ever escape its quoting, it still cannot run or fetch anything.
	sum := sha256.Sum256([]byte(pageScript))
	policy := fmt.Sprintf("default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-%s'", base64.StdEncoding.EncodeToString(sum[:]))
	return page.Execute(w, map[string]any{
		"Title": d.title, "Details": strings.Join(d.details, " · "), "Comparison": d.comparisonURL, "Parts": d.parts,
		"Policy": policy, "Style": pageStyle, "Script": pageScript,
	})
}

func htmlRows(t *table) (rows []htmlRow) {
	align := t.alignWithNote()
	for _, row := range t.rows {
		view := htmlRow{Class: row.cssClass}
		for i, cell := range row.cells {
			view.Cells = append(view.Cells, htmlCell{Text: cell, Class: align[i : i+1], Span: 1})
		}
		view.Cells[0].Link = row.sectionID
		if len(row.cells) < len(align) {
			view.Cells = append(view.Cells, htmlCell{Text: row.note, Class: "note", Span: len(align) - len(row.cells)})
		}
		rows = append(rows, view)
	}
	return rows
}
