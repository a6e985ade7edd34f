// Package outputs tells from two runs' records whether a buffer holds the same values in both.
package outputs

import (
	"fmt"
	"math"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/results"
)

// Agree reports whether two buffers hold the same values, but for rounding.
func Agree(a, b results.Output) bool {
	if a.Checksum != b.Checksum { // which rounding alone can cause
		a.Checksum = ""
	}
	_, change := DescribeChange(a, b)
	return change == "" && (a.Check != "elements" || a.Elements == b.Elements)
}

// DescribeChange says how a buffer was and how it is now, to follow its name. Both are empty if nothing shows a change.
func DescribeChange(old, now results.Output) (before, after string) {
	tolerance := max(old.Tolerance, now.Tolerance)
	differ := func(a, b *float64, scale float64) bool {
		return (a == nil) != (b == nil) || a != nil && !element.Agree(*a, *b, tolerance, scale)
	}
	switch {
	case old.Check != now.Check || old.Type != now.Type:
		return fmt.Sprintf(", %s with `check: %s`", old.Type, old.Check), fmt.Sprintf("%s with `check: %s`", now.Type, now.Check)
	case old.ReducedValue != nil && now.ReducedValue != nil && differ(old.ReducedValue, now.ReducedValue, min(old.TypicalMagnitude, now.TypicalMagnitude)):
		return fmt.Sprintf(" with the %s %.7g", old.Check, *old.ReducedValue), fmt.Sprintf("other values, with the %s %.7g", now.Check, *now.ReducedValue)
	case now.Check != "elements" || old.Elements != now.Elements || len(old.SampledValues) != len(now.SampledValues), old.Checksum != "" && old.Checksum == now.Checksum:
		return "", ""
	}
	// One sampled value may be a sum that cancels.
	var changed []int
	for i := range now.SampledValues {
		if differ(old.SampledValues[i], now.SampledValues[i], 0) {
			changed = append(changed, i)
		}
	}
	const typicalStep = 1e-4 // it is worked out from 16 bits of each value
	switch {
	case len(changed) > len(now.SampledValues)/8:
		return " with a value such as " + formatSample(old.SampledValues[changed[0]]), "other values, such as " + formatSample(now.SampledValues[changed[0]]) + " there"
	case differ(&old.TypicalMagnitude, &now.TypicalMagnitude, 0) && math.Abs(now.TypicalMagnitude-old.TypicalMagnitude) > typicalStep*old.TypicalMagnitude:
		return fmt.Sprintf(" with values of about %.5g", old.TypicalMagnitude), fmt.Sprintf("other values, of about %.5g", now.TypicalMagnitude)
	case old.Checksum != "" && now.Checksum != "" && old.BlockLabel == now.BlockLabel:
		return "", "other values in a few elements, or only in their rounding"
	}
	return "", ""
}

func formatSample(v *float64) string {
	if v == nil {
		return "NaN or infinity"
	}
	return fmt.Sprintf("%.7g", *v)
}
