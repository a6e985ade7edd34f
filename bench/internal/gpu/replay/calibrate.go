package replay

import (
	"cmp"
	"maps"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/verify/agree"
	"github.com/blocksweep/blocksweep/results"
)

// MaxCalibrationLaunches is how often Calibrate launches, at most.
const MaxCalibrationLaunches = 6

// Calibration is what repeated launches at the program's own size show.
type Calibration struct {
	Trial
	Result results.ReplayResult
	Rules  Rules
	// WordsWritten counts the 32-bit words that the program's launch changed.
	WordsWritten int64
}

// Calibrate learns what may vary. upset changes the launch's timing, so that a race shows.
func (m *Memory) Calibrate(own Kernel, known Rules, upset func() error) (c Calibration, err error) {
	c.Result, c.Rules.Slack = results.ReplayIdentical, map[int]agree.Slack{}
	maps.Copy(c.Rules.Slack, known.Slack)
	if c.WordsWritten, err = m.countWordsWritten(m.programInput()); err != nil {
		return c, err
	}
	var first []helpers.Digest
	varies, differences := map[int]bool{}, make([]string, len(m.pieces))
	// Two launches that are right to the last bit leave nothing to learn.
	for round := 0; round < MaxCalibrationLaunches && (round < 2 || c.Result != results.ReplayIdentical); round++ {
		if round%2 == 1 {
			if err := upset(); err != nil {
				return c, err
			}
		}
		var digests []helpers.Digest
		if c.RoughTimeUS, digests, err = m.launchOnProgramInput(own); err != nil {
			return c, err
		}
		if first == nil {
			first = digests
		}
		for i, p := range m.pieces {
			if varies[i] = varies[i] || digests[i] != first[i]; digests[i] == p.onProgramInput.after.Digest {
				continue
			}
			c.Result = results.ReplayEquivalent
			if differences[i], err = m.learnSlack(&c, i, digests[i], varies[i]); err != nil {
				return c, err
			}
			if varies[i] && differences[i] != "" {
				c.Result, c.Difference = results.ReplayVaries, "leaves other values in "+p.name+" each time"
				return c, nil
			}
		}
	}
	if c.Difference = cmp.Or(differences...); c.Difference != "" {
		c.Result = results.ReplayDiffers
	}
	return c, nil
}

// learnSlack gives a piece the least slack under which it is right.
func (m *Memory) learnSlack(c *Calibration, i int, got helpers.Digest, varies bool) (difference string, err error) {
	memory := m.pieces[i].forComparison(got, m.pieces[i].onProgramInput)
	slack, difference, err := memory.LeastSlackNeeded(m.kernels, c.Rules.Slack[i], varies)
	if difference == "" && slack != (agree.Slack{}) {
		c.Rules.Slack[i] = slack
	}
	if difference != "" && err == nil && !c.RightIfOverwritten {
		c.RightIfOverwritten, err = memory.RightIfOverwritten(m.kernels, c.Rules.Slack[i])
	}
	return difference, err
}
