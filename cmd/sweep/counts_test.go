package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

const twoSizes = tenWaves + "--blocks 256,1024 --force"

func TestEverySizeAndEveryPaddedLevelIsCounted(t *testing.T) {
	m := newMachine(t)
	o := m.sweep(twoSizes).exits(0)
	run := m.record()
	for _, p := range append(run.Points, run.PaddedPoints...) {
		require.NotNil(t, p.Counts)
		assert.Equal(t, []int64{3 * 40960 / 32, 12 * 40960 / 32}, []int64{p.Counts.GlobalRequests, p.Counts.GlobalSectors})
	}
	assert.NotContains(t, m.column("bound_by"), "")
	assert.Regexp(t, `(?s)Use block 256.*Bound .*measured ceiling.*mean µs`, o.prose(), "the answer comes before the table")
}

func TestBlocksThatDifferAreCountedAgain(t *testing.T) {
	const line, grid, warps = "--kernel saxpy --threads 2^18 --blocks 256 --repeats 2 --force --out out", 1024, 8
	m := newMachine(t)
	m.do(line).exits(0)
	whenEven := len(m.logLines("count"))
	m.with("STANDIN_SET=uneven_sectors:1").do(line).exits(0)
	assert.Len(t, m.logLines("count")[whenEven:], 2*whenEven)
	var sectors int64
	for block := range int64(grid) {
		sectors += warps * (12 + block*block%97)
	}
	assert.Equal(t, sectors, m.record().Points[0].Counts.GlobalSectors)
}

func TestACountingCopyThatFailsCostsNoTime(t *testing.T) {
	for setting, cause := range map[string]string{"counting_error:218": "does not compile", "counting_fault_at:1024": "failed at block 1024", "counting_error:2": "OUT_OF_MEMORY"} {
		t.Run(setting, func(t *testing.T) {
			m := newMachine(t, "STANDIN_SET="+setting)
			m.sweep(twoSizes).exits(0, cause)
			assert.Equal(t, list("100 196"), m.column("mean_us"))
			assert.Equal(t, []results.WarningCode{results.WarnNoCounts}, m.warnings())
			assert.Contains(t, string(m.read("out", pageName)), "It takes every size to do the same work")
		})
	}
}

func TestAlongTheGridTheBestIsCounted(t *testing.T) {
	m := newMachine(t)
	m.do("--kernel saxpy --vary grid --blocks 256 --repeats 2 --out out").exits(0)
	best := m.record().Summarize().Best().Point
	assert.Greater(t, best.Grid, int64(2))
	assert.NotNil(t, best.Counts)
}

func TestALongLaunchIsNotCounted(t *testing.T) {
	m := newMachine(t, "STANDIN_TIME=256:21000,1024:22000")
	m.sweep(twoSizes).exits(0, "takes over 20ms")
	assert.Empty(t, m.logLines("count"))
}

func TestCeilingsAreKeptForTheNextRun(t *testing.T) {
	m := newMachine(t)
	m = m.with("HOME=" + m.dir)
	measures := func(m machine) bool {
		before := len(m.logLines("launch ceiling_"))
		m.sweep(twoSizes).exits(0)
		require.True(t, m.record().Ceilings.AllPlausible())
		return len(m.logLines("launch ceiling_")) > before
	}
	assert.True(t, measures(m.with("STANDIN_NVML=shared")))
	assert.True(t, measures(m), "those of a shared GPU are not kept")
	first := m.record().Ceilings
	assert.False(t, measures(m.with("STANDIN_SET=ceiling_us:2")))
	assert.Equal(t, first, m.record().Ceilings)

	kept, _ := filepath.Glob(m.path(".cache", "sweep", "ceilings-*.json"))
	require.Len(t, kept, 1)
	require.NoError(t, os.Chtimes(kept[0], time.Time{}, time.Now().AddDate(0, 0, -8)))
	assert.True(t, measures(m), "they are too old")
	require.NoError(t, os.WriteFile(kept[0], []byte(`{"fp32": 1}`), 0o600))
	assert.True(t, measures(m), "they are damaged")
	assert.True(t, measures(m.with("STANDIN_GPU=geforce")), "they are another GPU's")
}

func TestCeilingsThatLoseTheGateAreNotUsed(t *testing.T) {
	m := newMachine(t)
	m.with("HOME="+m.dir, "STANDIN_SET=ceiling_gate_error:999").sweep(twoSizes).exits(0, "ceilings could not be measured")
	assert.Nil(t, m.record().Ceilings)
	assert.NoDirExists(t, m.path(".cache"))
}

// withNCU puts a script in the place of Nsight Compute. It finds its log in $log, and the worker's command in "$@".
func (m machine) withNCU(script string) machine {
	m.write("tools/ncu", "#!/bin/sh\necho \"$@\" >>"+m.path("arguments")+"\nwhile [ \"$1\" != --log-file ]; do shift; done\nlog=$2; shift 2\n"+script)
	require.NoError(m.t, os.Chmod(m.path("tools", "ncu"), 0o700))
	return m.with("PATH=" + m.path("tools") + ":" + os.Getenv("PATH"))
}

const workingNCU = `"$@"
cat >"$log" <<END
"ID","smsp__inst_executed.sum","dram__throughput.avg.pct_of_peak_sustained_elapsed"
"","inst","%"
"0","1,000","91"
"1","1,000","47"
END`

func TestCountersAreFoldedIn(t *testing.T) {
	m := newMachine(t).withNCU(workingNCU)
	m.sweep(twoSizes).exits(0)
	assert.NoFileExists(t, m.path("arguments"), "nobody asked for them")

	o := m.sweep(twoSizes + " --counters").exits(0)
	assert.Contains(t, string(m.read("arguments")), "--clock-control none")
	assert.Contains(t, o.prose(), "Bound by memory, at 91% of its peak, by Nsight Compute")
	assert.Equal(t, 47.0, m.record().Points[1].Counters.BusyPct[results.UnitDRAM])
	assert.Equal(t, list("100 196"), m.column("mean_us"))
	assert.Empty(t, m.warnings())
	assert.Zero(t, m.workersAlive())

	m.write("suite.yaml", "counters: true\nkernels: [{kernel: saxpy, sizes: [40960], blocks: [256], repeats: 2}]").do("run suite.yaml --out night").exits(0)
	assert.NotNil(t, m.suite("night").Sweeps[0].Run.Points[0].Counters)
}

func TestAnInterruptUnderNsightComputeKeepsTheTimes(t *testing.T) {
	m := newMachine(t, "LC_ALL=de_DE.UTF-8").withNCU(`echo $LC_ALL >locale; exec sleep 30`)
	o := m.start(saxpy(twoSizes + " --counters")...)
	require.Eventually(t, func() bool { text, _ := os.ReadFile(m.path("locale")); return string(text) == "C\n" }, time.Minute, 10*time.Millisecond)
	o.signal(syscall.SIGINT)
	o.wait().exits(130)
	assert.Equal(t, list("100 196"), m.column("mean_us"))
}

func TestAnInterruptThatEndsNsightComputeFirstIsStillAnInterrupt(t *testing.T) {
	m := newMachine(t).withNCU(`(sleep 0.1; kill -INT $PPID) 3>&- 4>&- & kill -INT $$`)
	m.sweep(twoSizes + " --counters").exits(130)
	assert.Equal(t, list("100 196"), m.column("mean_us"))
}

func TestWithoutCountersTheSweepGoesOn(t *testing.T) {
	for cause, script := range map[string]string{
		"only administrators": `echo "==ERROR== ERR_NVGPUCTRPERM - no permission" >"$log"; "$@"`,
		"says: too old":       `echo "==ERROR== too old" >"$log"; exit 1`,
		"0 of 2 launches":     `"$@"`,
		"was not found":       "",
	} {
		t.Run(cause, func(t *testing.T) {
			m := newMachine(t)
			if script != "" {
				m = m.withNCU(script)
			} else if _, err := os.Stat("/usr/local/cuda/bin/ncu"); err == nil {
				t.Skip("this machine has Nsight Compute")
			} else {
				m = m.withNCU("exit 1").with("PATH=")
				require.NoError(t, os.Rename(m.path("tools"), m.path("bin")), "the current folder is no toolkit")
			}
			m.sweep(twoSizes+" --counters").exits(0, cause)
			assert.Equal(t, list("100 196"), m.column("mean_us"))
			assert.Equal(t, []results.WarningCode{results.WarnNoCounters}, m.warnings())
		})
	}
}
