package workload

import (
	"encoding/binary"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/element"
)

// Snapshot is the GPU's memory before and after one launch that is known to be right.
// Its data may hold pointers, so each allocation must lie at its own address.
type Snapshot struct {
	Launch     Geometry
	Attributes LaunchAttributes
	Regions    []Region // the allocations by address, and then the variables
	// BeforePath and AfterPath are the files that the regions' offsets are in.
	BeforePath, AfterPath string
	// OtherArguments are sets that the kernel is also launched with, and that a size must suit too.
	OtherArguments [][]Value
	ProfileSweep

	// Rule is found by trial if it is zero.
	Rule GeometryRule
	// BlocksAreDefaults means that nobody has chosen the sizes, so one that fails is only no use.
	BlocksAreDefaults bool
	// LaunchInProgramUS is the launch's time where it was made. With MatchProgramTiming, the sweep takes the cache state that comes nearer to it,
	// and times a short kernel in batches.
	LaunchInProgramUS  float64
	MatchProgramTiming bool
	// NotCaptured names what the launch may use and the snapshot lacks, such as "textures". It explains a replay that fails.
	NotCaptured string
}

// LaunchAttributes are the rest of how a kernel is launched.
type LaunchAttributes struct {
	Cluster     dim.Dim `json:"cluster,omitzero"`
	Cooperative bool    `json:"cooperative,omitempty"`
	StackBytes  int64   `json:"stack_bytes"`          // of each thread
	HeapBytes   int64   `json:"heap_bytes,omitempty"` // for malloc
	// JITOptions are those that the program has the driver compile its PTX with, by their CUjit_option.
	JITOptions map[uint32]uint32 `json:"jit_options,omitempty"`
	Caches     CachePolicy       `json:"caches,omitzero"`
}

// CachePolicy is what a launch asks of L1 and L2. The zero value leaves both to the driver.
type CachePolicy struct {
	HasCarveOut bool `json:"has_carve_out,omitempty"`
	// CarveOutPct is the share of an SM's shared memory to set aside.
	CarveOutPct int          `json:"carve_out_pct,omitempty"`
	Window      AccessWindow `json:"window,omitzero"`
}

// AccessWindow is an access policy, with the part of L2 that the context keeps for persisting accesses.
type AccessWindow struct {
	Address           uint64  `json:"address"`
	Bytes             int64   `json:"bytes"`
	HitRatio          float64 `json:"hit_ratio"`
	OnHit             uint32  `json:"on_hit"` // a CUaccessProperty
	OnMiss            uint32  `json:"on_miss"`
	PersistingL2Bytes int64   `json:"persisting_l2_bytes"`
}

// Some values of CUjit_option.
const (
	JITGlobalSymbolCount  = 19
	JITOverrideDirectives = 33
)

// NumericJITOptions are the options that a replay can pass on: each shapes the code, and its value is a number and no pointer.
var NumericJITOptions = []uint32{0, 1, 7, 10, 11, 14, 30, 31, 32, JITOverrideDirectives}

// Region is an allocation, or a __device__ or __constant__ variable.
type Region struct {
	Address    uint64 `json:"address,omitempty"`
	Symbol     string `json:"symbol,omitempty"`
	Bytes      int64  `json:"bytes"`
	FileOffset int64  `json:"offset"` // in BeforePath
	// GuessedFloatType is the type that its content seems to have. Zero means integers, or unknown.
	GuessedFloatType element.Scalar `json:"float,omitempty"`
	// OnHost means that it is pinned host memory.
	OnHost bool `json:"host,omitempty"`
	// ReadOnly means that the code declares it const.
	ReadOnly bool           `json:"read_only,omitempty"`
	Changes  []ChangedRange `json:"changes,omitempty"`
}

// ArgumentPointingInto returns the first argument that holds a pointer into an allocation, or -1.
func (r Region) ArgumentPointingInto(arguments [][]byte) int {
	return slices.IndexFunc(arguments, func(argument []byte) bool {
		for word := range slices.Chunk(argument, 8) {
			if len(word) == 8 && binary.LittleEndian.Uint64(word)-r.Address < uint64(r.Bytes) {
				return true
			}
		}
		return false
	})
}

// ChangedRange is a part of a region that holds all that the launch changed there.
type ChangedRange struct {
	RegionOffset int64 `json:"at"` // in the region
	Bytes        int64 `json:"bytes"`
	FileOffset   int64 `json:"offset"` // in AfterPath
}
