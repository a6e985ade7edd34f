package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const progressSteps = 1000

// progressBar draws on stderr if that is a terminal, and otherwise does nothing.
type progressBar struct {
	terminal bool
	bar      *progressbar.ProgressBar // nil while nothing is drawn
	stage    string
}

func newProgressBar() *progressBar {
	return &progressBar{terminal: term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"}
}

// show and clear drop write errors: a bar that cannot be drawn is no reason to stop measuring.
func (p *progressBar) show(stage string, share float64) {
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

func (p *progressBar) clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
	p.bar, p.stage = nil, ""
}
