package compile

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/kernel/object"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// build compiles a file of bench/testdata/cases with CUDA 13's nvcc.
func build(t *testing.T, name, kind string, options ...string) string {
	if os.Getenv("SWEEP_NVCC13") == "" {
		t.Skip("set SWEEP_NVCC13 to the nvcc of CUDA 13, as .ci/run does")
	}
	path := filepath.Join(t.TempDir(), "k."+kind)
	output, err := exec.Command(os.Getenv("SWEEP_NVCC13"), append(options, "-"+kind, "-o", path, filepath.Join("../../../bench/testdata/cases", name))...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

func TestCodeTellsHowItMustBeLaunched(t *testing.T) {
	for kernel, want := range map[string]ptx.Needs{
		"plain.cu":           {},
		"coop.cu":            {SyncsGrid: true},
		"cluster.cu":         {Cluster: []int{4, 1, 1}, InClusters: true},
		"blocksize.cu exact": {Cluster: []int{2, 1, 1}, GridCountsClusters: true},
		"recurse.cu":         {UnboundedStack: true},
		"heap.cu":            {UsesDeviceHeap: true},
	} {
		t.Run(kernel, func(t *testing.T) {
			t.Parallel()
			file, entry, _ := strings.Cut(kernel, " ")
			for _, kind := range []string{"ptx", "cubin"} {
				code, err := new(Compiler).Load(t.Context(), workload.Source{Path: build(t, file, kind, "-arch=sm_90"), Entry: entry}, 90)
				require.NoError(t, err)
				assert.Equal(t, want, code.EntryProperties.Needs, kind)
				assert.LessOrEqual(t, code.EntryProperties.BlockRank, 1)
				want.SyncsGrid, want.UnboundedStack = false, false // a cubin does not show them
			}
		})
	}
}

func TestAGridsSyncHidesNoDimensionAndAddsNone(t *testing.T) {
	t.Parallel()
	for _, option := range []string{"-O2", "-G"} {
		path := build(t, "groups.cu", "ptx", "-arch=sm_90", option)
		for entry, rank := range map[string]int{"no_sync": 1, "grid_rank": 1, "block_rank": 1, "rows": 2, "planes": 3} {
			code, err := new(Compiler).Load(t.Context(), workload.Source{Path: path, Entry: entry}, 90)
			require.NoError(t, err)
			assert.Equal(t, entry != "no_sync", code.EntryProperties.SyncsGrid, entry+option)
			if code.EntryProperties.SyncsGrid {
				assert.Equal(t, []int{rank, rank}, []int{code.EntryProperties.BlockRank, code.EntryProperties.GridRank}, entry+option)
			}
		}
	}
}

func TestAFatbinGivesOnlyCodeThatTheGPUTakes(t *testing.T) {
	t.Parallel()
	path := build(t, "plain.cu", "fatbin", "-gencode=arch=compute_80,code=compute_80", "-gencode=arch=compute_90a,code=compute_90a", "-gencode=arch=compute_100f,code=compute_100f")
	image, err := os.ReadFile(path)
	require.NoError(t, err)
	for arch, target := range map[int]string{86: "sm_80", 90: "sm_90a", 103: "sm_100f", 120: "sm_80"} {
		kept, _, err := object.TrimToArch(image, arch)
		require.NoError(t, err)
		for _, data := range [][]byte{image, kept} {
			o, err := object.Read(data, arch)
			require.NoError(t, err)
			assert.Contains(t, o.PTX, ".target "+target+"\n", arch)
		}
	}
}

func TestCodeTellsWhichSidesItNeverReads(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"ptx sm_90", "cubin sm_75", "cubin sm_90", "cubin sm_120"} {
		kind, arch, _ := strings.Cut(target, " ")
		path := build(t, "sides.cu", kind, "-arch="+arch)
		number, err := strconv.Atoi(arch[3:])
		require.NoError(t, err)
		for _, entry := range []string{"x", "y", "xz", "xyz"} {
			code, err := new(Compiler).Load(t.Context(), workload.Source{Path: path, Entry: entry}, number)
			require.NoError(t, err)
			want := [3]bool{!strings.Contains(entry, "x"), !strings.Contains(entry, "y"), !strings.Contains(entry, "z")}
			assert.Equal(t, want, code.EntryProperties.IgnoresThreadIdx, "%s in %s", entry, target)
		}
	}
}

func TestATableOfFunctionsIsToldFromData(t *testing.T) {
	t.Parallel()
	for kind, option := range map[string]string{"ptx": "-O2", "cubin": "-dlink"} {
		data, err := os.ReadFile(build(t, "../programs/rdc.cu", kind, "-arch=sm_90", "-rdc=true", option))
		require.NoError(t, err)
		code, err := object.Read(data, 90)
		require.NoError(t, err)
		require.NotEmpty(t, code.Variables)
		for _, v := range code.Variables {
			assert.Equal(t, v.Name == "operations", v.PointsToCode, "%s in the %s", v.Name, kind)
		}
	}
}
