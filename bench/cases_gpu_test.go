package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
)

// These need nvcc, and times that depend on the data, so the stand-in cannot run them.

func casePlan(t *testing.T, yaml string, set ...string) bench.Plan {
	needTool(t, "nvcc")
	p := newProject(t)
	p.dir = filepath.Join(p.dir, "cases")
	if strings.HasSuffix(yaml, ".yaml") {
		text, err := os.ReadFile(filepath.Join(p.dir, yaml))
		require.NoError(t, err)
		yaml = string(text)
	}
	plan := p.plan(yaml)
	plan.Blocks, plan.Repeats, plan.Set = kernels.Linear(64, 256, 512), 40, map[string]string{}
	for _, assignment := range set {
		name, value, _ := strings.Cut(assignment, "=")
		plan.Set[name] = value
	}
	return plan
}

func meanAt256(t *testing.T, run *results.Run) float64 {
	assertAllOK(t, run)
	require.NotNil(t, run.Summarize().Rows[1].Measured)
	return run.Summarize().Rows[1].Measured.MeanUS
}

func TestGPUMasksHideNoError(t *testing.T) {
	for _, c := range [][]string{
		{"masked.yaml"}, {"masked.yaml", "mask=-10000", "every=3"}, {"masked.yaml", "mask=3e38", "every=50"},
		{"masked_bf16.yaml"}, {"masked_bf16.yaml", "mask=-100"}, {"masked_bf16.yaml", "mask=-1e30", "every=7"},
	} {
		run := sweepOnGPU(t, casePlan(t, c[0], c[1:]...))
		statuses, reasons := outcomes(run)
		assert.Equal(t, "ok wrong ok", statuses, "%v: %s", c, reasons)
		assert.True(t, run.Failed())
	}
}

func TestGPUAQueueIsTimedFull(t *testing.T) {
	control := meanAt256(t, sweepOnGPU(t, casePlan(t, "queue_restore.yaml")))
	for _, spec := range []string{"queue_pointer.yaml", "queue_global.yaml"} {
		run := sweepOnGPU(t, casePlan(t, spec))
		assert.InEpsilon(t, control, meanAt256(t, run), 0.05, spec)
		assert.False(t, warned(run, results.WarnImpossibleRate), spec)
		assert.Len(t, run.Timing.Restored, 1, spec)
	}
	text, err := testdata.ReadFile("testdata/cases/queue_restore.yaml")
	require.NoError(t, err)
	run := sweepOnGPU(t, casePlan(t, strings.Replace(string(text), "restore: true", "restore: false", 1)))
	assert.Less(t, meanAt256(t, run), control/10)
	assert.True(t, warned(run, results.WarnImpossibleRate), run.Warnings)
	assert.NotContains(t, fmt.Sprint(explain.Run(run).Findings), "cache")
}

func TestGPUACompactionPasses(t *testing.T) {
	assertAllOK(t, sweepOnGPU(t, casePlan(t, "compact.yaml")))
}

func misleading(entry, y, rest string) string {
	return "file: misleading.cu\nentry: " + entry + "\nparameters: {n: 2^22}\nthreads: n\n" + rest + `
arguments:
  - {name: n, type: i32, value: n}
  - {name: x, type: f32, length: n}
  - {name: y, ` + y + "}"
}

func TestGPUMisleadingOutputs(t *testing.T) {
	const floats = "type: f32, use: out, length: n"
	for entry, y := range map[string]string{
		"off_beside_masks_that_the_input_chooses": floats,
		"off_beside_a_count":                      "type: f32, use: out, length: 4",
		"off_in_the_smallest":                     floats,
		"off_beside_large_sums":                   floats,
		"off_near_zero":                           floats,
		"off_beside_a_huge_integer":               "type: u64, use: out, length: grid, check: sum",
		"rows_of_all_scales":                      floats,
		"dots_in_bf16":                            "type: bf16, use: out, length: n",
		"deviations_from_the_mean":                "type: f32, use: out, length: n / 32",
	} {
		t.Run(entry, func(t *testing.T) {
			want, references := "ok ok ok", []string{"reference: {block: 128}", ""}
			if strings.HasPrefix(entry, "off_") {
				want, references = "ok wrong ok", references[:1]
			}
			for _, reference := range references {
				plan := casePlan(t, misleading(entry, y, reference))
				plan.Repeats = 2
				statuses, reasons := outcomes(sweepOnGPU(t, plan))
				assert.Equal(t, want, statuses, reasons)
			}
		})
	}
}

// Nothing tells this from a race, so there is no answer.
func TestGPUATotalThatIsOnlyRoundingSaysHowToGoOn(t *testing.T) {
	statuses, reasons := outcomes(sweepOnGPU(t, casePlan(t, misleading("total_of_zero", "type: f32, use: in-out, length: 1, constant: 0", ""))))
	assert.Equal(t, "wrong wrong wrong", statuses)
	assert.Contains(t, reasons, "`check: none`")
}

func TestGPUMisleadingTimes(t *testing.T) {
	const inPlace = "type: f32, use: in-out, length: n"
	drift, err := testdata.ReadFile("testdata/cases/drift.yaml")
	require.NoError(t, err)
	for name, spec := range map[string]string{
		"drift":            strings.Replace(string(drift), "in-out", "in-out RESTORE", 1),
		"slow_drift":       misleading("slow_drift", inPlace+" RESTORE", ""),
		"sorts_rows":       misleading("sorts_rows", inPlace+" RESTORE", ""),
		"divides_in_place": misleading("divides_in_place", inPlace+" RESTORE", ""),
	} {
		t.Run(name, func(t *testing.T) {
			with := func(key string) float64 {
				return meanAt256(t, sweepOnGPU(t, casePlan(t, strings.Replace(spec, " RESTORE", key, 1))))
			}
			byItself, restored, carried := with(""), with(", restore: true"), with(", restore: false")
			t.Logf("%.1f µs by itself, %.1f restored, %.1f carried on", byItself, restored, carried)
			assert.InEpsilon(t, restored, byItself, 0.05)
			assert.Greater(t, max(restored/carried, carried/restored), 1.2, "the case must be one that misleads")
		})
	}
	// Both do the same arithmetic, which takes many times as long as an empty launch.
	for entry, rest := range map[string]string{"remembers": "", "runs_once": "unchecked_variables: finished"} {
		run := sweepOnGPU(t, casePlan(t, misleading(entry, "type: f32, use: out, length: n", rest)))
		t.Logf("%s: %.1f µs, restoring %v", entry, meanAt256(t, run), run.Timing.Restored)
		assert.Greater(t, meanAt256(t, run), 5*run.Points[1].EmptyKernel.TimeUS[0], entry)
	}
}
