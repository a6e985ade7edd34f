// Package results is the record of a sweep. Everything measured is in a Run, and every table and chart is
// computed from a Run alone, so none of them needs a GPU. docs/results.md describes the JSON.
package results

import (
	"cmp"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
)

// FormatVersion is the version of the JSON that this package writes.
const FormatVersion = 1

// Run is one sweep of one kernel on one GPU. A nil field was not measured.
type Run struct {
	Format      int       `json:"format"`
	ToolVersion string    `json:"tool_version"`
	Started     time.Time `json:"started"`
	WallSeconds float64   `json:"wall_seconds"` // from Started to the last sample
	// Partial means that the run stopped early, so points may have few samples or none.
	Partial bool `json:"partial"`
	// Fingerprint is that of the Sweep, in a run that a suite asked for.
	Fingerprint string `json:"fingerprint,omitempty"`

	Device   Device    `json:"device"`
	Kernel   Kernel    `json:"kernel"`
	Inputs   *Inputs   `json:"inputs,omitempty"` // nil in older records
	Settings Settings  `json:"settings"`
	Timing   Timing    `json:"timing"`
	Warnings []Warning `json:"warnings"`

	Points []Point `json:"points"` // one for each requested size, or each step along Settings.Vary, in order
	// DriverSuggested is the size from cuOccupancyMaxPotentialBlockSize. It can win only as one of Points.
	DriverSuggested *Point `json:"suggested"`
	// PaddedPoints is the occupancy experiment: points launched again with unused shared memory.
	// Each series starts with its control, which keeps the resident blocks of the point that it repeats.
	PaddedPoints []Point `json:"padded"`
	// GridPoints repeat some of Points on other grids, for a profiled kernel that strides. They were timed in turns with the rest.
	GridPoints []Point `json:"other_grids,omitempty"`

	// Outputs is nil if no size passed its check, and in records that are older than the field.
	Outputs []Output `json:"outputs,omitempty"`

	// Ceilings is nil if no point has Counts, and in older records.
	Ceilings *Ceilings `json:"ceilings,omitempty"`

	// Replay is nil unless the kernel is a capture.
	Replay *Replay `json:"replay,omitempty"`

	// Tuning is nil unless names were tuned together with the block size.
	Tuning *Tuning `json:"tuning,omitempty"`

	Telemetry []TelemetryReading `json:"telemetry"` // empty without NVML

	isTuningCurve bool // it is a tuned run's Curve
}

// Device is the GPU and its driver.
type Device struct {
	Index         int              `json:"index"` // among the visible GPUs
	Name          string           `json:"name"`
	UUID          string           `json:"uuid"`
	SMs           int              `json:"sms"`
	MemoryBytes   int64            `json:"memory_bytes"`
	L2Bytes       int64            `json:"l2_bytes"`
	PeakGBPerS    *float64         `json:"peak_gb_per_s"`        // from the memory's clock and bus width
	Integrated    bool             `json:"integrated,omitempty"` // it shares the host's memory
	CUDAVersion   string           `json:"cuda_version"`         // the newest that the driver supports
	DriverVersion *string          `json:"driver_version"`
	Limits        occupancy.Limits `json:"limits"`
}

// Kernel is what was launched.
type Kernel struct {
	Name           string             `json:"name"`
	Entry          string             `json:"entry"`
	SHA256         string             `json:"sha256"`             // of the PTX, or of a bare cubin
	Compiler       string             `json:"compiler,omitempty"` // if sweep ran one
	SpecYAML       string             `json:"spec,omitempty"`     // the YAML, unless it is a built-in's
	CheckedAgainst OutputReference    `json:"checked_against,omitempty"`
	Parameters     map[string]float64 `json:"parameters"`
	Threads        int64              `json:"threads"` // the most, where the points differ
	MinDRAMBytes   float64            `json:"bytes"`   // the least that a launch moves to and from device memory; 0 if the spec does not say
	FLOPs          float64            `json:"flops"`

	// UnexpandedBuild has the defines, and an entry with template arguments, before any name in them is replaced by its value. It is nil in older records.
	UnexpandedBuild *Build `json:"written,omitempty"`
	// The next three are for compiling several copies of the file. Macros are those that it defines itself,
	// and MacrosInHeaders are those of them and of the defines that its headers use.
	Macros          []string `json:"macros,omitempty"`
	MacrosInHeaders []string `json:"macros_in_headers,omitempty"`
	ExternC         bool     `json:"extern_c,omitempty"`
	// ExternCNames are what the file defines as extern "C", with their namespaces. A function's ends in ().
	ExternCNames []string `json:"extern_c_names,omitempty"`

	// CompiledPerBlockSize means that the block size is compiled in. The hash and the next three are then the first size's.
	CompiledPerBlockSize bool            `json:"code_per_size,omitempty"`
	Usage                occupancy.Usage `json:"usage"`
	LocalBytes           int             `json:"local_bytes"` // per thread, spills included
	LargestBlock         int             `json:"largest_block"`

	Cooperative bool `json:"cooperative,omitempty"`
	// StackBytes is each thread's, and HeapBytes is for malloc. They are 0 where the driver's default holds.
	StackBytes int64 `json:"stack_bytes,omitempty"`
	HeapBytes  int64 `json:"heap_bytes,omitempty"`
}

// OutputReference is what outputs were checked against.
type OutputReference string

// The references.
const (
	CPUReference    OutputReference = "cpu-reference" // a built-in's
	SpecReference   OutputReference = "reference"     // the spec's expected files or reference kernel
	ProgramResult   OutputReference = "program"       // what a captured launch left in memory
	OtherBlockSizes OutputReference = "other-sizes"
	UntunedKernel   OutputReference = "untuned"
	Unchecked       OutputReference = "nothing"
)

// Cache is the state of the L2 cache when a sample starts.
type Cache string

// The cache states.
const (
	Cold Cache = "cold" // flushed before each sample
	Warm Cache = "warm" // as the previous launch left it
)

// TimingMode is how a sample is taken. Times of different modes are never compared.
type TimingMode string

// The modes.
const (
	Single TimingMode = "single" // one launch between two events
	Batch  TimingMode = "batch"  // launches back to back in a graph, as the time of one
)

// Settings are the user's choices.
type Settings struct {
	Vary             Axis    `json:"vary"`
	Cache            Cache   `json:"cache"`
	Repeats          *int    `json:"repeats"` // nil when adaptive
	Seed             uint64  `json:"seed"`
	ExactThreadCount bool    `json:"exact"`
	TimeoutSeconds   float64 `json:"timeout_seconds"`
	CurrentBlock     *Dim    `json:"current,omitempty"`  // the block in use, which is among the points
	Energy           bool    `json:"energy,omitempty"`   // it was asked for
	Counters         bool    `json:"counters,omitempty"` // likewise
}

// Timing describes the conditions of the samples.
type Timing struct {
	QueuedAhead   bool     `json:"gated"`         // every sample was queued before the GPU began it
	SteadySMMHz   *float64 `json:"steady_sm_mhz"` // the highest clock that the GPU held
	RestedSeconds float64  `json:"rested_seconds"`
	EmptyKernel   Samples  `json:"floor"` // an empty kernel of one block, timed like the sizes

	// Mode is how the times were taken, which may not be what was asked for. It is empty in older records, which are Single.
	Mode          TimingMode `json:"mode,omitempty"`
	BatchLaunches int        `json:"batch_launches,omitempty"`
	// TickUS is the step in which the GPU's events move. It is 0 in older records, as is SamplesPerGate.
	TickUS         float64 `json:"tick_us,omitempty"`
	SamplesPerGate int     `json:"samples_per_gate,omitempty"`
	// ClockWanders means that the SM clock fell by a few percent, and rests did not cure that. Such samples were kept.
	ClockWanders bool `json:"clock_wanders,omitempty"`

	Restored []RestoredBuffer `json:"restored,omitempty"`
}

// Axis describes what differs between the run's points.
func (r *Run) Axis() AxisInfo { return r.Settings.Vary.Info() }

// TimingMode returns how the run's times were taken.
func (r *Run) TimingMode() TimingMode { return cmp.Or(r.Timing.Mode, Single) }

// ResolutionUS is the smallest difference that the timer's floor lets the run show.
func (r *Run) ResolutionUS() float64 {
	return stats.ResolutionFromFloor(r.Timing.EmptyKernel.statistics().Mean, r.TimingMode() == Batch)
}

// TelemetryReading is what NVML reported at one moment.
type TelemetryReading struct {
	Seconds            float64  `json:"seconds"` // since Started
	SMMHz              *float64 `json:"sm_mhz"`
	MemoryMHz          *float64 `json:"memory_mhz"`
	PowerWatts         *float64 `json:"power_watts"`
	PowerLimitWatts    *float64 `json:"power_limit_watts"`
	TemperatureCelsius *float64 `json:"temperature_celsius"`
	ThrottleReasons    []string `json:"throttle_reasons"`
	Processes          *int     `json:"processes"`                    // with a CUDA context on the GPU, sweep included
	GraphicsProcesses  *int     `json:"graphics_processes,omitempty"` // such as a desktop's
}

// Warning is a caveat on a run. Programs match on the code; the message is for people.
type Warning struct {
	Code    WarningCode `json:"code"`
	Message string      `json:"message"`
}

// WarningCode names a kind of Warning. The list may grow.
type WarningCode string

// The kinds of warning.
const (
	WarnOccupancyMismatch   WarningCode = "occupancy-mismatch"
	WarnNotQueuedAhead      WarningCode = "ungated"
	WarnLowClock            WarningCode = "low-clock"
	WarnSharedGPU           WarningCode = "shared-gpu"
	WarnNoTelemetry         WarningCode = "no-telemetry"
	WarnTimerFloor          WarningCode = "timer-floor"
	WarnSuggestedSizeFailed WarningCode = "suggested-size-failed"
	WarnUnattributedFailure WarningCode = "unattributed-failure"
	WarnPaddedLaunchFailed  WarningCode = "experiment-failed"
	WarnNoAchievedOccupancy WarningCode = "no-achieved-occupancy"
	WarnThreadsVary         WarningCode = "threads-vary"
	WarnWritesNothing       WarningCode = "writes-nothing"
	WarnDoubtfulSpec        WarningCode = "doubtful-spec"
	WarnNotFinite           WarningCode = "not-finite"
	WarnIneffectiveDefine   WarningCode = "ineffective-define"
	WarnDebugCode           WarningCode = "debug-code"
	WarnImpossibleRate      WarningCode = "impossible-rate"
	WarnSlowLaunches        WarningCode = "slow-launches"
	WarnBatchingRefused     WarningCode = "no-batch"
	WarnNoEnergy            WarningCode = "no-energy"
	WarnNoCounts            WarningCode = "no-counts"
	WarnNoCounters          WarningCode = "no-counters"
	WarnNoEvidence          WarningCode = "no-evidence"
	WarnReplayOnly          WarningCode = "replay-only"
	WarnNotResumed          WarningCode = "started-again"
)

// ThreadCountRange returns the fewest and the most threads that any point has.
func (r *Run) ThreadCountRange() (least, most int64) {
	for _, p := range r.Points {
		if p.WorkingThreads > 0 {
			least, most = min(cmp.Or(least, p.WorkingThreads), p.WorkingThreads), max(most, p.WorkingThreads)
		}
	}
	return least, most
}

// Failed reports whether the kernel misbehaved at a requested size, or no size has a time.
func (r *Run) Failed() bool {
	ran := slices.ContainsFunc(r.Points, func(p Point) bool { return p.Status == OK })
	return !ran || onlyUntunedRan(r) || r.HasWarning(WarnUnattributedFailure) || len(r.FailedPoints()) > 0
}

// FailedPoints returns the requested sizes at which the kernel misbehaved, in order.
func (r *Run) FailedPoints() []Point {
	return lists.Filter(r.Points, func(p Point) bool { return p.Status.Failed() })
}
