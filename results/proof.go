package results

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// Candidate is a launch that was faster in a replay, and what became of it. Only one that is Proved is advice.
type Candidate struct {
	// Launch takes the place of the kernel's Current one. Its time is a replay's.
	Launch TimedLaunch `json:"launch"`
	// ReplaySavedUS is what the replays say that it would save over the whole run.
	ReplaySavedUS float64 `json:"replay_saved_us"`

	// TogetherWith names the kernels that the same lines launch, if one edit changes them all. The savings, the verdict and the gain are then that edit's.
	TogetherWith []string `json:"together_with,omitempty"`
	// GainCountedFor names the one of them whose row has the gain, unless that is this kernel.
	GainCountedFor string `json:"gain_counted_for,omitempty"`

	Verdict Verdict `json:"verdict"`
	// Detail says what was seen, where the verdict does not. It holds none of the program's data.
	Detail string `json:"detail,omitempty"`

	Checks *Checks `json:"checks,omitempty"` // nil unless it passed those at single launches
	Gain   *Gain   `json:"gain,omitempty"`   // nil unless the program was timed with it
}

// Verdict is what became of a Candidate. The list may grow.
type Verdict string

// The verdicts.
const (
	Proved   Verdict = "proved"
	NotTried Verdict = "not-tried" // in the program

	NeedsBoundsCheck         Verdict = "needs-bounds-check"
	SurplusThreads           Verdict = "surplus-threads"  // which skip work that their block shares
	NeedsPTX                 Verdict = "needs-ptx"        // to show that it stays in bounds
	SharedTooLarge           Verdict = "shared-too-large" // for the kernel's limit in the program
	GridTooLarge             Verdict = "grid-too-large"
	LineLaunchesOtherKernels Verdict = "shared-line" // no line launches this kernel alone
	CannotBeChecked          Verdict = "cannot-be-checked"

	ChangesResult Verdict = "other-result"
	OutOfBounds   Verdict = "out-of-bounds"
	Fails         Verdict = "fails" // to launch, or with a fault, a hang or another exit code

	GainTooSmall Verdict = "too-small"
	NoDifference Verdict = "no-difference"
	Slower       Verdict = "slower"
)

// MinGainPct is the share of a program's GPU time that an edit must save.
const MinGainPct = 1

// Checks say how a candidate was compared with the program's own launch.
type Checks struct {
	// It was tried on the memory of CheckedLaunches of the ChangedLaunches that it changes, with this many blocks, grids and sets of arguments among them.
	CheckedLaunches    int64 `json:"launches"`
	ChangedLaunches    int64 `json:"all_launches"`
	DistinctBlockSizes int   `json:"blocks"`
	GridsTried         int   `json:"grids"`
	ArgumentSets       int   `json:"argument_sets"`
	BitExact           bool  `json:"exact"`  // it left the same bits each time
	BoundsChecked      bool  `json:"bounds"` // a copy of the code checked its addresses each time

	// OnlyInTurns means that no run had it in the place of every launch.
	OnlyInTurns bool `json:"only_in_turns,omitempty"`
	// Of what the program copies from the GPU and prints, these were compared in runs with it. The rest varies, or has no sample.
	ComparedReadBacks   int `json:"read_backs"`
	AllReadBacks        int `json:"all_read_backs"`
	ComparedOutputLines int `json:"lines"`
	AllOutputLines      int `json:"all_lines"`
	// UnseenCopies may have come from the GPU too, in a form that is not read.
	UnseenCopies int64 `json:"unseen_copies,omitempty"`
}

// Gain is what an edit saves in the program, with the edits before it in place, as a share of the time that the unchanged program's GPU is busy.
type Gain struct {
	Pct float64 `json:"pct"`
	// The 99% interval.
	LowPct  float64 `json:"low_pct"`
	HighPct float64 `json:"high_pct"`
	// The GPU's busy time in each run, without the edit and with it, if whole runs took turns.
	BeforeUS []float64 `json:"before_us,omitempty"`
	AfterUS  []float64 `json:"after_us,omitempty"`
	// InTurns takes their place if launches took turns within a run.
	InTurns *GainInTurns `json:"in_turns,omitempty"`
}

// GainInTurns comes from pairs of turns, one with the edit and one without.
type GainInTurns struct {
	Pairs   int     `json:"pairs"`
	SavedUS float64 `json:"saved_us"` // at their rate, over all the launches that the edit changes
}

// SavedUS is what the edit saves in a whole run.
func (g *Gain) SavedUS() float64 {
	if g.InTurns != nil {
		return g.InTurns.SavedUS
	}
	return stat.Mean(g.BeforeUS, nil) - stat.Mean(g.AfterUS, nil)
}

func (g *Gain) hasTimes() bool { return g.InTurns != nil || len(g.BeforeUS)*len(g.AfterUS) > 0 }

// Proof is the runs of the program in which candidates were tried.
type Proof struct {
	Runs int `json:"runs"`
	// BusyUS is the time for which the unchanged program's kernels keep the GPU busy, with overlaps counted once. It is 0 if none was timed.
	BusyUS float64 `json:"busy_us"`
}

// Site is a line of the user's that launches a kernel.
type Site struct {
	Line     string  `json:"line"` // FILE:LINE; empty with no debug information
	Function string  `json:"function,omitempty"`
	Launches int64   `json:"launches"`
	TotalUS  float64 `json:"total_us"`

	// CommonLaunchLine is the launch's own line, if that launches other kernels too. Line is then the nearest caller that does not, if there is one.
	CommonLaunchLine string `json:"through,omitempty"`
	// OtherKernels names the kernels that the launch's own line launches too.
	OtherKernels []string `json:"other_kernels,omitempty"`
	// NeedsEdit means that a candidate changes the launches from here.
	NeedsEdit bool `json:"edited"`
}

// SharedLine is a line that launches several kernels.
type SharedLine struct {
	Line    string `json:"line"` // FILE:LINE
	Kernels int    `json:"kernels"`
	// Obstacle names one of them that rules out any new launch. It is empty if none is fast enough.
	Obstacle string `json:"obstacle,omitempty"`
}

// Advice returns the candidate that was proved, or nil.
func (k *ProgramKernel) Advice() *Candidate {
	if i := slices.IndexFunc(k.Candidates, func(c Candidate) bool { return c.Verdict == Proved }); i >= 0 {
		return &k.Candidates[i]
	}
	return nil
}

// LeadingCandidate returns the candidate to speak of: the one that was proved, or else one that was timed in the program, or else the fastest. It may be nil.
func (k *ProgramKernel) LeadingCandidate() *Candidate {
	if advice := k.Advice(); advice != nil || len(k.Candidates) == 0 {
		return advice
	}
	return &k.Candidates[max(0, slices.IndexFunc(k.Candidates, func(c Candidate) bool { return c.Gain != nil }))]
}

// ProgramGainPct is the share of the GPU's busy time that the kernel's advice saves in the program. It is 0 with no advice.
func (k *ProgramKernel) ProgramGainPct() float64 {
	if advice := k.Advice(); advice != nil && advice.GainCountedFor == "" {
		return advice.Gain.Pct
	}
	return 0
}

// PartOfGain is the share of its advice's gain that falls to this kernel. An edit of several is divided as their replays say, so a part can be negative.
func (k *ProgramKernel) PartOfGain() float64 {
	if advice := k.Advice(); advice != nil && advice.TogetherWith != nil && advice.ReplaySavedUS > 0 {
		return lists.Sum(k.ProblemSizes(), ProblemSize.SavedUS) / advice.ReplaySavedUS
	}
	return 1
}

// ReplayedTimePct is the share of the kernels' time in those that were replayed.
func (p *Profile) ReplayedTimePct() (pct float64) {
	for _, k := range p.Kernels {
		if k.Status == Swept || k.Status == BlockIsFixed {
			pct += p.PctOfKernelTime(k.TotalUS)
		}
	}
	return pct
}

// LibrariesTimePct is the share of the kernels' time in those that are left alone because they are a library's.
func (p *Profile) LibrariesTimePct() (pct float64) {
	for _, k := range p.Kernels {
		if k.IsLeftToItsLibrary() {
			pct += p.PctOfKernelTime(k.TotalUS)
		}
	}
	return pct
}

// IsLeftToItsLibrary reports whether the kernel was only ranked, and a library chooses its launch.
func (k *ProgramKernel) IsLeftToItsLibrary() bool { return k.Status == MinorKernel && k.Library != "" }
