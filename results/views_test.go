package results

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheirOwnPackagesAskForATuningOrACapture(t *testing.T) {
	asks := regexp.MustCompile(`\.(Tuning|Replay|Snapshot)(; \w+)? [!=]= nil|cmp\.Or\([\w.]+\.(Tuning|Replay),`)
	// These make workloads, or are the tuning's and the snapshot's own.
	exempt := map[string]bool{
		"../internal/kernel": true, "../bench/internal/tune": true, "../bench/internal/verify/snapshot": true, "../bench/internal/gpu/snapshot.go": true,
	}
	require.NoError(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (exempt[path] || path != ".." && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case exempt[path], filepath.Ext(path) != ".go", strings.HasSuffix(path, "_test.go"), filepath.Dir(path) == "../results":
			return nil
		}
		source, err := os.ReadFile(path)
		assert.Empty(t, asks.FindAllString(string(source), -1), "%s should use Run.TuningOrEmpty, Run.Capture or a table by Run.Kind", path)
		return err
	}))
}

func TestAPlainRunHasAWholeSpaceAndNoCapture(t *testing.T) {
	run := &Run{}
	assert.True(t, run.TuningOrEmpty().TriedAll())
	assert.Empty(t, run.TuningOrEmpty().Names)
	assert.Zero(t, run.Capture())
}

func TestEveryAxisDescribesItself(t *testing.T) {
	p := &Point{Block: 64, Grid: 10, Registers: 32}
	p.Occupancy.BlocksPerSM = 4
	for _, axis := range Axes() {
		info := axis.Info()
		assert.Equal(t, axis, info.Axis)
		assert.Positive(t, info.PositionOf(p), axis)
		assert.NotContains(t, []string{info.ChartLabel, info.BenchmarkKey(p), axis.PointName(p), axis.BestPointName(p)}, "", axis)
	}
}
