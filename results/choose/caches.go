package choose

import (
	"fmt"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// CacheLoss is a winner that loses when only the state of the cache changes.
type CacheLoss struct {
	Configuration
	// WinsOn and LosesOn are places in Kernel.Problems.
	WinsOn  int     `json:"wins_on"`
	LosesOn int     `json:"loses_on"`
	LossPct float64 `json:"loss_pct"`
}

func (k *Kernel) findCacheLosses(withinPct float64) {
	k.CacheLosses = []CacheLoss{}
	for _, pair := range lists.GroupBy(k.Problems, func(p *Problem) string { return fmt.Sprint(p.GPU, "\n", p.Parameters, p.Timing) }) {
		for _, own := range pair {
			for _, other := range pair {
				if o := other.TimedOutcome(own.recommended.Configuration); other.Cache != own.Cache && o != nil && !o.LossWithin(withinPct) {
					k.CacheLosses = append(k.CacheLosses, CacheLoss{o.Configuration, own.index, other.index, o.LossPct})
				}
			}
		}
	}
}
