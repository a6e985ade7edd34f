package occupancy

import "fmt"

// Limits are the capacities of one SM. They come from Lookup or from a live device.
type Limits struct {
	Major               int `json:"major"` // compute capability
	Minor               int `json:"minor"`
	ThreadsPerBlock     int `json:"threads_per_block"`
	WarpsPerSM          int `json:"warps_per_sm"`
	BlocksPerSM         int `json:"blocks_per_sm"`
	RegistersPerSM      int `json:"registers_per_sm"`
	RegistersPerBlock   int `json:"registers_per_block"`
	SharedBytesPerSM    int `json:"shared_bytes_per_sm"`
	SharedBytesPerBlock int `json:"shared_bytes_per_block"` // after opting in
	ReservedSharedBytes int `json:"reserved_shared_bytes"`  // the driver's part of each block
}

// Arch names the compute capability as nvcc does: sm_90.
func (l Limits) Arch() string { return fmt.Sprintf("sm_%d%d", l.Major, l.Minor) }

// FP32LanesPerSM returns how many single-precision multiply-adds an SM can start in a cycle.
func (l Limits) FP32LanesPerSM() int {
	switch cc := 10*l.Major + l.Minor; {
	case cc == 20:
		return 32
	case cc == 21:
		return 48
	case l.Major == 3:
		return 192
	case cc == 60, l.Major == 7, cc == 80:
		return 64
	}
	return 128
}

// allocationRules say how an SM hands out its resources. No device attribute reports them.
type allocationRules struct {
	registerUnit           int // a warp's registers are rounded up to this
	maxRegistersPerThread  int
	registerFilePartitions int // parts of the register file
	launchWarpUnit         int // the launch check rounds a block's warps up to this
	sharedUnitBytes        int
	barriersPerBlockSlot   int // 0 where barriers never run out
}

// allocationRules gives a GPU newer than the table those of the newest known; the live driver has the last word.
func (l Limits) allocationRules() allocationRules {
	r := allocationRules{registerUnit: 256, maxRegistersPerThread: 255, registerFilePartitions: 4, launchWarpUnit: 4, sharedUnitBytes: 128}
	switch cc := 10*l.Major + l.Minor; {
	case cc < 30:
		r.registerUnit, r.maxRegistersPerThread, r.registerFilePartitions, r.launchWarpUnit = 64, 63, 2, 2
	case cc == 30:
		r.sharedUnitBytes, r.maxRegistersPerThread = 256, 63
	case cc == 60:
		// GP100 has two partitions but refuses what the other Pascal chips cannot run.
		r.sharedUnitBytes, r.registerFilePartitions = 256, 2
	case cc < 80:
		r.sharedUnitBytes = 256
	case cc == 90, cc == 100, cc == 103:
		r.barriersPerBlockSlot = 2
	case cc > 90:
		r.barriersPerBlockSlot = 1
	}
	return r
}

// architectures lists every released compute capability from 2.0 on. Sizes are in units of 1024.
var architectures = []Limits{
	// cc, warps, blocks, registers per SM and per block, shared memory per SM and per block
	newArchLimits(20, 48, 8, 32, 32, 48, 48),
	newArchLimits(21, 48, 8, 32, 32, 48, 48),
	newArchLimits(30, 64, 16, 64, 64, 48, 48),
	newArchLimits(32, 64, 16, 64, 32, 48, 48),
	newArchLimits(35, 64, 16, 64, 64, 48, 48),
	newArchLimits(37, 64, 16, 128, 64, 112, 48),
	newArchLimits(50, 64, 32, 64, 64, 64, 48),
	newArchLimits(52, 64, 32, 64, 64, 96, 48),
	newArchLimits(53, 64, 32, 64, 32, 64, 48),
	newArchLimits(60, 64, 32, 64, 64, 64, 48),
	newArchLimits(61, 64, 32, 64, 64, 96, 48),
	newArchLimits(62, 64, 32, 64, 32, 64, 48),
	newArchLimits(70, 64, 32, 64, 64, 96, 96),
	newArchLimits(72, 64, 32, 64, 64, 96, 96),
	newArchLimits(75, 32, 16, 64, 64, 64, 64),
	newArchLimits(80, 64, 32, 64, 64, 164, 163),
	newArchLimits(86, 48, 16, 64, 64, 100, 99),
	newArchLimits(87, 48, 16, 64, 64, 164, 163),
	newArchLimits(88, 48, 16, 64, 64, 100, 99),
	newArchLimits(89, 48, 24, 64, 64, 100, 99),
	newArchLimits(90, 64, 32, 64, 64, 228, 227),
	newArchLimits(100, 64, 32, 64, 64, 228, 227),
	newArchLimits(101, 48, 24, 64, 64, 228, 227), // CUDA 13 calls it 11.0
	newArchLimits(103, 64, 32, 64, 64, 228, 227),
	newArchLimits(110, 48, 24, 64, 64, 228, 227),
	newArchLimits(120, 48, 24, 64, 64, 100, 99),
	newArchLimits(121, 48, 24, 64, 64, 100, 99),
}

func newArchLimits(cc, warps, blocks, registersPerSM, registersPerBlock, sharedPerSM, sharedPerBlock int) Limits {
	const k = 1024
	l := Limits{
		Major: cc / 10, Minor: cc % 10, ThreadsPerBlock: 1024, WarpsPerSM: warps, BlocksPerSM: blocks,
		RegistersPerSM: registersPerSM * k, RegistersPerBlock: registersPerBlock * k,
		SharedBytesPerSM: sharedPerSM * k, SharedBytesPerBlock: sharedPerBlock * k,
	}
	if cc >= 80 {
		l.ReservedSharedBytes = k
	}
	return l
}
