package proof

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// inTurns gives the verdicts of many proofs, and the mean of the gains that they prove.
// The ranking run knows each launch as 1000 µs, and us gives its real time.
func inTurns(launches int64, gain, noise float64, us func(launch int) float64) (shares map[results.Verdict]float64, meanPct float64) {
	const proofs = 2000
	random, shares := rand.New(rand.NewPCG(1, 2)), map[results.Verdict]float64{}
	for range proofs {
		var measured pairedTurns
		verdict := results.NotTried
		for _, turns := range planTurns(launches, 1000*float64(launches), random.Uint64()) {
			times, busyUS := make([]program.TurnTime, launches), 0.0
			for i := range times {
				took := us(i) * (1 + noise*random.NormFloat64())
				if turns.HasEdit(i) {
					took *= 1 - gain
				}
				times[i], busyUS = program.TurnTime{US: took, EditUS: took, RankedUS: 1000, EditRankedUS: 1000}, busyUS+took
			}
			if verdict != results.NotTried || !measured.add(turns, times, busyUS) {
				break
			}
			g := measured.gain(measured.busyWithoutEditUS(), 0)
			if verdict = measured.verdict(g, 10); verdict == results.Proved {
				meanPct += g.Pct / proofs
			}
		}
		shares[verdict] += 1.0 / proofs
	}
	return shares, meanPct / shares[results.Proved]
}

func alike(int) float64 { return 1000 }

var launchTimes = map[string]func(int) float64{
	"alike":          alike,
	"long and short": func(i int) float64 { return 500 + 1000*float64(i%2) },
	"ever longer":    func(i int) float64 { return 500 + 50*float64(i) },
	"one is long":    func(i int) float64 { return 1000 + 5000*math.Pow(0, math.Abs(float64(i-7))) },
}

func TestNoiseInTurnsIsSeldomAGain(t *testing.T) {
	for name, us := range launchTimes {
		for _, noise := range []float64{0, 0.01, 0.1} {
			for _, launches := range []int64{8, 12, 18, 40} {
				shares, _ := inTurns(launches, 0, noise, us)
				assert.Less(t, shares[results.Proved]+shares[results.GainTooSmall], 0.01, "%d launches, %s, with noise of %v", launches, name, noise)
			}
		}
	}
}

func TestTurnsFindAGainAndItsSize(t *testing.T) {
	for _, name := range []string{"alike", "long and short", "ever longer"} {
		shares, pct := inTurns(20, 0.1, 0.01, launchTimes[name])
		assert.Greater(t, shares[results.Proved], 0.99, name)
		assert.InDelta(t, 10, pct, 0.3, name)
	}
	shares, _ := inTurns(20, -0.1, 0.01, alike)
	assert.Greater(t, shares[results.Slower], 0.99)
	shares, _ = inTurns(20, 0.007, 0, alike)
	assert.Zero(t, shares[results.Proved], "it is under 1%")
}

func TestTurnsGiveWayToWholeRunsIfTheFirstLaunchHasMostOfTheTime(t *testing.T) {
	shares, _ := inTurns(20, 0.1, 0, func(i int) float64 { return 1000 + 20000*float64(1-min(i, 1)) })
	assert.InDelta(t, 1, shares[results.NotTried], 1e-9)
}

func TestTheFirstAndLastLaunchesHaveTheEditAndTwoRunsSwapEachPair(t *testing.T) {
	for _, launches := range []int64{8, 9, 63, 64, 127, 1000, 1 << 30} {
		both := planTurns(launches, 5*float64(launches), rand.Uint64())
		last := int((launches - 1) / both[0].LaunchesEach)
		assert.Less(t, last, program.MostTurns)
		assert.True(t, both[0].HasEdit(0) && both[0].HasEdit(last), launches)
		assert.Zero(t, both[0].Unchanged&both[1].Unchanged)
		assert.Equal(t, (last-1)/2, bits.OnesCount64(both[1].Unchanged))
	}
}
