package proof

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// launchChecker tries the candidates at the launches where one run of the program pauses.
type launchChecker struct {
	underCheck []*editUnderCheck
	timeout    time.Duration
	helpers    map[program.Context]map[string]program.Function
	outcome    program.Outcome
}

// editUnderCheck is one edit in such a run.
type editUnderCheck struct {
	*program.Edit
	variables []workload.Region
	// pointerSearchMaxBytes is the largest allocation in which pointers are looked for at each launch.
	pointerSearchMaxBytes int64
	ptx                   string // empty if there can be no copy that checks addresses
	modules               map[program.Context]*kernelModule

	// usesHostMemory means that the host may read results that are in no copy from the GPU.
	usesHostMemory bool

	checkedLaunches       int64
	seenBlocks, seenGrids map[dim.Dim]bool
	seenArgumentHashes    map[uint64]bool
	roundsDifferently     map[*results.Candidate]bool // it has not left the same bits each time
}

func newChecker(edits []*program.Edit, patience time.Duration) (*launchChecker, error) {
	c := &launchChecker{timeout: patience, helpers: map[program.Context]map[string]program.Function{}}
	for _, e := range edits {
		if len(untriedCandidates(e)) == 0 {
			continue
		}
		const smallTable = 64 << 10
		s := &editUnderCheck{
			Edit: e, pointerSearchMaxBytes: smallTable, modules: map[program.Context]*kernelModule{},
			seenBlocks: map[dim.Dim]bool{}, seenGrids: map[dim.Dim]bool{}, seenArgumentHashes: map[uint64]bool{}, roundsDifferently: map[*results.Candidate]bool{},
		}
		for _, r := range e.Capture.Regions {
			if r.Symbol != "" {
				s.variables = append(s.variables, r)
			} else if r.OnHost || r.ArgumentPointingInto(e.Capture.WithUnreadWordsZeroed(e.Capture.Arguments)) < 0 {
				s.pointerSearchMaxBytes = math.MaxInt64
			}
		}
		if e.ReplayRun.Replay.BoundsChecked { // otherwise the replay has allowed for that
			var err error
			if s.ptx, err = e.Capture.PTX(compile.Arch(e.ReplayRun.Device.Limits)); err != nil {
				return nil, err
			}
		}
		c.underCheck = append(c.underCheck, s)
	}
	return c, nil
}

func (c *launchChecker) untriedCandidateCount() int {
	return lists.Sum(c.underCheck, func(s *editUnderCheck) int { return len(untriedCandidates(s.Edit)) })
}

// checkPaused reports whether the program may go on.
func (c *launchChecker) checkPaused(e *program.Edit, paused *program.Paused) bool {
	s := c.underCheck[slices.IndexFunc(c.underCheck, func(s *editUnderCheck) bool { return s.Edit == e })]
	if paused.Geometry.Grid.Count() == 0 { // which the driver refuses with any block
		for _, c := range untriedCandidates(e) {
			if !c.Launch.GridFormula.IsZero() {
				c.Verdict, c.Detail = results.CannotBeChecked, "one of its launches has an empty grid, which the driver refuses, and the new grid would make it run"
			}
		}
		return true
	}
	if len(untriedCandidates(e)) == 0 {
		return true
	}
	m, err := c.snapshotPausedLaunch(s, paused)
	if err != nil {
		markCannotBeChecked(e, "at one launch "+err.Error())
		return true
	}
	isSpoilt, err := s.tryCandidates(m)
	if err != nil {
		markCannotBeChecked(e, "at one launch "+err.Error())
	}
	if isSpoilt {
		return false
	}
	if err := m.snapshot.PutBack(); err != nil {
		markCannotBeChecked(e, "its memory could not be put back: "+err.Error())
		return false
	}
	return true
}

var hashSeed = maphash.MakeSeed()

// tryCandidates reports whether a trial may have changed memory that cannot be put back. An error is for the candidates that have no verdict yet.
func (s *editUnderCheck) tryCandidates(m *pausedLaunch) (isSpoilt bool, _ error) {
	if err := m.launchForReference(); err != nil {
		return true, fmt.Errorf("the program's own block fails when it runs alone (%w)", err)
	}
	s.checkedLaunches++
	s.seenBlocks[m.paused.Geometry.Block] = true
	s.seenGrids[m.paused.Geometry.Grid], s.seenArgumentHashes[maphash.Bytes(hashSeed, slices.Concat(m.arguments...))] = true, true
	unbounded := s.ptx == ""
	where := fmt.Sprintf("at launch %s of those checked, whose grid is %s, ", count.WithCommas(s.checkedLaunches), m.paused.Geometry.Grid)
	for _, c := range untriedCandidates(s.Edit) {
		f, err := m.tryCandidate(c)
		refused, isRefused := errors.AsType[program.RefusedError](err)
		switch {
		case errors.Is(err, errResultVaries), errors.Is(err, errNoBoundsCopy):
			return unbounded, err
		case errors.Is(err, errCannotMeasureScales):
			return true, err
		case isRefused:
			c.Verdict, c.Detail = results.Fails, fmt.Sprintf("%sit does not launch (%v)", where, refused)
			if c.Launch.DynamicSharedBytes > s.Capture.Launch.SharedBytes {
				c.Detail += "; its shared memory may need a higher limit from cudaFuncSetAttribute"
			}
		case err != nil:
			c.Verdict, c.Detail = results.Fails, where+howItFails(err)
			return true, nil
		case f.verdict != "":
			c.Verdict, c.Detail, isSpoilt = f.verdict, where+"it "+f.difference, unbounded
		}
		s.roundsDifferently[c] = s.roundsDifferently[c] || !f.isBitExact
	}
	return isSpoilt, nil
}

func howItFails(err error) string {
	switch {
	case errors.Is(err, program.NotReady):
		return "it does not end"
	case errors.Is(err, program.ErrProgramEnded):
		return "the program is killed"
	}
	return fmt.Sprintf("it faults (%v)", err)
}

// skippedSomeLaunches reports whether some launches were left out that a candidate would still change.
func (c *launchChecker) skippedSomeLaunches() bool {
	return slices.ContainsFunc(c.underCheck, func(s *editUnderCheck) bool {
		return len(untriedCandidates(s.Edit)) > 0 && s.checkedLaunches < s.TallyIn(c.outcome.Launches).Launches
	})
}

func (c *launchChecker) anyUsesHostMemory() bool {
	return slices.ContainsFunc(c.underCheck, func(s *editUnderCheck) bool { return s.usesHostMemory && len(untriedCandidates(s.Edit)) > 0 })
}

// candidatesAreBitExact reports whether all the candidates that are left have given the same bits. One that has not loosens every run that it is in.
func (c *launchChecker) candidatesAreBitExact() bool {
	return !slices.ContainsFunc(c.underCheck, func(s *editUnderCheck) bool {
		return slices.ContainsFunc(untriedCandidates(s.Edit), func(c *results.Candidate) bool { return s.roundsDifferently[c] })
	})
}

// recordChecks follows a whole run. isCovered means that whole runs will show what these checks have missed.
func (c *launchChecker) recordChecks(isCovered bool) {
	for _, s := range c.underCheck {
		all := s.TallyIn(c.outcome.Launches)
		switch {
		case s.checkedLaunches == 0 && all.MissedPauses > 0:
			markCannotBeChecked(s.Edit, "none of its launches could pause for a check, as happens while another thread captures a stream or is stuck in a copy; "+
				"profile a run without that thread")
		case s.checkedLaunches == 0:
			markCannotBeChecked(s.Edit, "a run of the program made none of these launches")
		case c.outcome.MayMissLaunchesOf(s.Kernel):
			markCannotBeChecked(s.Edit, "some of its launches may be among those that are left out")
		case all.MissedPauses > 0 && !isCovered:
			markCannotBeChecked(s.Edit, "some kinds of its launches could not be checked, and whole runs cannot be compared bit for bit; "+
				"make the program repeat itself, as with a fixed seed, or profile a shorter run")
		}
		for _, candidate := range untriedCandidates(s.Edit) {
			candidate.Checks = &results.Checks{
				CheckedLaunches: s.checkedLaunches, ChangedLaunches: all.Launches, DistinctBlockSizes: len(s.seenBlocks), GridsTried: len(s.seenGrids), ArgumentSets: len(s.seenArgumentHashes),
				BitExact: !s.roundsDifferently[candidate], BoundsChecked: s.ptx != "",
			}
		}
	}
}
