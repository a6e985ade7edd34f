package counting

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func TestTheBlocksThatCountMeetEveryColumnEqually(t *testing.T) {
	for _, columns := range []int64{2, 3, 5, 13, 64} {
		p := NewPlan(hopper(t), columns*1000, 256, 0)
		met := make([]float64, columns)
		for block := p.firstCountedBlock(); block < p.gridBlocks; block += p.countedBlockStride {
			met[block%columns]++
		}
		for _, n := range met {
			assert.InDelta(t, float64(p.countedBlocks())/float64(columns), n, 1, columns)
		}
	}
}

// talliesOf is what a launch leaves when each block's first warp counts this much of one tally, and one instruction besides.
func talliesOf(p Plan, tally int, amounts []uint32) []byte {
	data := make([]byte, p.TallyBytes())
	for i := range p.countedBlocks() {
		warp := data[4*talliesPerWarp*int64(p.warpsPerBlock)*i:]
		binary.LittleEndian.PutUint32(warp[4*instructions:], 1)
		binary.LittleEndian.PutUint32(warp[4*tally:], amounts[p.firstCountedBlock()+i*p.countedBlockStride])
	}
	return data
}

func TestBlocksThatDifferAreCountedWithinFivePercent(t *testing.T) {
	const grid = 14_000
	var worstAtFirst, worst float64
	for seed := range uint64(40) {
		// Regions of random sizes, with a dozen blocks each.
		random, amounts, all := rand.New(rand.NewPCG(seed, 0)), make([]uint32, grid), 0.0
		var region uint32
		for block := range amounts {
			if block%12 == 0 {
				region = (2 + random.Uint32N(30)) * (2 + random.Uint32N(30))
			}
			amounts[block], all = region, all+float64(region)
		}
		errorOf := func(p Plan) float64 {
			counts, err := p.Counts(talliesOf(p, sectors, amounts), results.Warm)
			require.NoError(t, err)
			return math.Abs(float64(counts.GlobalSectors)/all - 1)
		}
		p := NewPlan(hopper(t), grid, 928, 0)
		denser, needed := p.WithMoreBlocksIfNeeded(talliesOf(p, sectors, amounts))
		require.True(t, needed)
		worstAtFirst, worst = max(worstAtFirst, errorOf(p)), max(worst, errorOf(denser))
	}
	assert.Greater(t, worstAtFirst, 0.08)
	assert.Less(t, worst, 0.03)
}

func TestMoreBlocksCountOnlyWhereThatHelps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	wild := func(int) uint32 { return 1 + random.Uint32N(20)/19*10_000 }
	for name, c := range map[string]struct {
		grid   int
		amount func(block int) uint32
		needed bool
	}{
		"equal blocks":         {100_000, func(int) uint32 { return 50 }, false},
		"a few percent apart":  {100_000, func(int) uint32 { return 100 + random.Uint32N(10) }, false},
		"a triangle":           {100_000, func(block int) uint32 { return uint32(1 + block) }, false},
		"all have counted":     {300, wild, false},
		"one block":            {1, wild, false},
		"a few do nearly all":  {100_000, wild, true},
		"that in a small grid": {1000, wild, true},
	} {
		amounts := make([]uint32, c.grid)
		for block := range amounts {
			amounts[block] = c.amount(block)
		}
		for _, tally := range []int{instructions, sectors} {
			p := NewPlan(hopper(t), int64(c.grid), 1024, 0)
			denser, needed := p.WithMoreBlocksIfNeeded(talliesOf(p, tally, amounts))
			assert.Equal(t, c.needed, needed, name)
			assert.Less(t, denser.TallyBytes(), int64(12<<20), name)
		}
	}
}
