package gpu

import (
	"math"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Trial is the outcome of one launch on fresh outputs. After a Trespass, the fields that follow it are empty.
type Trial struct {
	TimeUS      float64 // rough: good for sizing batches, never reported
	Trespass    *Trespass
	Differences []Difference
	// Guessed means that values passed by a scale from the output's other values, where Retry could measure their own.
	Guessed    bool
	Reductions []Reduction
	Surveys    []Survey // by buffer; nil where a built-in is compared with the kept output
	Variables  []string // the symbols of the __device__ variables that it changed
}

// Reduction is an output that is checked as one number.
type Reduction struct {
	Buffer    int
	Got, Kept Reduced
}

// Survey describes what a launch wrote to one buffer.
type Survey struct {
	Written, NotFinite int64
	Typical            float64 // about the geometric mean of the sizes that are finite and not zero
	Checksum           uint64
}

// Try launches once on fresh outputs. It compares them whole with those that are Fixed and, if asked, with the other kept ones.
func (s *Session) Try(l Launch, compare bool) (Trial, error) {
	if err := s.reset(s.job.Setups[l.Block].Lengths); err != nil {
		return Trial{}, err
	}
	trial, err := s.launchOnce(l)
	if err != nil {
		return Trial{}, err
	}
	if s.triedBlock = l.Block; trial.Trespass != nil {
		if trial.Trespass.inInput && !trial.Trespass.Far {
			return trial, s.remakeInputs()
		}
		return trial, nil
	}
	if !compare || !s.job.UnitScale {
		if trial.Surveys, err = s.survey(); err != nil {
			return Trial{}, err
		}
	}
	for i, b := range s.buffers {
		if b.Check.Reduces() {
			got, err := s.reduce(b, b.live, b.length)
			if err != nil {
				return Trial{}, err
			}
			trial.Reductions = append(trial.Reductions, Reduction{i, got, b.keptValue})
		}
		// An element for each block can be compared only at the same block size.
		sameBlock := compare && l.Block == s.keptBlock && !s.job.Fixed(i)
		if b.Check == workload.Elements && (compare || s.job.Fixed(i)) || b.Check.Reduces() && sameBlock {
			if err := s.compare(i, &trial); err != nil {
				return Trial{}, err
			}
		}
	}
	return trial, nil
}

// launchOnce works on the buffers as they are, and looks at what the launch did outside them.
func (s *Session) launchOnce(l Launch) (trial Trial, err error) {
	launch, err := s.prepare(s.variantOf(l), l, s.job.Setups[l.Block].Arguments)
	if err != nil {
		return trial, err
	}
	for _, step := range []func() error{
		func() error { return s.queueTimed(0, launch) },
		s.stream.Synchronize,
		func() (err error) { trial.TimeUS, err = s.timer.elapsedUS(0); return err },
		func() (err error) { trial.Variables, err = s.noteChangedVariables(s.codes[s.variantOf(l)]); return err },
		func() (err error) { trial.Trespass, err = s.findTrespass(); return err },
	} {
		if err := step(); err != nil {
			return Trial{}, err
		}
	}
	return trial, nil
}

// Keep makes the last trial's outputs the ones that later trials are compared with.
func (s *Session) Keep() error {
	s.keptBlock = s.triedBlock
	var failure firstError
	for i, b := range s.buffers {
		if b.kept != 0 && !s.job.Fixed(i) {
			b.keptLength = b.length
			failure.note(s.stream.Copy(b.kept, b.live, b.bytes(b.length)))
			failure.note(s.describeKept(b))
			failure.note(free(b.scales)) // they came from a size that has since been convicted
			b.scales = 0
		}
	}
	return failure.err
}

func (s *Session) describeKept(b *buffer) (err error) {
	if b.Check.Reduces() {
		b.keptValue, err = s.reduce(b, b.kept, b.keptLength)
	}
	return err
}

func (s *Session) survey() ([]Survey, error) {
	slots, err := s.gather(len(s.buffers), func(i int, slot cuda.Address) error {
		b := s.buffers[i]
		if b.Use == workload.In {
			return nil
		}
		return s.launchOver(s.helpers.survey, b.length, b.live.Arg(), b.before.Arg(), cuda.Uint64(uint64(b.length)),
			cuda.Uint32(uint32(b.scalar)), cuda.Uint32(uint32(b.scalar.Bytes())), cuda.Uint64(b.poison()), slot.Arg())
	})
	surveys := make([]Survey, len(slots))
	for i, words := range slots {
		if surveys[i] = (Survey{Written: int64(words[0]), NotFinite: int64(words[1]), Checksum: words[4]}); words[2] > 0 {
			const dropped = 32 + 4 // of a double's bits, by survey in helpers.cu
			surveys[i].Typical = math.Float64frombits(words[3] / words[2] << dropped)
		}
	}
	return surveys, err
}
