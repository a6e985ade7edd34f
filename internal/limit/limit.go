// Package limit is the most that sweep takes of each thing. docs/limits.md lists the same figures.
// They may rise in a later release, and never fall.
package limit

import "time"

// Count is the largest count. Every whole number up to it is exact in a float64, and so in JSON.
const Count = 1 << 53

// Files, in bytes.
const (
	YAMLBytes   = 256 << 10
	SourceBytes = 16 << 20  // a .cu file or a header
	CodeBytes   = 64 << 20  // PTX, a cubin or a fatbin, or a part of that once expanded
	RecordBytes = 256 << 20 // above what Samples can make
)

// YAML. The parser's time grows with the square of the lines, and its memory with the values times the length of their keys' path.
const (
	YAMLLines     = 10_000
	YAMLValues    = 50_000 // with every alias written out
	YAMLDepth     = 24
	YAMLKeyLength = 128
)

// A spec. Its formulas are worked out again for each size.
const (
	FormulaLength = 1000
	FormulaTerms  = 40_000 // in all its formulas
	SpecNames     = 1000   // parameters and derived names; and arguments, fields and constants
)

// ParameterBytes is CUDA's own limit for a kernel. Before CUDA 12.1 and Volta it is 4,096, which the compiler holds to.
const ParameterBytes = 32_764

// A launch. The stack's limit is CUDA's own, and no GPU comes near the cluster's.
const (
	StackBytes  = 512 << 10
	ClusterSide = 1024
	// A register cap is from MinRegisters to Registers.
	MinRegisters = 16
	Registers    = 255
)

// A grid, in blocks, on every GPU that CUDA 12 supports.
const (
	GridX  = 1<<31 - 1
	GridYZ = 65535
)

// A sweep.
const (
	BlockSizes      = 4096
	Repeats         = 1_000_000
	Samples         = 4_000_000 // sizes times repeats
	GridBlocksPerSM = 1024
)

// CountedLaunchTime is the longest that the best launch may take for its work to be counted.
const CountedLaunchTime = 20 * time.Millisecond

// A tuned sweep.
const (
	TunedNames          = 32
	ValuesPerTunedName  = 1024   // of one name
	TunedCombinations   = 1e18   // of the values and the blocks' sides, before any constraint
	TriedConfigurations = 30_000 // that are tried
)

// A suite.
const (
	Sweeps          = 10_000
	SuiteBlockSizes = 1_000_000 // in all its sweeps
	Shards          = 10_000
)

// A profile, and each of its captures.
const (
	LabelLength           = 100
	Captures              = 1000
	ProblemSizesPerKernel = 64 // of one kernel
	CaptureAllocations    = 10_000
	// ComparedOutputBytes is how much of what a program prints is compared between its runs: half from the start, and half from the end.
	ComparedOutputBytes = 8 << 20
	ProofRuns           = 60 // of a program, to prove the advice of one profile
	ManifestBytes       = 64 << 20
)

// HeaderFormulaTerms bounds one formula of a launch in a header, with every name in it written out.
const HeaderFormulaTerms = 2000

// A record. An object of two bytes can take hundreds once it is loaded.
const (
	RecordObjects = 400_000
	RecordValues  = 32_000_000
)
