package counting

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/ptx"
	"github.com/blocksweep/blocksweep/internal/testkit/mutants"
	"github.com/blocksweep/blocksweep/results"
)

// awkward has every way to name an address, and labels that are no places in the code.
const awkward = `.version 8.0
.target sm_80
.address_size 64
.global .u32 total;
.func callee(.param .u64 p) { .reg .b64 a; ld.param.u64 a, [p]; st.u32 [a+-4], 1; ret; }
.entry other() { ret; }
.entry k(.param .u64 p)
{	.reg .pred q; .reg .b32 r<4>; .reg .b64 a, f;
	.shared .align 16 .b8 tile[64]; .local .b8 own[16];
	ld.param.u64 a, [p]; setp.eq.u64 q, a, 0;
	@!q ld.global.v2.u32 {r0, r1}, [a + 0x10];
	ld.shared.u32 r2, [tile+4]; st.shared.u32 [a], r2; st.local.u8 [own+1], r2;
	atom.global.add.u32 r3, [total], 1;
	cp.async.ca.shared.global [r0], [a], 16;
	mov.u64 f, callee;
	{ .param .u64 x; st.param.u64 [x], a; shape: .callprototype _ (.param .u64 _); call f, (x), shape; }
again: also:	@q bra again;
	ret;
}`

// edited returns a kernel's body after a pass.
func edited(body string, pass func(*rewrite.Copy)) string {
	const head = ".target sm_80 .shared .b8 tile[64]; .entry k() {"
	c, _ := rewrite.NewCopy(head+body+"}", "k", 0)
	pass(c)
	text, _ := c.EditedPTXWith("", false)
	return text[len(head) : len(text)-1]
}

func rewriteBody(body string) string {
	return edited(body, func(c *rewrite.Copy) { insertCountingCalls(c, c.Kernel, c.VariablesInSpaces(nil, "shared")) })
}

var runPattern = regexp.MustCompile(`sweep_count_run, \((0x\w+), (\d+)\)`)

// runsOf returns what each run of a body counts.
func runsOf(body string) (found []instructionMix) {
	for _, match := range runPattern.FindAllStringSubmatch(rewriteBody(body), -1) {
		var m instructionMix
		packed, _ := strconv.ParseUint(match[1], 0, 64)
		for i := range flops {
			m[i] = int(packed >> (8 * i) & 255)
		}
		m[flops], _ = strconv.Atoi(match[2])
		found = append(found, m)
	}
	return found
}

func TestARunEndsAtEachLabelAndBranch(t *testing.T) {
	assert.Equal(t, []instructionMix{
		{instructions: 2, fp32: 1, flops: 2},
		{instructions: 1, fp64: 1, flops: 1},
		{instructions: 3, special: 1, barriers: 1, sharedWavefronts: 1, flops: 1},
	}, runsOf(`mov.f32 %f1, %f2; fma.rn.f32 %f1, %f1, %f1, %f1; @%p bra end; add.f64 %d, %d, %d;
		end: ex2.approx.ftz.f32 %f1, %f1; bar.sync 0; shfl.sync.down.b32 %r, %r, 1, 31, -1;`))
}

func TestAPairOfFloatsIsOneInstructionAndTwiceTheWork(t *testing.T) {
	assert.Equal(t, []instructionMix{{instructions: 2, fp32: 4, flops: 6}}, runsOf("fma.rn.ftz.f32x2 %a, %b, %c, %d; add.rn.f32x2 %a, %a, %b;"))
	assert.Equal(t, []instructionMix{{instructions: 1, fp32: 1, flops: 4}}, runsOf("fma.rn.f16x2 %a, %b, %c, %d;"), "two halves take one lane")
}

func TestANumberCountsHoweverItIsSpelt(t *testing.T) {
	const body = "cp.async.cg.shared.global [%s+SIXTEEN], [%g+SIXTEEN], SIXTEEN;" +
		"shl.b32 %r, %i, SIXTEEN; ld.shared.f64 %x, [%r]; ld.shared.f64 %y, [%r+8];"
	want := rewriteBody(strings.ReplaceAll(body, "SIXTEEN", "16"))
	for _, spelling := range []string{"0x10", "0X10U", "020", "0b10000", "16U"} {
		got := rewriteBody(strings.ReplaceAll(body, "SIXTEEN", spelling))
		assert.Equal(t, want, strings.NewReplacer("+"+spelling, "+16", ", "+spelling+";", ", 16;").Replace(got), spelling)
	}
}

func TestALongRunOverflowsNoTally(t *testing.T) {
	total := 0
	for _, m := range runsOf(strings.Repeat("div.s64 %a, %a, %b;", 100)) {
		total += m[instructions]
	}
	assert.Equal(t, 6400, total)
}

func TestLoadsThatNeedNotWaitShareARoundTrip(t *testing.T) {
	const first = "ld.global.u32 %a, [%p];"
	for rest, want := range map[string]int{
		"ld.global.u32 %b, [%p+4];":                            1,
		"cvt.u64.u32 %q, %a; ld.global.u32 %b, [%q];":          2,
		"st.global.u32 [%q], %a; ld.global.u32 %b, [%p+4];":    2,
		"st.global.u32 [%q], %a; ld.global.nc.u32 %b, [%p+4];": 1,
		"bar.sync 0; ld.global.u32 %b, [%p+4];":                2,
		"atom.global.add.u32 %b, [%q], %a;":                    1,
		"atom.global.add.u32 %b, [%q], %a; add.u32 %c, %b, 1;": 2,
	} {
		assert.Equal(t, want, runsOf(first + rest)[0][roundTrips], rest)
	}
}

func TestSharedAccessesAtOneAddressShareACall(t *testing.T) {
	const four = "ld.shared.f32 %a, [%r]; ld.shared.f32 %b, [%r+4]; ld.shared.f32 %c, [%r+8]; ld.shared.f32 %d, [%r+12];"
	text := rewriteBody("shl.b32 %r, %i, 4;" + four + "add.u32 %r, %r, 16; ld.shared.f32 %a, [%r]; ld.shared.f32 %a, [%r+128];")
	assert.Equal(t, []string{"%sweep_how, 4, 1", "%sweep_how, 2, 0"}, regexp.MustCompile(`%sweep_how, \d, \d\b`).FindAllString(text, -1))
}

func TestSharedAccessesJoinOnlyWhereTheCodeShowsThemAligned(t *testing.T) {
	const pair = "ld.shared.f64 %x, [%r]; ld.shared.f64 %y, [%r+8];"
	for address, joined := range map[string]bool{
		"mov.u32 %r, tile;": true,
		"mov.u32 %t, %tid.x; mov.u32 %b, tile; mad.lo.s32 %r, %t, 128, %b;":            true,
		"mov.u32 %t, %tid.y; shl.b32 %s, %t, 3; mov.u32 %b, tile; add.s32 %r, %b, %s;": false,
		"ld.param.u32 %t, [n]; and.b32 %r, %t, -16;":                                   true,
		"ld.param.u32 %r, [n];": false,
		"mov.u32 %n, 0; again: mov.u32 %r, %n; add.s32 %n, %n, 32; @%p bra again;": true,
		"mov.u32 %n, 0; again: mov.u32 %r, %n; add.s32 %n, %n, 8; @%p bra again;":  false,
		"mov.u32 %t, %tid.x; mul.lo.s32 %s, %t, 4; mul.lo.s32 %r, %s, 12;":         true,
		"mov.u32 %t, %tid.x; mul.lo.s32 %s, %t, 4; mul.hi.s32 %r, %s, 12;":         false,
	} {
		text := rewriteBody(address + pair)
		assert.Equal(t, joined, strings.Contains(text, "%sweep_how, 2, 1"), address)
	}
}

// unsynchronised is from before Volta, which has no such shuffles and votes. The oldest version has no sm_70 either.
const unsynchronised = `.version VERSION
.target sm_52
.address_size 64
.func (.param .b32 v) down(.param .b32 u) { .reg .b32 r; ld.param.b32 r, [u]; shfl.down.b32 r, r, 1, 31; st.param.b32 [v], r; ret; }
.entry k(.param .u64 p)
{	.reg .pred q, s; .reg .b32 r; .reg .b64 a;
	ld.param.u64 a, [p]; ld.global.u32 r, [a]; setp.eq.u32 q, r, 0;
	{ .param .b32 u; .param .b32 v; st.param.b32 [u], r; call (v), down, (u); ld.param.b32 r, [v]; }
again:	@!q shfl.bfly.b32 r|s, r, 0x10, 31;
	vote.any.pred s, !s; vote.ballot.b32 r, s;
	st.global.u32 [a], r;
}`

func TestOnlyTheLanesThatRunAnOldShuffleAreWaitedFor(t *testing.T) {
	const lanes = "{ .reg .b32 %sweep_lanes; activemask.b32 %sweep_lanes; "
	for old, want := range map[string]string{
		"shfl.up.b32 a, b, 1, 0;": lanes + "shfl.sync.up.b32 a, b, 1, 0, %sweep_lanes; }",
		"@!q vote.all.pred s, t;": lanes + "vote.sync.ballot.b32 %sweep_lanes, !q, %sweep_lanes; " +
			"@!q vote.sync.all.pred s, t, %sweep_lanes; }",
		"shfl.sync.up.b32 a, b, 1, 0, -1;": "shfl.sync.up.b32 a, b, 1, 0, -1;",
	} {
		assert.Equal(t, want, edited(old, addMemberMasks))
	}
}

func TestWhatCannotBeCountedIsNamed(t *testing.T) {
	const text = ".entry k() { tex.1d.v4.f32.s32 {a,b,c,d}, [t, {x}]; } .entry plain() { ret; }"
	assert.Equal(t, []string{"tex", ""}, []string{FirstUncountableInstruction(text, "k"), FirstUncountableInstruction(text, "plain")})
}

func TestTheCopiesCompile(t *testing.T) {
	ptxas := filepath.Join(filepath.Dir(os.Getenv("NVCC")), "ptxas")
	if _, err := exec.LookPath(ptxas); err != nil {
		t.Skip("set NVCC to an nvcc with ptxas beside it, as .ci/run does")
	}
	path := filepath.Join(t.TempDir(), "copy.ptx")
	texts := append(mutants.Files(t, "../../../../kernels/*/*.ptx"), append(mutants.Files(t, "../../../testdata/[ds]*.ptx"), []byte(awkward))...)
	for _, version := range []string{"4.1", "6.0", "8.0"} {
		texts = append(texts, []byte(strings.Replace(unsynchronised, "VERSION", version, 1)))
	}
	for _, text := range texts {
		for _, f := range ptx.Parse(string(text)).Functions {
			if !f.IsKernel {
				continue
			}
			counting, err := Rewrite(string(text), f.Name, RegisterCapFor(1))
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, []byte(counting), 0o600))
			output, err := exec.Command(ptxas, "-arch=sm_90", "-o", os.DevNull, path).CombinedOutput()
			assert.NoError(t, err, "%s: %s", f.Name, output)
		}
	}
}

func FuzzRewrite(f *testing.F) {
	mutants.Add(f, 60, append(mutants.Files(f, "../../../../kernels/[rs]*/*.ptx"), []byte(awkward))...)
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, function := range ptx.Parse(string(text)).Functions {
			if counting, err := Rewrite(string(text), function.Name, 32); err == nil {
				assert.Contains(t, counting, "%sweep_counted")
			}
		}
	})
}

func hopper(t *testing.T) results.Device {
	limits, err := occupancy.Lookup("sm_90")
	require.NoError(t, err)
	return results.Device{SMs: 132, L2Bytes: 60 << 20, Limits: limits}
}

func TestTalliesAreScaledToTheGrid(t *testing.T) {
	p := NewPlan(hopper(t), 100_000, 64, 0)
	data := make([]byte, p.TallyBytes())
	_, err := p.Counts(data, results.Warm)
	require.Error(t, err)

	set := func(at int64, word int, value uint32) { binary.LittleEndian.PutUint32(data[at+4*int64(word):], value) }
	for block := range p.countedBlocks() {
		first := block * 2 * talliesPerWarp * 4
		set(first, instructions, 30)
		set(first, accesses, 2)
		set(first, roundTrips, 4)
		set(first, talliesPerWarp+instructions, 10)
	}
	for tally, value := range map[int]uint32{dramWrites: 10_000, loadWaits: 8, l2Waits: 4, dramWaits: 2} {
		set(p.cacheTalliesOffset(), cacheTalliesPerSM+tally, value)
	}
	counts, err := p.Counts(data, results.Warm)
	require.NoError(t, err)
	assert.Equal(t, results.Counts{
		Instructions: 4e6, SumOfLongestWarpInstructions: 3e6, WarpsTouchingMemory: 1e5, MemoryRoundTrips: 4e5, SumOfLongestWarpRoundTrips: 4e5, L2RoundTrips: 2e5, DRAMRoundTrips: 1e5, DRAMWrittenSectors: 640_000,
	}, counts)

	cold, err := p.Counts(data, results.Cold)
	require.NoError(t, err)
	assert.InDelta(t, 640_000-18<<20/32, cold.DRAMWrittenSectors, 1, "18 MB are still in L2 when the launch ends")
}

func TestL1IsWhatTheCarveOutLeaves(t *testing.T) {
	for shared, want := range map[int]int{0: 248, 9: 240, 32: 224, 33: 192, 228: 8} {
		assert.Equal(t, want<<10, l1Bytes(hopper(t).Limits, shared<<10), shared)
	}
}

func TestTuringSetsAside32Or64KB(t *testing.T) {
	turing, err := occupancy.Lookup("sm_75")
	require.NoError(t, err)
	for shared, want := range map[int]int{0: 64, 9: 64, 32: 64, 33: 32, 64: 32} {
		assert.Equal(t, want<<10, l1Bytes(turing, shared<<10), shared)
	}
}
