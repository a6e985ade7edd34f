package activity

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/ptx"
)

// awkward is valid PTX as no compiler writes it.
const awkward = `.version 8.0
.target sm_50 // ret;
.address_size 64
.func returns() { ret; }
.func ends() { exit; }
.entry other() { ret; }
.entry k(.param .u32 n) .maxntid 256,1,1 .minnctapersm 2
{	.reg .pred p, %q; .reg .b32 ret_, x;
	ld.param.u32 ret_, [n]; setp.eq.u32 p, ret_, 1; setp.eq.u32 %q, ret_, 2;
	@p ret;@!%q exit;
	{ @p bra hop; }
	call returns; @%q call ends;
	@p bar.sync 0; barrier.red.popc.aligned.u32 x, 1, p;
	bra.uni end;
hop:	bra.uni done;
done: also:
	ret.uni;
end:	add.u32 x, x, 1;
}`

func TestEveryWayOutIsStamped(t *testing.T) {
	text, err := InstrumentPTX(awkward, "k")
	require.NoError(t, err)
	m, exitStamps := ptx.Parse(text), map[string]int{}
	for _, f := range m.Functions {
		exitStamps[f.Name] = strings.Count(m.TextAt(f.Body), "\t mov.u64 %sweep_stored")
	}
	// In k: two guarded, the branch to a branch, that branch, the ret, and the end of the body.
	assert.Equal(t, map[string]int{"returns": 0, "ends": 1, "k": 6}, exitStamps)
	assert.NotContains(t, text, "bra hop")
	assert.Contains(t, text, "bra.uni end;")
	assert.Contains(t, text, "@!p bra $sweep_stamped")
	assert.Contains(t, text, "@%q bra $sweep_stamped")
	assert.Equal(t, 2, strings.Count(text, "membar.cta"))

	_, err = InstrumentPTX(awkward, "returns")
	assert.ErrorContains(t, err, `no kernel "returns"`)
}

func TestTheCopiesCompile(t *testing.T) {
	ptxas := filepath.Join(filepath.Dir(os.Getenv("NVCC")), "ptxas")
	if _, err := exec.LookPath(ptxas); err != nil {
		t.Skip("set NVCC to an nvcc with ptxas beside it, as .ci/run does")
	}
	paths, err := filepath.Glob("../../../../kernels/*/*.ptx")
	require.NoError(t, err)
	sources := []string{awkward}
	for _, path := range append(paths, "../../../testdata/shapes.ptx") {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		sources = append(sources, string(data))
	}
	file := filepath.Join(t.TempDir(), "copy.ptx")
	for _, source := range sources {
		for _, f := range ptx.Parse(source).Functions {
			if !f.IsKernel {
				continue
			}
			text, err := rewrite.CapRegisters(source, f.Name, 32)
			require.NoError(t, err)
			text, err = InstrumentPTX(text, f.Name)
			require.NoError(t, err)
			if source == awkward {
				text = MoveVariableToGlobal(text) + "\n.visible .const .b8 full[65536];"
			}
			require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
			for _, arch := range []string{"sm_50", "sm_90"} {
				output, err := exec.Command(ptxas, "-arch", arch, "-o", file+".cubin", file).CombinedOutput()
				require.NoError(t, err, "%s: %s", f.Name, output)
			}
		}
	}
}

func encode(warps ...warpRecord) *Records {
	var data []byte
	le := binary.LittleEndian
	for _, w := range warps {
		data = le.AppendUint32(le.AppendUint32(le.AppendUint64(data, uint64(w.start)), w.sm), w.barrierCycles)
		data = le.AppendUint64(le.AppendUint64(data, uint64(w.end)), uint64(max(w.storeDoneCycle, w.end)))
	}
	return &Records{Data: data}
}

func TestActivityOfTwoWaves(t *testing.T) {
	// One SM of four slots holds one block of two warps. Its clock starts at 1000.
	s := NewSampling(2, 1, 1, 2)
	records := encode(
		warpRecord{start: 1000, end: 1500, barrierCycles: 250}, warpRecord{start: 1100, end: 2000},
		warpRecord{start: 2000, end: 2500}, warpRecord{start: 2000, end: 3000, barrierCycles: 500})
	require.EqualValues(t, len(records.Data), s.RecordBufferBytes())
	a, err := s.Activity(records, 4)
	require.NoError(t, err)
	assert.Equal(t, []float64{37.5, 37.5, 25}, []float64{a.AchievedOccupancyPct, *a.SteadyOccupancyPct, a.BarrierWaitPct})
	assert.InDelta(t, 31.4, a.WarpTimeSpreadPct, 0.1, "of 500, 900, 500 and 1000 cycles")
	assert.Equal(t, 1, s.MaxBlocksPerSM(records))

	clear(records.Data)
	_, err = s.Activity(records, 4)
	assert.ErrorContains(t, err, "no warp left a record", "and none of the launch before is counted")
}

func TestOneWaveHasNoSteadyState(t *testing.T) {
	s, records := NewSampling(3, 2, 2, 1), encode(warpRecord{start: 10, end: 20}, warpRecord{start: 7e9, end: 7e9 + 10, sm: 1}, warpRecord{start: 15, end: 20})
	a, err := s.Activity(records, 2)
	require.NoError(t, err)
	assert.Equal(t, 62.5, a.AchievedOccupancyPct)
	assert.Nil(t, a.SteadyOccupancyPct)
	assert.Equal(t, 2, s.MaxBlocksPerSM(records))
}

func TestAStarvedBlockCountsFromWhenItHadRoom(t *testing.T) {
	const late = 50_000
	a, err := NewSampling(2, 1, 1, 1).Activity(encode(warpRecord{start: 1, end: 100_001}, warpRecord{start: 100_001 + late, end: 200_001}), 1)
	require.NoError(t, err)
	assert.InDelta(t, 100-100.0*maxBlockStartCycles/200_000, a.AchievedOccupancyPct, 1e-9)
}

// Another GPU may start a block sooner than maxBlockStartCycles, or later.
func TestTheTimeToStartABlockMovesAchievedOccupancyLittle(t *testing.T) {
	const life, blocks = 30_000, 20
	for start, points := range map[int64]float64{300: 0, maxBlockStartCycles: 0, 2 * maxBlockStartCycles: 5} {
		var warps []warpRecord
		for i := range int64(blocks) {
			warps = append(warps, warpRecord{start: 1 + i*(life+start), end: 1 + i*(life+start) + life})
		}
		a, err := NewSampling(blocks, 1, 1, 1).Activity(encode(warps...), 1)
		require.NoError(t, err)
		assert.InDelta(t, 100.0*blocks*life/float64(warps[blocks-1].end-1), a.AchievedOccupancyPct, points+1e-9, start)
	}
}

func TestSampledBlocksStandForTheWholeGrid(t *testing.T) {
	for _, grid := range []int64{1, 1056, 5000, 123_457, 1<<31 - 1} {
		s := NewSampling(grid, 132, 8, 8)
		assert.Less(t, s.RecordBufferBytes(), int64(3<<20))
		assert.LessOrEqual(t, s.RecordBufferBytes(), MaxRecordBufferBytes(132*64))
		total := 0.0
		for slot := range s.RecordBufferBytes() / recordBytes / 8 {
			total += s.weight(slot)
		}
		assert.InEpsilon(t, grid, total, 0.001)
	}
}
