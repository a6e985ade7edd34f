package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/results"
)

func TestTheMainJobOnOtherGPUs(t *testing.T) {
	for gpu, want := range map[string]struct {
		tickUS   float64
		perGate  int
		warnings []results.WarningCode
	}{
		"pascal": {1.024, 2, nil}, "geforce": {1.024, 1, []results.WarningCode{results.WarnSharedGPU}},
		"integrated": {0.032, 2, []results.WarningCode{results.WarnNoTelemetry}},
	} {
		t.Run(gpu, func(t *testing.T) {
			m := newMachine(t, "STANDIN_GPU="+gpu)
			m.sweep("--from 32 --to 1024 --step 64").exits(0)
			run := m.record()
			assert.Equal(t, want.tickUS, run.Timing.TickUS)
			assert.GreaterOrEqual(t, want.perGate, run.Timing.SamplesPerGate)
			// A launch that the desktop holds up may fall on the best size.
			assert.ElementsMatch(t, want.warnings, slices.DeleteFunc(m.warnings(), func(code results.WarningCode) bool { return code == results.WarnSlowLaunches }))
			assert.Contains(t, []int{224, 288}, *run.Summarize().BestBlock)
			assert.Equal(t, gpu == "integrated", run.Device.PeakGBPerS == nil, "its memory's clock is not to be trusted")
		})
	}
}

func TestTheNightlyOnOtherGPUs(t *testing.T) {
	calm := oneNight{says: says("egression")}
	for gpu, nights := range map[string][]oneNight{
		"pascal": {firstNight, calm, redNight}, "integrated": {firstNight, calm, redNight},
		"geforce": {{says: says("Nothing is being judged", "another process was using the GPU")}, {env: "ACCEPT=all", pins: true}, {}, {}, redNight},
	} {
		t.Run(gpu, func(t *testing.T) { nightMachine(t).with("STANDIN_GPU=" + gpu).play(nights...) })
	}
}

func TestPaddingListsEachLevelThatPascalCanReachOnce(t *testing.T) {
	m := newMachine(t, "STANDIN_GPU=pascal")
	m.sweep("--vary occupancy --repeats 2").exits(0)
	assert.Equal(t, list("8 8 7 6 5 4 3 2"), m.column("blocks_per_sm"), "the kernel as it is, the control, and the levels")
}

func TestALaunchDoesNotAlwaysMeetTheTickAtOnePhase(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=tick:1.024,locked_phase:1", "STANDIN_TIME=256:10.75")
	m.sweep("--blocks 256 --cache warm --repeats 1000").exits(0)
	assert.InDelta(t, 10.75, m.record().Summarize().Best().Measured.MeanUS, 0.1, "at one phase it would be 10.24")
}

func TestCodeForAnOlderGPUIsLoadedFromItsPTX(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=cubin_error:209").withNVCC().write("twice.cu", "#define SIZE 1\n"+twiceSource)
	m.sweep("--kernel twice.cu --blocks 64 --compiler-option=-arch=sm_80").exits(0)
}

// equalSizes is a sweep of 16 sizes that all take this long, on a timer that ticks at 1.024 µs.
func equalSizes(us float64) (env []string, flags string) {
	var times []string
	for block := 64; block <= 1024; block += 64 {
		times = append(times, fmt.Sprintf("%d:%g", block, us))
	}
	return []string{"STANDIN_SET=tick:1.024", "STANDIN_TIME=" + strings.Join(times, ",")}, "--kernel saxpy --threads 1024 --from 64 --to 1024 --step 64 --force"
}

func TestEqualSizesTieOnACoarseTick(t *testing.T) {
	env, flags := equalSizes(10.55)
	m := newMachine(t, env...)
	assert.Contains(t, m.do(flags+" --out out").exits(0).stdout, "This GPU's timer ticks every 1.02 µs")
	assert.GreaterOrEqual(t, len(m.record().Summarize().TiedBlocks), 15)
	assert.Equal(t, slices.Repeat([]string{"0"}, 16), m.column("outliers"))
}

// BenchmarkCoarseTick runs unchanged pairs. The sampler's tests hold the same to their bounds, with seeds.
func BenchmarkCoarseTick(b *testing.B) {
	for _, us := range []float64{3, 10.55, 15.7, 30} {
		b.Run(fmt.Sprint(us), func(b *testing.B) {
			env, flags := equalSizes(us)
			dir, alarms, untied := b.TempDir(), 0.0, 0.0
			for b.Loop() {
				for _, out := range []string{"old", "new --baseline old"} {
					cmd := exec.Command(binary, list(flags+" --out "+out)...)
					cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), env, []string{"LD_LIBRARY_PATH=" + standinDir})
					if err := cmd.Run(); cmd.ProcessState.ExitCode() == exitCodes[blame.Regression] {
						alarms++
					} else {
						require.NoError(b, err)
					}
					run, err := results.Load(filepath.Join(dir, list(out)[0]))
					require.NoError(b, err)
					if len(run.Summarize().TiedBlocks) < len(run.Points) {
						untied++
					}
				}
			}
			b.ReportMetric(alarms, "pairs-exit-4")
			b.ReportMetric(untied, "runs-not-all-tied")
		})
	}
}
