package chart

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func TestKernelsBeyondTheLastBarAreSummedUp(t *testing.T) {
	p := &results.Profile{RankingRun: results.ProgramRun{KernelUS: new(50.0)}}
	for i := range 50 {
		p.Kernels = append(p.Kernels, results.ProgramKernel{Name: fmt.Sprint("k", i), TotalUS: 1, Status: results.BlockIsFixed})
	}
	var svg strings.Builder
	require.NoError(t, Profile(&svg, SVG, p))
	assert.Contains(t, svg.String(), "10 other kernels")
}
