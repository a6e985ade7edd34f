package replay

import (
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/element"
)

// Rules are what has been learned of a snapshot. The parent holds them, so that they outlast a worker.
type Rules struct {
	// Slack says, by piece, how it may differ beyond the usual rounding. Most have no entry.
	Slack map[int]Slack
	// Input is the second input. Its Level is 0 until one is chosen.
	Input
}

// Slack is how a piece varies from one launch of the program's own size to the next.
type Slack struct {
	AnyOrder bool    // of its words, as in a list that threads append to
	Widening float64 // of the tolerance; 0 for none
}

// Trial is the outcome of one launch.
type Trial struct {
	TimeUS float64 // rough: good for sizing groups, never reported
	// Complaint completes "it …". It is empty if the launch is right. It holds none of the user's data.
	Complaint string
}

// Try launches on the program's input, and compares every piece with the program's result.
func (m *Memory) Try(l Launch, rules Rules) (trial Trial, err error) {
	var digests []digest
	if trial.TimeUS, digests, err = m.launchOnOwnInput(l); err == nil {
		trial.Complaint, err = m.firstComplaint(digests, rules, func(p *piece) contents { return p.own })
	}
	return trial, err
}

func (m *Memory) firstComplaint(digests []digest, rules Rules, right func(*piece) contents) (complaint string, err error) {
	for i := 0; i < len(m.pieces) && complaint == "" && err == nil; i++ {
		complaint, err = m.complaint(m.pieces[i], digests[i], right(m.pieces[i]), rules.Slack[i])
	}
	return complaint, err
}

func (m *Memory) complaint(p *piece, got digest, right contents, slack Slack) (string, error) {
	switch {
	case got == right.after.digest, slack.AnyOrder && got.unplaced == right.after.unplaced && got != right.before.digest:
		return "", nil
	case !right.written() && (p.Float == 0 || right.after.at == 0):
		return "writes to " + p.name, nil
	}
	arrays := helpers.Arrays{Got: p.live.Start, Kept: right.after.at, Before: right.before.at, Scalar: p.Float}
	if p.Float == 0 {
		arrays.Scalar = element.U32
	}
	arrays.Length = p.live.bytes() / int64(arrays.Scalar.Bytes())
	exact, err := m.kernels.Compare(arrays, helpers.EqualBits)
	if err != nil {
		return "", err
	}
	// A small update in place is within any tolerance, so one that is left out must not pass for rounding.
	const byChance = 16
	unwritten, _, _ := exact.Differences(helpers.Unwritten)
	extra, _, _ := exact.Differences(helpers.Extra)
	switch changed, _, _ := exact.Differences(helpers.Changed); {
	case unwritten*byChance > changed+extra:
		return fmt.Sprintf("leaves %s unwritten in %s", count.Of(unwritten, "value"), p.name), nil
	case right.written() && extra*byChance > changed:
		return fmt.Sprintf("writes %s too many in %s", count.Of(extra, "value"), p.name), nil
	}
	differing := exact.Differing()
	if p.Float != 0 {
		differing, err = m.beyondRounding(arrays, right.written(), max(1, slack.Widening)*p.Float.Tolerance())
	}
	if differing == 0 {
		return "", err
	}
	return fmt.Sprintf("changes %s in %s", count.Of(differing, "value"), p.name), err
}

// beyondRounding counts the floats that differ by more than another order of a sum explains.
func (m *Memory) beyondRounding(a helpers.Arrays, written bool, tolerance float64) (int64, error) {
	found, err := m.kernels.Compare(a, helpers.Tolerance{Relative: tolerance})
	// Where most agree by their own size, the rest may be sums that cancel, and are judged by the size of the others.
	if err != nil || found.Differing() == 0 || found.Rounded() < found.Differing() {
		return found.Differing(), err
	}
	values := helpers.Arrays{Got: a.Kept, Scalar: a.Scalar, Length: a.Length}
	if written {
		values.Before = a.Before
	}
	survey, err := m.kernels.Gather(1, func(_ int, slot cuda.Address) error { return m.kernels.QueueSurvey(values, slot) })
	if err == nil {
		found, err = m.kernels.Compare(a, helpers.Tolerance{Relative: tolerance, Scale: survey[0].Typical()})
	}
	return found.Differing(), err
}
