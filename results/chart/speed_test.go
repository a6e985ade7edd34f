package chart

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func BenchmarkPNG(b *testing.B) {
	run, err := results.Load("../examples/saxpy-32-sizes")
	require.NoError(b, err)
	for b.Loop() {
		require.NoError(b, Sweep(io.Discard, PNG, run))
	}
}
