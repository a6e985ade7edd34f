// Package smclock says when two readings of the SM clock differ enough to matter.
package smclock

// allowedDropShare lets a 2 GHz clock drop one step (15 MHz) even if the reading is 0.5% low, but not two steps.
const allowedDropShare = 0.014

// BoostDriftShare is how far a boost clock moves with no cause that a rest would cure.
const BoostDriftShare = 0.05

// IsLowBeyondDrift is IsTooFarBelowSteady, but lets a clock that wanders be as low as BoostDriftShare.
func IsLowBeyondDrift(mhz, steadyMHz float64, wanders bool) bool {
	return IsTooFarBelowSteady(mhz, steadyMHz) && (!wanders || mhz < (1-BoostDriftShare)*steadyMHz)
}

// IsTooFarBelowSteady reports whether a clock reading is too far below the steady clock for a fair sample.
// A reading of zero was not measured and is no evidence.
func IsTooFarBelowSteady(mhz, steadyMHz float64) bool {
	return mhz > 0 && mhz < (1-allowedDropShare)*steadyMHz
}

// DifferBeyondJitter reports whether either of two clock readings IsTooFarBelowSteady against the other.
func DifferBeyondJitter(a, b float64) bool { return IsTooFarBelowSteady(min(a, b), max(a, b)) }
