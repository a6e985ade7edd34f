package compile

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/kernel/object"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/testkit/mutants"
)

func FuzzCode(f *testing.F) {
	samples := mutants.Files(f, "../../../kernels/[rs]*/*.ptx")
	// Cubins and fatbins are made here, since no binary is kept in the repository.
	for _, nvcc := range slices.DeleteFunc([]string{os.Getenv("NVCC"), os.Getenv("SWEEP_NVCC13")}, func(s string) bool { return s == "" }) {
		for _, kind := range []string{"-cubin", "-fatbin -Xfatbin=-compress-all"} {
			out := filepath.Join(f.TempDir(), "code")
			require.NoError(f, exec.Command(nvcc, append(strings.Fields(kind), "-arch=sm_80", "-o", out, "../../../kernels/saxpy/saxpy.ptx")...).Run())
			samples = append(samples, mutants.Files(f, out)...)
		}
	}
	mutants.Add(f, 60, samples...)
	f.Fuzz(func(t *testing.T, data []byte) {
		o, err := object.Read(data, 90)
		if err != nil {
			return
		}
		for _, kernel := range o.Kernels[:min(len(o.Kernels), 3)] {
			if code, err := newCode(o, workload.Source{Entry: kernel}, nil); err == nil {
				assert.Contains(t, o.Kernels, code.EntrySymbol)
				assert.Len(t, code.Parameters, len(code.EntryProperties.Parameters))
			}
		}
	})
}

func FuzzDeclarations(f *testing.F) {
	mutants.Add(f, 30, mutants.Files(f, "../../../kernels/*/*.cu")...)
	f.Fuzz(func(t *testing.T, source []byte) {
		for _, d := range signature.KernelDeclarations(string(source)) {
			assert.Contains(t, string(source), d.Name)
		}
	})
}
