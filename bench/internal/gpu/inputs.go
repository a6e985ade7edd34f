package gpu

import (
	"cmp"
	"fmt"
	"os"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// fillInputs does what needs none of the user's kernels.
func (s *Session) fillInputs() error {
	for _, b := range s.buffers {
		var failure firstError
		failure.note(s.makeGuard(b))
		switch b.Fill.Kind {
		case workload.FromFile:
			failure.note(upload(b, b.live, b.Fill.File))
		case 0, workload.MadeBy:
			failure.note(s.stream.Fill(b.live, 0, b.words(b.capacity)))
		default:
			failure.note(s.fill(b, b.live, b.capacity, b.Fill))
		}
		if b.Expected != nil {
			b.keptLength = b.Expected.Length * int64(b.Type.Lanes)
			failure.note(upload(b, b.kept, b.Expected))
		}
		if failure.err != nil {
			return fmt.Errorf("filling %s: %w", b.Name, failure.err)
		}
	}
	return s.stream.Synchronize()
}

func (s *Session) fill(b *buffer, to cuda.Address, length int64, f workload.Fill) error {
	return s.launchOver(s.helpers.fill, length, to.Arg(), cuda.Uint64(uint64(length)), cuda.Uint32(uint32(b.scalar)), cuda.Uint32(uint32(b.scalar.Bytes())),
		cuda.Uint32(uint32(f.Kind)), cuda.Uint64(f.Stream), cuda.Float64(f.A), cuda.Float64(f.B))
}

// upload goes a piece at a time, so that a large file takes little of the host's memory.
func upload(b *buffer, to cuda.Address, from *workload.DataFile) error {
	file, err := os.Open(from.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	total := from.Length * int64(b.Type.Bytes())
	piece := make([]byte, min(total, 16<<20))
	for done := int64(0); done < total && err == nil; done += int64(len(piece)) {
		piece = piece[:min(int64(len(piece)), total-done)]
		if _, err = file.ReadAt(piece, from.Offset+done); err == nil {
			err = (to + cuda.Address(done)).Write(piece)
		}
	}
	return err
}

// remakeInputs is for when they have been changed.
func (s *Session) remakeInputs() error {
	if err := s.fillInputs(); err != nil {
		return err
	}
	return s.Prime()
}

// Prime runs the kernels that make inputs and the reference output, and notes what the buffers hold.
func (s *Session) Prime() error {
	var failure firstError
	for _, b := range s.buffers {
		if b.Fill.Kind == workload.MadeBy {
			g := helperGeometry(b.capacity / int64(b.Type.Lanes))
			failure.note(s.runOnce(s.job.Makers[b.Fill.Entry], Launch{Block: g.Block, Grid: g.Grid}, s.job.Setups[s.job.First].Arguments))
		}
	}
	for _, b := range s.buffers {
		if b.before != 0 {
			failure.note(s.stream.Copy(b.before, b.live, b.bytes(b.capacity)))
		}
	}
	failure.note(s.reset(s.job.Setups[s.job.First].Lengths))
	failure.note(s.noteChecksums())
	if failure.err == nil && s.job.Reference != nil {
		failure.note(s.runReference(*s.job.Reference))
	}
	for i, b := range s.buffers {
		if failure.err == nil && s.job.Fixed(i) {
			failure.note(s.describeKept(b))
		}
	}
	return failure.err
}

func (s *Session) runOnce(code int, l Launch, arguments []workload.Value) error {
	launch, err := s.prepare(variant{code: code}, l, arguments)
	if err != nil {
		return err
	}
	if err := launch(); err != nil {
		return err
	}
	if err := s.stream.Synchronize(); err != nil {
		return err
	}
	_, err = s.noteChangedVariables(s.codes[variant{code: code}])
	return err
}

// ReferenceError means that the reference kernel cannot launch, or wrote where it must not.
type ReferenceError string

func (e ReferenceError) Error() string { return "the reference kernel " + string(e) }

func (s *Session) runReference(r Setup) error {
	if err := s.reset(r.Lengths); err != nil {
		return err
	}
	l := Launch{Block: r.Block, Grid: r.Grid, SharedBytes: r.SharedBytes}
	c, err := s.code(variant{code: r.Code})
	if err != nil {
		return err
	}
	if blocks, err := s.blocksPerSM(c, l); blocks == 0 {
		return cmp.Or(err, error(ReferenceError(fmt.Sprintf("does not fit on an SM at block %s; give it another `block`, or less `dynamic_shared`", r.Block))))
	}
	if err := s.runOnce(r.Code, l, r.Arguments); err != nil {
		return err
	}
	trespass, err := s.findTrespass()
	if trespass != nil {
		return ReferenceError(trespass.Text + "; give it a block that divides the threads, or a bounds check")
	}
	for _, b := range s.buffers {
		if err == nil && b.kept != 0 && b.Expected == nil {
			b.keptLength, err = b.length, s.stream.Copy(b.kept, b.live, b.bytes(b.length))
		}
	}
	return err
}
