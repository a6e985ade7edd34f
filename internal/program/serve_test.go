package program

import (
	"encoding/binary"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/scratch"
)

// The test is its own program, which pauses once and ends there.
func TestAVisitThatOutlastsTheProgramStillAbandonsTheRun(t *testing.T) {
	if folder := os.Getenv("TEST_RUN_FOLDER"); folder != "" {
		connection, err := net.Dial("unixpacket", filepath.Join(folder, "socket"))
		require.NoError(t, err)
		require.NoError(t, binary.Read(connection, binary.NativeEndian, &request{}))
		require.NoError(t, binary.Write(connection, binary.NativeEndian, answer{}))
		return
	}
	folder, err := scratch.New()
	require.NoError(t, err)
	defer folder.Remove()
	t.Setenv("TEST_RUN_FOLDER", filepath.Join(folder.Path, "run"))
	p := &Program{command: []string{os.Args[0], "-test.run=^" + t.Name() + "$"}, scratch: folder, preloadLibrary: "libc.so.6", input: &replayableStdin{fileOffset: -1}}
	outcome, err := p.runWith(runSetup{runPlan: runPlan{Purpose: checkingRun}, onPause: func(paused *Paused) bool {
		assert.ErrorIs(t, paused.Launch(), ErrProgramEnded)
		time.Sleep(200 * time.Millisecond)
		return false
	}})
	require.NoError(t, err)
	assert.True(t, outcome.Abandoned, outcome.Stdout)
}
