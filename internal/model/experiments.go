package model

import (
	"math"

	"github.com/blocksweep/blocksweep/results"
)

// Where the occupancy or the registers vary, the points are the experiment, and no time is predicted.

// PaddingLogFactors returns the factors of one point against another, in a series that pads plain.
// Against the control, every difference is the occupancy's. The control's own is that of the smaller L1.
func PaddingLogFactors(p, against, plain, control *results.Point) LogFactors {
	factors := func(p *results.Point) (occupancy, l1 float64) {
		if !p.Padded() {
			return 0, 0
		}
		return math.Log(p.MeanUS() / control.MeanUS()), math.Log(control.MeanUS() / plain.MeanUS())
	}
	occupancy, l1 := factors(p)
	otherOccupancy, otherL1 := factors(against)
	return LogFactors{Occupancy: occupancy - otherOccupancy, L1Cache: l1 - otherL1}
}

// SplitRegisterCapLoss separates the two things that a register cap does. Padding its code back down to the run's lowest occupancy
// shows what its own occupancy gains, and the rest of the difference is the code's. It is nil where that experiment is missing.
func SplitRegisterCapLoss(run *results.Run, p, against *results.Point) LogFactors {
	lowest := p.Occupancy.BlocksPerSM
	for _, other := range TimedPoints(run.Points) {
		lowest = min(lowest, other.Occupancy.BlocksPerSM)
	}
	gain, known := occupancyLogFactor(run, p, lowest)
	otherGain, otherKnown := occupancyLogFactor(run, against, lowest)
	if !known || !otherKnown {
		return nil
	}
	return LogFactors{Occupancy: gain - otherGain, RegisterCap: math.Log(p.MeanUS()/against.MeanUS()) - (gain - otherGain)}
}

// occupancyLogFactor is the logarithm of a point's time against that of its own code with fewer resident blocks.
func occupancyLogFactor(run *results.Run, p *results.Point, blocksPerSM int) (logFactor float64, known bool) {
	if p.Occupancy.BlocksPerSM == blocksPerSM {
		return 0, true
	}
	us := map[int]float64{}
	for _, padded := range TimedPoints(run.PaddedPoints) {
		if padded.RegisterCap == p.RegisterCap {
			us[padded.Occupancy.BlocksPerSM] = padded.MeanUS()
		}
	}
	control, lowered := us[p.Occupancy.BlocksPerSM], us[blocksPerSM]
	return math.Log(control / lowered), control > 0 && lowered > 0
}
