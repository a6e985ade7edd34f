package proof

import (
	"errors"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/bounds"
	"github.com/blocksweep/blocksweep/bench/internal/verify/agree"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// pausedLaunch is one launch of a program that has paused, with all the memory that it can reach.
type pausedLaunch struct {
	edit      *editUnderCheck
	paused    *program.Paused
	module    *kernelModule
	gpu       helperRunner
	snapshot  *program.MemorySnapshot
	arguments [][]byte
	regions   []*watchedRegion // the module's variables first

	testedRepeatability, testedOverwriting bool
}

func (m *pausedLaunch) copyEach(each func(p *watchedRegion) (to, from uint64, wanted bool)) error {
	var copies []program.Copy
	for _, p := range m.regions {
		if to, from, wanted := each(p); wanted {
			copies = append(copies, program.Copy{To: to, From: from, Bytes: uint64(p.Bytes)})
		}
	}
	return m.paused.Copy(copies)
}

func (m *pausedLaunch) restore() error {
	return m.copyEach(func(p *watchedRegion) (uint64, uint64, bool) {
		return p.span.Start, uint64(p.Before.Address), p.isChanged
	})
}

func (m *pausedLaunch) copyVariablesOut() error {
	return m.copyEach(func(p *watchedRegion) (uint64, uint64, bool) {
		return uint64(p.Got.Address), p.span.Start, p.isVariable
	})
}

// hashRegions sets each region's Got.
func (m *pausedLaunch) hashRegions() error {
	if err := m.copyVariablesOut(); err != nil {
		return err
	}
	digests, err := helpers.Digests(m.gpu, len(m.regions), func(i int) (cuda.Address, int64) { return m.regions[i].Got.Address, m.regions[i].Bytes })
	for i, p := range m.regions {
		p.Got.Digest, p.isChanged = digests[i], digests[i] != p.Before.Digest
	}
	return err
}

// launch runs the kernel on what the memory holds now. With no candidate, it is the program's own launch.
func (m *pausedLaunch) launch(f program.Function, c *results.Candidate) error {
	change := m.paused.NoChange()
	if c != nil {
		change = m.edit.ChangeFor(c)
	}
	return m.paused.TryLaunch(f, change, m.arguments)
}

func (m *pausedLaunch) restoreAndLaunch(c *results.Candidate) error {
	return lists.RunUntilError(m.restore, func() error { return m.launch(0, c) }, m.hashRegions)
}

// launchForReference keeps the right result.
func (m *pausedLaunch) launchForReference() error {
	if err := lists.RunUntilError(m.restore, m.hashRegions); err != nil { // the first fills the copies of pinned memory
		return err
	}
	for _, p := range m.regions {
		p.Before.Digest, p.isChanged = p.Got.Digest, false
	}
	if err := m.restoreAndLaunch(nil); err != nil {
		return err
	}
	for _, p := range m.regions {
		if p.Right = p.Before; p.isChanged {
			p.Right = agree.Content{Address: cuda.Address(p.rightCopyAddress), Digest: p.Got.Digest}
		}
	}
	return m.copyEach(func(p *watchedRegion) (uint64, uint64, bool) { return p.rightCopyAddress, p.span.Start, p.isChanged })
}

// launchVerdict is what a candidate does at one launch. It has no verdict if that is right.
type launchVerdict struct {
	verdict    results.Verdict
	difference string // completes "it …"
	isBitExact bool
}

var errResultVaries = errors.New("the program's own block leaves other values each time")

// tryCandidate runs the kernel itself only once its copy has stayed in bounds.
func (m *pausedLaunch) tryCandidate(c *results.Candidate) (launchVerdict, error) {
	if overrun, err := m.findNewOverrun(c); err != nil || overrun.Threads > 0 {
		return launchVerdict{verdict: results.OutOfBounds, difference: overrun.Text}, err
	}
	for {
		if err := m.restoreAndLaunch(c); err != nil {
			return launchVerdict{}, err
		}
		wrong, difference, err := m.firstDifference()
		if err != nil {
			return launchVerdict{}, err
		}
		if difference == "" {
			if measured, err := m.measureScales(); err != nil || !measured {
				return launchVerdict{isBitExact: !slices.ContainsFunc(m.regions, func(p *watchedRegion) bool { return p.Got.Digest != p.Right.Digest })}, err
			}
			continue
		}
		if wrong.isGuard {
			return launchVerdict{verdict: results.OutOfBounds, difference: difference}, nil
		}
		if learned, err := m.widenTolerance(wrong); err != nil || !learned {
			return launchVerdict{verdict: results.ChangesResult, difference: difference}, err
		}
	}
}

func (m *pausedLaunch) findNewOverrun(c *results.Candidate) (bounds.Overrun, error) {
	if m.edit.ptx == "" {
		return bounds.Overrun{}, nil
	}
	return bounds.FindNewOverrun(func(own bool, scope bounds.Scope) ([]bounds.Overrun, error) {
		if own {
			return m.runBoundsCopy(nil, scope)
		}
		return m.runBoundsCopy(c, scope)
	})
}

func (m *pausedLaunch) runBoundsCopy(c *results.Candidate, scope bounds.Scope) ([]bounds.Overrun, error) {
	copied, err := m.boundsCopy(scope)
	if err != nil {
		return nil, err
	}
	allowed := bounds.Bounds{Arguments: m.arguments}
	var variables []program.Copy
	for i, p := range m.regions {
		if !p.isVariable {
			allowed.Allocations = append(allowed.Allocations, bounds.Allocation{Name: p.Name, Start: p.span.Start, Bytes: uint64(p.Bytes)})
		} else if to := copied.variables[i]; to.End > to.Start {
			variables = append(variables, program.Copy{To: to.Start, From: uint64(p.Before.Address), Bytes: min(to.End-to.Start, uint64(p.Bytes))})
		}
	}
	err = lists.RunUntilError(
		m.restore, func() error { return m.paused.Copy(variables) }, func() error { return m.paused.Write(copied.boundsAddress, copied.EncodeBounds(allowed)) },
		func() error { return m.launch(copied.function, c) },
	)
	if err != nil {
		return nil, err
	}
	for _, p := range m.regions {
		p.isChanged = true
	}
	counts, err := m.paused.ReadBytes(copied.boundsAddress, copied.ReadbackBytes())
	if err != nil {
		return nil, err
	}
	return copied.Overruns(allowed, counts), nil
}

func (m *pausedLaunch) firstDifference() (*watchedRegion, string, error) {
	for _, p := range m.regions {
		if p.Got.Digest != p.Right.Digest { // only then, since it takes a copy to the host
			if err := m.detectFloatType(p); err != nil {
				return nil, "", err
			}
		}
		if difference, err := p.DescribeDifference(m.gpu, p.slack); err != nil || difference != "" {
			return p, difference, err
		}
	}
	return nil, "", nil
}

func (m *pausedLaunch) detectFloatType(p *watchedRegion) error {
	const sampleBytes = 1 << 20
	if p.isFloatTypeKnown {
		return nil
	}
	sample, err := m.paused.ReadBytes(uint64(p.Right.Address), int(min(p.Bytes, sampleBytes)))
	p.FloatType, p.isFloatTypeKnown = capture.FloatTypeIn(p.span, m.edit.Capture.Symbol, m.arguments, sample), true
	return err
}

// widenTolerance launches the program's own block again, and reports whether that may excuse a region that seems wrong.
func (m *pausedLaunch) widenTolerance(wrong *watchedRegion) (learned bool, err error) {
	if rightIfOverwritten, err := wrong.RightIfOverwritten(m.gpu, wrong.slack); err != nil {
		return false, err
	} else if rightIfOverwritten && !m.testedOverwriting {
		m.testedOverwriting = true
		return true, m.findOverwrittenFloats()
	}
	if m.testedRepeatability {
		return false, nil
	}
	m.testedRepeatability = true
	const launches = 3
	for range launches {
		if err := m.restoreAndLaunch(nil); err != nil {
			return false, err
		}
		for _, p := range m.regions {
			if p.Got.Digest == p.Right.Digest {
				continue
			}
			if err := m.detectFloatType(p); err != nil {
				return false, err
			}
			var difference string
			if p.slack, difference, err = p.LeastSlackNeeded(m.gpu, p.slack, true); err != nil {
				return false, err
			} else if difference != "" {
				return false, errResultVaries
			}
			learned = true
		}
	}
	return learned, nil
}

// findOverwrittenFloats finds the floats that come out the same when they hold the result beforehand.
func (m *pausedLaunch) findOverwrittenFloats() error {
	err := m.copyEach(func(p *watchedRegion) (uint64, uint64, bool) {
		if p.FloatType != 0 {
			return p.span.Start, uint64(p.Right.Address), true
		}
		return p.span.Start, uint64(p.Before.Address), true
	})
	if err == nil {
		err = m.launch(0, nil)
	}
	if err == nil {
		err = m.hashRegions()
	}
	for _, p := range m.regions {
		p.slack.RelativeToValue = p.slack.RelativeToValue || p.FloatType != 0 && p.Got.Digest == p.Right.Digest
	}
	return err
}
