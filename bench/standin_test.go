package bench_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/testkit/standin"
)

// The GPU tests that need no more than the stand-in offers also run on it.
func TestOnTheStandin(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, standin.Build("..", dir))
	for _, name := range []string{
		"TestGPUBridgeRoundTrip", "TestGPUTheExampleRuns", "TestGPUSafety", "TestGPUFillsOfEveryType", "TestGPURandomFills", "TestGPUToleranceOfEveryType",
		"TestGPUStructsAndConstants", "TestGPUAGridOfItsOwn", "TestGPUShapesOfTheStencil", "TestGPUAReferenceThatFailsIsBadInput",
		"TestGPULargeValuesLoosenNoCheck", "TestGPUChecksThatCouldMislead", "TestGPUWhatSteersIsRestored", "TestGPUAFixedGridCountsItsThreads", "TestGPUOutputsAreRecorded",
		"TestGPUASharedWorkerGivesWhatANewOneDoes", "TestGPUSweepsGoOnAfterABadPlanAndStopWhenAsked", "TestGPUANewAxisOverAWorkloadWithNoSpec",
		"TestGPUASessionLeavesNoMemory", "TestGPUAWorkerThatDiesBetweenSweepsCostsNone",
		"TestGPUANewMeasurerReachesTheRecord", "TestGPUANewKindOfSubjectReachesTheRecord",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(os.Args[0], "-test.run", "^"+name+"$", "-test.v")
			cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+dir)
			output, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", output)
			assert.Contains(t, string(output), "--- PASS: "+name+" ")
		})
	}
}
