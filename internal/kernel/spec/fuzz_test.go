package spec

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/testkit/mutants"
)

func FuzzSpec(f *testing.F) {
	mutants.Add(f, 100, slices.Concat(mutants.Files(f, "../../../kernels/*/spec.yaml"), mutants.Files(f, "../../../testdata/format-1/spec.yaml"))...)
	f.Fuzz(func(t *testing.T, data []byte) {
		spec, err := Parse(data, "../../../testdata/format-1/k.yaml")
		var w *workload.Workload
		if err == nil {
			w, err = spec.Kernel().NewWorkload(workload.ProblemOptions{})
		}
		var l workload.Launch
		if err == nil {
			l, err = w.LaunchAt(spec.DefaultBlock)
		}
		if err != nil {
			assert.ErrorContains(t, err, "k.yaml: ")
		} else if l.RefusedReason == "" {
			assert.True(t, l.ThreadsWithWork > 0 && l.SpareThreads() >= 0 && l.SharedBytes >= 0, "%+v", l)
			require.Len(t, l.BufferLengths, len(w.Buffers))
			for i, length := range l.BufferLengths {
				assert.Positive(t, length*int64(w.Buffers[i].Type.Bytes()))
			}
		}
	})
}
