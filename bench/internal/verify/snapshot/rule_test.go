package snapshot

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// fakeKernel stands for a worker that holds a capture of <<<64, 256>>>.
type fakeKernel struct {
	isRight     func(l gpu.Launch) bool
	faultsAbove int  // threads in the grid, if not 0
	seldom      bool // it writes hardly anything
	noSecond    bool // it writes nothing on any other input
	varies      bool
	writesAll   bool // of the program's input
	// wrongOnSecond and wrongOnOthers are sizes that only the second input shows to be wrong, and only other arguments.
	wrongOnSecond, wrongOnOthers int
	faults                       int
}

const ownThreads = 64 * 256

func threads(l gpu.Launch) int { return l.Grid.Count() * l.Block.Count() }

func (*fakeKernel) JobLoadNumber() int { return 1 }
func (*fakeKernel) Restart()           {}

func (k *fakeKernel) Do(_ context.Context, request any) (any, error) {
	switch q := request.(type) {
	case gpu.CalibrateReplay:
		if k.varies {
			return replay.Calibration{Result: results.ReplayVaries}, nil
		}
		c := replay.Calibration{Result: results.ReplayIdentical, Trial: replay.Trial{RoughTimeUS: 100}}
		if k.writesAll {
			c.WordsWritten = ownThreads
		}
		return c, nil
	case gpu.MakeSecondInput:
		if k.noSecond {
			return int64(0), nil
		} else if k.seldom {
			return int64(1), nil
		}
		return int64(ownThreads), nil
	case gpu.Replay:
		l := q.Launch
		if k.faultsAbove > 0 && threads(l) > k.faultsAbove {
			k.faults++
			return nil, &worker.Failure{Status: results.Fault, Message: "an illegal address"}
		}
		if !k.isRight(l) || q.OnSecondInput && l.Block.X == k.wrongOnSecond || q.Rules.ArgumentSet > 0 && l.Block.X == k.wrongOnOthers {
			return replay.Trial{Difference: "changes 1 value"}, nil
		}
		return replay.Trial{RoughTimeUS: 100 * max(1, ownThreads/float64(threads(l)))}, nil
	case gpu.WritesOutside:
		return k.faultsAbove > 0 && threads(q.Launch) > k.faultsAbove, nil
	case gpu.CheckBounds:
		return gpu.BoundsResult{Checked: true}, nil
	}
	return false, nil // a fenced launch is never right
}

func launchAt(block, grid int) gpu.Launch {
	return gpu.Launch{SetupKey: results.Configuration{Block: dim.Of(block)}, Block: dim.Of(block), Grid: dim.Of(grid)}
}

func replayerOf(t *testing.T, k *fakeKernel) (*Replayer, Verdict) {
	own := launchAt(256, 64)
	r := NewReplayer(k, &gpu.Job{FirstConfig: own.SetupKey, Snapshot: &workload.Snapshot{Launch: workload.Geometry{Block: own.Block, Grid: own.Grid}}})
	_, verdict, err := r.Calibrate(t.Context())
	require.NoError(t, err)
	return r, verdict
}

func coversAll(l gpu.Launch) bool { return threads(l) >= ownThreads }
func always(gpu.Launch) bool      { return true }

func TestTheRuleIsFoundByTrial(t *testing.T) {
	withPTX, readsGrid := PTXHints{HasPTX: true, ReadsBlockIdx: true}, PTXHints{HasPTX: true, ReadsBlockIdx: true, ReadsGridDim: true}
	aRowABlock := func(l gpu.Launch) bool { return l.Grid.X == 64 }
	for name, c := range map[string]struct {
		kernel fakeKernel
		hints  PTXHints
		rule   workload.GridRule
		reason string
	}{
		"an element a thread":                 {fakeKernel{isRight: coversAll}, withPTX, workload.ThreadsPerSideFixed, ""},
		"a row a block":                       {fakeKernel{isRight: aRowABlock}, withPTX, workload.GridFixed, ""},
		"a stride over the grid":              {fakeKernel{isRight: always}, readsGrid, workload.ThreadsPerSideFixed, ""},
		"threads that leave no trace":         {fakeKernel{isRight: always}, withPTX, workload.ThreadsPerSideFixed, ""},
		"a search passes on any grid by luck": {fakeKernel{isRight: func(l gpu.Launch) bool { return l.Grid.X >= 64 }, seldom: true}, withPTX, workload.ThreadsPerSideFixed, ""},
		"a size that is compiled in":          {fakeKernel{isRight: func(l gpu.Launch) bool { return l.Block.X == 256 }}, withPTX, "", "give another result"},
		"no second input":                     {fakeKernel{isRight: coversAll, noSecond: true}, withPTX, "", noSecondInputReason},
		"none, and every thread is needed":    {fakeKernel{isRight: coversAll, noSecond: true, writesAll: true}, withPTX, workload.ThreadsPerSideFixed, ""},
		"none, and it strides":                {fakeKernel{isRight: always, noSecond: true, writesAll: true}, readsGrid, workload.ThreadsPerSideFixed, ""},
		"none, and half a row may be skipped": {fakeKernel{isRight: aRowABlock, noSecond: true, writesAll: true}, withPTX, "", noSecondInputReason},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := replayerOf(t, &c.kernel)
			rule, reason, err := r.FindRule(t.Context(), []dim.Dim{dim.Of(64), dim.Of(128), dim.Of(512)}, c.hints, overrunsAbove(math.MaxInt))
			require.NoError(t, err)
			assert.Equal(t, c.rule, rule.Grid)
			assert.Equal(t, c.reason == "", reason == "", reason)
			assert.Contains(t, reason, c.reason)
			assert.Equal(t, c.kernel.noSecond, r.lacksSecondInput())
		})
	}
}

func overrunsAbove(block int) addressCheck {
	return func(_ context.Context, l gpu.Launch) (r gpu.BoundsResult, _ error) {
		if l.Block.X > block {
			r.Overrun.Threads = 1
		}
		return r, nil
	}
}

func TestALaunchThatIsKnownToOverrunIsNotMade(t *testing.T) {
	largest := 0
	r, _ := replayerOf(t, &fakeKernel{isRight: func(l gpu.Launch) bool { largest = max(largest, l.Block.X); return l.Block.X == 256 }})
	_, reason, err := r.FindRule(t.Context(), []dim.Dim{dim.Of(128), dim.Of(512)}, PTXHints{HasPTX: true}, overrunsAbove(256))
	require.NoError(t, err)
	assert.NotEmpty(t, reason)
	assert.Equal(t, 128, largest)
}

func TestSurplusThreadsThatOverrunLeaveTheRule(t *testing.T) {
	r, _ := replayerOf(t, &fakeKernel{isRight: coversAll})
	rule, _, err := r.FindRule(t.Context(), []dim.Dim{dim.Of(96)}, PTXHints{HasPTX: true}, overrunsAbove(0))
	require.NoError(t, err)
	assert.Equal(t, workload.ThreadsPerSideFixed, rule.Grid)
}

func TestALaunchMustBeRightOnEveryInput(t *testing.T) {
	r, _ := replayerOf(t, &fakeKernel{isRight: coversAll, wrongOnSecond: 64, wrongOnOthers: 128, faultsAbove: 2 * ownThreads})
	for l, want := range map[gpu.Launch]Verdict{
		launchAt(128, 128): {TimeUS: 100},
		launchAt(128, 64):  {Status: results.Wrong, Reason: "it changes 1 value, unlike the program's launch"},
		launchAt(64, 256):  {Status: results.Wrong, Reason: "on a second input it changes 1 value, unlike block 256", TimeUS: 100},
		launchAt(1024, 64): {Status: results.Fault, Reason: "an illegal address", EndedWorker: true},
	} {
		got, err := r.Judge(t.Context(), l)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	judge, err := r.NewJudgeForArgumentSet(t.Context(), 1)
	require.NoError(t, err)
	got, err := judge(t.Context(), launchAt(128, 128))
	require.NoError(t, err)
	assert.Contains(t, got.Reason, "with the arguments of another launch")
}

func TestAFaultIsNotMetTwice(t *testing.T) {
	k := &fakeKernel{isRight: coversAll, faultsAbove: ownThreads}
	r, _ := replayerOf(t, k)
	for range 2 {
		_, err := r.Judge(t.Context(), launchAt(512, 64))
		require.NoError(t, err)
	}
	assert.Equal(t, 1, k.faults)
}

func TestAKernelThatVariesByItselfIsNoMeasure(t *testing.T) {
	_, own := replayerOf(t, &fakeKernel{varies: true})
	assert.Equal(t, results.Skipped, own.Status)
}

func TestWhichRightBlocksAreUnsafe(t *testing.T) {
	for name, c := range map[string]struct {
		faultsAbove int
		edit        BlockEdit
		want        results.Verdict
	}{
		"a divisor":                              {ownThreads, BlockEdit{Launch: launchAt(64, 256), Rule: workload.ThreadsPerSideFixed}, ""},
		"surplus threads that fault":             {ownThreads, BlockEdit{Launch: launchAt(512, 32), Rule: workload.ThreadsPerSideFixed, BoundsChecked: true}, results.NeedsBoundsCheck},
		"surplus threads that do nothing":        {0, BlockEdit{Launch: launchAt(512, 32), Rule: workload.ThreadsPerSideFixed, BoundsChecked: true}, ""},
		"surplus threads that skip a barrier":    {0, BlockEdit{Launch: launchAt(512, 32), Rule: workload.ThreadsPerSideFixed, BoundsChecked: true, UsesShared: true, SkipsSharing: true}, results.SurplusThreads},
		"no surplus threads to skip one":         {0, BlockEdit{Launch: launchAt(64, 256), Rule: workload.ThreadsPerSideFixed, BoundsChecked: true, UsesShared: true, SkipsSharing: true}, ""},
		"surplus threads, shared memory, no PTX": {0, BlockEdit{Launch: launchAt(192, 86), Rule: workload.ThreadsPerSideFixed, UsesShared: true}, results.NeedsPTX},
		"larger, with shared memory, no PTX":     {0, BlockEdit{Launch: launchAt(512, 32), Rule: workload.ThreadsPerSideFixed, UsesShared: true}, results.NeedsPTX},
		"larger, and wrong when fenced":          {0, BlockEdit{Launch: launchAt(512, 64), Rule: workload.GridFixed}, results.NeedsPTX},
	} {
		r, _ := replayerOf(t, &fakeKernel{isRight: coversAll, faultsAbove: c.faultsAbove})
		got, err := r.WhyUnsafe(t.Context(), c.edit)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, name)
	}
}
