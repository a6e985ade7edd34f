package bounds

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

func kernelWith(body string) string {
	return `.version 8.0
.target sm_80
.address_size 64
.global .u32 table[4];
.const .align 4 .b8 taps[32];
.extern .shared .align 16 .b8 dynamic[];
.func store(.param .u64 p) { .reg .b64 a; ld.param.u64 a, [p]; st.u32 [a+-4], 1; ret; }
.entry k(.param .u64 first, .param .u64 second, .param .u64 n)
{	.reg .pred q; .reg .b32 r, s; .reg .b64 x, y, i, a;
	.shared .align 16 .b8 tile[64];
	.local .align 4 .b8 depot[16];
	ld.param.u64 x, [first]; cvta.to.global.u64 x, x;
	ld.param.u64 a, [second]; cvta.to.global.u64 y, a;
	ld.param.u64 i, [n]; setp.eq.u64 q, i, 0;
	{ .reg .b64 p; ` + body + ` }
	ret;
}`
}

func assemble(t *testing.T, text string) {
	t.Helper()
	if os.Getenv("NVCC") == "" {
		t.Skip("set NVCC to an nvcc, as .ci/run does")
	}
	path := filepath.Join(t.TempDir(), "k.ptx")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	output, err := exec.Command(os.Getenv("NVCC"), "-cubin", "-arch=sm_80", "-o", path+".cubin", path).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestAnAddressIsHeldToTheArrayThatItComesFrom(t *testing.T) {
	bounds := Bounds{Allocations: []Allocation{{"x", 0x1000, 64}, {"y", 0x1040, 64}}}
	for _, word := range []uint64{0x1000, 0x1048, 5} {
		bounds.Arguments = append(bounds.Arguments, binary.LittleEndian.AppendUint64(nil, word))
	}
	for body, want := range map[string]string{
		"mad.lo.u64 p, i, 4, y; @q ld.global.u32 r, [p+8];":                          "reads outside y",
		"add.u64 p, i, y; atom.global.add.u32 r, [p], 1;":                            "writes outside y",
		"mov.u64 p, y; again: st.global.u32 [p], 1; add.u64 p, p, 4;":                "writes outside y",
		"selp.u64 p, x, y, q; ld.global.u32 r, [p];":                                 "reads outside its arrays",
		"ld.global.u64 p, [table]; ld.u32 r, [p];":                                   "reads outside its arrays",
		"mov.u32 s, tile; add.u32 s, s, 60; st.shared.v2.u32 [s], {r, r};":           "writes outside the shared array tile",
		"mov.u32 s, dynamic; ld.shared.u32 r, [s+4];":                                "reads outside the shared array dynamic",
		"mov.u64 p, taps; add.u64 p, p, i; ld.const.u32 r, [p];":                     "reads outside the constant array taps",
		"mov.u64 p, depot; add.u64 p, p, i; st.local.u32 [p+4], 1;":                  "writes outside its local arrays",
		"mov.u64 p, depot; cvta.local.u64 p, p; st.u32 [p], 1; st.local.u32 [i], 1;": "writes outside its arrays",
		"ld.local.u32 r, [i];":                                                       "reads outside its arrays",
		"ld.const.u32 r, [i];":                                                       "reads outside its arrays",
		"{ .param .u64 at; st.param.u64 [at], y; call store, (at); }":                "writes outside its arrays",
	} {
		t.Run(body, func(t *testing.T) {
			checked, err := NewCheckedCopy(kernelWith(body), "k", 64, OwnArray)
			require.NoError(t, err)
			var counted []string
			for counter, overrun := range checked.Overruns(bounds, checked.EncodeBounds(bounds)) {
				if strings.Contains(checked.PTX, "bra sweep_outside_"+string(rune('0'+counter))) {
					counted = append(counted, overrun.Text)
				}
			}
			assert.Equal(t, []string{want}, counted)
			assemble(t, checked.PTX)
		})
	}
}

func TestCodeWhoseAccessesCannotAllBeSeenGetsNoCopy(t *testing.T) {
	for body, why := range map[string]string{
		"mov.u64 p, store; { .param .u64 at; shape: .callprototype _ (.param .u64 _); call p, (at), shape; }": "through a pointer",
		"alloca.u64 p, i; st.local.u32 [p], 1;":                        "alloca",
		"mapa.u64 p, x, 1; ld.u32 r, [p];":                             "another block's shared memory",
		"mov.u32 s, %reserved_smem_offset_1; ld.shared.u32 r, [s];":    "the driver's",
		"cp.async.bulk.global.shared::cta.bulk_group [y], [tile], 64;": "cp.async.bulk",
	} {
		_, err := NewCheckedCopy(kernelWith(body), "k", 64, OwnArray)
		assert.ErrorContains(t, err, why)
	}
}

func TestAGridsBarrierIsInBounds(t *testing.T) {
	checked, err := NewCheckedCopy(kernelWith("mov.u32 r, %envreg2; mov.u32 s, %envreg1; mov.b64 p, {r, s}; atom.add.u32 r, [p+4], 1;"), "k", 64, OwnArray)
	require.NoError(t, err)
	assert.Contains(t, checked.PTX, loadGridBarrierRangePTX)
	assemble(t, checked.PTX)
}

func TestTheCopiesOfCompiledKernelsAssemble(t *testing.T) {
	paths, err := filepath.Glob("../../../../kernels/*/*.ptx")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, f := range ptx.Parse(string(text)).Functions {
			if f.IsKernel {
				checked, err := NewCheckedCopy(string(text), f.Name, 64, OwnArray)
				require.NoError(t, err)
				assemble(t, checked.PTX)
			}
		}
	}
}

func TestEveryCallPassesOnTheLocalArrays(t *testing.T) {
	assemble(t, kernelWith(""))
	for _, flag := range []string{"-O3", "-G"} {
		text, err := exec.Command(os.Getenv("NVCC"), "-ptx", "-arch=sm_80", flag, "-o", "/dev/stdout", "../../../testdata/cases/beside.cu").Output()
		require.NoError(t, err)
		for entry, bytes := range map[string]string{"_Z17past_passed_localPKiPii": "20", "_Z14past_parameterPKiPii": "40"} {
			checked, err := NewCheckedCopy(string(text), entry, 64, OwnArray)
			require.NoError(t, err)
			assert.Regexp(t, `st.local.u64 \[sweep_entries\+\d+\], `+bytes+";", checked.PTX)
			assemble(t, checked.PTX)
		}
	}
}

func TestOnlyAnOverrunThatTheProgramLacksCounts(t *testing.T) {
	for name, c := range map[string]struct{ own, tried, looseOwn, looseTried, want int64 }{
		"none":                                {0, 0, 0, 0, 0},
		"a new one":                           {0, 3, 0, 0, 3},
		"code that reaches the next array":    {5, 9, 0, 0, 0},
		"and then leaves all of them":         {5, 9, 0, 4, 4},
		"the program's own, and no more than": {5, 5, 5, 5, 0},
	} {
		overrun, err := FindNewOverrun(func(own bool, scope Scope) ([]Overrun, error) {
			loose := scope == AnyArray
			threads := map[[2]bool]int64{{true, false}: c.own, {false, false}: c.tried, {true, true}: c.looseOwn, {false, true}: c.looseTried}
			return []Overrun{{Threads: threads[[2]bool{own, loose}]}}, nil
		})
		require.NoError(t, err)
		assert.Equal(t, c.want, overrun.Threads, name)
	}
}

func TestAPointerOutsideEveryAllocationIsSearchedFor(t *testing.T) {
	bounds := Bounds{Allocations: []Allocation{{"y", 0x1000, 64}}, Arguments: [][]byte{nil, binary.LittleEndian.AppendUint64(nil, 0x1000-4)}}
	overrun, err := FindNewOverrun(func(own bool, scope Scope) ([]Overrun, error) {
		checked, err := NewCheckedCopy(kernelWith("add.u64 p, i, y; ld.global.u32 r, [p];"), "k", 64, scope)
		require.NoError(t, err)
		assemble(t, checked.PTX)
		counts := checked.EncodeBounds(bounds)
		if !own && strings.Contains(checked.PTX, "sweep_search, (") {
			counts[counterOffset(0)] = 3
		}
		return checked.Overruns(bounds, counts), nil
	})
	require.NoError(t, err)
	assert.Equal(t, Overrun{Threads: 3, Text: "reads outside its arrays"}, overrun)
}
