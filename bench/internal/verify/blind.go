package verify

import (
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// blind fails a size whose output is NaN or infinite, since a wrong launch leaves that too. Only a file can say that it is meant.
func (c *Checker) blind(trial check.Trial) (complaint string) {
	const advice = ", so no error could show; use inputs that give finite values, or set `expected` or `check: none` on %s"
	for i, survey := range trial.Surveys {
		b := c.job.Buffers[i]
		switch {
		case survey.NotFinite == 0 || b.Expected != nil:
		case b.Check == workload.Elements && survey.NotFinite == survey.Written:
			return fmt.Sprintf("all that it writes to %s is NaN or infinite"+advice, b.Name, b.Name)
		case b.Check.Reduces():
			for _, r := range trial.Reductions {
				if r.Buffer == i && finite(r.Got.Value) == nil {
					return fmt.Sprintf("the %s of %s is %g"+advice, b.Check, b.Name, r.Got.Value, b.Name)
				}
			}
		}
	}
	return ""
}
