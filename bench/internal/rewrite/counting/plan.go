package counting

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/results"
)

// A warp's tallies, as in count.cu.
const (
	instructions = iota
	fp32
	fp64
	integer
	special
	roundTrips
	barriers
	sharedWavefronts
	flops
	laneInstructions
	accesses
	requests
	sectors
	lines
	writtenSectors
	l1Wavefronts
	sharedConflicts
	atomicSectors
	localLines
	localSectors
	talliesPerWarp
)

// An SM's tallies of the simulated caches. The first set is L2's, which has only a clock.
const (
	_ = iota
	l1Misses
	dramReads
	dramWrites
	l2Requests
	loadWaits
	l2Waits
	dramWaits
	cacheTalliesPerSM
)

const (
	atomicSlots = 1 << 12
	// One line in lineSamplingStride is simulated, in caches that are smaller by as much.
	lineSamplingStride = 64
	lineBytes          = 128
	// slotsPerLine keeps lines from meeting in the table that stands for a cache.
	slotsPerLine = 16
)

// Plan says which blocks of a launch count, how large the simulated caches are, and where all that lies in one allocation.
type Plan struct {
	gridBlocks, countedBlockStride     int64
	warpsPerBlock                      int
	sms                                int
	simulatedL1Lines, simulatedL2Lines int64
}

// NewPlan takes the shared memory that the resident blocks need, or that the launch asks to be set aside.
func NewPlan(d results.Device, grid int64, block, sharedBytesPerSM int) Plan {
	p := Plan{gridBlocks: grid, warpsPerBlock: occupancy.WarpsIn(block), sms: d.SMs}
	p.countedBlockStride = strideFor(grid, int64(max(minCountedBlocks, minCountedWarps/p.warpsPerBlock)))
	p.simulatedL1Lines = int64(l1Bytes(d.Limits, sharedBytesPerSM)) / lineBytes / lineSamplingStride
	p.simulatedL2Lines = max(1, effectiveL2Bytes(d)/lineBytes/lineSamplingStride)
	return p
}

// l1Bytes is what the carve-out leaves of an SM's memory. Carve-outs double up to 64 KB, and then grow by 32. Turing's start at 32.
func l1Bytes(l occupancy.Limits, sharedBytes int) int {
	const step, least = 32 << 10, 8 << 10
	carveOut := (sharedBytes + step - 1) / step * step
	if isTuring := l.Major == 7 && l.Minor == 5; isTuring {
		carveOut = max(step, carveOut)
	} else if sharedBytes < step {
		carveOut = max(least, 1<<bits.Len(uint(max(sharedBytes, 1)-1)))
	}
	return max((l.SharedBytesPerSM/step+1)*step-carveOut, least)
}

// effectiveL2Bytes allows for the largest GPUs' L2 being two halves, each of which keeps a copy of what its SMs read from the other.
func effectiveL2Bytes(d results.Device) int64 {
	if l := d.Limits; l.Major == 8 && l.Minor == 0 || l.Major == 9 || l.Major == 10 {
		return d.L2Bytes * 6 / 10
	}
	return d.L2Bytes
}

func indexBits(lines int64) int { return bits.Len64(uint64(slotsPerLine*lines - 1)) }

// The allocation holds the warps' tallies, the atomics by sector, the caches' tallies, and then the caches.
func (p Plan) atomicsOffset() int64 {
	return 4 * talliesPerWarp * p.countedBlocks() * int64(p.warpsPerBlock)
}

func (p Plan) cacheTalliesOffset() int64 { return p.atomicsOffset() + 4*atomicSlots }

// TallyBytes is the part that Counts reads.
func (p Plan) TallyBytes() int64 { return p.cacheTalliesOffset() + 4*cacheTalliesPerSM*int64(p.sms+1) }

func (p Plan) l2Offset() int64 { return p.TallyBytes() + int64(p.sms)*8<<indexBits(p.simulatedL1Lines) }

// Bytes is the size of the allocation, which must start as zeros.
func (p Plan) Bytes() int64 { return p.l2Offset() + 8<<indexBits(p.simulatedL2Lines) }

// WarmResetRange returns the part to clear again so that only L2 remembers a simulated launch.
func (p Plan) WarmResetRange() (offset, bytes int64) {
	offset = p.cacheTalliesOffset() + 4*cacheTalliesPerSM
	return offset, p.l2Offset() - offset
}

// EncodeVariable returns the content of Variable for an allocation at this device address. A launch either counts or simulates,
// since the blocks that count run so slowly that they would lose their lines.
func (p Plan) EncodeVariable(at uint64, simulate bool) (data []byte) {
	le := binary.LittleEndian
	first, below := p.firstCountedBlock(), int64(0)
	if simulate {
		first, below = p.countedBlockStride, 1<<32/lineSamplingStride
	}
	for _, word := range []int64{p.countedBlockStride, first, below, int64(p.sms)} {
		data = le.AppendUint32(data, uint32(word))
	}
	for _, offset := range []int64{0, p.atomicsOffset(), p.cacheTalliesOffset()} {
		data = le.AppendUint64(data, at+uint64(offset))
	}
	for _, cache := range [][2]int64{{p.TallyBytes(), p.simulatedL1Lines}, {p.l2Offset(), p.simulatedL2Lines}} {
		data = le.AppendUint32(le.AppendUint32(le.AppendUint64(data, at+uint64(cache[0])), uint32(indexBits(cache[1]))), uint32(cache[1]))
	}
	return data
}

func word(data []byte, i int) int64 { return int64(binary.LittleEndian.Uint32(data[4*i : 4*i+4])) }

// addWarpTallies takes arrays for speed: the GPU waits while thousands of warps are added up.
func addWarpTallies(sum *[talliesPerWarp]int64, warp *[4 * talliesPerWarp]byte) {
	for i := range talliesPerWarp {
		sum[i] += word(warp[:], i)
	}
}

// Counts scales the tallies up to the whole grid.
func (p Plan) Counts(data []byte, state results.Cache) (results.Counts, error) {
	var sum [talliesPerWarp]int64
	var working, longestInstructions, longestTrips int64
	for block := range slices.Chunk(data[:p.atomicsOffset()], 4*talliesPerWarp*p.warpsPerBlock) {
		var mostInstructions, mostTrips int64
		for warp := range slices.Chunk(block, 4*talliesPerWarp) {
			addWarpTallies(&sum, (*[4 * talliesPerWarp]byte)(warp))
			working += min(1, word(warp, accesses))
			mostInstructions, mostTrips = max(mostInstructions, word(warp, instructions)), max(mostTrips, word(warp, roundTrips))
		}
		longestInstructions, longestTrips = longestInstructions+mostInstructions, longestTrips+mostTrips
	}
	if sum[instructions] == 0 {
		return results.Counts{}, errors.New("no warp counted anything")
	}
	var hottest, allAtomics int64
	for i := range atomicSlots {
		n := word(data[p.atomicsOffset():], i)
		hottest, allAtomics = max(hottest, n), allAtomics+n
	}
	var cache [cacheTalliesPerSM]int64
	for sm := range slices.Chunk(data[p.cacheTalliesOffset()+4*cacheTalliesPerSM:p.TallyBytes()], 4*cacheTalliesPerSM) {
		for i := range cache {
			cache[i] += lineSamplingStride * word(sm, i)
		}
	}
	// A cold L2 has room for some of what is written, which reaches memory only after the launch.
	if state == results.Cold {
		cache[dramWrites] = max(0, cache[dramWrites]-p.simulatedL2Lines*lineSamplingStride*lineBytes/results.SectorBytes/2)
	}
	all := func(n int64) int64 {
		return int64(math.Round(float64(n) * float64(p.gridBlocks) / float64(p.countedBlocks())))
	}
	tripsTo := func(level int) int64 {
		return all(int64(float64(sum[roundTrips]) * float64(cache[level]) / float64(max(1, cache[loadWaits]))))
	}
	return results.Counts{
		L2RoundTrips: tripsTo(l2Waits), DRAMRoundTrips: tripsTo(dramWaits),
		Instructions: all(sum[instructions]), FP32Instructions: all(sum[fp32]), FP64Instructions: all(sum[fp64]), IntegerInstructions: all(sum[integer]), SpecialInstructions: all(sum[special]),
		LaneInstructions: all(sum[laneInstructions]), FLOPs: all(sum[flops]), MemoryRoundTrips: all(sum[roundTrips]), Barriers: all(sum[barriers]),
		WarpsTouchingMemory: all(working), SumOfLongestWarpInstructions: all(longestInstructions), SumOfLongestWarpRoundTrips: all(longestTrips),
		GlobalRequests: all(sum[requests]), GlobalSectors: all(sum[sectors]), GlobalCacheLines: all(sum[lines]), WrittenSectors: all(sum[writtenSectors]),
		L1Wavefronts: all(sum[l1Wavefronts]), SharedWavefronts: all(sum[sharedWavefronts]), BankConflictWavefronts: all(sum[sharedConflicts]),
		AtomicSectors: all(sum[atomicSectors]), BusiestSectorAtomics: all(hottest - allAtomics/atomicSlots), // many sectors share a slot
		LocalWrittenSectors: all(sum[localSectors]), L2Requests: cache[l2Requests] + all(sum[localLines]),
		L1MissSectors: cache[l1Misses], DRAMReadSectors: cache[dramReads], DRAMWrittenSectors: cache[dramWrites],
	}, nil
}
