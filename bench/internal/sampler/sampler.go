// Package sampler decides what to time next and when to stop. docs/method.md gives its rules.
//
// A round samples each unfinished size once, in a new order, so that drift and the GPU's heat fall on all sizes alike.
package sampler

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// maxGroupTime bounds how much work one sag of the clock can spoil.
	maxGroupTime = 30 * time.Millisecond
	warmUpTime   = 10 * time.Millisecond
	// Retaking stops when the sagging samples outnumber the kept ones by this many rounds.
	maxRetakeRounds = 10
)

// Device is the part of worker.Client that sampling uses.
type Device interface {
	Time(ctx context.Context, launches []gpu.Launch) (clock.Group, error)
	EstimateLaunchTime(l gpu.Launch) time.Duration
}

// Role says how many samples an Entry deserves.
type Role int

// The roles.
const (
	MayBeFastest Role = iota // may be the fastest
	CannotWin                // is a result, but cannot win
	Experiment               // is evidence for the explanation
)

// Entry is a launch to time, and the point that gets its samples and status.
type Entry struct {
	Launch gpu.Launch
	Point  *results.Point
	Role   Role
}

// Config is how to sample.
type Config struct {
	Repeats int // 0 is adaptive
	Seed    uint64
	// BatchLaunches is how many launches a sample has back to back; 0 for a single one.
	BatchLaunches int
	TickUS        float64 // the timer's
	// RestedMHz comes from ReadRestedClock.
	RestedMHz []float64
	Progress  func(share float64)
	// Screening is nil unless the samples only have to find the faster sizes.
	Screening *Screening
}

// Screening takes few samples of a size that is clearly slower than the best.
type Screening struct {
	Time        time.Duration // in the place of the usual budget
	MostSamples int           // of any size
}

// Outcome is what sampling found beside the points' samples.
type Outcome struct {
	Timing              results.Timing
	WhyUngated          string // why the gate was given up, if it was
	UnattributedFailure string // a failure in a group of several sizes that none repeated alone
}

// Add takes in the outcome of sampling more launches.
func (o *Outcome) Add(later Outcome) {
	o.WhyUngated, o.UnattributedFailure = cmp.Or(o.WhyUngated, later.WhyUngated), cmp.Or(o.UnattributedFailure, later.UnattributedFailure)
	o.Timing.QueuedAhead, o.Timing.SteadySMMHz = o.WhyUngated == "", cmp.Or(o.Timing.SteadySMMHz, later.Timing.SteadySMMHz)
	o.Timing.ClockWanders = o.Timing.ClockWanders || later.Timing.ClockWanders
	if o.Timing.RestedSeconds += later.Timing.RestedSeconds; len(later.Timing.EmptyKernel.TimeUS) > len(o.Timing.EmptyKernel.TimeUS) {
		o.Timing.EmptyKernel = later.Timing.EmptyKernel
	}
}

type sampler struct {
	Config
	device Device
	now    func() time.Time
	sleep  func(context.Context, time.Duration)
	random *rand.Rand

	allSeries       []*series
	emptyKernel     *series
	watcher         clockWatcher
	round           int // 0 while warming up
	budgetStart     time.Time
	restTime        time.Duration
	oneSizePerGroup bool // one size a group, so that a failure names its size
	lostWorker      bool // the last group failed
	outcome         Outcome
}

// Run times launches that have passed their check, and sets their samples and status.
// After an error, the points and the outcome hold what was measured until then.
func Run(ctx context.Context, device Device, entries []Entry, config Config) (Outcome, error) {
	return newSampler(device, entries, config).run(ctx)
}

func newSampler(device Device, entries []Entry, config Config) *sampler {
	s := &sampler{Config: config, device: device, now: time.Now, sleep: sleep, random: rand.New(rand.NewPCG(config.Seed, 0))}
	newSeries := func(entry Entry) *series {
		entry.Launch = entry.Launch.InBatch(config.BatchLaunches)
		return &series{Entry: entry, tickUS: s.perLaunchUS(config.TickUS)}
	}
	s.emptyKernel, s.allSeries = newSeries(Entry{Launch: gpu.EmptyLaunch}), lists.Map(entries, newSeries)
	return s
}

func (s *sampler) perLaunchUS(us float64) float64 {
	const places = 1e6 // beyond them, the record would only grow
	return math.Round(places*us/float64(max(1, s.BatchLaunches))) / places
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func (s *sampler) run(ctx context.Context) (Outcome, error) {
	s.budgetStart = s.now()
	s.watcher.addReadings(s.RestedMHz)
	err := s.runRounds(ctx)
	for _, size := range s.allSeries {
		size.writeToPoint()
	}
	timing := &s.outcome.Timing
	timing.QueuedAhead, timing.EmptyKernel = s.outcome.WhyUngated == "", s.emptyKernel.toRecord(s.emptyKernel.kept)
	timing.ClockWanders = s.watcher.wanders
	timing.RestedSeconds = s.restTime.Round(time.Millisecond).Seconds()
	if s.watcher.steadyMHz > 0 {
		timing.SteadySMMHz = new(s.watcher.steadyMHz)
	}
	return s.outcome, err
}

func (s *sampler) runRounds(ctx context.Context) error {
	for wanting := s.needingSamples(); len(wanting) > 0; wanting = s.needingSamples() {
		if s.round > 0 || s.spent() >= warmUpTime {
			s.nextRound()
		}
		if s.round == 0 {
			wanting = slices.DeleteFunc(wanting, func(size *series) bool { return size.Role == Experiment })
		}
		order := slices.Concat(wanting, []*series{s.emptyKernel})
		s.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for len(order) > 0 && (s.round > 0 || s.spent() < warmUpTime) {
			n := s.groupLength(order)
			if err := s.timeGroup(ctx, order[:n]); err != nil {
				return err
			}
			order = order[n:]
			if s.round > 0 {
				s.Progress(s.progress())
			}
		}
	}
	return nil
}

func (s *sampler) nextRound() {
	if s.round == 0 {
		s.budgetStart = s.now()
	}
	s.round++
	surplus := 0
	for _, size := range s.nonExperimentSeries() {
		surplus += size.lowClockCount - len(size.kept) - maxRetakeRounds
	}
	if surplus > 0 {
		s.watcher.acceptLowerClock()
		for _, size := range s.allSeries {
			size.lowClockCount = 0
		}
	}
}

func (s *sampler) groupLength(order []*series) int {
	if s.oneSizePerGroup {
		return 1
	}
	var total time.Duration
	for n, size := range order {
		total += s.device.EstimateLaunchTime(size.Launch)
		if n == clock.MaxGroupSamples || n > 0 && total > maxGroupTime {
			return n
		}
	}
	return len(order)
}

// timeGroup times one group, files its samples, and rests the GPU if its clock asks for that.
func (s *sampler) timeGroup(ctx context.Context, sizes []*series) error {
	launches := lists.Map(sizes, func(size *series) gpu.Launch { return size.Launch })
	began := s.now()
	group, err := s.device.Time(ctx, launches)
	took := s.now().Sub(began)
	// A failure and the start of the next worker can each outlast the budget, so neither counts.
	if err != nil || s.lostWorker {
		s.budgetStart, took = s.budgetStart.Add(took), 0
	}
	if s.lostWorker = err != nil; err != nil {
		return s.handleFailure(sizes, err)
	}
	if group.WhyUngated != "" {
		s.outcome.WhyUngated = group.WhyUngated
	}

	if s.watcher.addReadings(group.SMMHz) {
		// The GPU was still speeding up, so earlier samples may be too slow.
		for _, size := range s.allSeries {
			size.discardLowClockSamples(&s.watcher)
		}
		s.emptyKernel.discardLowClockSamples(&s.watcher)
	}
	if s.round == 0 {
		return nil
	}
	for i, size := range sizes {
		x := sample{round: s.round, us: s.perLaunchUS(group.TimeUS[i]), mhz: lowerMHz(group.SMMHz[i], group.SMMHz[i+1])}
		if size.Role == Experiment {
			s.budgetStart = s.budgetStart.Add(time.Duration(group.TimeUS[i] * float64(time.Microsecond))) // the budget is the sizes'
		}
		if s.watcher.isTooSlow(x.mhz) {
			size.rejected = append(size.rejected, x)
			size.lowClockCount++
			s.watcher.lastRejectedMHz = x.mhz
		} else {
			size.kept = append(size.kept, x)
		}
	}
	if rest := s.watcher.restAfter(took, group.SMMHz[len(sizes)]); rest > 0 {
		s.sleep(ctx, rest)
		s.restTime += rest
	}
	return nil
}

// lowerMHz passes over a reading that failed.
func lowerMHz(a, b float64) float64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// handleFailure handles a failed group. It returns an error only if no size can go on.
func (s *sampler) handleFailure(sizes []*series, err error) error {
	failure := worker.KernelFailure(err)
	switch {
	case failure == nil, len(sizes) == 1 && sizes[0] == s.emptyKernel:
		return err
	case len(sizes) > 1:
		s.oneSizePerGroup, s.outcome.UnattributedFailure = true, failure.Message
	case sizes[0].Launch.EmptyKernel: // it has no status to show, and explains no earlier failure
		sizes[0].failed, s.outcome.UnattributedFailure = true, failure.Message
	default:
		size := sizes[0]
		size.failed = true
		failure.MarkPoint(size.Point, "")
		s.outcome.UnattributedFailure = ""
	}
	return nil
}
