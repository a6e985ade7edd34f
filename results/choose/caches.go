package choose

import (
	"fmt"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// CacheStateLoss is a winner that loses when only the state of the cache changes.
type CacheStateLoss struct {
	Configuration
	// WinsOnProblem and LosesOnProblem are places in Kernel.Problems.
	WinsOnProblem  int     `json:"wins_on"`
	LosesOnProblem int     `json:"loses_on"`
	LossPct        float64 `json:"loss_pct"`
}

func (k *Kernel) findCacheStateLosses(withinPct float64) {
	k.CacheStateLosses = []CacheStateLoss{}
	for _, pair := range lists.GroupBy(k.Problems, func(p *Problem) string { return fmt.Sprint(p.GPU, "\n", p.Parameters, p.Timing) }) {
		for _, own := range pair {
			for _, other := range pair {
				if o := other.TimedOutcome(own.recommended.Configuration); other.Cache != own.Cache && o != nil && !o.LossWithinOrTied(withinPct) {
					k.CacheStateLosses = append(k.CacheStateLosses, CacheStateLoss{o.Configuration, own.index, other.index, o.LossPct})
				}
			}
		}
	}
}
