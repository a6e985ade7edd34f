package results

import (
	"maps"
	"reflect"
	"slices"
)

// SectorBytes is the unit in which caches and memory move data.
const SectorBytes = 32

// Counts is what one launch does, as a counting copy of the kernel's PTX saw it.
// Instructions and requests are a warp's, and each figure is for the whole grid.
type Counts struct {
	// Instructions is an estimate of the machine's, from the PTX. The next four are parts of it.
	Instructions        int64 `json:"instructions"`
	FP32Instructions    int64 `json:"fp32,omitempty"`
	FP64Instructions    int64 `json:"fp64,omitempty"`
	IntegerInstructions int64 `json:"integer,omitempty"` // with comparisons and logic, without multiplications
	SpecialInstructions int64 `json:"special,omitempty"` // roots, exponentials, sines and conversions
	// LaneInstructions counts each instruction once for each active lane.
	LaneInstructions int64 `json:"lane_instructions"`
	FLOPs            int64 `json:"flops,omitempty"`
	// MemoryRoundTrips is how often a warp must wait for global memory. Loads that do not depend on each other share one.
	MemoryRoundTrips int64 `json:"round_trips,omitempty"`
	// Of those, the part whose loads miss L1, and the part whose loads miss L2 too.
	L2RoundTrips   int64 `json:"l2_round_trips,omitempty"`
	DRAMRoundTrips int64 `json:"dram_round_trips,omitempty"`
	Barriers       int64 `json:"barriers,omitempty"`

	// WarpsTouchingMemory are those that touch memory at all.
	WarpsTouchingMemory int64 `json:"working_warps"`
	// SumOfLongestWarpInstructions and SumOfLongestWarpRoundTrips add up the most that one warp of each block has.
	SumOfLongestWarpInstructions int64 `json:"longest_instructions"`
	SumOfLongestWarpRoundTrips   int64 `json:"longest_round_trips,omitempty"`

	// GlobalRequests go to global memory. GlobalSectors and GlobalCacheLines add up the 32 and the 128 bytes that each one touches.
	GlobalRequests      int64 `json:"requests,omitempty"`
	GlobalSectors       int64 `json:"sectors,omitempty"`
	GlobalCacheLines    int64 `json:"lines,omitempty"`
	WrittenSectors      int64 `json:"written_sectors,omitempty"` // with those of atomics
	LocalWrittenSectors int64 `json:"local_sectors,omitempty"`   // that are written to local memory, and so to L2
	// L1Wavefronts is the passes that requests to global and local memory need, given the banks that they touch.
	L1Wavefronts int64 `json:"l1_wavefronts,omitempty"`
	// SharedWavefronts is the same for shared memory and shuffles. BankConflictWavefronts is the part that bank conflicts add.
	SharedWavefronts       int64 `json:"shared_wavefronts,omitempty"`
	BankConflictWavefronts int64 `json:"shared_conflicts,omitempty"`
	// AtomicSectors counts a sector again for each lane that must take turns at an address. BusiestSectorAtomics is the most that go to one sector.
	AtomicSectors        int64 `json:"atomic_sectors,omitempty"`
	BusiestSectorAtomics int64 `json:"hottest_atomics,omitempty"`

	// These come from caches that the copy simulates: the sectors that loads ask of L2, all requests to it, and the sectors that L2 reads and writes.
	L1MissSectors      int64 `json:"l1_misses,omitempty"`
	L2Requests         int64 `json:"l2_requests,omitempty"`
	DRAMReadSectors    int64 `json:"dram_reads,omitempty"`
	DRAMWrittenSectors int64 `json:"dram_writes,omitempty"`

	// UncountedOpcode names an instruction whose work is missing here, such as tex or wgmma.
	UncountedOpcode string `json:"uncounted,omitempty"`
}

// L2Sectors is the traffic between the SMs and L2.
func (c *Counts) L2Sectors() int64 { return c.L1MissSectors + c.WrittenSectors + c.LocalWrittenSectors }

// PacketsToL2 is what the SMs send to L2: each request, and each sector that it writes.
func (c *Counts) PacketsToL2() int64 { return c.L2Requests + c.WrittenSectors + c.LocalWrittenSectors }

// DRAMSectors is the traffic between L2 and device memory.
func (c *Counts) DRAMSectors() int64 { return c.DRAMReadSectors + c.DRAMWrittenSectors }

// Ceilings are the most that small kernels got out of each unit of the whole GPU, per microsecond and in the units of Counts.
type Ceilings struct {
	SMMHz float64 `json:"sm_mhz"` // at which they were measured

	FP32InstructionsPerUS    float64 `json:"fp32"`
	FP64InstructionsPerUS    float64 `json:"fp64"`
	IntegerInstructionsPerUS float64 `json:"integer"`
	SpecialInstructionsPerUS float64 `json:"special"`
	WavefrontsPerUS          float64 `json:"wavefronts"` // L1 and shared memory are one unit

	L2SectorsPerUS            float64 `json:"l2_sectors"`
	L2RequestsPerUS           float64 `json:"l2_requests"`
	PacketsToL2PerUS          float64 `json:"l2_packets"`
	DRAMSectorsPerUS          float64 `json:"dram_sectors"`
	AtomicSectorsPerUS        float64 `json:"atomic_sectors"`
	BusiestSectorAtomicsPerUS float64 `json:"hottest_atomics"`
}

// Unit is what can bound a launch. The list may grow.
type Unit string

// The units. Latency stands for none of the others being busy.
const (
	UnitDRAM         Unit = "dram"
	UnitCache        Unit = "cache" // L1 or L2
	UnitSharedMemory Unit = "shared-memory"
	UnitArithmetic   Unit = "arithmetic"
	UnitAtomics      Unit = "atomics"
	UnitDispatch     Unit = "dispatch"
	UnitLatency      Unit = "latency"
)

// Counters are the GPU's own, as Nsight Compute read them for one launch.
type Counters struct {
	BusyPct map[Unit]float64 `json:"busy_pct"` // of each unit's peak
	// StallPct is the share of the warps' time that goes to each reason, by Nsight Compute's names.
	StallPct map[string]float64 `json:"stall_pct"`

	// L2LinkBusyPct is the link between the two halves of a large GPU's L2. Nsight Compute counts it as L2, and BusyPct leaves it out:
	// it rises with the traffic to memory, and stays below its own peak when that is at its limit.
	L2LinkBusyPct float64 `json:"l2_link_pct,omitempty"`

	L1HitPct             float64 `json:"l1_hit_pct"`
	L2HitPct             float64 `json:"l2_hit_pct"`
	AchievedOccupancyPct float64 `json:"achieved_pct"`
	SchedulerActivePct   float64 `json:"active_pct"` // of the time in which a scheduler has any warp

	// These are in the units of Counts.
	Instructions          int64 `json:"instructions"`
	LaneInstructions      int64 `json:"lane_instructions"`
	GlobalSectors         int64 `json:"sectors"`
	L1AndSharedWavefronts int64 `json:"wavefronts"`
	L2Sectors             int64 `json:"l2_sectors"`
	DRAMSectors           int64 `json:"dram_sectors"`
}

// AllPlausible reports whether every unit has a ceiling that a GPU could have.
func (c *Ceilings) AllPlausible() bool {
	if c == nil {
		return false
	}
	rates := []float64{c.FP32InstructionsPerUS, c.FP64InstructionsPerUS, c.IntegerInstructionsPerUS, c.SpecialInstructionsPerUS, c.WavefrontsPerUS, c.L2SectorsPerUS, c.L2RequestsPerUS, c.PacketsToL2PerUS, c.DRAMSectorsPerUS, c.AtomicSectorsPerUS, c.BusiestSectorAtomicsPerUS}
	return slices.Min(rates) >= 1 && slices.Max(rates) <= 1e12 && (c.SMMHz == 0 || c.SMMHz >= 1 && c.SMMHz <= 1e6)
}

// maxCount keeps sums of counts within 64 bits.
const maxCount = 1e15

func (c *Counts) isPlausible() bool {
	for _, field := range reflect.ValueOf(c).Elem().Fields() {
		if field.CanInt() && (field.Int() < 0 || field.Int() > maxCount) {
			return false
		}
	}
	return c.BankConflictWavefronts <= c.SharedWavefronts
}

func (c *Counters) isPlausible() bool {
	shares := slices.Concat([]float64{c.L1HitPct, c.L2HitPct}, slices.Collect(maps.Values(c.BusyPct)), slices.Collect(maps.Values(c.StallPct)))
	return slices.Min(shares) >= 0 && slices.Max(shares) <= 1e6 && min(c.Instructions, c.L2Sectors, c.DRAMSectors) >= 0 // passes can disagree, and give over 100%
}
