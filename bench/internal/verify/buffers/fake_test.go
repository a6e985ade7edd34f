package buffers

import (
	"context"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

// poison marks an element that a launch left alone.
var poison = math.NaN()

// behaviour is what a kernel does at one block size.
type behaviour struct {
	output       func(launch int) []float64
	faults       bool
	illegalWrite *memory.IllegalWrite
}

// fakeDevice has one output buffer, the job's last. Like the real one it forgets what was kept when its worker goes.
type fakeDevice struct {
	job    gpu.Job
	sizes  map[int]behaviour
	truth  []float64 // what is kept if the job is Fixed
	scales []float64 // what Retry would measure
	fussy  bool      // the kernel faults on disturbed inputs

	live, kept []float64
	measured   bool
	launches   int
	retries    int
	restarts   int
}

func (d *fakeDevice) output() int { return len(d.job.Buffers) - 1 }

func (d *fakeDevice) Restart() {
	d.live, d.kept, d.measured, d.restarts = nil, nil, false, d.restarts+1
}

func (d *fakeDevice) JobLoadNumber() int { return d.restarts + 1 }

func (d *fakeDevice) Do(ctx context.Context, request any) (any, error) {
	switch q := request.(type) {
	case gpu.TryLaunch:
		return d.Try(ctx, q.Launch, q.CompareWithKept)
	case gpu.RetryWithScales:
		return d.Retry(ctx, q.Launch, q.CompareWithKept)
	case gpu.ReadOutput:
		return d.Read(ctx, q.Buffer, q.FromKeptCopy, q.Spans)
	}
	return gpu.Done{}, d.Keep(ctx)
}

func (d *fakeDevice) fault() error {
	d.Restart()
	return &worker.Failure{Status: results.Fault, Message: "an illegal address"}
}

func (d *fakeDevice) against() []float64 {
	if d.job.HasKnownOutput(d.output()) {
		return d.truth
	}
	return d.kept
}

func (d *fakeDevice) Try(_ context.Context, l gpu.Launch, compare bool) (check.Trial, error) {
	b := d.sizes[l.Block.X]
	if b.faults {
		return check.Trial{}, d.fault()
	}
	d.launches++
	if d.live = b.output(d.launches); b.illegalWrite != nil {
		return check.Trial{IllegalWrite: b.illegalWrite}, nil
	}
	var trial check.Trial
	if !compare || !d.job.ToleranceScaleIsOne {
		trial.Stats = make([]check.OutputStats, len(d.job.Buffers))
		trial.Stats[d.output()].Written = int64(len(slices.DeleteFunc(slices.Clone(d.live), math.IsNaN)))
	}
	if compare || d.job.HasKnownOutput(d.output()) {
		trial.Differences = d.differences(d.against())
	}
	return trial, nil
}

func (d *fakeDevice) differences(kept []float64) []check.Difference {
	if kept == nil {
		panic("compared with an output that the worker does not hold")
	}
	found := make([]check.Difference, 3)
	for i, got := range d.live {
		scale := 0.0
		if d.job.ToleranceScaleIsOne {
			scale = 1
		} else if d.measured {
			scale = d.scales[i]
		}
		kind := helpers.ValueDiffers
		switch allowed := d.job.Buffers[d.output()].Tolerance * (scale + min(math.Abs(got), math.Abs(kept[i]))); {
		case math.IsNaN(got) && math.IsNaN(kept[i]), math.Abs(got-kept[i]) <= allowed:
			continue
		case math.IsNaN(got):
			kind = helpers.Unwritten
		case math.IsNaN(kept[i]):
			kind = helpers.ExtraWrite
		}
		if found[kind].Count == 0 {
			found[kind] = check.Difference{Buffer: d.output(), Kind: kind, First: int64(i), Got: got, Want: kept[i], Scale: scale}
		}
		found[kind].Count++
		found[kind].Last = int64(i)
	}
	return slices.DeleteFunc(found, func(d check.Difference) bool { return d.Count == 0 })
}

func (d *fakeDevice) Retry(ctx context.Context, l gpu.Launch, compare bool) (check.Trial, error) {
	if d.retries++; d.fussy {
		return check.Trial{}, d.fault()
	}
	before := d.measured
	d.measured = true
	trial, err := d.Try(ctx, l, compare)
	if len(trial.Differences) > 0 {
		d.measured = before
	}
	return trial, err
}

func (d *fakeDevice) Keep(context.Context) error {
	d.kept, d.measured = d.live, false
	return nil
}

func (d *fakeDevice) Read(_ context.Context, _ int, kept bool, spans []memory.Span) (e memory.Elements, _ error) {
	from := d.live
	if kept {
		from = d.against()
	}
	for _, span := range spans {
		for _, v := range from[span.Start : span.Start+span.Length] {
			e.Values, e.Untouched = append(e.Values, v), append(e.Untouched, math.IsNaN(v))
		}
	}
	return e, nil
}
