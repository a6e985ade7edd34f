package program

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheDriversThreadGivesAProcessAway(t *testing.T) {
	named := exec.CommandContext(t.Context(), "sh", "-c", "printf cuda-EvtHandlr >/proc/self/comm; read -r line")
	input, err := named.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, named.Start())
	assert.Eventually(t, func() bool { return hasDriverThread(named.Process.Pid) }, 10*time.Second, time.Millisecond)
	assert.False(t, hasDriverThread(os.Getpid()))
	require.NoError(t, input.Close())
	require.Error(t, named.Wait())
}
