package replay

import (
	"cmp"

	"github.com/blocksweep/blocksweep/results"
)

// Replays is how often Calibrate launches, at most.
const Replays = 6

// mostTolerance is beyond what any order of a sum costs.
const mostTolerance = 0.02

// Calibration is what repeated launches at the program's own size show.
type Calibration struct {
	Trial
	Result results.ReplayResult
	Rules  Rules
}

// Calibrate learns what may vary. upset changes the launch's timing, so that a race shows.
func (m *Memory) Calibrate(own Launch, upset func() error) (c Calibration, err error) {
	c.Result, c.Rules.Slack = results.ReplayIdentical, map[int]Slack{}
	var first []digest
	varies, complaints := map[int]bool{}, make([]string, len(m.pieces))
	// Two launches that are right to the last bit leave nothing to learn.
	for round := 0; round < Replays && (round < 2 || c.Result != results.ReplayIdentical); round++ {
		if round%2 == 1 {
			if err := upset(); err != nil {
				return c, err
			}
		}
		var digests []digest
		if c.TimeUS, digests, err = m.launchOnOwnInput(own); err != nil {
			return c, err
		}
		if first == nil {
			first = digests
		}
		for i, p := range m.pieces {
			if varies[i] = varies[i] || digests[i] != first[i]; digests[i] == p.own.after.digest {
				continue
			}
			c.Result = results.ReplayEquivalent
			if complaints[i], err = m.allow(i, digests[i], varies[i], c.Rules); err != nil {
				return c, err
			}
			if varies[i] && complaints[i] != "" {
				c.Result, c.Complaint = results.ReplayVaries, "leaves other values in "+p.name+" each time"
				return c, nil
			}
		}
	}
	if c.Complaint = cmp.Or(complaints...); c.Complaint != "" {
		c.Result = results.ReplayDiffers
	}
	return c, nil
}

// allow gives a piece the least slack under which it is right. Only one that varies by itself gets a wider tolerance.
func (m *Memory) allow(i int, got digest, varies bool, rules Rules) (complaint string, err error) {
	p, slack := m.pieces[i], rules.Slack[i]
	slack.AnyOrder = slack.AnyOrder || p.own.written() && got.unplaced == p.own.after.unplaced && got != p.own.before.digest
	for {
		if complaint, err = m.complaint(p, got, p.own, slack); complaint == "" && slack != (Slack{}) {
			rules.Slack[i] = slack
		}
		const mostWidening = 1000
		slack.Widening = 10 * max(1, slack.Widening)
		if complaint == "" || err != nil || !varies || p.Float == 0 || slack.Widening > mostWidening || slack.Widening*p.Float.Tolerance() > mostTolerance {
			return complaint, err
		}
	}
}
