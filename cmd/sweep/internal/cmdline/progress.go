package cmdline

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/blocksweep/blocksweep/internal/text/printable"
)

const (
	progressSteps = 1000
	logInterval   = 10 * time.Second
	// barWidth is what the bar takes of a line, with its percentage and its time.
	barWidth, barTotalWidth = 20, 36
)

// ProgressBar draws on stderr if that is a terminal.
type ProgressBar struct {
	isTerminal bool
	bar        *progressbar.ProgressBar // nil while nothing is drawn
	stage      string
	lastLogged time.Time
}

// NewProgressBar draws nothing yet.
func NewProgressBar() *ProgressBar {
	return &ProgressBar{isTerminal: term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"}
}

// Show and Clear drop write errors: a bar that cannot be drawn is no reason to stop measuring.
func (p *ProgressBar) Show(stage string, share float64) {
	if !p.isTerminal {
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions(progressSteps,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetPredictTime(false), progressbar.OptionSetWidth(barWidth),
			progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	if stage != p.stage {
		p.stage = stage
		// A line that wraps would be drawn again below itself.
		width, _, _ := term.GetSize(int(os.Stderr.Fd()))
		p.bar.Describe(fmt.Sprintf("%-9.*s", max(cmp.Or(width, 80)-barTotalWidth, 16), printable.Text(stage)))
	}
	_ = p.bar.Set(min(int(share*progressSteps), progressSteps-1)) // a full bar would not draw again
}

// LogIfNoTerminal prints a line now and then where there is no bar, as in a CI job's log.
func (p *ProgressBar) LogIfNoTerminal(line string) {
	if !p.isTerminal && time.Since(p.lastLogged) > logInterval {
		p.lastLogged = time.Now()
		fmt.Fprintln(os.Stderr, printable.Text(line))
	}
}

// Clear takes the bar away until the next Show.
func (p *ProgressBar) Clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
	p.bar, p.stage = nil, ""
}
