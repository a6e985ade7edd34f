package ptx

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/testkit/mutants"
)

const sample = `
// .entry commented() { }
.visible .entry plain(.param .u64 .ptr .global .align 8 p0, .param .f32 p1, .param .align 8 .b8 p2[24])
.maxntid 256, 1, 1
{ { bar.warp.sync -1; } /* bar.sync 9; */ ret; }
.visible .entry synced() { bar.sync 0; ret; }
.visible .entry named() { { mov.b32 %r1, 0; } barrier.sync.aligned 2, 64; bar.red.popc.u32 %r1, 5, %p1; }
.visible .entry computed() { mov.u32 %r1, %tid.z; mov.u32 %r2, %ntid.y; bar.arrive %r1, 64; }
.extern .shared .align 16 .b8 x[];
.const .align 4 .b8 w[36];
.visible .const .align 4 .u32 given = 3;
.func row() { mov.u32 %r1, %tid.y; }
.weak .entry tiled(.param .u64 n, .param .u64 p) .reqntid 16, 8 {
	ld.param.u64 %rd1, [n]; ld.param.u64 %rd2, [p]; cvta.to.global.u64 %rd3, %rd2;
	call row; mov.u32 %r2, x; ld.const.f32 %f1, [w+4]; ld.const.u32 %r3, [given]; mov.u64 %rd4, synced;
}
`

func TestReadEntry(t *testing.T) {
	all := [3]bool{true, true, true}
	for name, want := range map[string]Entry{
		"plain":    {BlockRank: 1, GridRank: 1, IgnoresThreadIdx: all, Parameters: []Parameter{{8, 'u', true}, {4, 'f', false}, {24, 'b', false}}},
		"synced":   {BlockRank: 1, GridRank: 1, Barriers: 1, IgnoresThreadIdx: all},
		"named":    {BlockRank: 1, GridRank: 1, Barriers: 6, IgnoresThreadIdx: all},
		"computed": {BlockRank: 1, GridRank: 1, Barriers: 16, ReadsBlockDim: true, IgnoresThreadIdx: [3]bool{true, true, false}},
		"tiled": {
			IgnoresThreadIdx: [3]bool{true, false, true},
			BlockRank:        2, GridRank: 1, Parameters: []Parameter{{8, 'u', false}, {8, 'u', true}}, RequiredBlock: []int{16, 8}, DynamicShared: true, UnsetConstants: []Variable{{"w", 36, 'b', true, false, false}},
		},
	} {
		got, err := Parse(sample).Entry(name)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
	for _, name := range []string{"commented", "sync", "p.*"} {
		_, err := Parse(sample).Entry(name)
		assert.ErrorContains(t, err, name)
	}
}

func TestVariables(t *testing.T) {
	assert.Equal(t, []Variable{{"w", 36, 'b', true, false, false}, {"given", 4, 'u', true, true, false}}, Parse(sample).HostSettableVariables())
	m := Parse(`.func f() { ret; } .global .texref t; .extern .global .u32 e;
.global .attribute(.managed) .v2 .f32 pairs[2][3]; .global .u64 table[2] = {0, f};`)
	assert.Equal(t, []Variable{{"pairs", 48, 'f', false, false, false}, {"table", 16, 'u', false, true, true}}, m.HostSettableVariables())
}

func TestParseFindsBodiesAndPassesOverDeclarations(t *testing.T) {
	m := Parse(`.file 1 "a//b.cu"
.extern .func (.param .b32 r) vprintf(.param .b64 f);
.entry later(.param .u32 n);
.func (.param .b32 r) helper(.param .b32 x) .noreturn { exit; /* }
*/ }
.entry bare .pragma "nounroll"; { { a; } b; }`)
	require.Len(t, m.Functions, 2)
	assert.Equal(t, "helper", m.Functions[0].Name)
	assert.False(t, m.Functions[0].IsKernel)
	bare, err := m.Kernel("bare")
	require.NoError(t, err)
	assert.Equal(t, " { a; } b; ", m.TextAt(bare.Body))
	assert.Contains(t, m.Text, `"a//b.cu"`)
	assert.Equal(t, 5, strings.Count(m.Text, "\n"), "line numbers are kept")
}

const withLines = `.version 8.0
.target sm_80, debug
.entry k(.param .u64 p) .maxntid 64, 2 {
	.reg.b32 r;
	mov.u32 r, %tid.x;
	.loc 1 7 3
again:	@!%p ld.global.L1::evict_last.v2.f32 { a, b }, [ %rd1 + -0x10 ];
	.loc 2 40 1, function_name $L__info_string0, inlined_at 1 8 5
	{ shape: .callprototype _ (.param .u64 _); call (x), %rd2, (y, z), shape; }
	cp.async.ca.shared::cta.global [r], [%rd1+8U], 16;
}
.file 1 "/src/k.cu", 1700000000, 512
.file 2 "/src/with space.h"`

func TestInstructionsKeepTheirSourceLines(t *testing.T) {
	var got []Source
	for _, in := range Parse(withLines).Functions[0].Code().Instructions {
		got = append(got, in.Source)
	}
	assert.Equal(t, []Source{{}, {"/src/k.cu", 7}, {"/src/with space.h", 40}, {"/src/with space.h", 40}}, got)
}

func TestParseReadsDirectivesLabelsAndOperands(t *testing.T) {
	m := Parse(withLines)
	assert.Equal(t, []string{"8.0"}, m.Version.Values)
	assert.Equal(t, []string{"sm_80", "debug"}, m.Target.Values)
	assert.Equal(t, ".maxntid 64, 2", m.TextAt(m.Functions[0].Directives[".maxntid"].Span))
	code := m.Functions[0].Code()
	assert.Equal(t, ".reg.b32 r;", m.TextAt(code.Declarations[0].Span))
	assert.Equal(t, map[string][]int{"again": {1}}, code.InstructionsAtLabel, "a prototype's name is no place in the code")

	load := code.Instructions[1]
	assert.Equal(t, "@!%p ld.global.L1::evict_last.v2.f32 { a, b }, [ %rd1 + -0x10 ];", m.TextAt(load.Span))
	written, read := load.Registers()
	assert.Equal(t, [][]string{{"a", "b"}, {"%rd1"}}, [][]string{written, read})
	callee, arguments := code.Instructions[2].Callee()
	assert.Equal(t, []string{"%rd2", "(y, z)"}, []string{callee.Text, arguments.Text})

	var accesses []string
	for _, a := range append(load.Accesses(), code.Instructions[3].Accesses()...) {
		accesses = append(accesses, fmt.Sprintf("%s %s %s%+d %d %t", a.Guard, a.Space, a.Base, a.Offset, a.Bytes, a.Writes))
	}
	assert.Equal(t, []string{"!%p global %rd1-16 8 false", " shared r+0 16 true", " global %rd1+8 16 false"}, accesses)
}

func FuzzParse(f *testing.F) {
	mutants.Add(f, 60, []byte(sample), []byte(withLines))
	f.Fuzz(func(t *testing.T, text []byte) {
		m := Parse(string(text))
		for _, function := range m.Functions {
			for _, in := range function.Code().Instructions {
				assert.True(t, strings.HasSuffix(m.TextAt(in.Span), ";"))
			}
			_, err := m.Entry(function.Name)
			_, decidedErr := m.ContentEffects(function.Name, []PointerPlace{{}})
			assert.Equal(t, err, decidedErr)
		}
	})
}
