package gpu

import (
	"errors"
	"fmt"
	"math"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/ceilings"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/counting"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/results"
)

// CountResult is the outcome of running the counting copy.
type CountResult struct {
	Counts  results.Counts
	Refused string // why there are no Counts
}

// CountWork runs the counting copy: once for its tallies, and once for the caches, or twice if they stay warm.
// It starts over with more blocks if their work differs.
type CountWork KernelCopyLaunch

func (q CountWork) run(s *Session) (CountResult, error) {
	l, d := q.Launch, s.context.Device
	fit, err := s.modules.fit(l)
	if err != nil {
		return CountResult{}, err
	}
	v := variant{codeIndex: s.job.variantOf(l).codeIndex, Copy: CopyFor(ToCount, fit.Usage.Registers)}
	s.modules.cubins[v] = q.Cubin
	c, err := s.modules.code(v)
	launch, matches := l, false
	if err == nil {
		launch, matches, err = c.padToBlocksPerSM(l, fit.BlocksPerSM)
	}
	switch {
	case isDriverFailure(err):
		return CountResult{}, err
	case errors.Is(err, errNoPTX):
		return CountResult{Refused: err.Error()}, nil
	case err != nil:
		return CountResult{Refused: fmt.Sprintf("the counting copy does not compile: %v", err)}, nil
	case !matches:
		return CountResult{Refused: "the counting copy cannot keep the kernel's resident blocks"}, nil
	case l.Grid.Count() > math.MaxInt32:
		return CountResult{Refused: "the counting copy numbers blocks in 32 bits"}, nil
	}
	shared := fit.BlocksPerSM * (fit.Usage.StaticSharedBytes + l.SharedBytes + d.Limits.ReservedSharedBytes)
	plan := counting.NewPlan(d, int64(l.Grid.Count()), l.Block.Count(), max(shared, l.CarveOutPct*d.Limits.SharedBytesPerSM/100))
	tallies, err := runCountingCopy(s, c, launch, plan)
	if err != nil {
		return CountResult{}, err
	}
	if denser, needed := plan.WithMoreBlocksIfNeeded(tallies); needed {
		plan = denser
		if tallies, err = runCountingCopy(s, c, launch, plan); err != nil {
			return CountResult{}, err
		}
	}
	counts, err := plan.Counts(tallies, s.job.Cache)
	if err != nil {
		return CountResult{Refused: err.Error()}, nil
	}
	if c.uncountedOpcode == nil {
		c.uncountedOpcode = new(counting.FirstUncountableInstruction(c.source.PTX, c.source.Entry))
	}
	counts.UncountedOpcode = *c.uncountedOpcode
	return CountResult{Counts: counts}, nil
}

func runCountingCopy(s *Session, c *loadedCode, l Launch, plan counting.Plan) ([]byte, error) {
	variable, _, err := c.module.Variable(counting.VariableName)
	if err == nil {
		err = s.scratch.reserve(&s.memory.Allocator, plan.Bytes())
	}
	if err != nil {
		return nil, err
	}
	at, stream := s.scratch.at, s.context.kernels.Stream
	run := func(simulate bool, clearFrom, clearBytes int64) error {
		if err := variable.Write(plan.EncodeVariable(uint64(at), simulate)); err != nil {
			return err
		}
		if err := stream.Fill(at+cuda.Address(clearFrom), 0, clearBytes/4); err != nil {
			return err
		}
		return s.runRestored(c.variant, l)
	}
	if err = run(true, 0, plan.Bytes()); err == nil && s.job.Cache == results.Warm {
		from, bytes := plan.WarmResetRange()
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

// MeasureCeilings is ceilings.Measure.
type MeasureCeilings struct{}

func (MeasureCeilings) run(s *Session) (results.Ceilings, error) {
	free, err := s.context.freeBytes()
	if err != nil {
		return results.Ceilings{}, err
	}
	return ceilings.Measure(s.context.Device, free, s.context.kernels.Stream, s.context.timer)
}
