package bench_test

import (
	"embed"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

//go:embed testdata
var testdata embed.FS

// project is a user's folder, with the test kernels in it.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T) project {
	p := project{t, t.TempDir()}
	require.NoError(t, os.CopyFS(p.dir, testdata))
	p.dir = filepath.Join(p.dir, "testdata")
	return p
}

func (p project) write(name string, data []byte) {
	require.NoError(p.t, os.WriteFile(filepath.Join(p.dir, name), data, 0o600))
}

func (p project) writeArray(name string, scalar element.Scalar, length int, value func(i float64) float64) {
	var data []byte
	for i := range length {
		data = scalar.AppendEncoded(data, value(float64(i)))
	}
	p.write(name, data)
}

func (p project) plan(yaml string) bench.Plan {
	spec, err := kernels.Parse([]byte(yaml), filepath.Join(p.dir, "spec.yaml"))
	require.NoError(p.t, err)
	return bench.Plan{Kernel: spec, Repeats: 2}
}

func (p project) sweep(yaml string) *results.Run { return sweepOnGPU(p.t, p.plan(yaml)) }

// ownSpec is for the kernels that take (n, x, y). 25,600 is no multiple of 96.
func ownSpec(entry, blocks, y, rest string) string {
	return "file: own.ptx\nentry: " + entry + "\nblocks: " + blocks + "\nparameters: {n: 25600}\nthreads: n\n" + rest + `
arguments:
  - {name: n, type: i32, value: n}
  - {name: x, type: f32, length: n, ramp: [1, 0.5]}
  - {name: y, type: f32, ` + y + "}"
}

func outcomes(run *results.Run) (statuses, reasons string) {
	for _, p := range run.Points {
		statuses, reasons = statuses+" "+string(p.Status), reasons+p.Reason+"\n"
	}
	return strings.TrimSpace(statuses), reasons
}

func TestGPUSafety(t *testing.T) {
	needGPU(t)
	const out, inOut, sums = "use: out, length: n", "use: in-out, length: n", "use: out, length: grid, check: sum"
	for name, c := range map[string]struct {
		entry, blocks, y, rest string
		exact                  bool
		statuses, reason       string
		warning                results.WarningCode
	}{
		"a right kernel":                       {"twice", "96,256", out, "", false, "ok ok", "", ""},
		"no bounds check":                      {"no_bounds_check", "96,256,64", out, "", false, "wrong ok ok", "y[25600] to y[25631], past the end of its 25600 elements; the grid has 32 threads to spare, so add a bounds check, or use --exact", ""},
		"no bounds check, exact":               {"no_bounds_check", "96,256", out, "", true, "skipped ok", "does not divide 25,600 threads", ""},
		"a buffer that is too short":           {"twice", "256", "use: out, length: n - 1", "", false, "wrong", "wrote y[25599], past the end", ""},
		"a write before the start":             {"before_the_start", "64,256", out, "", false, "wrong ok", "wrote y[-1], before the start", ""},
		"a write to an input":                  {"changes_its_input_at_64", "256,64,128", out, "", false, "ok wrong ok", "changed the input x", ""},
		"untouched, later":                     {"made_for_256", "256,128,512", out, "", false, "ok wrong wrong", "y[128] was not written (unlike block 256 in 12,800 elements)", ""},
		"untouched, first and in the majority": {"made_for_256", "32,64,128,512,256", out, "", false, "wrong wrong wrong wrong ok", "was not written", ""},
		"untouched, in place":                  {"made_for_256", "128,256", inOut, "", false, "wrong ok", "y[128] was not written", ""},
		"untouched, each in its own way":       {"made_for_256", "128,512,64", out, "", false, "wrong wrong wrong", "y[128] was not written", ""},
		"nothing tells which is right":         {"off_at_64", "256,128,64", out, "", false, "wrong wrong wrong", "y[12800] is 12930.02, and 12802 at block 256 (1 such element); nothing tells which is right", ""},
		"within the tolerance":                 {"off_at_64", "256,64", out, "tolerance: 0.02", false, "ok ok", "", ""},
		"exempt":                               {"off_at_64", "256,64", out + ", check: none", "", false, "ok ok", "", ""},
		"an expected file":                     {"off_at_64", "64,256", "use: out, expected: twice.bin", "", false, "wrong ok", "y[12800] is 12930.02; twice.bin gives 12802", ""},
		"an expected file, all wrong alike":    {"no_bounds_check", "64,256", "use: out, expected: twice.bin", "", false, "wrong wrong", "y[0] is 1; twice.bin gives 2", ""},
		"a reference kernel":                   {"off_at_64", "64,256", out, "reference: {entry: twice_in_strides, grid: 3}", false, "wrong ok", "the reference kernel gives 12802", ""},
		"a reference size":                     {"off_at_64", "64,128", out, "reference: {block: 256}", false, "wrong ok", "the reference kernel gives 12802", ""},
		"unsteady, first":                      {"unsteady_at_64", "64,256", out, "", false, "wrong ok", "at the launch before (1 such element); look for a race", ""},
		"unsteady, later":                      {"unsteady_at_64", "256,64", out, "", false, "ok wrong", "changes from launch to launch", ""},
		"noise is not unsteadiness":            {"noisy_and_off_at_64", "64,128,256", out, "", false, "wrong wrong wrong", "nothing tells which is right", ""},
		"untouched, seen by the convicted":     {"skips_its_own_size", "64,128,256", out, "", false, "wrong wrong wrong", "y[256] was not written", ""},
		"a clamp with no bounds check":         {"clamps_with_no_check", "96,256", inOut + ", uniform: [-1, 1]", "", false, "wrong ok", "past the end", ""},
		"a reference on a small grid":          {"off_at_64", "64,256", "use: out, length: threads", "reference: {entry: twice_in_strides, grid: 3}", false, "wrong ok", "y[12800] is ", ""},
		"reduced":                              {"block_sums", "64,256,1024", sums, "", false, "ok ok ok", "", ""},
		"reduced, and one differs":             {"block_sums", "64,96", sums, "", false, "wrong wrong", "the sum of y is", ""},
		"reduced, against a reference":         {"block_sums", "96,64", sums, "reference: {block: 256}", false, "wrong ok", "the reference kernel gives 163859200", ""},
		"not reduced":                          {"block_sums", "64,256", "use: out, length: grid", "", false, "wrong wrong", "`check: sum`", ""},
		"reduced, and longer than needed":      {"block_sums", "256,64", out + ", check: sum", "", false, "ok ok", "", ""},
		"reduced, and a block's is missing":    {"block_sums", "160,256", "use: out, length: grid, check: max", "", false, "wrong ok", "left 1 element of y unwritten", ""},
		"writes nothing":                       {"idle", "64,256", out, "", false, "ok ok", "", results.WarnWritesNothing},
		"writes NaN, unchecked":                {"root_of_a_negative", "64,256", out + ", check: none", "", false, "ok ok", "", results.WarnNotFinite},
		"restored between samples":             {"only_once", "64,256", inOut + ", restore: true", "", false, "ok ok", "", ""},
		"not restored":                         {"only_once", "256", inOut + ", restore: false", "constraints: block == 256", false, "fault", "CUDA_ERROR", ""},
		"a constraint":                         {"twice", "96,256", out, "constraints: power_of_two(block)", false, "skipped ok", "the spec requires power_of_two(block)", ""},
		"shared memory":                        {"twice", "64,1024", out, "dynamic_shared: 1024 * block", false, "ok skipped", "needs 1,048,576 bytes of shared memory", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.writeArray("twice.bin", element.F32, 25600, func(i float64) float64 { return 2 + i })
			plan := p.plan(ownSpec(c.entry, c.blocks, c.y, c.rest))
			plan.Exact = c.exact
			run := sweepOnGPU(t, plan)
			statuses, reasons := outcomes(run)
			assert.Equal(t, c.statuses, statuses, reasons)
			assert.Contains(t, reasons, c.reason)
			assert.Equal(t, strings.Contains(c.statuses, "wrong") || c.statuses == "fault", run.Failed())
			assert.Equal(t, strings.Contains(c.statuses, "ok"), run.Summarize().Best() != nil)
			for _, code := range []results.WarningCode{results.WarnWritesNothing, results.WarnNotFinite, results.WarnThreadsVary, results.WarnPaddedLaunchFailed, results.WarnNoAchievedOccupancy} {
				assert.Equal(t, code == c.warning, warned(run, code), "%s: %v", code, run.Warnings)
			}
		})
	}
}

func TestGPUAReferenceThatFailsIsBadInput(t *testing.T) {
	needGPU(t)
	for reference, complaint := range map[string]string{
		"{entry: no_bounds_check, block: 96}": "the reference kernel wrote y[25600]",
		"{block: 256, dynamic_shared: 2^20}":  "the reference kernel does not fit on an SM",
		"{entry: only_once}":                  "a kernel that makes an input or the reference output failed",
	} {
		var runner bench.Runner
		_, err := runner.Sweep(t.Context(), newProject(t).plan(ownSpec("twice", "256", "use: in-out, length: n, constant: 10", "reference: "+reference)))
		runner.Close()
		assert.ErrorIs(t, err, bench.ErrInput)
		assert.ErrorContains(t, err, complaint)
	}
}

func TestGPUSizesThatTheCodeRulesOutAreSkipped(t *testing.T) {
	p := newProject(t)
	ptx, err := testdata.ReadFile("testdata/own.ptx")
	require.NoError(t, err)
	for directive, reason := range map[string]string{
		".reqntid 128, 1, 1": "the kernel requires a block of 128 (.reqntid)",
		".maxntid 128, 1, 1": "the kernel's launch bounds allow at most 128 threads a block",
	} {
		p.write("own.ptx", []byte(strings.Replace(string(ptx), "twice_param_2\n)", "twice_param_2\n) "+directive, 1)))
		statuses, reasons := outcomes(p.sweep(ownSpec("twice", "256,128", "use: out, length: n", "")))
		assert.Equal(t, "skipped ok", statuses)
		assert.Contains(t, reasons, reason)
	}
	statuses, reasons := outcomes(p.sweep(strings.Replace(ownSpec("many_registers", "1024,128", "use: out, length: n", ""), "own.ptx", "demanding.ptx", 1)))
	assert.Equal(t, "skipped ok", statuses)
	assert.Contains(t, reasons, "registers a thread allow at most")
}

func TestGPUAUsersFaultOrHangSparesTheOtherSizes(t *testing.T) {
	plan := newProject(t).plan(`
file: planted.ptx
blocks: 32,160,128,192,256
threads: 100000
arguments:
  - {name: n, type: i32, value: threads}
  - {name: a, type: f32, value: 2}
  - {name: x, type: f32, length: threads}
  - {name: y, type: f32, length: threads, use: in-out}`)
	plan.Timeout = 500 * time.Millisecond
	statuses, reasons := outcomes(sweepOnGPU(t, plan))
	assert.Equal(t, "ok fault ok timeout ok", statuses, reasons)
}
