package compare

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/smclock"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// Aspect is something that can differ between two runs. The list may grow.
type Aspect string

// The aspects.
const (
	Registers       Aspect = "registers"
	LocalMemory     Aspect = "local-memory" // spills included
	SharedMemory    Aspect = "shared-memory"
	Occupancy       Aspect = "occupancy"
	Code            Aspect = "code"
	Spec            Aspect = "spec"
	Output          Aspect = "output"
	RestoredBuffers Aspect = "restoring" // of buffers and variables before each sample
	Problem         Aspect = "problem"
	Compiler        Aspect = "compiler"
	GPUModel        Aspect = "gpu"
	Driver          Aspect = "driver"
	CardUUID        Aspect = "card"
	SMClock         Aspect = "sm-clock"
	MemoryClock     Aspect = "memory-clock"
	PowerLimit      Aspect = "power-limit"
	BestSize        Aspect = "best-size"
	ToolVersion     Aspect = "sweep-version"
	Unknown         Aspect = "unknown" // only as a cause
)

// NonTimingChange is one difference between two runs, other than their times.
type NonTimingChange struct {
	Aspect Aspect `json:"aspect"`
	Old    string `json:"old"`
	New    string `json:"new"`
}

func (c NonTimingChange) String() string { return fmt.Sprintf("%s: %s → %s", c.Aspect, c.Old, c.New) }

type changeList []NonTimingChange

// add passes over what one run did not record.
func (l *changeList) add(aspect Aspect, before, now string) {
	if before != now && before != "" && now != "" {
		*l = append(*l, NonTimingChange{aspect, before, now})
	}
}

// addIfBeyondJitter passes over a reading's own jitter.
func (l *changeList) addIfBeyondJitter(aspect Aspect, unit string, before, now float64) {
	if smclock.DifferBeyondJitter(before, now) {
		l.add(aspect, fmt.Sprintf("%.0f %s", before, unit), fmt.Sprintf("%.0f %s", now, unit))
	}
}

func changesBetween(old, run *results.Run) []NonTimingChange {
	l := changeList{}
	l.addResources(old, run)
	a, b := old.Digest(), run.Digest()
	l.add(Code, words.ShortHash(a.CodeSHA256), words.ShortHash(b.CodeSHA256))
	l.add(Spec, specLabel(old), specLabel(run))
	l.addOutputs(old, run)
	// An older record does not say what its spec restored.
	if old.Outputs != nil || slices.ContainsFunc(run.Timing.Restored, results.RestoredBuffer.AutoDetected) {
		l.add(RestoredBuffers, words.RestoredNames(old.Timing.Restored), words.RestoredNames(run.Timing.Restored))
	}
	l.add(Problem, a.ProblemKey, b.ProblemKey)
	l.add(Compiler, old.Kernel.Compiler, run.Kernel.Compiler)
	l.add(GPUModel, a.GPU, b.GPU)
	if old.Device.DriverVersion != nil && run.Device.DriverVersion != nil {
		l.add(Driver, a.Driver, b.Driver)
	} else {
		l.add(Driver, "CUDA "+old.Device.CUDAVersion, "CUDA "+run.Device.CUDAVersion)
	}
	if a.GPU == b.GPU {
		l.add(CardUUID, a.UUID, b.UUID)
	}
	l.addIfBeyondJitter(SMClock, "MHz", medianSMMHz(old), medianSMMHz(run))
	memoryMHz, watts := func(r results.TelemetryReading) *float64 { return r.MemoryMHz }, func(r results.TelemetryReading) *float64 { return r.PowerLimitWatts }
	l.addIfBeyondJitter(MemoryClock, "MHz", maxTelemetryValue(old, memoryMHz), maxTelemetryValue(run, memoryMHz))
	l.addIfBeyondJitter(PowerLimit, "W", maxTelemetryValue(old, watts), maxTelemetryValue(run, watts))
	// Noise moves the recommendation within the tied set.
	if !bestIsStillTied(old, run) {
		l.add(BestSize, a.BestName, b.BestName)
	}
	l.add(ToolVersion, a.ToolVersion, b.ToolVersion)
	return l
}

func bestIsStillTied(old, run *results.Run) bool {
	best := winnerOf(old)
	return best != nil && slices.ContainsFunc(run.Summarize().Rows, func(r results.Row) bool {
		return r.Tied && r.Point.Configuration(run.Settings.Vary) == best.Configuration(old.Settings.Vary)
	})
}

// specLabel names a spec, with a digest of its text unless it is a built-in's.
func specLabel(run *results.Run) string {
	if run.Kernel.SpecYAML == "" {
		return run.Kernel.Name
	}
	sum := sha256.Sum256([]byte(run.Kernel.SpecYAML))
	return fmt.Sprintf("%s (%x)", run.Kernel.Name, sum[:4])
}

// addResources shows each at the size nearest the baseline's best among those where it differs.
func (l *changeList) addResources(old, run *results.Run) {
	best := cmp.Or(old.Summarize().Best(), &results.Row{}).Block
	sizes := slices.DeleteFunc(pairSizes(old, run), func(s Size) bool {
		return s.Old == nil || s.New == nil || s.winnersDiffer() || s.Old.Registers == 0 || s.New.Registers == 0
	})
	distance := func(s Size) int { return max(s.New.Block-best, best-s.New.Block) }
	slices.SortStableFunc(sizes, lists.By(distance))
	add := func(aspect Aspect, perSize bool, value func(*results.Run, *results.Point) string) {
		for _, s := range sizes {
			if before, now := value(old, s.Old), value(run, s.New); before != now {
				if perSize {
					now += " at " + s.Name
				}
				l.add(aspect, before, now)
				return
			}
		}
	}
	add(Registers, run.Kernel.CompiledPerBlockSize, func(_ *results.Run, p *results.Point) string { return strconv.Itoa(p.Registers) })
	add(LocalMemory, run.Kernel.CompiledPerBlockSize, func(_ *results.Run, p *results.Point) string { return strconv.Itoa(p.LocalBytes) + " bytes" })
	add(SharedMemory, true, func(r *results.Run, p *results.Point) string {
		return strconv.Itoa(r.Kernel.Usage.StaticSharedBytes+p.DynamicSharedBytes-p.PaddingBytes) + " bytes"
	})
	add(Occupancy, true, func(_ *results.Run, p *results.Point) string { return fmt.Sprintf("%.0f%%", p.Occupancy.Percent) })
}

// medianSMMHz is the median over the samples, or 0.
func medianSMMHz(run *results.Run) float64 {
	var readings []float64
	for _, p := range run.Points {
		readings = append(readings, p.Samples.SMMHz...)
	}
	return stats.Describe(readings, 0).Median
}

func maxTelemetryValue(run *results.Run, value func(results.TelemetryReading) *float64) (most float64) {
	for _, reading := range run.Telemetry {
		most = max(most, *cmp.Or(value(reading), new(0.0)))
	}
	return most
}
