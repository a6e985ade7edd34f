package bench_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func tuneOnGPU(t *testing.T, code int, kernel, flags string) (*results.Run, string) {
	t.Helper()
	out := t.TempDir()
	output := command(t, code, "sweep", append([]string{"--kernel", kernel, "--out", out}, strings.Fields(flags)...)...)
	run, err := results.Load(out)
	require.NoError(t, err)
	return run, output
}

func tunedCase(t *testing.T, extension string) string {
	needTool(t, "nvcc")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return filepath.Join(repository(t), "bench", "testdata", "cases", "tuned"+extension)
}

func TestGPUTheFastestConfigurationIsWrongAndLoses(t *testing.T) {
	spec := tunedCase(t, ".yaml")
	flawed, _ := tuneOnGPU(t, 0, spec, "-D FLAW=1 --tune TILE=4")
	run, output := tuneOnGPU(t, 1, spec, "--tune FLAW=0,1")
	best := run.Summarize().Best()
	assert.Less(t, flawed.Summarize().Best().Measured.MeanUS, 0.8*best.Measured.MeanUS, "the flaw is the fastest")
	assert.Equal(t, "0", best.Point.Tuned.Map()["FLAW"], output)
	for _, p := range run.Points {
		want := map[string]results.Status{"0": results.OK, "1": results.Wrong}[p.Tuned.Map()["FLAW"]]
		if p.Block > 512 {
			want = results.Skipped
		}
		assert.Equal(t, want, p.Status, "%d %s: %s", p.Block, p.Tuned, p.Reason)
	}
}

func TestGPUTuningGoesOnAfterAFault(t *testing.T) {
	run, output := tuneOnGPU(t, 1, tunedCase(t, ".yaml"), "--tune FLAW=0,2 --tune TILE=2,4 --blocks 128,256")
	require.Len(t, run.FailedPoints(), 4, output)
	assert.Equal(t, results.Fault, run.FailedPoints()[0].Status)
	assert.True(t, run.Tuning.TriedAll())
	assert.NotNil(t, run.Summarize().Best().Point.Activity, output)
}

func TestGPUATunedCapOverridesTheLaunchBounds(t *testing.T) {
	for _, flags := range []string{"", " --compiler nvrtc"} {
		run, output := tuneOnGPU(t, 0, tunedCase(t, ".yaml"), "--tune TILE=32 --tune registers=24,none --blocks 128,1024"+flags)
		used := map[string]int{}
		for _, p := range run.Points {
			if p.Block == 128 && p.Tuned.Map()["TILE"] == "32" {
				used[p.Tuned.Map()["registers"]] = p.Registers
			}
		}
		assert.LessOrEqual(t, used["24"], 24, output)
		assert.Greater(t, used["none"], 24, output)
	}
}

func TestGPUTuningInBatchesWithEnergy(t *testing.T) {
	run, output := tuneOnGPU(t, 0, tunedCase(t, ".yaml"), "--set n=2^18 --timing batch --energy --tune TILE=2,8 --blocks 128,256")
	assert.Equal(t, results.Batch, run.TimingMode(), output)
	assert.NotNil(t, run.Summarize().Best().Point.Energy, output)
}

func TestGPUACaptureIsTunedFromItsSource(t *testing.T) {
	source, dir := tunedCase(t, ".cu"), t.TempDir()
	command(t, 0, "nvcc", "-O3", "-arch=native", "-o", filepath.Join(dir, "app"), source)
	command(t, 0, "sweep", "profile", "--keep-captures", "--match", "tuned", "--out", filepath.Join(dir, "profile"), "--", filepath.Join(dir, "app"))
	capture := filepath.Join(dir, "profile", "captures", "tuned")

	run, output := tuneOnGPU(t, 1, capture, "--source "+source+" --tune TILE=1,2,8 --tune FLAW=0,1 --blocks 32,256")
	for _, p := range run.Points {
		values := p.Tuned.Map()
		assert.Equal(t, values["FLAW"] == "0", p.Status == results.OK, "%d %s: %s", p.Block, p.Tuned, p.Reason)
		assert.Equal(t, map[string]int64{"1": 1 << 23, "2": 1 << 22, "8": 1 << 20}[values["TILE"]], p.Grid*int64(p.Block), p.Tuned)
	}
	assert.Greater(t, *run.Summarize().GainPct, 10.0, output)
	var record bytes.Buffer
	require.NoError(t, run.WriteJSON(&record))
	require.NoError(t, os.WriteFile(filepath.Join(dir, results.FileName), record.Bytes(), 0o600))
	assert.NotContains(t, command(t, 0, "sweep", "choose", filepath.Join(dir, results.FileName), "--format", "header"), "gets no grid", "a header's grid follows the tile")

	run, output = tuneOnGPU(t, 0, capture, "--tune registers=16,none")
	assert.True(t, run.Tuning.TriedAll(), output)
}

func TestGPUTuningReachesBeyond48KBOfStaticSharedMemory(t *testing.T) {
	run, output := tuneOnGPU(t, 0, tunedCase(t, ".yaml"), "--tune SHARED=16384 --tune TILE=2 --blocks 128,256")
	for _, p := range run.Points[1:] {
		if p.Status == results.Skipped && strings.Contains(p.Reason, "too much shared data") {
			t.Skip("this GPU or toolkit does not allow it")
		}
		assert.Equal(t, results.OK, p.Status, output)
		assert.Contains(t, p.Build.ArchFlag, "-arch=sm_")
		assert.Less(t, p.Occupancy.BlocksPerSM, 4)
	}
	assert.False(t, warned(run, results.WarnOccupancyMismatch), output)
}
