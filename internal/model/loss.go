package model

import (
	"math"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// Cause is a reason for lost time. The list may grow.
type Cause string

// The causes.
const (
	Dispatch      Cause = "dispatch"
	LaunchCost    Cause = "launch-cost" // the fixed time of any launch, which weighs more on a smaller grid
	PartialWarps  Cause = "partial-warps"
	Occupancy     Cause = "occupancy"
	Imbalance     Cause = "imbalance"
	Drain         Cause = "drain"
	RegisterCap   Cause = "register-cap"    // capped code spills, reloads or recomputes values
	L1Cache       Cause = "l1-cache"        // which padding makes smaller
	L2Cache       Cause = "l2-cache"        // which the resident blocks' data outgrows
	MemoryAccess  Cause = "memory-access"   // which addresses a warp, and a block, touch together
	PerThreadWork Cause = "per-thread-work" // gets no part of a loss; where it can be counted, it is ExtraWork
	ExtraWork     Cause = "extra-work"      // more is executed for the same result
	IdleThreads   Cause = "idle-threads"    // beyond the problem's edge
	Contention    Cause = "contention"      // fewer resident warps are faster
	Unexplained   Cause = "unexplained"
)

// Causes lists them in a fixed order, so that sums over them do not vary in their last bits.
func Causes() []Cause {
	return []Cause{
		Dispatch, LaunchCost, PartialWarps, Occupancy, Imbalance, Drain, RegisterCap, L1Cache, L2Cache, MemoryAccess, PerThreadWork,
		ExtraWork, IdleThreads, Contention, Unexplained,
	}
}

// LogFactors are the logarithms of the factors by which causes lengthen a time.
type LogFactors map[Cause]float64

// SplitLossPct turns factors against the best into parts of a loss. Factors multiply and parts must add,
// so each gets its logarithm's share of their product's excess, whatever their order. The rest is unexplained.
func (f LogFactors) SplitLossPct(lossPct float64) map[Cause]float64 {
	total := lists.Sum(Causes(), func(cause Cause) float64 { return f[cause] })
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

// MainCause is the largest part.
func MainCause(parts map[Cause]float64) Cause {
	main := Unexplained
	for _, cause := range Causes() {
		if parts[cause] > parts[main] {
			main = cause
		}
	}
	return main
}

const (
	// maxRelativePredictionError is the error of a prediction beyond which the model does not hold at that size.
	maxRelativePredictionError = 0.2
	// Parts cancel if those below zero come to cancelMinLog, and to cancelMinShare of those above. Both are in logarithms.
	cancelMinLog, cancelMinShare = 0.1, 0.6
)

// Comparison is the model's account of one point against the best.
type Comparison struct {
	Point, Best *results.Point
	ModelUS     float64    // predicted
	Factors     LogFactors // empty if one of the next two holds
	// PredictionFarOff means that the prediction is far off, and CausesCancel that the causes are large, and pull against each other or the loss.
	PredictionFarOff, CausesCancel bool

	model *Model
}

// CompareWithBest predicts a point's time, and its factors against the best point. It keeps only those that the record supports.
func (m *Model) CompareWithBest(point, best *results.Point) Comparison {
	p := m.predict(point, point)
	c := Comparison{Point: point, Best: best, ModelUS: p.us, PredictionFarOff: math.Abs(p.us/point.MeanUS()-1) > maxRelativePredictionError, model: m}
	if c.PredictionFarOff || point == best {
		return c
	}
	factors := c.logFactors(p)
	var up, down float64
	for _, cause := range Causes() {
		if factors[cause] > 0 && !c.hasEvidenceFor(cause) {
			delete(factors, cause)
		}
		up, down = up+max(factors[cause], 0), down+max(-factors[cause], 0)
	}
	loss := math.Log(point.MeanUS() / m.waves.workScale(point) / (best.MeanUS() / m.waves.workScale(best)))
	down += max(up-down-loss, 0) // what the causes overshoot by
	c.CausesCancel = down > cancelMinLog && down > cancelMinShare*up
	if !c.CausesCancel {
		c.Factors = factors
	}
	return c
}

func (c Comparison) logFactors(p prediction) LogFactors {
	m, point, best := c.model.waves, c.Point, c.Best
	// While dispatch is the limit, curing any other cause gains nothing.
	if p.dispatchBound && !m.run.Axis().WorkFollowsGrid {
		return LogFactors{Dispatch: max(0, math.Log(MeanUS(point.EmptyKernel)/best.MeanUS()))}
	}
	factors, ofBest := LogFactors{}, c.model.predict(best, point).logFactors
	for _, cause := range Causes() {
		factors[cause] = p.logFactors[cause] - ofBest[cause]
	}
	factors[Drain] = min(factors[Drain], c.maxDrainLogFactor())
	c.attributeContention(factors)
	factors.capByDispatch()
	// These are two sides of one change, such as fewer resident blocks that fill the last wave better. Only the balance is a loss.
	pairs := [][2]Cause{{Occupancy, Imbalance}, {IdleThreads, Imbalance}, {IdleThreads, ExtraWork}, {MemoryAccess, L2Cache}, {Occupancy, Drain}}
	for _, pair := range pairs {
		if a, b := factors[pair[0]], factors[pair[1]]; a*b < 0 {
			factors[pair[0]], factors[pair[1]] = a+b, 0
			if math.Abs(b) > math.Abs(a) {
				factors[pair[0]], factors[pair[1]] = 0, a+b
			}
		}
	}
	return factors
}

// attributeContention gives contention what the padding shows the point's further warps to cost.
// The counts may put the same down to a cache, since that is how warps mostly hinder each other.
func (c Comparison) attributeContention(factors LogFactors) {
	m, point, best := c.model.waves, c.Point, c.Best
	cost := math.Log(m.paddedUSByWarps.at(m.residentWarps(point)) / m.paddedUSByWarps.at(m.residentWarps(best)))
	if m.residentWarps(point) <= m.residentWarps(best) || cost <= 0 {
		return
	}
	factors[Contention], factors[MemoryAccess] = cost, max(0, factors[Occupancy]+factors[MemoryAccess]-cost)
	factors[Occupancy] = 0
}

// capByDispatch shrinks the causes by what they cannot gain at the best, whose blocks start no faster.
func (f LogFactors) capByDispatch() {
	up, held := lists.Sum(Causes(), func(cause Cause) float64 { return max(f[cause], 0) }), -f[Dispatch]
	if held <= 0 || up <= held {
		return
	}
	for cause := range f {
		if f[cause] > 0 {
			f[cause] *= 1 - held/up
		}
	}
	f[Dispatch] = 0
}
