package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/results"
)

func TestASampleIsGatedFlushedAndClocked(t *testing.T) {
	const timed = "event\nlaunch saxpy 5 1024\nevent\nlaunch read_clock 1 1"
	m := newMachine(t)
	m.sweep("--blocks 1024 --repeats 50").exits(0)
	assert.Equal(t, list("50"), m.column("samples"))
	assert.Equal(t, list("196"), m.column("mean_us"), "no host latency is in the time")
	assert.GreaterOrEqual(t, strings.Count(strings.Join(m.driverLog(), "\n"), "launch flush_l2 2 256\n"+timed), 50)
	assert.True(t, m.record().Timing.QueuedAhead)
	assert.Equal(t, 2.0, *m.record().Summarize().TimerFloorUS)
}

func TestAWarmCacheIsNotFlushed(t *testing.T) {
	m := newMachine(t)
	m.sweep("--blocks 256 --cache warm").exits(0)
	assert.NotEmpty(t, m.logLines("launch saxpy"))
	assert.Empty(t, m.logLines("launch flush_l2"))
}

func TestTheGateFallsBackAndSaysSo(t *testing.T) {
	for env, cause := range map[string]string{
		"STANDIN_SET=blocking:1":                  "run without a profiler",
		"CUDA_LAUNCH_BLOCKING=1":                  "CUDA_LAUNCH_BLOCKING=1",
		"STANDIN_FAIL=cuStreamWaitValue32_v2:801": "cuStreamWaitValue32_v2",
		"STANDIN_FAIL=cuMemHostAlloc:2":           "cuMemHostAlloc",
	} {
		t.Run(env, func(t *testing.T) {
			m := newMachine(t, env)
			m.sweep("--blocks 64,256").exits(0, "the times include host latency", cause)
			assert.Equal(t, list("131 107"), m.column("mean_us"))
			assert.False(t, m.record().Timing.QueuedAhead)
		})
	}
}

func TestSamplesFromASaggingClockAreRetaken(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=sag_from:2000,sag_to:2006")
	m.sweep("--blocks 256,1024 --repeats 2000").exits(0)
	run := m.record()
	assert.Equal(t, 100.0, slices.Max(run.Points[0].Samples.TimeUS))
	assert.Contains(t, run.Points[0].DiscardedLowClockSamples.TimeUS, 133.333)
	assert.Equal(t, list("2000 2000"), m.column("samples"))
	assert.Positive(t, run.Timing.RestedSeconds)
	assert.Regexp(t, `, [1-9]\d* retaken for a low clock`, string(m.read("out", pageName)))
	assert.Empty(t, m.warnings())
}

func TestAClockThatStaysLowIsFlagged(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=sag_from:2000")
	o := m.sweep("--blocks 256,1024 --repeats 2000").exits(0, "did not keep the SM clock at 2000 MHz (power-cap)", "down to 1500 MHz")
	assert.Equal(t, list("2000 2000"), m.column("samples"))
	assert.Equal(t, []results.WarningCode{results.WarnLowClock}, m.warnings())
	assert.Contains(t, o.stdout, "low clock\n")
}

func TestASagThatBeginsDuringTheChecksIsNoticed(t *testing.T) {
	newMachine(t, "STANDIN_SET=sag_from:1").sweep("--blocks 256,1024").exits(0, "did not keep the SM clock at 2000 MHz")
}

func TestAShortKernelGetsAdvice(t *testing.T) {
	m := newMachine(t, "STANDIN_TIME=128:3.1,256:3.15,512:4")
	o := m.sweep("--blocks 128,256,512").exits(0, "hides small differences", "--threads 2^18")
	assert.Contains(t, o.stdout, "Use block 256: 3.15 µs. Tied with it: 128.")
}

func TestARateBeyondTheHardwareIsAWarningAndNoExplanation(t *testing.T) {
	m := newMachine(t).withPTX()
	for bytes, impossible := range map[string]bool{"8 * n": false, "2^20 * n": true} {
		m.write("spec.yaml", twiceSpec+"bytes: "+bytes)
		o := m.do("--kernel spec.yaml --set n=5000 --blocks 64,256 --out out --force").exits(0)
		assert.Equal(t, impossible, m.record().HasWarning(results.WarnImpossibleRate), o.stderr)
		assert.NotContains(t, o.prose(), "the cache")
	}
}
