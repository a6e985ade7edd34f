package model

import (
	"math"

	"github.com/blocksweep/blocksweep/results"
)

// Cause is a reason for lost time. Package explain documents each.
type Cause string

// The causes.
const (
	Dispatch      Cause = "dispatch"
	LaunchCost    Cause = "launch-cost"
	PartialWarps  Cause = "partial-warps"
	Occupancy     Cause = "occupancy"
	Imbalance     Cause = "imbalance"
	Drain         Cause = "drain"
	RegisterCap   Cause = "register-cap"
	L1Cache       Cause = "l1-cache"
	L2Cache       Cause = "l2-cache"
	MemoryAccess  Cause = "memory-access"
	PerThreadWork Cause = "per-thread-work"
	Unexplained   Cause = "unexplained"
)

// Causes lists them in a fixed order, so that sums over them do not vary in their last bits.
func Causes() []Cause {
	return []Cause{Dispatch, LaunchCost, PartialWarps, Occupancy, Imbalance, Drain, RegisterCap, L1Cache, L2Cache, MemoryAccess, PerThreadWork, Unexplained}
}

// Factors are the logarithms of the factors by which causes lengthen a time.
type Factors map[Cause]float64

// Split turns factors against the best into parts of a loss. Factors multiply and parts must add,
// so each gets its logarithm's share of their product's excess, whatever their order. The rest is unexplained.
func (f Factors) Split(lossPct float64) map[Cause]float64 {
	total := 0.0
	for _, cause := range Causes() {
		total += f[cause]
	}
	perLog := 100.0
	if total != 0 {
		perLog *= math.Expm1(total) / total
	}
	parts := map[Cause]float64{}
	for cause, logFactor := range f {
		parts[cause] = perLog * logFactor
	}
	parts[Unexplained] = lossPct - perLog*total
	return parts
}

// Against predicts a point's time, and its factors against the best point.
func (m *Model) Against(point, best *results.Point) (us float64, factors Factors) {
	p, ofBest := m.predict(point), m.predict(best)
	// While dispatch is the limit, curing any other cause gains nothing.
	if p.dispatchBound && point != best && m.run.Settings.Vary != results.VaryGrid {
		return p.us, Factors{Dispatch: max(0, math.Log(MeanUS(point.Empty)/MeanUS(best.Samples)))}
	}
	factors = Factors{}
	for cause, logFactor := range p.logFactors {
		factors[cause] = logFactor - ofBest.logFactors[cause]
	}
	// With few waves, fewer resident blocks can just as well fill the last wave better. Only the balance is a loss.
	if a, b := factors[Occupancy], factors[Imbalance]; a*b < 0 {
		factors[Occupancy], factors[Imbalance] = a+b, 0
		if math.Abs(b) > math.Abs(a) {
			factors[Occupancy], factors[Imbalance] = 0, a+b
		}
	}
	return p.us, factors
}
