package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func TestAnAxisWithNoFormOfItsOwnIsStillReportedAndDrawn(t *testing.T) {
	run, err := results.Load("../examples/saxpy")
	require.NoError(t, err)
	run.Settings.Vary = "cluster"
	var text, page strings.Builder
	require.NoError(t, Text(&text, run))
	assert.Regexp(t, `(?s)Fastest at block \d+: .*cluster +mean µs`, text.String())
	require.NoError(t, Suite(results.SuiteOf(run)).HTML(&page))
	assert.Contains(t, page.String(), "<svg")
}
