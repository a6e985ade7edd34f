package explain

import (
	"fmt"
	"math"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// maxCapsDescribed keeps the text short. The table has every cap.
const maxCapsDescribed = 8

func explainRegisterCaps(c *curve) (findings []string) {
	for _, r := range c.rows {
		r.splitLossByCause(model.SplitRegisterCapLoss(c.run, r.Point, c.best.Point))
	}

	first := c.rows[0]
	if len(c.run.Points) == 1 {
		return []string{fmt.Sprintf("The kernel uses only %s, so there is no cap to try.", count.Of(first.Point.Registers, "register"))}
	}
	if first.Point.RegisterCap > 0 {
		findings = append(findings, fmt.Sprintf("The kernel has no time without a cap, so the caps are compared with that of %d.", first.Point.RegisterCap))
	}
	for i, r := range c.rows[1:] {
		if i < maxCapsDescribed || r == c.best {
			findings = append(findings, c.registerCapFinding(r, model.SplitRegisterCapLoss(c.run, r.Point, first.Point)))
		}
	}
	switch best := c.best.Point.RegisterCap; {
	case best > 0:
		return append(findings, fmt.Sprintf("To use the best cap, mark the kernel __maxnreg__(%d) or compile with -maxrregcount=%d. "+
			"Either way, take off any __launch_bounds__.", best, best))
	case len(c.rows) == 1:
		return []string{"No cap has a time."}
	}
	return append(findings, "No cap that was timed is faster. Leave the registers to the compiler.")
}

func (c *curve) registerCapFinding(r *Row, logFactors model.LogFactors) string {
	first, kernel := c.rows[0], c.run.Kernel
	p, other := r.Point, first.Point
	spills := "reloads or recomputes what does not fit"
	if bytes := p.LocalBytes - kernel.LocalBytes; bytes > 0 {
		spills = "spills " + count.Of(bytes, "byte") + " a thread"
	} else if p.Registers >= kernel.Usage.Registers {
		return fmt.Sprintf("Cap %d: the kernel needs no more than that.", p.RegisterCap)
	}
	text := fmt.Sprintf("Cap %d: the code %s, and takes %s", p.RegisterCap, spills, words.LongerOrLessTime(r.Measured.MeanUS/first.Measured.MeanUS))
	if p.Occupancy.BlocksPerSM == other.Occupancy.BlocksPerSM {
		return text + " at the same occupancy."
	}
	text += fmt.Sprintf(" at %.0f%% occupancy.", p.Occupancy.Percent)
	if logFactors == nil {
		return text
	}
	return fmt.Sprintf("%s Measured: padded back to %.0f%% it takes %s, so the added occupancy saves %s.",
		text, other.Occupancy.Percent, words.LongerOrLessTime(math.Exp(logFactors[model.RegisterCap])), words.Percent(-100*math.Expm1(logFactors[model.Occupancy])))
}
