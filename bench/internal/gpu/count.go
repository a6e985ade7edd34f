package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/blocksweep/blocksweep/bench/internal/counting"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/ceilings"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/results"
)

// Counted is the outcome of running the counting copy.
type Counted struct {
	Counts  results.Counts
	Refused string // why there are no Counts
}

// Count runs the counting copy: once for its tallies, and once for the caches, or twice if they stay warm.
// It starts over with more blocks if their work differs. If cubin is nil, the driver compiles the copy.
func (s *Session) Count(l Launch, cubin []byte) (Counted, error) {
	fits, err := s.Fit([]Launch{l})
	if err != nil {
		return Counted{}, err
	}
	d, fit := s.context.Device, fits[0]
	v := variant{code: s.variantOf(l).code, registerCap: counting.Registers(fit.Usage.Registers), counting: true}
	s.instrumented[v] = cubin
	c, err := s.code(v)
	launch, matches := l, false
	if err == nil {
		launch, matches, err = s.withBlocksPerSM(c, l, fit.BlocksPerSM)
	}
	switch {
	case driversFault(err):
		return Counted{}, err
	case errors.Is(err, errNoPTX):
		return Counted{Refused: err.Error()}, nil
	case err != nil:
		return Counted{Refused: fmt.Sprintf("the counting copy does not compile: %v", err)}, nil
	case !matches:
		return Counted{Refused: "the counting copy cannot keep the kernel's resident blocks"}, nil
	case l.Grid.Count() > math.MaxInt32:
		return Counted{Refused: "the counting copy numbers blocks in 32 bits"}, nil
	}
	shared := fit.BlocksPerSM * (fit.Usage.StaticSharedBytes + l.SharedBytes + d.Limits.ReservedSharedBytes)
	plan := counting.NewPlan(d, int64(l.Grid.Count()), l.Block.Count(), max(shared, l.CarveOutPct*d.Limits.SharedBytesPerSM/100))
	tallies, err := s.tally(v, launch, plan)
	if err != nil {
		return Counted{}, err
	}
	if denser, needed := plan.Denser(tallies); needed {
		plan = denser
		if tallies, err = s.tally(v, launch, plan); err != nil {
			return Counted{}, err
		}
	}
	counts, err := plan.Counts(tallies, s.job.Cache)
	if err != nil {
		return Counted{Refused: err.Error()}, nil
	}
	if c.uncounted == nil {
		c.uncounted = new(counting.Uncounted(c.from.PTX, c.from.Entry))
	}
	counts.Uncounted = *c.uncounted
	return Counted{Counts: counts}, nil
}

func (s *Session) tally(v variant, l Launch, plan counting.Plan) ([]byte, error) {
	variable, _, err := s.codes[v].module.Variable(counting.Variable)
	if err == nil {
		err = s.probes.reserve(&s.memory.Arena, plan.Bytes())
	}
	if err != nil {
		return nil, err
	}
	at, stream := s.probes.records, s.context.kernels.Stream
	run := func(simulate bool, clearFrom, clearBytes int64) error {
		if err := cmp.Or(variable.Write(plan.Variable(uint64(at), simulate)), stream.Fill(at+cuda.Address(clearFrom), 0, clearBytes/4)); err != nil {
			return err
		}
		return s.runRestored(v, l)
	}
	if err = run(true, 0, plan.Bytes()); err == nil && s.job.Cache == results.Warm {
		from, bytes := plan.Warm()
		err = run(true, from, bytes)
	}
	if err == nil {
		err = run(false, 0, 4)
	}
	if err != nil {
		return nil, err
	}
	data := make([]byte, plan.TallyBytes())
	return data, at.Read(data)
}

// runRestored launches a variant on the input that a sample has, and waits for it.
func (s *Session) runRestored(v variant, l Launch) error {
	launch, err := s.prepare(v, l, s.job.Setups[l.Setup].Launch)
	if err != nil {
		return err
	}
	return cmp.Or(s.queueRestore(v), launch.queue(), s.context.kernels.Stream.Synchronize())
}

// Launch runs the kernel once, for a profiler to watch.
func (s *Session) Launch(l Launch) error { return s.runRestored(s.variantOf(l), l) }

// Ceilings is ceilings.Measure.
func (s *Session) Ceilings() (results.Ceilings, error) {
	free, err := s.context.freeBytes()
	if err != nil {
		return results.Ceilings{}, err
	}
	return ceilings.Measure(s.context.Device, free, s.context.kernels.Stream, s.context.timer)
}
