package proof

import (
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/verify/agree"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
)

// This file finds and copies the memory that a paused launch can reach.

// watchedRegion is an allocation or a variable. Got.Address is the allocation itself, and for a variable an aligned copy.
type watchedRegion struct {
	agree.Memory
	span             capture.Span
	isVariable       bool
	isOnHost         bool // so span becomes that of a copy, and the program's own memory is never written
	isGuard          bool // the launch has no pointer to it
	isChanged        bool // it may differ from Before
	rightCopyAddress uint64
	isFloatTypeKnown bool
	slack            agree.Slack
}

// snapshotPausedLaunch leaves the program as it was if it fails. Its error completes "at one launch …".
func (c *launchChecker) snapshotPausedLaunch(s *editUnderCheck, paused *program.Paused) (_ *pausedLaunch, err error) {
	m := &pausedLaunch{edit: s, paused: paused, gpu: helperRunner{paused: paused, residentThreads: helpers.ResidentThreads(s.ReplayRun.Device)}}
	if err := paused.WaitUntilIdle(c.timeout); err != nil {
		return nil, err
	}
	if m.arguments, err = paused.Arguments(); err != nil {
		return nil, err
	}
	if m.gpu.functions, err = c.helpersIn(paused); err != nil {
		return nil, fmt.Errorf("sweep's own kernels could not be loaded (%w)", err)
	}
	if m.module, err = s.moduleIn(paused); err != nil {
		return nil, err
	}
	if err := m.findRegions(); err != nil {
		return nil, err
	}
	var spans, onHost []capture.Span
	spareBytes := program.AlignedBytes(uint64(helpers.ReportBytes))
	for _, p := range m.regions {
		spans, p.rightCopyAddress = append(spans, p.span), spareBytes
		if spareBytes += program.AlignedBytes(uint64(p.Bytes)); p.isVariable || p.isOnHost {
			spareBytes += program.AlignedBytes(uint64(p.Bytes))
		}
		if p.isOnHost {
			onHost, s.usesHostMemory = append(onHost, p.span), true
		}
	}
	if m.snapshot, err = paused.SnapshotMemory(spans, onHost, spareBytes); err != nil {
		return nil, err
	}
	m.gpu.reportAddress = m.snapshot.SpareAddress
	for i, p := range m.regions {
		p.rightCopyAddress += m.snapshot.SpareAddress
		if p.Before.Address, p.Got.Address = cuda.Address(m.snapshot.CopyAddresses[i]), cuda.Address(p.span.Start); p.isVariable || p.isOnHost {
			p.Got.Address = cuda.Address(p.rightCopyAddress + program.AlignedBytes(uint64(p.Bytes)))
		}
		if p.isOnHost {
			m.pointArgumentsAtCopy(p)
		}
	}
	return m, nil
}

// pointArgumentsAtCopy keeps trials out of pinned memory, which the program's other threads may be reading and writing.
func (m *pausedLaunch) pointArgumentsAtCopy(p *watchedRegion) {
	to := uint64(p.Got.Address)
	capture.MovePointers(m.arguments, p.span, to, lists.Map(m.regions, func(other *watchedRegion) capture.Span { return other.span }))
	p.span, p.isChanged = capture.Span{Start: to, End: to + uint64(p.Bytes)}, true
}

func (m *pausedLaunch) findRegions() error {
	reached, err := capture.FindReachableMemory(m.paused, m.edit.Capture.WithUnreadWordsZeroed(m.arguments), m.module.variables, m.edit.pointerSearchMaxBytes)
	if err != nil {
		return err
	} else if reached.UnsupportedMemoryKind != "" {
		return fmt.Errorf("it may use %s, which cannot be put back after a trial", reached.UnsupportedMemoryKind)
	}
	for _, r := range reached.Regions {
		m.regions = append(m.regions, &watchedRegion{Memory: agree.Memory{Name: agree.RegionName(r, m.arguments), Bytes: r.Bytes}, span: capture.SpanOf(r), isVariable: r.Symbol != "", isOnHost: r.OnHost})
	}
	for i := len(m.module.variables); i < len(reached.Regions) && m.edit.ptx == "" && err == nil; i++ {
		err = m.addGuard(m.regions[i].span.End)
	}
	return err
}

// addGuard watches the start of the allocation that follows another, where a write past the end would land.
func (m *pausedLaunch) addGuard(end uint64) error {
	const guardBytes = 64 << 10
	for _, unit := range []uint64{512, 2 << 20} {
		next, err := m.paused.Allocation((end + unit - 1) / unit * unit)
		if err != nil || slices.ContainsFunc(m.regions, func(p *watchedRegion) bool { return p.span.Start == next.Start }) {
			return err
		}
		if next.Start >= end && next.UnsupportedMemoryKind == "" && !next.OnHost && !m.paused.IsScratch(next.Start) {
			span := capture.Span{Start: next.Start, End: min(next.End, next.Start+guardBytes)}
			m.regions = append(m.regions, &watchedRegion{Memory: agree.Memory{Name: "another allocation", Bytes: int64(span.End - span.Start)}, span: span, isGuard: true, isFloatTypeKnown: true})
			return nil
		}
	}
	return nil
}
