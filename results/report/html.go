package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/blocksweep/blocksweep/internal/text/printable"
)

var (
	//go:embed page/page.html
	pageTemplate string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
)

type htmlPage struct {
	Title, Details, Policy string
	Comparison             string
	Style                  template.CSS
	Script                 template.JS
	Parts                  []htmlPart
}

type htmlPart struct {
	Paragraph string
	Items     []string
	Rows      []htmlRow // the first is the header
	Chart     *htmlChart

	ID, Title string // of a section
	Open      bool
	Parts     []htmlPart
}

// chartQueue draws a page's charts a few ahead of where it is being written, on all cores. A long suite's are never all in memory.
type chartQueue struct {
	charts  []func() (template.HTML, error)
	started int
}

type htmlChart struct {
	queue *chartQueue
	index int
}

// add returns nil for a part with no chart.
func (q *chartQueue) add(draw func(svg io.Writer) error) *htmlChart {
	if draw == nil {
		return nil
	}
	q.charts = append(q.charts, sync.OnceValues(func() (template.HTML, error) {
		var svg strings.Builder
		err := draw(&svg)
		return template.HTML(svg.String()), err // package chart has escaped its text
	}))
	return &htmlChart{q, len(q.charts) - 1}
}

// SVG is called once for each chart, in order.
func (c *htmlChart) SVG() (template.HTML, error) {
	q := c.queue
	for ; q.started < min(len(q.charts), c.index+runtime.GOMAXPROCS(0)); q.started++ {
		go q.charts[q.started]() //nolint:errcheck // its own call of SVG gets the same error
	}
	defer func() { q.charts[c.index] = nil }()
	return q.charts[c.index]()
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
	page, err := template.New("page").Funcs(template.FuncMap{"text": printable.Text}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	// Should some text ever escape its quoting, it still cannot run or fetch anything.
	sum := sha256.Sum256([]byte(pageScript))
	policy := fmt.Sprintf("default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-%s'", base64.StdEncoding.EncodeToString(sum[:]))
	return page.Execute(w, htmlPage{d.title, strings.Join(d.details, " · "), policy, d.comparison, template.CSS(pageStyle), template.JS(pageScript), htmlParts(d.parts, &chartQueue{})})
}

func htmlParts(parts []part, charts *chartQueue) []htmlPart {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p.brief })
	views := make([]htmlPart, len(parts))
	for i, p := range parts {
		views[i] = htmlPart{Paragraph: p.paragraph, Items: p.items, Chart: charts.add(p.chart)}
		if p.table != nil {
			views[i].Rows = htmlRows(p.table)
		}
		if s := p.section; s != nil {
			views[i].ID, views[i].Title, views[i].Open, views[i].Parts = s.id, s.title, s.notable, htmlParts(s.parts, charts)
		}
	}
	return views
}

func htmlRows(t *table) (rows []htmlRow) {
	align, _ := t.grid()
	for _, row := range t.rows {
		view := htmlRow{Class: row.tone}
		for i, cell := range row.cells {
			view.Cells = append(view.Cells, htmlCell{Text: cell, Class: align[i : i+1], Span: 1})
		}
		if view.Cells[0].Link = row.section; len(row.cells) < len(align) {
			view.Cells = append(view.Cells, htmlCell{Text: row.rest, Class: "note", Span: len(align) - len(row.cells)})
		}
		rows = append(rows, view)
	}
	return rows
}
