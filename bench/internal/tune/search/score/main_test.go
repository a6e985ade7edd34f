package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFailuresCountAsEvaluations(t *testing.T) {
	path := filepath.Join(t.TempDir(), "space.csv")
	require.NoError(t, os.WriteFile(path, []byte("a,b,time_ms,status\n1,x,4,ok\n2,x,,compile_failed\n2,y,2,ok\n"), 0o600))
	space, err := load(path)
	require.NoError(t, err)
	found := space.search(1, 0)
	require.Len(t, found, 3, "a combination with no row is not allowed")
	assert.InDelta(t, 2, found[2], 0)
	medians, _ := space.score(1, 3, 0)
	assert.Equal(t, [3]float64{1, 1, 1}, medians)

	require.NoError(t, os.WriteFile(path, []byte("a,time_ms\n1,slow\n"), 0o600))
	_, err = load(path)
	assert.ErrorContains(t, err, "line 2")
}
