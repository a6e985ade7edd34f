package words

import (
	"fmt"

	"github.com/blocksweep/blocksweep/results"
)

// energyNoisePct is about how far two measurements of one size's energy differ.
const energyNoisePct = 3

// EnergyUnit returns the unit that suits an energy, and how many of it make a joule.
func EnergyUnit(joules float64) (unit string, perJoule float64) {
	switch {
	case joules < 1e-3:
		return "µJ", 1e6
	case joules < 1:
		return "mJ", 1e3
	}
	return "J", 1
}

// Joules prints an energy with its unit.
func Joules(joules float64) string {
	unit, perJoule := EnergyUnit(joules)
	return FourDigits(perJoule*joules) + " " + unit
}

// LeastEnergySentence names the point that takes the least energy, beside the recommended one. It is empty if none was measured.
func LeastEnergySentence(run *results.Run, summary results.Summary) string {
	frugal, best := summary.LeastEnergy(), summary.Best()
	if frugal == nil {
		return ""
	}
	e, name := frugal.Point.Energy, run.Settings.Vary.BestPointName(frugal.Point)
	uses := fmt.Sprintf("%s a launch at %.0f W", Joules(e.JoulesPerLaunch), e.Watts)
	switch {
	case frugal == best:
		return "The fastest is also the most frugal: " + uses + "."
	case best.Point.Energy == nil:
		return fmt.Sprintf("The most frugal of those that have a figure is %s: %s.", name, uses)
	case run.Axis().WorkFollowsGrid:
		return fmt.Sprintf("The most frugal for its work is %s: %s.", name, uses)
	}
	savedPct := 100 * (1 - e.JoulesPerLaunch/best.Point.Energy.JoulesPerLaunch)
	text := fmt.Sprintf("The most frugal is %s: %s, which is %s less than at %s", name, uses, Percent(savedPct), run.Settings.Vary.BestPointName(best.Point))
	if savedPct < energyNoisePct {
		return text + " and within the measurement's noise."
	}
	return text + "; it takes " + LongerOrLessTime(frugal.Measured.MeanUS/best.Measured.MeanUS) + "."
}
