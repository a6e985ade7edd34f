package cmdline

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const progressSteps = 1000

// ProgressBar draws on stderr if that is a terminal, and otherwise does nothing.
type ProgressBar struct {
	terminal bool
	bar      *progressbar.ProgressBar // nil while nothing is drawn
	stage    string
}

// NewProgressBar draws nothing yet.
func NewProgressBar() *ProgressBar {
	return &ProgressBar{terminal: term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"}
}

// Show and Clear drop write errors: a bar that cannot be drawn is no reason to stop measuring.
func (p *ProgressBar) Show(stage string, share float64) {
	if !p.terminal {
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions(progressSteps,
			progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetPredictTime(false),
			progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	if stage != p.stage {
		p.stage = stage
		p.bar.Describe(fmt.Sprintf("%-9s", stage))
	}
	_ = p.bar.Set(min(int(share*progressSteps), progressSteps-1)) // a full bar would not draw again
}

// Clear takes the bar away until the next Show.
func (p *ProgressBar) Clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
	p.bar, p.stage = nil, ""
}
