package bench_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

// sweepCase runs the binary on a file of testdata/cases.
func sweepCase(t *testing.T, line string) (*results.Run, string) {
	needTool(t, "nvcc")
	out := t.TempDir()
	words := strings.Fields(line)
	words[0] = filepath.Join(repository(t), "bench", "testdata", "cases", words[0])
	output := command(t, 0, "sweep", append([]string{"--out", out, "--repeats", "2", "--kernel"}, words...)...)
	run, err := results.Load(out)
	require.NoError(t, err)
	return run, output
}

func TestGPUEveryKindOfLaunchNeedsNoSpec(t *testing.T) {
	for line, launched := range map[string]string{
		"coop.yaml --blocks 64,256,512":                          "cooperatively",
		"coop.cu --blocks 64,256,512":                            "cooperatively",
		"cluster.cu --threads 100000 --blocks 64,96,512":         "in clusters of 4 blocks",
		"blocksize.cu --entry exact --threads 2^14 --blocks 256": "in clusters of 2 blocks",
		"blocksize.cu --entry twice --threads 1100 --blocks 256": "in clusters of 2 blocks",
		"recurse.cu --threads 2^18 --blocks 64,256,512":          "with a stack of",
		"heap.cu --threads 2^17 --blocks 64,256,512":             "with a heap of",
	} {
		for _, timing := range []results.TimingMode{results.Single, results.Batch} {
			run, output := sweepCase(t, line+" --timing "+string(timing))
			assertAllOK(t, run)
			assert.Contains(t, output, "Launched "+launched, line)
			assert.Equal(t, timing, run.TimingMode(), output)
			assert.EqualValues(t, run.Outputs[0].Elements, run.Outputs[0].WrittenElements, line)
			assert.NotNil(t, run.Points[0].Activity, output)
			// So many calls of malloc take tens of milliseconds, which is too long to count.
			uncounted := strings.HasPrefix(line, "heap.cu") && strings.Contains(fmt.Sprint(run.Warnings), "the fastest launch takes over")
			assert.Equal(t, uncounted, run.Points[0].Counts == nil, output)
			assert.Equal(t, uncounted, warned(run, results.WarnNoCounts), output)
		}
	}
}

const twiceOfCases = `
parameters: {n: 2^17}
threads: n
arguments:
  - {name: x, type: f32, length: n}
  - {name: y, type: f32, length: n, use: out}
  - {name: n, type: i32, value: n}
`

func TestGPUAKindOfLaunchThatCannotRunSaysWhy(t *testing.T) {
	for keys, want := range map[string][2]string{
		"file: coop.cu\ngrid: 4 * sms":                                  {"ok ok skipped", "resident at once"},
		"file: coop.cu\ncooperative: false":                             {"fault fault fault", "leave `cooperative` out"},
		"file: cluster.cu\ngrid: ceil(n / block) + floor(block / 1024)": {"ok ok skipped", "whole number of clusters"},
		"file: recurse.cu\nstack: 1024":                                 {"fault fault fault", "raise `stack`"},
		"file: heap.cu\nheap: 2^23":                                     {"fault fault fault", "raise `heap`"},
	} {
		plan := casePlan(t, strings.Replace(keys+twiceOfCases, "2^17", map[bool]string{true: "4096", false: "2^17"}[strings.Contains(keys, "sms")], 1))
		plan.Blocks, plan.Repeats = kernels.Linear(64, 256, 1024), 2
		run := sweepOnGPU(t, plan)
		statuses, reasons := outcomes(run)
		assert.Equal(t, want[0], statuses, reasons)
		assert.Contains(t, reasons+fmt.Sprint(run.Warnings), want[1])
	}
}

func TestGPUCodeForAnOlderGPURunsFromItsPTX(t *testing.T) {
	run, _ := sweepCase(t, "plain.cu --blocks 64,256 --compiler-option=-arch=sm_75")
	assertAllOK(t, run)
}
