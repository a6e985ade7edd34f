package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/slug"
)

// Suite is the record of many sweeps: an index, with each Run in a folder of its own. docs/suites.md describes the JSON.
type Suite struct {
	Format      int       `json:"format"`
	ToolVersion string    `json:"tool_version"`
	Name        string    `json:"name"` // empty for single runs
	Started     time.Time `json:"started"`
	// IsBaseline marks a folder of accepted runs. It may hold an ID again for another model of GPU, another problem or more sizes.
	IsBaseline bool `json:"baseline"`

	ShardCount int   `json:"shards"`      // that the suite is spread over; 1 if it is not
	HeldShards []int `json:"shards_held"` // counted from 1, ascending

	Sweeps []Sweep `json:"sweeps"` // of every shard, in the suite's order

	isSingleRun bool
}

// Sweep is one curve of a Suite.
type Sweep struct {
	ID             string `json:"id"` // the same from night to night
	Kernel         string `json:"kernel"`
	ProblemSize    string `json:"size"`  // the problem's, such as n=2^26; may be empty
	BlockRangeName string `json:"range"` // its name; may be empty

	ThresholdPct float64 `json:"threshold_pct,omitempty"` // 0 if the suite gives none
	Shard        int     `json:"shard"`
	Fingerprint  string  `json:"fingerprint,omitempty"` // of what was asked for, so that resuming notices an edit

	State  State   `json:"state"`
	Reason string  `json:"reason"` // empty when Finished
	Folder string  `json:"folder"` // beside suite.json
	Digest *Digest `json:"digest"` // nil if there is no Run

	Run           *Run   `json:"-"`
	LoadedFromDir string `json:"-"` // where Run was loaded from; empty for a pipe
}

// State is how a Sweep ended.
type State string

// The states.
const (
	Finished     State = "ok"
	KernelFailed State = "failed" // see Run.Failed
	Stopped      State = "partial"
	SetupFailed  State = "error" // bad input, or the environment
	Pending      State = "not-run"
)

// Digest is what a trend needs of a Run, so that years of nights open without their samples.
type Digest struct {
	Started     time.Time `json:"started"`
	ToolVersion string    `json:"tool_version"`
	GPU         string    `json:"gpu"`
	UUID        string    `json:"uuid"`
	Driver      string    `json:"driver"`  // its version, or without NVML its CUDA version
	ProblemKey  string    `json:"problem"` // runs with another are not alike
	CodeSHA256  string    `json:"sha256"`
	Registers   int       `json:"registers"`

	BestName     string   `json:"best"`       // the recommended point, such as "block 256"; empty if none has a time
	FastestUS    *float64 `json:"fastest_us"` // the lowest mean, which unlike the recommendation does not jump within the tied set
	CI95US       *float64 `json:"ci95_us"`
	TimerFloorUS *float64 `json:"floor_us"`
	SMMHz        *float64 `json:"sm_mhz"`
	Batched      bool     `json:"batched,omitempty"`
}

// Label names the sweep for people.
func (s Sweep) Label() string {
	return strings.Join(strings.Fields(s.Kernel+" "+s.ProblemSize+" "+s.BlockRangeName), " ")
}

// SetRun sets the Run and all that follows from it.
func (s *Sweep) SetRun(run *Run) {
	s.Run, s.Digest, s.State, s.Reason = run, run.Digest(), Finished, ""
	if run.Partial {
		s.State, s.Reason = Stopped, "it stopped early"
	} else if run.Failed() {
		s.State, s.Reason = KernelFailed, run.FailureReason()
	}
}

// SingleRun returns the run if that is all that was loaded, and otherwise nil.
func (s *Suite) SingleRun() *Run {
	if !s.isSingleRun {
		return nil
	}
	return s.Sweeps[0].Run
}

// SuiteOf returns a suite of one, whose size is the run's parameters.
func SuiteOf(run *Run) *Suite {
	sweep := Sweep{Kernel: run.Kernel.Name, ProblemSize: ProblemKey(run), Shard: 1}
	sweep.ID = slug.Of(sweep.Label())
	sweep.SetRun(run)
	return &Suite{Format: FormatVersion, ToolVersion: run.ToolVersion, Started: run.Started, ShardCount: 1, HeldShards: []int{1}, Sweeps: []Sweep{sweep}, isSingleRun: true}
}

// HeldSweeps returns the sweeps of the shards that are held.
func (s *Suite) HeldSweeps() []Sweep {
	return lists.Filter(s.Sweeps, func(sweep Sweep) bool { return slices.Contains(s.HeldShards, sweep.Shard) })
}

// HasSweep reports whether a sweep has this ID.
func (s *Suite) HasSweep(id string) bool {
	return slices.ContainsFunc(s.Sweeps, func(own Sweep) bool { return own.ID == id })
}

// BestTunedConfigurations returns the best configuration of each of a kernel's tuned sweeps.
func (s *Suite) BestTunedConfigurations(kernel string) (winners []Configuration) {
	for _, sweep := range s.Sweeps {
		if run := sweep.Run; run != nil && run.Tuning != nil && run.Kernel.Name == kernel {
			if best := run.Summarize().Best(); best != nil {
				winners = append(winners, best.Point.BlockAndTunedOnly())
			}
		}
	}
	return winners
}

// MissingShards returns the shards that are not held.
func (s *Suite) MissingShards() (missing []int) {
	for shard := 1; shard <= s.ShardCount; shard++ {
		if !slices.Contains(s.HeldShards, shard) {
			missing = append(missing, shard)
		}
	}
	return missing
}

// FailureReason says why the run Failed, or is empty.
func (r *Run) FailureReason() string {
	failed, noun := r.FailedPoints(), "size"
	if r.Axis().FixedBlock {
		noun = "point"
	} else if r.Tuning != nil {
		noun = "configuration"
	}
	switch first := r.Points[0]; {
	case !r.Failed():
		return ""
	case len(failed) > 0:
		return fmt.Sprintf("%s failed at %d of %s, first at %s (%s): %s", r.Kernel.Name, len(failed),
			count.Of(len(r.Points), noun), r.Settings.Vary.PointName(&failed[0]), failed[0].Status, failed[0].Reason)
	case onlyUntunedRan(r):
		last := r.Points[len(r.Points)-1]
		return fmt.Sprintf("every configuration that was tried was skipped (%s: %s); check the values, and that a tuned define is a macro in the source", r.Settings.Vary.PointName(&last), last.Reason)
	case r.Summarize().Best() == nil && r.Tuning != nil:
		return fmt.Sprintf("no configuration has a time (%s: %s)", r.Settings.Vary.PointName(&first), first.Reason)
	case r.Summarize().Best() == nil:
		return fmt.Sprintf("every size was skipped (block %s: %s); choose other sizes", first.BlockLabel(), first.Reason)
	}
	return r.Kernel.Name + " failed once, at an unknown size; see the run's warning"
}

// Digest sums the run up.
func (r *Run) Digest() *Digest {
	summary := r.Summarize()
	d := &Digest{
		Started: r.Started, ToolVersion: r.ToolVersion, GPU: r.Device.Name, UUID: r.Device.UUID,
		Driver:     *cmp.Or(r.Device.DriverVersion, new("CUDA "+r.Device.CUDAVersion)),
		ProblemKey: ProblemKey(r), CodeSHA256: r.Kernel.SHA256, Registers: r.Kernel.Usage.Registers, TimerFloorUS: summary.TimerFloorUS, SMMHz: r.Timing.SteadySMMHz,
		Batched: r.TimingMode() == Batch,
	}
	if best := summary.Best(); best != nil {
		fastest := summary.fastest.allThreadsUS
		d.BestName, d.FastestUS = r.Settings.Vary.PointName(best.Point), &fastest.Mean
		if fastest.HasInterval() {
			d.CI95US = &fastest.CI95HalfWidth
		}
	}
	return d
}
