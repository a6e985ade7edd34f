package spawn

import (
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChildGetsItsFilesAndEnvironment(t *testing.T) {
	scriptIn, script, err := os.Pipe()
	require.NoError(t, err)
	output, outputOut, err := os.Pipe()
	require.NoError(t, err)
	child, err := Start([]string{"/bin/sh"}, []string{"WORD=hello"}, []*os.File{scriptIn, os.Stderr, os.Stderr, outputOut})
	require.NoError(t, err)
	_, err = script.WriteString("echo $WORD >&3; exit 7\n")
	require.NoError(t, err)
	require.NoError(t, outputOut.Close())

	text, err := io.ReadAll(output)
	require.NoError(t, err)
	assert.Equal(t, "hello\n", string(text))
	state, err := child.Wait()
	require.NoError(t, err)
	assert.Equal(t, 7, state.ExitCode())
}

func TestMissingProgram(t *testing.T) {
	_, err := Start([]string{"/no/such/program"}, nil, []*os.File{os.Stdin})
	assert.ErrorIs(t, err, os.ErrNotExist)
}
