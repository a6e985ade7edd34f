package main

import (
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWrongSizesAreFoundAndNeverWin(t *testing.T) {
	// The CPU reference sees only a sample of this many elements, and 150001 is not in it.
	const large, moveout = "--threads 300000", "--kernel moveout --threads 5120"
	for name, c := range map[string]struct{ env, flags, statuses, reason string }{
		"the first":                          {"STANDIN_WRONG=256:17", "", "wrong ok ok", "y[17] is "},
		"a later one":                        {"STANDIN_WRONG=64:4999", "", "ok wrong ok", "(unlike block 256 in 1 element)"},
		"all alike":                          {"STANDIN_WRONG=256:0,64:0,128:0", "", "wrong wrong wrong", "the CPU reference gives"},
		"the last of many":                   {"STANDIN_WRONG=256:299999", large, "wrong ok ok", "y[299999] is "},
		"the first, outside a sample":        {"STANDIN_WRONG=256:150001", large, "wrong ok ok", "(unlike block 64 in 1 element)"},
		"a majority, outside a sample":       {"STANDIN_LEAVE=256:150001,64:150001", large, "wrong wrong ok", "y[150001] was not written"},
		"an error seen once is sought again": {"STANDIN_WRONG=256:150001,64:200001,128:150001,1024:150001", large, "wrong wrong wrong", "y[150001] is "},
		"left poisoned":                      {"STANDIN_LEAVE=64:100", moveout, "ok wrong ok", "power[100] was not written"},
		"a write into the padding":           {"STANDIN_WRONG=128:0", moveout, "ok ok wrong", "power[0] was written"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, c.env)
			m.sweep("--blocks 256,64,128 --repeats 2 "+c.flags).exits(1, "(wrong)", c.reason)
			assert.Equal(t, list(c.statuses), m.column("status"))
			for i, status := range list(c.statuses) {
				if status == "wrong" {
					assert.Empty(t, m.column("mean_us")[i])
					assert.Equal(t, "false", m.column("tied_with_best")[i])
				}
			}
		})
	}
}

func TestOneBadSizeDoesNotSpoilTheOthers(t *testing.T) {
	// A size's first launch is its check; the later ones are timed, beside other sizes.
	for env, want := range map[string]struct{ status, reason string }{
		"STANDIN_FAULT=64:1":      {"fault", "CUDA_ERROR_ILLEGAL_ADDRESS"},
		"STANDIN_FAULT=64:4":      {"fault", "compute-sanitizer"},
		"STANDIN_CRASH=64:1":      {"fault", "the worker process died (signal: killed)"},
		"STANDIN_CRASH=64:4":      {"fault", "the worker process died"},
		"STANDIN_HANG=64:1":       {"timeout", "did not finish within 1s"},
		"STANDIN_HANG=64:4":       {"timeout", "Raise --timeout"},
		"STANDIN_TIME=64:2000000": {"timeout", "within 1s"},
	} {
		t.Run(env, func(t *testing.T) {
			m := newMachine(t, env)
			m.sweep("--blocks 256,64,128 --repeats 10 --timeout 1s").exits(1, "first at block 64", want.reason)
			assert.Equal(t, []string{"ok", want.status, "ok"}, m.column("status"))
			assert.Equal(t, []string{"10", "", "10"}, m.column("samples"))
			assert.True(t, m.record().Timing.QueuedAhead)
			assert.Zero(t, m.workersAlive())
		})
	}
}

func TestSizesAfterAFaultAreStillComparedWhole(t *testing.T) {
	m := newMachine(t, "STANDIN_FAULT=64:1", "STANDIN_WRONG=128:150001")
	m.sweep("--blocks 256,64,128 --threads 300000 --repeats 1").exits(1)
	assert.Equal(t, list("ok fault wrong"), m.column("status"))
}

func TestAnInterruptSavesWhatWasMeasured(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			if sig == syscall.SIGHUP && signal.Ignored(sig) {
				t.Skip("under nohup, sweep ignores a hang-up too")
			}
			m := newMachine(t)
			o := m.start(saxpy("--blocks 64,256 --repeats 1000000")...)
			m.awaitLaunches(3000) // well past the warm-up
			o.signal(sig)
			assert.Contains(t, o.wait().exits(130, "interrupted").stdout, "stopped early")
			assert.True(t, m.record().Partial)
			assert.Equal(t, list("124 100"), m.column("mean_us"))
			assert.Zero(t, m.workersAlive())
		})
	}
}

func TestAnInterruptEndsAHungLaunch(t *testing.T) {
	m := newMachine(t, "STANDIN_HANG=64:1")
	o := m.start(saxpy("--blocks 64,256 --timeout 1h")...)
	m.awaitLaunches(1)
	o.signal(syscall.SIGINT)
	o.wait().exits(130)
	assert.Empty(t, m.logLines("recovered"), "sweep did not wait for the launch")
	assert.Equal(t, list("not-run not-run"), m.column("status"))
	assert.Zero(t, m.workersAlive())
}

func TestASuspendedJobIsNoTimeout(t *testing.T) {
	m := newMachine(t)
	o := m.start(saxpy("--threads 2^20 --blocks 64,256 --repeats 150 --timeout 1s")...)
	m.awaitLaunches(20)
	o.signal(syscall.SIGSTOP)
	time.Sleep(3 * time.Second) // beyond the timeout and its slack
	o.signal(syscall.SIGCONT)
	o.wait().exits(0)
	assert.Len(t, m.logLines("context"), 1)
}

func TestAHungWorkerDoesNotOutliveAKilledParent(t *testing.T) {
	m := newMachine(t, "STANDIN_HANG=64:1")
	o := m.start(saxpy("--blocks 64 --timeout 1h")...)
	m.awaitLaunches(1)
	require.Equal(t, 1, m.workersAlive())
	require.NoError(t, o.cmd.Process.Kill())
	assert.Eventually(t, func() bool { return m.workersAlive() == 0 }, 15*time.Second, 20*time.Millisecond, "the launch hangs for 20 s")
	o.wait()
}
