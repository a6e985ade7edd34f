package report

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/text/printable"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

type page struct {
	t   *testing.T
	ctx context.Context
}

func browser(t *testing.T) page {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(needProgram(t, "chromium", "google-chrome")),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return page{t, ctx}
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

func ask[T any](p page, expression string) T {
	answer, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	require.NoError(p.t, err, expression)
	return answer
}

// open shows the page alone in an empty folder.
func (p page) open(d *Document, viewport chromedp.Action[chromedp.Void]) {
	p.do(viewport, chromedp.Navigate("file://"+saved(p.t, "report.html", written(p.t, d.HTML))))
}

// centre scrolls an element into view, and waits for the scroll's event, which hides the tip.
func (p page) centre(element string) (x, y float64) {
	ask[bool](p, `window.scrolled = false, `+element+`.scrollIntoView({block: "center", inline: "center"}),
		requestAnimationFrame(() => requestAnimationFrame(() => { window.scrolled = true })), true`)
	require.Eventually(p.t, func() bool { return ask[bool](p, "window.scrolled") }, time.Minute, 10*time.Millisecond)
	at := ask[[]float64](p, `(r => [r.x + r.width / 2, r.y + r.height / 2])(`+element+`.getBoundingClientRect())`)
	return at[0], at[1]
}

func (p page) tip() string { return ask[string](p, `tip.hidden ? "" : tip.textContent`) }

func (p page) keep(name string) {
	if dir := os.Getenv("SWEEP_CHARTS"); dir != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		require.NoError(p.t, err)
		require.NoError(p.t, os.WriteFile(filepath.Join(dir, "page-"+name+".png"), picture, 0o600))
	}
}

func spot(n int) string { return fmt.Sprintf(`document.querySelectorAll(".spot")[%d]`, n) }

func TestPagesInChromium(t *testing.T) {
	p := browser(t)
	desk, phone := chromedp.EmulateViewport(1200, 1400), chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile, chromedp.EmulateTouch)
	run := recorded(t, "saxpy")
	single, suite := Suite(results.SuiteOf(run)), Suite(suiteOf(t, "saxpy", "saxpy-2e18", "moveout", "stencil", "latency-grid", "polynomial-registers"))

	p.open(single, desk)
	assert.Empty(t, p.tip())
	x, y := p.centre(spot(1))
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	assert.Regexp(t, "(?s)^block 96\n"+words.Microseconds(run.Summarize().Rows[1].Measured.MeanUS)+".*dispatch$", p.tip())
	assert.Equal(t, len(run.Points), ask[int](p, `document.querySelectorAll("tbody tr").length`))
	assert.Contains(t, ask[string](p, "document.body.innerText"), "starting the blocks takes about as long")
	p.keep("run")
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, 1, 1))
	assert.Empty(t, p.tip())

	p.open(suite, desk)
	p.keep("suite")
	assert.Equal(t, "choice-1", ask[string](p, `[...document.querySelectorAll("details[open]")].map(d => d.id).join()`), "only the answer starts open")
	p.do(chromedp.MouseClickXY(p.centre(`document.querySelectorAll("tbody a")[3]`)))
	require.Eventually(t, func() bool { return ask[bool](p, `document.querySelectorAll("details")[3].open`) }, time.Minute, 10*time.Millisecond)

	for name, d := range map[string]*Document{
		"run": single, "suite": suite, "comparison": Comparison(regression(t)), "history": History(eventfulHistory(t)), "hostile": Suite(hostileSuite(t)),
	} {
		p.open(d, phone)
		p.keep(name + "-phone")
		assert.Equal(t, 390, ask[int](p, "document.documentElement.scrollWidth"), name)
		assert.Equal(t, printable.Text(d.title), ask[string](p, `document.querySelector("h1").textContent`), name)
		assert.Equal(t, 1, ask[int](p, "document.scripts.length"), name)
		assert.Zero(t, ask[int](p, `document.querySelectorAll('[src], [href]:not([href^="#"], [href^="data:"])').length`), name)

		p.do(chromedp.TapXY(p.centre(`[...document.querySelectorAll(".spot")].filter(s => !s.closest("details:not([open])"))[5]`)))
		assert.Contains(t, p.tip(), "µs", name)
		assert.True(t, ask[bool](p, `(r => r.left >= 0 && r.right <= 390)(tip.getBoundingClientRect())`), name)
		p.keep(name + "-touched")
	}
}
