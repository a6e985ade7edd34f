package clock

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

// readings are what Calibrate would see. A share of them is off the tick.
func readings(random *rand.Rand, tickUS, secondUS, offShare float64) (times []float64) {
	for i := range MaxGroupSamples {
		n := float64(i / 2)
		us := 2.4 + (397*n+n*n)/1755 + 0.03*random.Float64() + secondUS*float64(i%2)
		if random.Float64() >= offShare {
			us = tickUS * math.Floor(us/tickUS+random.Float64())
		}
		times = append(times, us)
	}
	return times
}

func TestTheTickIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		for _, tick := range []float64{0.001, 0.032, 0.512, 1, 1.024, 1 / 0.96, 4.096} {
			assert.InDelta(t, tick, tickOf(readings(random, tick, 0, 0)), 0.0011)
		}
	}
	assert.Equal(t, 1.024, tickOf(readings(random, 1.024, 0, 0.1)), "a few readings lie between the ticks")
	assert.Zero(t, tickOf([]float64{3, 3, 3}))
}

func TestASpinThatIsHeldUpIsNoTick(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, tick := range []float64{0.032, 1.024} {
		for _, held := range []int{1, 40} {
			for ticks := 10.0; ticks < 1e5; ticks *= 2 {
				times := readings(random, tick, 0, 0)
				for i := range held {
					times[i] += tick * ticks
				}
				assert.Less(t, tickOf(times), tick*ticks)
				assert.True(t, held > 1 || tickOf(times) == tick, "one held up by %v ticks", ticks)
			}
		}
	}
}

func TestOnlyAClearEffectOfThePlaceCounts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		assert.False(t, queuePositionAffectsTime(readings(random, 0.032, 0.05, 0)))
		assert.True(t, queuePositionAffectsTime(readings(random, 0.032, 0.5, 0)))
		assert.True(t, queuePositionAffectsTime(readings(random, 1.024, 1, 0)))
	}
}
