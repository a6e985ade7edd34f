package results

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/slug"
	"github.com/blocksweep/blocksweep/results/internal/indented"
)

// ProfileFileName is the record's name inside a profile's folder.
const ProfileFileName = "profile.json"

// Profile is a program's kernels, and the launches that would make them faster. It holds none of the program's data.
type Profile struct {
	Format      int       `json:"format"`
	ToolVersion string    `json:"tool_version"`
	Started     time.Time `json:"started"`
	// Command has only the name of the program that launched the kernels. An older record has its arguments too, which no report shows.
	Command []string `json:"command"`
	Label   string   `json:"label,omitempty"` // the user's name for this run

	// RankingRun is the first run of the program. The others are nil if they were not made.
	RankingRun      ProgramRun  `json:"ranking"`
	CaptureRun      *ProgramRun `json:"capturing"`
	ConfirmationRun *ProgramRun `json:"confirmation"` // one with all the advice in place throughout, if there was any
	// BudgetSeconds is what the whole profile could take. It is 0 in older records.
	BudgetSeconds float64 `json:"budget_seconds,omitempty"`
	// Proof is nil if the candidates were not to be proved.
	Proof *Proof `json:"proof,omitempty"`

	Kernels []ProgramKernel `json:"kernels"` // by their time, longest first
	// SharedLines launch several kernels with one block, and got no edit for them all.
	SharedLines []SharedLine `json:"shared_lines,omitempty"`
	Warnings    []string     `json:"warnings"`
	// MissedLaunchReasons says why some of the program's launches are, or may be, missing.
	MissedLaunchReasons []string `json:"unseen,omitempty"`
	// CapturesRemoved means that the folder has no `captures`.
	CapturesRemoved bool `json:"captures_removed,omitempty"`
}

// ProgramRun is one run of a profiled program.
type ProgramRun struct {
	WallSeconds        float64  `json:"wall_seconds"`
	KernelUS           *float64 `json:"kernel_us"`         // of all its kernels; nil for the run that captures
	Launches           int64    `json:"launches"`          // of all its kernels; 0 for the run that captures
	Failure            string   `json:"failure,omitempty"` // such as "exit status 3"
	StoppedAtTimeLimit bool     `json:"stopped"`           // by sweep, once its time was up
}

// KernelStatus is what became of a program's kernel.
type KernelStatus string

// The statuses.
const (
	Swept        KernelStatus = "swept"
	BlockIsFixed KernelStatus = "fixed" // no other size or grid is shown to give the same output
	NotReplayed  KernelStatus = "not-replayed"
	MinorKernel  KernelStatus = "minor" // too small a share, a library's, or not asked for
)

// ProgramKernel is one of a program's kernels.
type ProgramKernel struct {
	Name     string  `json:"name"` // demangled
	Symbol   string  `json:"symbol"`
	Launches int64   `json:"launches"`
	TotalUS  float64 `json:"total_us"`

	Status       KernelStatus `json:"status"`
	Reason       string       `json:"reason"`                // when Swept, why a faster block is no advice, and which kernels share its line
	Replay       ReplayResult `json:"replay,omitempty"`      // empty if none was tried
	Library      string       `json:"owner,omitempty"`       // a library, such as PyTorch; empty for the program's own
	LaunchedBy   string       `json:"launched_by,omitempty"` // a library that launches one of the program's own, such as Kokkos
	MainSiteLine string       `json:"site,omitempty"`        // FILE:LINE of the one among Sites that has most of its time
	Sites        []Site       `json:"sites,omitempty"`       // by their time

	// Current is the launch that stands for most of the time. Its time is a replay's if there is a Run, and otherwise the program's.
	Current TimedLaunch `json:"current"`
	// SimilarLaunchesUS is the part of TotalUS in launches with that block, and a grid within a factor of two. A gain is counted only for them.
	SimilarLaunchesUS float64      `json:"alike_us"`
	Best              *TimedLaunch `json:"best"` // the Advice, or else Current again; nil with no Run

	// Candidates are the blocks that were faster in the replays, the fastest first.
	Candidates []Candidate `json:"candidates,omitempty"`

	Confirmed *ConfirmedTiming `json:"confirmed,omitempty"`

	// Folder names its run's folder, and any capture in `captures`. It is empty if it has no run.
	Folder string `json:"folder,omitempty"`
	Run    *Run   `json:"-"`

	// OtherProblemSizes are the other problem sizes at which its launches with that block were replayed. Best is then a block that slows none of them.
	OtherProblemSizes []ProblemSize `json:"other_sizes,omitempty"`
}

// ProblemSize is a kernel's launches with one block, and with grids within a factor of two. Its fields are like a ProgramKernel's.
type ProblemSize struct {
	SimilarLaunchesUS float64     `json:"alike_us"`
	Current           TimedLaunch `json:"current"`
	Best              TimedLaunch `json:"best"`
	Folder            string      `json:"folder"`
	Run               *Run        `json:"-"`
}

// ProblemSizes lists the problem sizes that were replayed, the kernel's own first.
func (k *ProgramKernel) ProblemSizes() []ProblemSize {
	if k.Best == nil {
		return nil
	}
	return append([]ProblemSize{{k.SimilarLaunchesUS, k.Current, *k.Best, k.Folder, k.Run}}, k.OtherProblemSizes...)
}

// GainPct returns the share of the current launch's time that the best one saves.
func (s ProblemSize) GainPct() float64 { return 100 * (1 - *s.Best.US / *s.Current.US) }

// SavedUS is what the best launch would save over all the launches of this size.
func (s ProblemSize) SavedUS() float64 {
	savedUS := s.GainPct() / 100 * s.SimilarLaunchesUS
	// The program's times include a cost of each launch that a batch hides, and that no block size saves.
	if run := s.Run; run != nil && run.Replay != nil && run.TimingMode() == Batch {
		savedUS *= min(1, *s.Current.US/run.Replay.InProgramUS)
	}
	return savedUS
}

// TimedLaunch is a launch's geometry, and how long one takes.
type TimedLaunch struct {
	Grid               Dim      `json:"grid"`
	Block              Dim      `json:"block"`
	DynamicSharedBytes int      `json:"dynamic_shared_bytes"`
	US                 *float64 `json:"us"`
	// GridFormula is how the program is to work out the grid along x. It is zero where the grid follows the block.
	GridFormula grid.Formula `json:"grid_formula,omitzero"`
}

// Choice is its block, with any formula for its grid.
func (l TimedLaunch) Choice() grid.Choice { return grid.Choice{Block: l.Block, Formula: l.GridFormula} }

// ConfirmedTiming is a kernel with its advice in place. Its time is what the advice leaves of the ranking run's.
type ConfirmedTiming struct {
	Launches         int64   `json:"launches"`
	ReplacedLaunches int64   `json:"replaced"` // among Launches
	TotalUS          float64 `json:"total_us"`
}

// ReplayGainPct returns the share of the current launch's time that the advice saves in a replay. It is 0 with no advice, and nil with no Best.
func (k *ProgramKernel) ReplayGainPct() *float64 {
	if k.Best == nil {
		return nil
	}
	if k.Advice() == nil {
		return new(0.0)
	}
	return new(k.ProblemSizes()[0].GainPct())
}

// SavedUS is what the advice saves over the whole run, in the program.
func (k *ProgramKernel) SavedUS() float64 {
	if advice := k.Advice(); advice != nil && advice.GainCountedFor == "" {
		return advice.Gain.SavedUS()
	}
	return 0
}

// ProblemSizesWith is ProblemSizes with another launch as the best. It is false unless that has a time at each.
func (k *ProgramKernel) ProblemSizesWith(c grid.Choice) (sizes []ProblemSize, ok bool) {
	for _, size := range k.ProblemSizes() {
		row := size.Run.TimedRow(c)
		if row.Measured == nil {
			return nil, false
		}
		size.Best = row.Launch()
		sizes = append(sizes, size)
	}
	return sizes, true
}

// Launch is for a row that has a time.
func (r Row) Launch() TimedLaunch {
	return TimedLaunch{Grid: r.Point.GridDim(), Block: r.Point.BlockDim(), DynamicSharedBytes: r.Point.DynamicSharedBytes, US: &r.Measured.MeanUS, GridFormula: r.Point.GridFormula}
}

// PctOfKernelTime returns a time as a share of all the program's kernels'.
func (p *Profile) PctOfKernelTime(us float64) float64 {
	if us == 0 {
		return 0
	}
	return 100 * us / *p.RankingRun.KernelUS
}

// GainPct is the share of the GPU's busy time that all the advice saves in the program.
func (p *Profile) GainPct() (pct float64) {
	for i := range p.Kernels {
		pct += p.Kernels[i].ProgramGainPct()
	}
	return pct
}

// WriteJSON writes the record, without the runs.
func (p *Profile) WriteJSON(w io.Writer) error { return indented.Write(w, p) }

// Program is the name of the program's file.
func (p *Profile) Program() string {
	if len(p.Command) == 0 {
		return ""
	}
	return filepath.Base(p.Command[0])
}

// LoadProfile reads a profile's folder, with its runs.
func LoadProfile(dir string) (*Profile, error) {
	path := filepath.Join(dir, ProfileFileName)
	data, err := plainfile.Read(path, limit.RecordBytes)
	if err != nil {
		return nil, err
	}
	var p Profile
	if err := decodeRecord(data, &p, &p.Format, "profile", "folder"); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	load := func(folder string) (run *Run) {
		if err == nil {
			run, err = Load(filepath.Join(dir, folder))
		}
		return run
	}
	for i := range p.Kernels {
		if k := &p.Kernels[i]; k.Best != nil {
			k.Run = load(k.Folder)
			for j := range k.OtherProblemSizes {
				k.OtherProblemSizes[j].Run = load(k.OtherProblemSizes[j].Folder)
			}
			p.takeBestAsCandidate(k)
		}
	}
	return &p, err
}

// takeBestAsCandidate is for a profile from before there were proofs, whose best launch is only a replay's.
// Its confirming run can speak against that launch, but not for it.
func (p *Profile) takeBestAsCandidate(k *ProgramKernel) {
	if k.Candidates != nil || k.Best.Block == k.Current.Block {
		return
	}
	c := Candidate{Launch: *k.Best, Verdict: NotTried}
	c.ReplaySavedUS += lists.Sum(k.ProblemSizes(), ProblemSize.SavedUS)
	switch confirmed, run := k.Confirmed, p.ConfirmationRun; {
	case run != nil && run.Failure != "" && run.Failure != p.RankingRun.Failure:
		c.Verdict, c.Detail = Fails, "with all the faster blocks in place, the program failed ("+run.Failure+")"
	case confirmed != nil && confirmed.ReplacedLaunches > 0 && confirmed.TotalUS*float64(k.Launches) >= k.TotalUS*float64(confirmed.Launches):
		c.Verdict, c.Detail = CannotBeChecked, "the kernel was no faster when the program was run with it"
	}
	k.Candidates = []Candidate{c}
}

func (p *Profile) validate() error {
	if p.Format < 1 || len(p.Command) == 0 || len(p.Kernels) == 0 || p.RankingRun.KernelUS == nil || p.ConfirmationRun != nil && p.ConfirmationRun.KernelUS == nil {
		return errors.New("its format, command, kernels or time is missing")
	}
	timed := func(l TimedLaunch) bool { return l.US != nil && isPlausibleTime(*l.US) }
	for _, k := range p.Kernels {
		// A folder names files that are written and removed.
		impossible := func(s ProblemSize) bool {
			return s.Folder != slug.Of(s.Folder) || !timed(s.Best) || !timed(s.Current) || s.SimilarLaunchesUS < 0 || s.SimilarLaunchesUS > 2*k.TotalUS
		}
		incomplete := func(c Candidate) bool {
			needsGain := slices.Contains([]Verdict{Proved, NoDifference, Slower}, c.Verdict)
			return k.Best == nil || !timed(c.Launch) || needsGain && c.Gain == nil || c.Gain != nil && (p.Proof == nil || !c.Gain.hasTimes())
		}
		if slices.ContainsFunc(k.Candidates, incomplete) || k.Folder != "" && k.Folder != slug.Of(k.Folder) || slices.ContainsFunc(k.ProblemSizes(), impossible) ||
			k.TotalUS < 0 || k.TotalUS > 2**p.RankingRun.KernelUS || k.SimilarLaunchesUS < 0 || k.SimilarLaunchesUS > 2*k.TotalUS {
			return fmt.Errorf("%s has an impossible folder or time", k.Name)
		}
	}
	return nil
}
