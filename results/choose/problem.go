package choose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// Problem is a kernel's work on one model of GPU, with one state of the cache and one way of timing.
type Problem struct {
	// Label has, for people, only what differs among the kernel's problems.
	Label      string             `json:"label"`
	GPU        string             `json:"gpu"`
	SMs        int                `json:"sms"`
	Parameters map[string]float64 `json:"parameters"`
	Cache      results.Cache      `json:"cache"`
	Timing     results.TimingMode `json:"timing"`

	Fastest *Outcome `json:"fastest"`
	Current *Outcome `json:"current"` // nil if none is known
	// TableRowIndex is the place in Kernel.Table of the one that applies, and Chosen is how its configuration does here.
	TableRowIndex int      `json:"row"`
	Chosen        *Outcome `json:"chosen"`

	// ResolutionUS is the smallest difference that the timer could show.
	ResolutionUS float64 `json:"resolution_us"`

	// Outcomes has every configuration that was tried here.
	Outcomes map[Configuration]*Outcome `json:"-"`
	// NewestRun is the newest of the problem's, without its points.
	NewestRun *results.Run `json:"-"`

	isUnprovedReplay bool // as Run is
	index            int
	recommended      *Outcome // what the run with the fastest time recommends
}

// Outcome is how one configuration does on one problem.
type Outcome struct {
	Configuration
	Status results.Status `json:"status"`
	Reason string         `json:"reason,omitempty"`
	// The rest is zero unless the status is OK.
	MeanUS  float64 `json:"us"`
	LossPct float64 `json:"loss_pct"`
	// TiedWithFastest means that its loss is within the noise.
	TiedWithFastest bool `json:"tied"`
	// BrieflyTimed means that a tuning timed it by itself, with a few samples.
	BrieflyTimed       bool           `json:"screened,omitempty"`
	Grid               results.Dim    `json:"grid"`
	DynamicSharedBytes int            `json:"dynamic_shared_bytes"`
	Cluster            *results.Dim   `json:"cluster,omitempty"`
	Build              *results.Build `json:"build,omitempty"`

	misbehaved bool
	ci95US     float64
}

// TimedOutcome returns how a configuration does here, or nil if it has no time.
func (p *Problem) TimedOutcome(c Configuration) *Outcome {
	if o := p.Outcomes[c]; o != nil && o.Status == results.OK {
		return o
	}
	return nil
}

// LossWithinOrTied reports whether the loss is at most this, or is within the noise.
func (o *Outcome) LossWithinOrTied(pct float64) bool { return o.LossPct <= pct || o.TiedWithFastest }

// reducedRun is what is kept of a run, so that thousands fit in memory.
type reducedRun struct {
	name                 string
	run                  *results.Run // without its points
	capture              results.Capture
	parameters           map[string]float64
	omittableParameters  map[string]float64 // the values at which some of the parameters say nothing
	outcomes             []Outcome
	fastest, recommended *Outcome      // among outcomes; nil if none has a time
	current              Configuration // the one in use, which this run may not have tried
	resolutionUS         float64
	isUnprovedReplay     bool
}

func reduceRun(name string, run *results.Run, options Options) *reducedRun {
	bare, summary := *run, run.Summarize()
	bare.Points, bare.DriverSuggested, bare.PaddedPoints, bare.Telemetry, bare.Timing.EmptyKernel = nil, nil, nil, nil, results.Samples{}
	s := &reducedRun{name: name, run: &bare, capture: run.Capture(), parameters: run.Kernel.Parameters, resolutionUS: run.ResolutionUS()}
	s.outcomes = make([]Outcome, len(run.Points))
	for i, row := range summary.Rows {
		p, o := row.Point, &s.outcomes[i]
		*o = Outcome{Configuration: configurationOf(p.BlockDim(), p.Tuned), Status: p.Status, Reason: p.Reason, misbehaved: run.MisbehavedAt(p)}
		if row.Measured == nil {
			continue
		}
		o.MeanUS, o.ci95US, o.TiedWithFastest, o.BrieflyTimed = row.Measured.MeanUS, *cmp.Or(row.Measured.CI95US, new(0.0)), row.Tied, p.BrieflyTimed
		o.Grid, o.DynamicSharedBytes, o.Cluster, o.Build = p.GridDim(), p.DynamicSharedBytes, p.Cluster, p.Build
		if s.fastest == nil || byTimeBrieflyTimedLast(o, s.fastest) < 0 {
			s.fastest = o
		}
	}
	if summary.BestRowIndex != nil {
		s.recommended = &s.outcomes[*summary.BestRowIndex]
	}
	if current := summary.Current(); current != nil {
		s.current = s.outcomes[*summary.CurrentRowIndex].Configuration
		if s.capture.SavedDataName != "" {
			s.parameters, s.omittableParameters = capturedParameters(s.capture.GridRule, current.Point), omittableCaptureParameters
		}
	}
	if options.CurrentBlock.X > 0 {
		s.current = configurationOf(options.CurrentBlock, s.current.Tuned)
	}
	if len(s.parameters) == 0 {
		s.parameters = map[string]float64{threadsParameter: float64(run.Kernel.Threads)}
	}
	return s
}

// byTimeBrieflyTimedLast puts the screened last, whose few samples cannot show that they are the fastest.
func byTimeBrieflyTimedLast(a, b *Outcome) int {
	if a.BrieflyTimed != b.BrieflyTimed {
		return map[bool]int{true: 1, false: -1}[a.BrieflyTimed]
	}
	return cmp.Compare(a.MeanUS, b.MeanUS)
}

const threadsParameter, sharedBytesParameter = "threads", "shared_bytes"

var omittableCaptureParameters = map[string]float64{sharedBytesParameter: 0, "threads_y": 1, "threads_z": 1, "blocks_y": 1, "blocks_z": 1}

// capturedParameters describe the program's own launch by what its rule keeps fixed.
func capturedParameters(rule string, own *results.Point) map[string]float64 {
	grid, block := own.GridDim().Sides(), own.BlockDim().Sides()
	parameters := map[string]float64{sharedBytesParameter: float64(own.DynamicSharedBytes)}
	for i, side := range []string{"_x", "_y", "_z"} {
		switch {
		case rule == "total-threads" && i == 0:
			parameters[threadsParameter+side] = float64(grid[i] * own.Block)
		case rule == "total-threads", rule == "grid":
			parameters["blocks"+side] = float64(grid[i])
		default:
			parameters[threadsParameter+side] = float64(grid[i] * block[i])
		}
	}
	return parameters
}

// mergeIntoProblem takes a problem's runs, the newest first. A configuration keeps its newest time, unless it failed in any of them.
func mergeIntoProblem(sources []*reducedRun) *Problem {
	newest := sources[0].run
	p := &Problem{
		GPU: newest.Device.Name, SMs: newest.Device.SMs, Parameters: sources[0].parameters, Cache: newest.Settings.Cache, Timing: newest.TimingMode(),
		Outcomes: make(map[Configuration]*Outcome, len(sources[0].outcomes)), NewestRun: newest, isUnprovedReplay: sources[0].isUnprovedReplay,
	}
	from, current := map[*Outcome]*reducedRun{}, Configuration{}
	for _, s := range sources {
		current = cmp.Or(current, s.current)
		for i := range s.outcomes {
			o, kept := &s.outcomes[i], p.Outcomes[s.outcomes[i].Configuration]
			if kept == nil || !kept.misbehaved && (o.misbehaved || o.Status == results.OK && (kept.Status != results.OK || kept.BrieflyTimed && !o.BrieflyTimed)) {
				if p.Outcomes[o.Configuration], from[o] = o, s; kept != nil && o.misbehaved {
					o.Reason = "in an older run of the same code, " + o.Reason
				}
			}
		}
	}
	for _, s := range sources {
		for i := range s.outcomes {
			if o := &s.outcomes[i]; p.TimedOutcome(o.Configuration) == o && (p.Fastest == nil || byTimeBrieflyTimedLast(o, p.Fastest) < 0) {
				p.Fastest = o
			}
		}
	}
	if p.Current = p.Outcomes[current]; p.Fastest == nil {
		return p
	}
	p.ResolutionUS = from[p.Fastest].resolutionUS
	margin := stats.TieMargin(p.Fastest.MeanUS, p.ResolutionUS)
	for _, o := range p.Outcomes {
		if o.Status == results.OK {
			o.LossPct = max(0, 100*(o.MeanUS/p.Fastest.MeanUS-1))
			// A run's own ties are with its own fastest.
			o.TiedWithFastest = o.MeanUS-p.Fastest.MeanUS <= margin || o.TiedWithFastest && from[o].fastest.MeanUS-p.Fastest.MeanUS <= margin
		}
	}
	p.recommended = cmp.Or(p.TimedOutcome(cmp.Or(from[p.Fastest].recommended, p.Fastest).Configuration), p.Fastest)
	return p
}

// labelParts are all that tell a problem from another, in the order that labels have them.
func (p *Problem) labelParts() []string {
	all := []string{p.GPU}
	for _, name := range slices.Sorted(maps.Keys(p.Parameters)) {
		all = append(all, name+"="+words.ParameterValue(p.Parameters[name]))
	}
	return append(all, string(p.Cache), string(p.Timing))
}

// labelsOf leaves out what all the problems have in common, unless that is everything. They must have the same parameters' names.
func labelsOf(problems []*Problem) []string {
	all := lists.Map(problems, (*Problem).labelParts)
	varies := make([]bool, len(all[0]))
	for j := range varies {
		varies[j] = slices.ContainsFunc(all, func(parts []string) bool { return parts[j] != all[0][j] })
	}
	if !slices.Contains(varies, true) {
		for j := range len(problems[0].Parameters) {
			varies[1+j] = true
		}
	}
	return lists.Map(all, func(parts []string) string {
		var shown []string
		for j, part := range parts {
			if varies[j] {
				shown = append(shown, part)
			}
		}
		return strings.Join(shown, " ")
	})
}
