package occupancy

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAgreesWithAnH200sDriver(t *testing.T) {
	data, err := os.ReadFile("testdata/h200-driver-occupancy.csv")
	require.NoError(t, err)
	rows := strings.Fields(string(data))[1:]
	require.Len(t, rows, 6992)
	h200, err := Lookup("H200")
	require.NoError(t, err)
	for _, row := range rows {
		var u Usage
		var block, want int
		_, err := fmt.Sscanf(row, "%d,%d,%d,%d,%d,%d", &u.Registers, &u.StaticSharedBytes, &u.DynamicSharedBytes, &u.Barriers, &block, &want)
		require.NoError(t, err)
		require.Equal(t, want, h200.At(u, block).BlocksPerSM, row)
	}
}

func TestKnownCases(t *testing.T) {
	for _, c := range []struct {
		gpu           string
		usage         Usage
		block, blocks int
		percent       float64
		limiter       string
	}{
		{"sm_52", Usage{}, 512, 4, 100, "warps"},
		{"sm_52", Usage{}, 576, 3, 100 * 1728.0 / 2048, "warps"},
		{"sm_20", Usage{}, 1024, 1, 66.67, "warps"},
		{"sm_20", Usage{}, 128, 8, 66.67, "blocks"},
		{"sm_20", Usage{Registers: 27}, 192, 6, 75, "registers"},
		{"sm_20", Usage{Registers: 64}, 32, 0, 0, "registers"},
		{"sm_90", Usage{Registers: 32}, 64, 32, 100, "warps+blocks+registers"},
		{"sm_90", Usage{Barriers: 16}, 64, 4, 12.5, "barriers"},
		{"sm_90", Usage{DynamicSharedBytes: 115713}, 256, 1, 12.5, "shared-memory"},
		{"sm_120", Usage{}, 32, 24, 50, "blocks"}, // as the headers say, whatever some tables do
		{"sm_120", Usage{DynamicSharedBytes: 100 << 10}, 32, 0, 0, "shared-memory"},
		{"sm_90", Usage{}, 0, 0, 0, ""},
		{"sm_90", Usage{}, 1025, 0, 0, "warps"},
	} {
		limits, err := Lookup(c.gpu)
		require.NoError(t, err)
		got := limits.At(c.usage, c.block)
		assert.Equal(t, c.blocks, got.BlocksPerSM, "%+v", c)
		assert.InDelta(t, c.percent, got.Percent, 0.01, "%+v", c)
		assert.Equal(t, c.limiter, got.Limiter(), "%+v", c)
	}
}

func TestLookup(t *testing.T) {
	for name, want := range map[string]string{
		"sm_52": "sm_52", "5.2": "sm_52", "SM52": "sm_52", "sm_90a": "sm_90", "compute_86": "sm_86", "12.0": "sm_120",
		"GTX 480": "sm_20", "gtx480": "sm_20", "Tesla C2070": "sm_20", "Quadro M5000": "sm_52",
		"NVIDIA GeForce RTX 4090": "sm_89", "NVIDIA A100-SXM4-80GB": "sm_80", "NVIDIA H100 80GB HBM3": "sm_90",
		"Tesla K40c": "sm_35", "Quadro RTX 6000": "sm_75", "NVIDIA RTX 6000 Ada Generation": "sm_89", "4090": "sm_89", "A6000": "sm_86",
		"NVIDIA GeForce RTX 4060 Laptop GPU": "sm_89", "NVIDIA RTX PRO 6000 Blackwell Server Edition": "sm_120",
		"RTX 6000 Blackwell": "sm_120", "RTX 4000 Blackwell": "sm_120", "RTX 5090 Blackwell": "sm_120", "B200 Blackwell": "sm_100", "RTX 4000 SFF Ada": "sm_89",
	} {
		limits, err := Lookup(name)
		require.NoError(t, err)
		assert.Equal(t, want, limits.Arch(), name)
	}
	for _, name := range []string{"", "sm_13", "Tesla", "Radeon", "4.0", "RTX 8000 Blackwell"} {
		_, err := Lookup(name)
		assert.ErrorContains(t, err, "sm_90", name)
	}
}

func TestEveryCardHasOneArchitecture(t *testing.T) {
	seen := map[string]bool{}
	for arch, models := range cardsByArch {
		for model := range strings.SplitSeq(models, ",") {
			bare := strings.TrimPrefix(strings.TrimPrefix(bareModelName(model), "gtx"), "rtx")
			assert.False(t, seen[bare], model)
			seen[bare] = true
			limits, err := Lookup(model)
			require.NoError(t, err)
			assert.Equal(t, arch, limits.Arch())
		}
	}
}
