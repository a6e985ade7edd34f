// Package replay holds a snapshot on the GPU, at its own addresses, and compares what a launch leaves there with what the
// program's launch left. docs/profile.md gives the rules.
package replay

import (
	"cmp"
	"errors"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/bounds"
	"github.com/blocksweep/blocksweep/bench/internal/verify/agree"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// Memory is a snapshot on the GPU.
type Memory struct {
	snapshot  *workload.Snapshot
	kernels   *helpers.Kernels
	allocator *memory.Allocator
	pieces    []*piece // the snapshot's regions in their order, and then the gaps
}

// piece is a region, or a gap between allocations. It is whole words.
type piece struct {
	workload.Region
	name  string
	isGap bool
	// live is where the kernel finds it. A variable lies in each module, and is copied there from here and back.
	live  Span
	dirty bool // it may differ from its first content outside the region's changes

	lastDigest helpers.Digest // after the last launch

	onProgramInput, onSecondInput contents // on the program's input, and on the scrambled one
}

// contents are a piece before and after the right launch. For one that the launch leaves alone, they are the same.
type contents struct {
	before, after agree.Content
	scales        cuda.Address // of its floats; 0 unless they are measured
}

func (c contents) written() bool { return c.before.Digest != c.after.Digest }

// New allocates nothing yet. The arguments give the allocations their names.
func New(s *workload.Snapshot, arguments [][]byte, kernels *helpers.Kernels, allocator *memory.Allocator) *Memory {
	m := &Memory{snapshot: s, kernels: kernels, allocator: allocator}
	for _, r := range s.Regions {
		m.pieces = append(m.pieces, &piece{Region: r, name: agree.RegionName(r, arguments), live: spanOf(r).roundedOut(8), dirty: true})
	}
	allocations := lists.Filter(m.pieces, func(p *piece) bool { return p.Symbol == "" })
	for _, span := range spansToMap(s) {
		for ; len(allocations) > 0 && allocations[0].live.Start < span.End; allocations = allocations[1:] {
			m.addGap(Span{span.Start, allocations[0].live.Start})
			span.Start = allocations[0].live.End
		}
		m.addGap(span)
	}
	return m
}

func (m *Memory) addGap(span Span) {
	if span.Start < span.End {
		m.pieces = append(m.pieces, &piece{name: "memory outside its allocations", isGap: true, live: span, dirty: true})
	}
}

// NeededBytes is what Load takes, and the second input for what the program's launch changed.
func (m *Memory) NeededBytes() (total int64) {
	for _, p := range m.pieces {
		if total += 2 * p.live.bytes(); p.Changes != nil {
			total += 3 * p.live.bytes()
		}
	}
	return total
}

// Load maps the allocations, whose addresses have been reserved, and reads the files.
func (m *Memory) Load(device cuda.Device) error {
	if err := mapPages(m.snapshot, device, m.allocator); err != nil {
		return err
	}
	// One allocation serves all, since each costs the driver about 0.1 ms.
	var total int64
	take := func(p *piece) cuda.Address {
		total += (p.live.bytes() + 255) &^ 255
		return cuda.Address(total - (p.live.bytes()+255)&^255)
	}
	places := make([][3]cuda.Address, len(m.pieces))
	for i, p := range m.pieces {
		if places[i][0] = take(p); p.Changes != nil {
			places[i][1] = take(p)
		}
		if p.Symbol != "" {
			places[i][2] = take(p)
		}
	}
	base, err := m.allocator.Alloc(total)
	if err == nil && total > 0 {
		err = m.kernels.Stream.Fill(base, 0, total/4)
	}
	for i, p := range m.pieces {
		if p.onProgramInput.before.Address, p.onProgramInput.after.Address = base+places[i][0], base+places[i][0]; p.Changes != nil {
			p.onProgramInput.after.Address = base + places[i][1]
		}
		if p.Symbol != "" {
			p.live = Span{base + places[i][2], base + places[i][2] + p.live.End}
		}
		if err == nil && !p.isGap {
			err = m.upload(p)
		}
	}
	if err != nil {
		return err
	}
	befores, beforeErr := m.digests(func(p *piece) cuda.Address { return p.onProgramInput.before.Address })
	afters, afterErr := m.digests(func(p *piece) cuda.Address { return p.onProgramInput.after.Address })
	for i, p := range m.pieces {
		p.onProgramInput.before.Digest, p.onProgramInput.after.Digest = befores[i], afters[i]
	}
	return cmp.Or(beforeErr, afterErr)
}

func (m *Memory) upload(p *piece) error {
	start := cuda.Address(p.Address % 8)
	err := m.allocator.Upload(p.onProgramInput.before.Address+start, m.snapshot.BeforePath, p.FileOffset, p.Bytes)
	if p.Changes != nil && err == nil {
		err = m.copy(p, p.onProgramInput.after.Address, p.onProgramInput.before.Address)
	}
	for _, change := range p.Changes {
		if err == nil {
			err = m.allocator.Upload(p.onProgramInput.after.Address+start+cuda.Address(change.RegionOffset), m.snapshot.AfterPath, change.FileOffset, change.Bytes)
		}
	}
	return err
}

func (m *Memory) copy(p *piece, to, from cuda.Address) error {
	return m.kernels.Stream.Copy(to, from, p.live.bytes())
}

func (m *Memory) digests(at func(*piece) cuda.Address) ([]helpers.Digest, error) {
	return helpers.Digests(m.kernels, len(m.pieces), func(i int) (cuda.Address, int64) { return at(m.pieces[i]), m.pieces[i].live.bytes() })
}

// Allocations are the first of the snapshot's regions.
func (m *Memory) Allocations() (all []bounds.Allocation) {
	for _, p := range m.pieces {
		if !p.isGap && p.Symbol == "" {
			all = append(all, bounds.Allocation{Name: p.name, Start: p.Address, Bytes: uint64(p.Bytes)})
		}
	}
	return all
}

// MarkDirty follows a launch that nothing has checked.
func (m *Memory) MarkDirty() {
	for _, p := range m.pieces {
		p.dirty = true
	}
}

// Variables are where one module has the snapshot's.
type Variables struct {
	spans    map[*piece]Span
	restored bool // those that the launch does not change have their first content
}

// FindVariables takes a symbol for each of the snapshot's regions. It is empty for an allocation, or if the code lacks the variable.
func (m *Memory) FindVariables(module cuda.Module, symbols []string) (*Variables, error) {
	v := &Variables{spans: map[*piece]Span{}}
	for i, symbol := range symbols {
		if symbol == "" {
			continue
		}
		at, size, err := module.Variable(symbol)
		if e, ok := errors.AsType[*cuda.Error](err); ok && e.NotFound() || err == nil && size == 0 {
			continue // the driver's compiler drops one that nothing uses
		} else if err != nil {
			return nil, err
		}
		v.spans[m.pieces[i]] = Span{at, at + cuda.Address(min(size, m.pieces[i].Bytes))}
	}
	return v, nil
}

// QueueRestore puts the program's input back before a launch that is not checked. It writes as little as it can, to leave the cache alone.
func (m *Memory) QueueRestore(v *Variables) (err error) {
	stream := m.kernels.Stream
	for _, p := range m.pieces {
		switch place, inModule := v.spans[p]; {
		case inModule && (!v.restored || p.Changes != nil):
			err = stream.Copy(place.Start, p.onProgramInput.before.Address, place.bytes())
		case p.Symbol != "":
		case p.dirty:
			err, p.dirty = m.copy(p, p.live.Start, p.onProgramInput.before.Address), false
		case p.Changes != nil:
			first, last := cuda.Address(p.Changes[0].RegionOffset)+cuda.Address(p.Address%8), p.Changes[len(p.Changes)-1]
			err = stream.Copy(p.live.Start+first, p.onProgramInput.before.Address+first, last.RegionOffset+last.Bytes-p.Changes[0].RegionOffset)
		}
		if err != nil {
			return err
		}
	}
	v.restored = true
	return err
}

// Kernel is one way to run the kernel.
type Kernel struct {
	Variables *Variables
	// Run launches once and waits. It returns a rough time.
	Run func() (us float64, err error)
}

// launch runs on what the pieces hold, and returns what they hold afterwards.
func (m *Memory) launch(l Kernel) (us float64, digests []helpers.Digest, err error) {
	l.Variables.restored = false
	for p, place := range l.Variables.spans {
		if err == nil {
			err = m.kernels.Stream.Copy(place.Start, p.live.Start, place.bytes())
		}
	}
	if err == nil {
		us, err = l.Run()
	}
	for p, place := range l.Variables.spans {
		if err == nil {
			err = m.kernels.Stream.Copy(p.live.Start, place.Start, place.bytes())
		}
	}
	if err != nil {
		return 0, nil, err
	}
	digests, err = m.digests(func(p *piece) cuda.Address { return p.live.Start })
	for i, p := range m.pieces {
		p.lastDigest, p.dirty = digests[i], digests[i] != p.onProgramInput.before.Digest
	}
	return us, digests, err
}

func (m *Memory) restoreProgramInput() (err error) {
	for _, p := range m.pieces {
		if (p.dirty || p.Changes != nil) && err == nil {
			err = m.copy(p, p.live.Start, p.onProgramInput.before.Address)
		}
	}
	return err
}

func (m *Memory) launchOnProgramInput(l Kernel) (us float64, digests []helpers.Digest, err error) {
	if err := m.restoreProgramInput(); err != nil {
		return 0, nil, err
	}
	return m.launch(l)
}
