package choose

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// Exclusion says why a configuration cannot be the one for all the problems.
type Exclusion struct {
	Configuration
	// Failed means that it misbehaved somewhere. A table then has it only for the very problems on which it was right.
	Failed bool `json:"failed"`
	// UntimedProblemCount counts the problems on which it has no time.
	UntimedProblemCount int `json:"missing"`
	// The next three are of the first problem on which it failed, or else has no time. One that never tried it has the status not-run.
	ProblemLabel string         `json:"problem"` // its label
	Status       results.Status `json:"status"`
	Reason       string         `json:"reason"`
	// MayBeBetter means that it did not fail, and that where it has a time it loses less than the one that was chosen.
	MayBeBetter bool `json:"may_be_better"`
}

// score is how a configuration does on some problems.
type score struct {
	Configuration
	timedProblemCount        int
	worstLossPct, lossSumPct float64
}

// byScore puts first what has a time on more problems, and then what loses least at worst.
func byScore(a, b score) int {
	if order := cmp.Or(b.timedProblemCount-a.timedProblemCount, cmp.Compare(a.worstLossPct, b.worstLossPct), cmp.Compare(a.lossSumPct, b.lossSumPct)); order != 0 {
		return order
	}
	return compareConfigurations(a.Configuration, b.Configuration)
}

// rankConfigurations has every configuration with a time on any of the problems, the best first.
func rankConfigurations(problems []*Problem) (scores []score) {
	places := map[Configuration]int{}
	for _, p := range problems {
		for c, o := range p.Outcomes {
			if o.Status != results.OK {
				continue
			}
			i, known := places[c]
			if !known {
				i, places[c], scores = len(scores), len(scores), append(scores, score{Configuration: c})
			}
			s := &scores[i]
			s.timedProblemCount, s.worstLossPct, s.lossSumPct = s.timedProblemCount+1, max(s.worstLossPct, o.LossPct), s.lossSumPct+o.LossPct
		}
	}
	slices.SortFunc(scores, byScore)
	return scores
}

// withoutFailed changes its argument.
func (k *Kernel) withoutFailed(scores []score) []score {
	return slices.DeleteFunc(scores, func(s score) bool { return k.firstFailingProblem[s.Configuration] != nil })
}

// Evaluate says how a configuration does on those of the kernel's problems where it has a time.
func (k *Kernel) Evaluate(c Configuration) Choice { return evaluateOn(c, k.Problems) }

func evaluateOn(c Configuration, problems []*Problem) Choice {
	choice, timed := Choice{Configuration: c}, 0.0
	var gains []float64
	for _, p := range problems {
		o := p.TimedOutcome(c)
		if o == nil {
			continue
		}
		if timed++; choice.WorstProblemIndex == nil || o.LossPct > choice.WorstLossPct {
			choice.WorstLossPct, choice.WorstProblemIndex = o.LossPct, &p.index
		}
		choice.MeanLossPct += (o.LossPct - choice.MeanLossPct) / timed
		if p.Current != nil && p.Current.Status == results.OK {
			gains = append(gains, 100*(1-o.MeanUS/p.Current.MeanUS))
		}
	}
	if gains != nil {
		choice.MeanGainPct, choice.LeastGainPct, choice.MostGainPct = new(stat.Mean(gains, nil)), new(slices.Min(gains)), new(slices.Max(gains))
	}
	return choice
}

func (k *Kernel) chooseOverall(scores []score) {
	byConfiguration := map[Configuration]score{}
	k.TiedWithOverall = []Configuration{}
	for i, s := range scores {
		if everywhere := s.timedProblemCount == len(k.Problems); everywhere && i == 0 {
			k.Overall = new(k.Evaluate(s.Configuration))
		} else if everywhere && s.worstLossPct <= scores[0].worstLossPct+lossNoisePct {
			k.TiedWithOverall = append(k.TiedWithOverall, s.Configuration)
		}
		byConfiguration[s.Configuration] = s
	}
	k.ExcludedFromOverall = []Exclusion{}
	for _, c := range k.Configurations {
		s, where := byConfiguration[c], k.firstFailingProblem[c]
		if where == nil && s.timedProblemCount == len(k.Problems) {
			continue
		}
		e := Exclusion{Configuration: c, Failed: where != nil, UntimedProblemCount: len(k.Problems) - s.timedProblemCount, Status: results.NotRun, Reason: "it was not tried"}
		if e.Failed {
			e.UntimedProblemCount = lists.Count(k.Problems, func(p *Problem) bool { return p.TimedOutcome(c) == nil })
		} else {
			where = k.Problems[slices.IndexFunc(k.Problems, func(p *Problem) bool { return p.TimedOutcome(c) == nil })]
			e.MayBeBetter = s.timedProblemCount > 0 && (k.Overall == nil || s.worstLossPct < k.Overall.WorstLossPct)
		}
		if e.ProblemLabel = where.Label; where.Outcomes[c] != nil {
			e.Status, e.Reason = where.Outcomes[c].Status, where.Outcomes[c].Reason
		}
		k.ExcludedFromOverall = append(k.ExcludedFromOverall, e)
	}
}
