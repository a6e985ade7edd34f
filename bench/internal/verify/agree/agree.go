// Package agree has the rule for when a launch has left the same in the GPU's memory as the program's own launch does.
// Replays and checks in the program both go by it, and docs/profile.md states it.
package agree

import (
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// ChanceMatchOdds bounds how many values equal what was there before by chance: fewer than one in this many of those that change.
const ChanceMatchOdds = 16

// Content is what some memory holds.
type Content struct {
	Address cuda.Address // 0 if only the digest is kept
	helpers.Digest
}

// Memory is an allocation or a variable: before a launch, after the right one, and after the one that is tried.
type Memory struct {
	Name      string
	Bytes     int64
	FloatType element.Scalar // zero for anything else

	Before, Right, Got Content
	// ScalesAddress has a size word for each float, or is 0. It keeps a small value from passing by the size of the others.
	ScalesAddress cuda.Address
}

// Slack is how memory may differ beyond the rounding of what the kernel changes.
type Slack struct {
	AnyOrder        bool    // of its words, as in a list that threads append to
	ToleranceFactor float64 // of the tolerance; 0 for none
	// RelativeToValue takes the tolerance from a float's value. That is its change if the kernel overwrites it.
	RelativeToValue bool
}

// RegionName says which memory a region is, in a message.
func RegionName(r workload.Region, arguments [][]byte) string {
	if r.Symbol != "" {
		return "the variable " + signature.VariableName(r.Symbol)
	}
	if i := r.ArgumentPointingInto(arguments); i >= 0 {
		return fmt.Sprint("the memory of argument ", i+1)
	}
	return "memory that it reaches through a pointer"
}

func (m Memory) referenceChangesIt() bool { return m.Before.Digest != m.Right.Digest }

func (m Memory) isReordered() bool {
	return m.Got.Unordered == m.Right.Unordered && m.Got.Digest != m.Before.Digest
}

// isExact reports whether the bits are right, in an order that the slack allows.
func (m Memory) isExact(slack Slack) bool {
	return m.Got.Digest == m.Right.Digest || slack.AnyOrder && m.isReordered()
}

// DescribeDifference completes "it …", and holds none of the program's data. It is empty if the memory is right.
func (m Memory) DescribeDifference(gpu helpers.Reporter, slack Slack) (string, error) {
	switch {
	case m.isExact(slack):
		return "", nil
	case !m.referenceChangesIt() && (m.FloatType == 0 || m.Right.Address == 0):
		return "writes to " + m.Name, nil
	}
	arrays := helpers.Arrays{Got: m.Got.Address, Want: m.Right.Address, Before: m.Before.Address, Scalar: m.FloatType}
	if m.FloatType == 0 {
		arrays.Scalar = element.U32
	}
	if m.Bytes%int64(arrays.Scalar.Bytes()) != 0 {
		arrays.Scalar = element.U8
	}
	arrays.Length = m.Bytes / int64(arrays.Scalar.Bytes())
	exact, err := helpers.Compare(gpu, arrays, helpers.EqualBits)
	if err != nil {
		return "", err
	}
	// A small update in place is within any tolerance, so one that is left out must not pass for rounding.
	unwritten, _, _ := exact.Differences(helpers.Unwritten)
	extra, _, _ := exact.Differences(helpers.ExtraWrite)
	switch changed, _, _ := exact.Differences(helpers.ValueDiffers); {
	case unwritten*ChanceMatchOdds > changed+extra:
		return fmt.Sprintf("leaves %s unwritten in %s", count.Of(unwritten, "value"), m.Name), nil
	case m.referenceChangesIt() && extra*ChanceMatchOdds > changed:
		return fmt.Sprintf("writes %s too many in %s", count.Of(extra, "value"), m.Name), nil
	}
	differing := exact.CountDiffs()
	if arrays.Scalar.IsFloat() {
		differing, err = m.countMismatches(gpu, arrays, slack)
	}
	if differing == 0 {
		return "", err
	}
	return fmt.Sprintf("changes %s in %s", count.Of(differing, "value"), m.Name), err
}

func (m Memory) tolerance(slack Slack) helpers.Tolerance {
	widening := max(1, slack.ToleranceFactor)
	tolerance := helpers.Tolerance{Relative: widening * m.FloatType.DefaultTolerance()}
	if m.referenceChangesIt() && !slack.RelativeToValue {
		tolerance.RoundingOfValue = widening * m.FloatType.Epsilon()
	}
	return tolerance
}

// countMismatches counts the floats that differ by more than another order of a sum explains.
func (m Memory) countMismatches(gpu helpers.Reporter, a helpers.Arrays, slack Slack) (int64, error) {
	tolerance, values := m.tolerance(slack), helpers.Arrays{Got: a.Want, Scalar: a.Scalar, Length: a.Length}
	if m.referenceChangesIt() {
		values.Before = a.Before
	}
	found, err := helpers.Compare(gpu, a, tolerance)
	// Where most agree by their own size, the rest may be sums that cancel, and are judged by the size of the others.
	if err != nil || found.CountDiffs() == 0 || found.CountCloseButUnequal() < found.CountDiffs() {
		return found.CountDiffs(), err
	}
	survey, err := helpers.Report(gpu, helpers.WrittenElementStatsCall(values, tolerance.RoundingOfValue > 0))
	if err != nil {
		return 0, err
	}
	if tolerance.ElementScales, tolerance.MaxElementScale = m.ScalesAddress, survey.TypicalMagnitude(); m.ScalesAddress == 0 {
		tolerance.Scale = survey.TypicalMagnitude()
	}
	found, err = helpers.Compare(gpu, a, tolerance)
	return found.CountDiffs(), err
}

// RightIfOverwritten reports whether memory that does not agree would with the tolerance of its values.
func (m Memory) RightIfOverwritten(gpu helpers.Reporter, slack Slack) (bool, error) {
	if m.FloatType == 0 || slack.RelativeToValue {
		return false, nil
	}
	slack.RelativeToValue = true
	difference, err := m.DescribeDifference(gpu, slack)
	return difference == "", err
}

// LeastSlackNeeded is for another launch at the program's own size. It returns the least slack under which that is right, or else how it differs.
// Only memory that varies by itself gets a wider tolerance.
func (m Memory) LeastSlackNeeded(gpu helpers.Reporter, slack Slack, varies bool) (_ Slack, difference string, err error) {
	// The second is beyond what any order of a sum costs.
	const mostWidening, mostTolerance = 1000, 0.02
	slack.AnyOrder = slack.AnyOrder || m.referenceChangesIt() && m.isReordered() && m.Got.Digest != m.Right.Digest
	for {
		difference, err = m.DescribeDifference(gpu, slack)
		if difference == "" || err != nil || !varies || m.FloatType == 0 {
			return slack, difference, err
		}
		// Atomics round the whole value at each step, so a wider tolerance of a small change may not cover them.
		if slack.ToleranceFactor > 0 && !slack.RelativeToValue {
			slack.ToleranceFactor, slack.RelativeToValue = 0, true
		} else {
			slack.ToleranceFactor = 10 * max(1, slack.ToleranceFactor)
		}
		if slack.ToleranceFactor > mostWidening || slack.ToleranceFactor*m.FloatType.DefaultTolerance() > mostTolerance && slack.RelativeToValue {
			return slack, difference, nil
		}
	}
}
