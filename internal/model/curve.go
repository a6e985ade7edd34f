package model

import (
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/results"
)

// Load is what the busiest SM gets: some full waves, and then a last one.
type Load struct {
	Blocks    int64
	FullWaves float64
	resident  float64 // warps in a full wave
	last      float64 // warps, rounded up so that the busiest scheduler's share is every scheduler's
}

// LoadOf deals a grid out among the SMs.
func LoadOf(d results.Device, p *results.Point) Load {
	blocks, warps := ceilDiv(p.Grid, int64(d.SMs)), int64(occupancy.WarpsIn(p.Block))
	perWave, schedulers := max(1, min(int64(p.Occupancy.BlocksPerSM), blocks)), int64(d.Limits.Schedulers())
	fullWaves := (blocks - 1) / perWave
	all := ceilDiv(blocks*warps, schedulers) * schedulers
	return Load{blocks, float64(fullWaves), float64(perWave * warps), float64(all - fullWaves*perWave*warps)}
}

func ceilDiv(n, unit int64) int64 { return (n + unit - 1) / unit }

// curve is how long a warp lives, in µs, against how many are at work on its SM.
// It is level where the kernel waits on latency, and grows in proportion where some unit is saturated.
type curve struct{ warps, lifeUS []float64 }

// life is straight between the measured points and beyond them, within those two slopes.
// With only one point, it takes the kernel to be saturated, so that occupancy is blamed for nothing.
func (c curve) life(warps float64) float64 {
	n := len(c.warps)
	if n == 1 {
		return c.lifeUS[0] * warps / c.warps[0]
	}
	i, _ := slices.BinarySearch(c.warps, warps)
	from := min(i, n-1)
	upper := max(from, 1)
	slope := (c.lifeUS[upper] - c.lifeUS[upper-1]) / (c.warps[upper] - c.warps[upper-1])
	if i == 0 || i == n {
		slope = min(max(slope, 0), c.lifeUS[from]/c.warps[from])
	}
	return c.lifeUS[from] + slope*(warps-c.warps[from])
}

// steadyUS is the time for this many warps to pass through an SM, with some of them at work throughout (Little's law).
func (c curve) steadyUS(warps, working float64) float64 { return warps / working * c.life(working) }

// wavesUS is the time of a load in which this share of the resident warps is at work.
func (c curve) wavesUS(l Load, busy float64) float64 {
	return c.steadyUS(l.FullWaves*l.resident, l.resident*busy) + c.steadyUS(l.last, l.last*busy)
}

// extend adds the point that makes wavesUS give a measured time. Points must come from the lowest occupancy up,
// since a launch's last wave runs at a lower one than the rest.
func (c *curve) extend(l Load, busy, us float64) {
	n := len(c.warps)
	if n > 0 && l.resident*busy <= c.warps[n-1] {
		return
	}
	c.warps, c.lifeUS = append(c.warps, l.resident*busy), append(c.lifeUS, us*busy/(l.FullWaves+1))
	const rounds = 20 // the time is nearly proportional to the new point, so this converges fast
	for range rounds {
		c.lifeUS[n] *= us / c.wavesUS(l, busy)
	}
	// More warps do not shorten a warp's life. Noise can make it seem so, down to nothing.
	if n > 0 {
		c.lifeUS[n] = max(c.lifeUS[n], c.lifeUS[n-1]/2)
	}
}
