package rewrite

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/ptx"
)

const sample = `.version 8.0
.target sm_50
.const .u32 given = 3;
.visible .entry k(.param .u32 n) .maxntid 256,1,1 .minnctapersm 2
{ ret; }
.visible .entry child() { ret; }
.visible .entry other() { ret; }
.func row() { ret; }
.weak .entry parent() { mov.u64 %rd1, child; }
`

func TestACopyKeepsWhatTheKernelNeeds(t *testing.T) {
	text, err := CapRegisters(sample, "k", 32)
	require.NoError(t, err)
	m := ptx.Parse(text)
	var names []string
	for _, f := range m.Functions {
		names = append(names, f.Name)
	}
	assert.Equal(t, []string{"k", "child", "row"}, names, "another kernel takes the address of child")
	assert.Equal(t, 2, strings.Count(text, ".visible")+strings.Count(text, ".weak"))
	assert.Len(t, m.HostSettableVariables(), 1)
}

func TestACapReplacesOtherLimitsOnRegisters(t *testing.T) {
	text, err := CapRegisters(sample, "k", 40)
	require.NoError(t, err)
	text, err = CapRegisters(text, "k", 32)
	require.NoError(t, err)
	assert.Regexp(t, `\.entry k\(\.param \.u32 n\) \.maxntid 256,1,1\s+\.maxnreg 32 \{`, text)
}

func TestAKernelThatSetsItsOwnRegistersIsNotCapped(t *testing.T) {
	_, err := CapRegisters(".entry k() { setmaxnreg.inc.sync.aligned.u32 232; }", "k", 64)
	assert.ErrorContains(t, err, "would hang")
}

func TestEditsAreMadeInTheOrderOfTheText(t *testing.T) {
	c, err := NewCopy(".target sm_50\n.entry k() {ret;}", "k", 0)
	require.NoError(t, err)
	ret := c.Kernel.Code().Instructions[0]
	c.Insert(ret.End, "c;")
	c.Replace(ret.Span, "exit;")
	c.Insert(ret.Start, "a;")
	c.Insert(ret.Start, "b;")
	_, err = c.EditedPTXWith("", true)
	require.ErrorContains(t, err, "64-bit addresses")
	text, err := c.EditedPTXWith(" .global .u32 own;", false)
	require.NoError(t, err)
	assert.Equal(t, ".target sm_50 .global .u32 own;\n.entry k() {a;b;exit;c;}", text)
}
