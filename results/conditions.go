package results

import (
	"fmt"
	"slices"
)

// clockDropTolerance is beyond what the two ways of reading a clock differ by.
const clockDropTolerance = 0.05

// HasWarning reports whether the run has a warning of this kind.
func (r *Run) HasWarning(code WarningCode) bool {
	return slices.ContainsFunc(r.Warnings, func(w Warning) bool { return w.Code == code })
}

// LowClockReason says how the SM clock was low for the whole run, which no sample's own reading shows. Otherwise it returns "".
// A clock that is locked, or that a power limit always sets, is the GPU's usual one.
func (r *Run) LowClockReason() string {
	if r.Timing.SteadySMMHz == nil {
		return ""
	}
	steady, nominal, slowed := *r.Timing.SteadySMMHz, 0.0, 0
	var reason string
	for _, reading := range r.Telemetry {
		if reading.SMMHz != nil {
			nominal = max(nominal, *reading.SMMHz)
		}
		if i := slices.IndexFunc(reading.ThrottleReasons, isHardwareThrottle); i >= 0 {
			slowed, reason = slowed+1, reading.ThrottleReasons[i]
		}
	}
	switch {
	case steady < (1-clockDropTolerance)*nominal:
		return fmt.Sprintf("the SM clock held only %.0f MHz, where the driver had set %.0f", steady, nominal)
	case 2*slowed > len(r.Telemetry):
		return fmt.Sprintf("the GPU was slowing itself down (%s), and its SM clock held %.0f MHz", reason, steady)
	}
	return ""
}

func isHardwareThrottle(reason string) bool {
	return slices.Contains([]string{"thermal", "hardware-thermal", "hardware-slowdown", "power-brake"}, reason)
}
