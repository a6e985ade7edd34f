package bench_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

const plainOut, plainInOut = "use: out, length: n", "use: in-out, length: n"

func randomSpec(entry, blocks, y, rest string) string {
	return strings.Replace(ownSpec(entry, blocks, y, rest), "ramp: [1, 0.5]", "uniform: [1, 2]", 1)
}

// filled has a reference, and gives x another type and fill.
func filled(entry, x string) string {
	return strings.Replace(ownSpec(entry, "64,256", plainOut, "reference: {block: 128}"), "f32, length: n, ramp: [1, 0.5]", x, 1)
}

func TestGPULargeValuesLoosenNoCheck(t *testing.T) {
	needGPU(t)
	for _, mask := range []string{"-1e30", "-10000", "1e9", "-30"} {
		for _, stride := range []int{2, 100, 25600} {
			run := newProject(t).sweep(randomSpec("masked", "64,256", plainOut, fmt.Sprintf(
				"reference: {block: 128}\nconstants: [{name: weights, type: f32, value: %s}, {name: stride, type: i32, value: %d}]", mask, stride)))
			statuses, reasons := outcomes(run)
			assert.Equal(t, "wrong ok", statuses, "a mask of %s in all but one of %d: %s", mask, stride, reasons)
		}
	}
}

func TestGPUChecksThatCouldMislead(t *testing.T) {
	needGPU(t)
	const masks = "constants: [{name: weights, type: f32, value: -1e30}, {name: stride, type: i32, value: 2}]"
	for name, c := range map[string]struct{ spec, statuses, says string }{
		"sums that cancel":                   {randomSpec("cancelling", "64,96,256", plainOut, ""), "ok ok ok", ""},
		"sums that cancel, with a reference": {randomSpec("cancelling", "64,96,256", plainOut, "reference: {block: 128}"), "ok ok ok", ""},
		"cancelling is no excuse":            {randomSpec("cancelling_and_off_at_64", "64,256", plainOut, "reference: {block: 128}"), "wrong ok", "y[77] is"},
		"a race is no rounding":              {randomSpec("small_and_racy_at_64", "64,256", plainOut, "reference: {block: 128}"), "wrong ok", "the reference kernel gives"},
		"differences of large inputs":        {filled("differences_off_at_64", "f32, length: n, uniform: [101325, 101326]"), "wrong ok", "the reference kernel gives"},
		"sines of large inputs":              {filled("sines_off_at_64", "f32, length: n, uniform: [1e4, 1e5]"), "wrong ok", "the reference kernel gives"},
		"a few beside large sums":            {filled("few_off_beside_sums", "f32, length: n, uniform: [1, 2]"), "wrong ok", "(8 such elements"},
		"sums of quantised values":           {filled("sums_of_steps", "i32, length: n, indices: [-127, 128]"), "ok ok", ""},
		"a small one among those":            {filled("steps_and_small_one_off_at_64", "i32, length: n, indices: [-127, 128]"), "wrong ok", "y[77] is"},
		"sums that are clamped":              {randomSpec("clamped_sums", "64,96,256", plainOut, ""), "ok ok ok", ""},
		"sums of no input that cancel":       {randomSpec("cancelling_by_index", "64,96,256", plainOut, ""), "wrong wrong wrong", "as with `scale: 8`"},
		"with their scale":                   {randomSpec("cancelling_by_index", "64,96,256", plainOut+", scale: 8", ""), "ok ok ok", ""},
		"a small value among them":           {randomSpec("cancelling_and_small_one_off_at_64", "64,256", plainOut, "reference: {block: 256}"), "wrong ok", ""},
		"other results in a variable":        {ownSpec("only_counts_blocks", "64,256,128", plainInOut, ""), "wrong wrong wrong", "the variable next_element differs from that at block 64"},
		"in a variable beside a buffer":      {ownSpec("twice_and_counts_blocks", "64,256", plainOut, ""), "wrong wrong", "`unchecked_variables`"},
		"a variable that may differ":         {ownSpec("twice_and_counts_blocks", "64,256", plainOut, "unchecked_variables: next_element"), "ok ok", ""},
		"a counter that follows the block":   {ownSpec("twice_and_takes_turns", "96,256", plainOut, ""), "wrong wrong", "`unchecked_variables`"},
		"a counter that is the only result":  {ownSpec("only_counts_and_reads", "64,256", plainInOut, ""), "wrong wrong", "the variable next_element differs"},
		"nothing but NaN":                    {ownSpec("root_of_a_negative", "64,256", plainOut, ""), "wrong wrong", "all that it writes to y is NaN or infinite"},
		"NaN like the reference's":           {ownSpec("root_of_a_negative", "64", plainOut, "reference: {block: 128}"), "wrong", "all that it writes to y is NaN"},
		"a sum that is NaN":                  {ownSpec("root_of_a_negative", "64", plainOut+", check: sum", ""), "wrong", "the sum of y is NaN"},
		"chaos is no excuse":                 {randomSpec("chaotic_and_off_at_64", "64,256", plainOut, "reference: {block: 128}"), "wrong ok", "the reference kernel gives"},
		"a fault on disturbed inputs":        {ownSpec("fussy_and_off_at_64", "256,64,32", plainOut, "reference: {block: 128}"), "ok wrong ok", "the reference kernel gives"},
		"the other infinity":                 {ownSpec("other_infinity_at_64", "64,256", plainOut, "reference: {block: 128}"), "wrong ok", "y[0] is -Inf"},
		"idle, unchecked, first":             {ownSpec("idle_at_64", "64,256", plainOut+", check: none", ""), "wrong ok", "it writes nothing, unlike block 256"},
		"idle, unchecked, later":             {ownSpec("idle_at_64", "256,64", plainInOut+", check: none", ""), "ok wrong", "it writes nothing, unlike block 256"},
		"idle, where the sum is zero":        {ownSpec("idle_at_64", "64,256", plainOut+", check: sum", ""), "wrong ok", "it writes nothing"},
		"a counter in a variable":            {ownSpec("from_a_queue", "64,256,512", plainOut, ""), "ok ok ok", ""},
		"a counter that the spec sets":       {ownSpec("from_a_queue", "64,256", plainOut, "reference: {block: 32}\nconstants: [{name: next_element, type: i32, value: 0}]"), "ok ok", ""},
		"a compaction":                       {ownSpec("compacts", "64,256,512", plainOut+", check: sum", ""), "ok ok ok", ""},
		"a result in a variable":             {ownSpec("only_counts", "64,256", plainInOut, ""), "ok ok", ""},
		"a sum with masks in it":             {randomSpec("masked", "128,256", plainOut+", check: sum", masks), "ok ok", "cannot show an error in 12,800 elements"},
	} {
		t.Run(name, func(t *testing.T) {
			run := newProject(t).sweep(c.spec)
			statuses, reasons := outcomes(run)
			assert.Equal(t, c.statuses, statuses, reasons)
			assert.Contains(t, reasons+fmt.Sprint(run.Warnings), c.says)
			assert.False(t, warned(run, results.WarnPaddedLaunchFailed) || warned(run, results.WarnNoAchievedOccupancy), run.Warnings)
		})
	}
}

// The first three kernels fault if a launch finds what the last one left.
func TestGPUWhatSteersIsRestored(t *testing.T) {
	needGPU(t)
	for name, c := range map[string]struct {
		entry, y string
		want     []results.RestoredBuffer
	}{
		"an in-out buffer": {"only_once", plainInOut, []results.RestoredBuffer{{Name: "y", Reason: "its content decides a branch"}}},
		"an out buffer":    {"remembers_in_its_output", plainOut, []results.RestoredBuffer{{Name: "y", Reason: "its content decides a branch"}}},
		"a variable":       {"from_a_queue", plainOut, []results.RestoredBuffer{{Name: "next_element", Reason: "a __device__ variable that the kernel changes"}}},
		"by request":       {"adds_in_place", plainInOut + ", restore: true", []results.RestoredBuffer{{Name: "y", Reason: "the spec says so"}}},
		"only x steers":    {"adds_in_place", plainInOut, nil},
	} {
		t.Run(name, func(t *testing.T) {
			run := newProject(t).sweep(ownSpec(c.entry, "64,256", c.y, ""))
			assertAllOK(t, run)
			assert.Equal(t, c.want, run.Timing.Restored)
		})
	}
}

func TestGPUAFixedGridCountsItsThreads(t *testing.T) {
	for _, threads := range []string{"threads: n\n", ""} {
		run := newProject(t).sweep(strings.Replace(ownSpec("twice_in_strides", "32,256", plainOut, "grid: 1"), "threads: n\n", threads, 1))
		assert.Equal(t, []int64{32, 256}, []int64{run.Points[0].WorkingThreads, run.Points[1].WorkingThreads})
		assert.True(t, warned(run, results.WarnThreadsVary))
	}
}

func TestGPUOutputsAreRecorded(t *testing.T) {
	record := func(entry, y string) results.Output {
		outputs := newProject(t).sweep(ownSpec(entry, "256", y, "")).Outputs
		require.Len(t, outputs, 1)
		return outputs[0]
	}
	twice := record("twice", plainOut)
	assert.Equal(t, []int64{25600, 25600, 0}, []int64{twice.Elements, twice.WrittenElements, twice.NotFiniteElements})
	assert.InEpsilon(t, 25601/2.718, twice.TypicalMagnitude, 0.1, "the geometric mean of 2 to 25,601")
	assert.Len(t, twice.SampledValues, 16)
	assert.NotEmpty(t, twice.Checksum)
	assert.Equal(t, twice, record("twice_in_strides", plainOut))
	assert.NotEqual(t, twice.Checksum, record("skips_its_own_size", plainOut).Checksum)

	assert.Empty(t, record("noisy_and_off_at_64", plainOut).Checksum, "no two launches give the same")
	assert.Equal(t, int64(25600), record("root_of_a_negative", plainOut+", check: none").NotFiniteElements)
	assert.Equal(t, 163859200.0, *record("block_sums", "use: out, length: grid, check: sum").ReducedValue)
}
