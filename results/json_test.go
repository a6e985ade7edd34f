package results

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRecordingsSurviveLoadingAndWriting(t *testing.T) {
	paths, err := filepath.Glob("examples/*/" + FileName)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		run, err := Load(filepath.Dir(path))
		require.NoError(t, err)
		run.Warnings = append(run.Warnings, Warning{Message: "lines\n1,\n2"})
		var written bytes.Buffer
		require.NoError(t, run.WriteJSON(&written))
		again, err := decodeRun(written.Bytes())
		require.NoError(t, err)
		assert.Equal(t, run, again)
		assert.Contains(t, written.String(), `"round": [1,2,3,`)
	}
}

func TestDamagedRecordsAreRefused(t *testing.T) {
	data, err := os.ReadFile("examples/saxpy/" + FileName)
	require.NoError(t, err)
	whole := string(data)
	for _, c := range []struct{ text, message string }{
		{whole[:len(whole)/2], "not a whole sweep result"},
		{"", "not a whole sweep result"},
		{"{}", `no "format"`},
		{`{"format": 1}`, "no points"},
		{`{"points": "elsewhere", "format": 2}`, "has format 2, and this sweep reads up to 1"},
		{strings.Replace(whole, `"status": "ok"`, `"status": "fine"`, 1), `block 32 has the unknown status "fine"`},
		{strings.Replace(whole, `"kernel": {`, `"other": {`, 1), "kernel or thread count is missing"},
		{strings.Replace(whole, `"block": 96`, `"block": 32`, 1), "block 32 is listed twice"},
		{strings.Replace(whole, `"samples": {`, `"other": {`, 1), "has no samples"},
		{strings.Replace(whole, `"vary": "block"`, `"vary": "mood"`, 1), `varies "mood"`},
		{strings.Replace(whole, `"sms": 132`, `"sms": 0`, 1), "no SMs"},
		{strings.Replace(whole, `"grid": `, `"grid": -`, 1), "block 32 is ok but has no grid"},
		{strings.Replace(whole, `"achieved_pct": `, `"achieved_pct": 10`, 1), "impossible achieved occupancy"},
		{strings.ReplaceAll(whole, `"time_us": [`, `"time_us": [1,`), "different lengths"},
		{strings.ReplaceAll(whole, `"time_us": [`, `"time_us": [-`), "impossible time"},
	} {
		_, err := decodeRun([]byte(c.text))
		assert.ErrorContains(t, err, c.message)
	}
}

func decodeRun(data []byte) (*Run, error) {
	var run Run
	return &run, decodeRecord(data, &run, &run.Format, "sweep result", FileName)
}
