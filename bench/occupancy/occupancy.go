// Package occupancy calculates how many blocks of a kernel fit on one SM, and which resource decides it.
// It needs no GPU.
package occupancy

import (
	"math"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// WarpSize is the number of threads in a warp on every CUDA GPU.
const WarpSize = 32

// Resource is something of which an SM has a limited supply.
type Resource string

// The resources, in the order in which they are reported.
const (
	Warps        Resource = "warps"
	Blocks       Resource = "blocks"
	Registers    Resource = "registers"
	SharedMemory Resource = "shared-memory"
	Barriers     Resource = "barriers"
)

// Usage is what a kernel asks of an SM. A zero field does not limit it.
type Usage struct {
	Registers          int `json:"registers"` // per thread
	StaticSharedBytes  int `json:"static_shared_bytes"`
	DynamicSharedBytes int `json:"dynamic_shared_bytes"`
	Barriers           int `json:"barriers"` // __syncthreads alone uses one
}

// Result is the theoretical occupancy at one block size.
type Result struct {
	BlocksPerSM int        `json:"blocks_per_sm"` // 0 if the size cannot launch
	Percent     float64    `json:"percent"`       // resident warps, of the most that an SM holds
	Limiters    []Resource `json:"limiters"`      // each resource that has no room for one more block
}

// Limiter joins the limiting resources with "+".
func (r Result) Limiter() string {
	return strings.Join(lists.Map(r.Limiters, func(resource Resource) string { return string(resource) }), "+")
}

const unlimited = math.MaxInt

// At calculates the occupancy for one block size. It assumes, as the driver does by default,
// that the SM gives shared memory all it can, and that the kernel has opted in to more than 48 KB if it needs that.
func (l Limits) At(usage Usage, block int) Result {
	if block < 1 {
		return Result{}
	}
	warps := WarpsIn(block)
	room := []struct {
		resource Resource
		blocks   int
	}{
		{Warps, l.blocksByWarps(block)},
		{Blocks, l.BlocksPerSM},
		{Registers, l.blocksByRegisters(usage.Registers, warps)},
		{SharedMemory, l.blocksByShared(usage.StaticSharedBytes + usage.DynamicSharedBytes)},
		{Barriers, l.blocksByBarriers(usage.Barriers)},
	}
	result := Result{BlocksPerSM: unlimited}
	for _, r := range room {
		if r.blocks < result.BlocksPerSM {
			result = Result{BlocksPerSM: r.blocks}
		}
		if r.blocks == result.BlocksPerSM {
			result.Limiters = append(result.Limiters, r.resource)
		}
	}
	result.Percent = l.Percent(result.BlocksPerSM, block)
	return result
}

// Percent is the share of an SM's warps that this many resident blocks take.
func (l Limits) Percent(blocksPerSM, block int) float64 {
	return 100 * float64(blocksPerSM*WarpsIn(block)) / float64(l.WarpsPerSM)
}

// WarpsIn returns how many warps a block takes, the last perhaps partly filled.
func WarpsIn(block int) int { return ceilDiv(block, WarpSize) }

// SchedulersPerSM returns how many parts of an SM issue instructions, each for its own warps.
func (l Limits) SchedulersPerSM() int { return l.allocationRules().registerFilePartitions }

func (l Limits) blocksByWarps(block int) int {
	if block > l.ThreadsPerBlock {
		return 0
	}
	return l.WarpsPerSM / WarpsIn(block)
}

func (l Limits) blocksByRegisters(perThread, warps int) int {
	if perThread == 0 {
		return unlimited
	}
	rules := l.allocationRules()
	perWarp := roundUp(perThread*WarpSize, rules.registerUnit)
	if perThread > rules.maxRegistersPerThread || perWarp*roundUp(warps, rules.launchWarpUnit) > l.RegistersPerBlock {
		return 0
	}
	// A warp's registers all come from one partition, so each partition's remainder is lost.
	warpsPerPartition := l.RegistersPerSM / rules.registerFilePartitions / perWarp
	return warpsPerPartition * rules.registerFilePartitions / warps
}

func (l Limits) blocksByShared(bytes int) int {
	taken := roundUp(bytes+l.ReservedSharedBytes, l.allocationRules().sharedUnitBytes)
	switch {
	case taken == 0:
		return unlimited
	case taken > l.SharedBytesPerBlock+l.ReservedSharedBytes:
		return 0
	}
	return l.SharedBytesPerSM / taken
}

func (l Limits) blocksByBarriers(used int) int {
	perSlot := l.allocationRules().barriersPerBlockSlot
	if used == 0 || perSlot == 0 {
		return unlimited
	}
	return perSlot * l.BlocksPerSM / used
}

func ceilDiv(n, unit int) int { return (n + unit - 1) / unit }

func roundUp(n, unit int) int { return ceilDiv(n, unit) * unit }
