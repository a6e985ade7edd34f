package report

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/text/slug"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/compare"
)

const hostile = `=<script>document.title="ran"</script>|*a* [b](c) ` + "`d` &amp; \x1b[31m ]]>"

func recorded(t testing.TB, name string) *results.Run {
	run, err := results.Load("../examples/" + name)
	require.NoError(t, err)
	return run
}

// suiteOf has a sweep for each recording, and one that could not run.
func suiteOf(t testing.TB, names ...string) *results.Suite {
	suite := &results.Suite{Format: results.FormatVersion, Name: "nightly", ShardCount: 1, HeldShards: []int{1}}
	for _, name := range names {
		s := results.SuiteOf(recorded(t, name)).Sweeps[0]
		s.Folder, suite.Started = s.ID, s.Run.Started
		suite.Sweeps = append(suite.Sweeps, s)
	}
	suite.Sweeps = append(suite.Sweeps, results.Sweep{ID: "big", Kernel: "big", Folder: "big", Shard: 1, State: results.SetupFailed, Reason: "it needs 200 GiB"})
	return suite
}

func hostileSuite(t testing.TB) *results.Suite {
	suite := suiteOf(t, "saxpy", "stencil")
	s := &suite.Sweeps[0]
	s.Run.Kernel.Name, s.Run.Device.Name, s.Run.Device.DriverVersion = hostile, hostile, new(hostile)
	s.Run.Points[1].Status, s.Run.Points[1].Reason = results.Wrong, hostile
	s.Run.Warnings = []results.Warning{{Code: results.WarnDoubtfulSpec, Message: hostile}}
	s.SetRun(s.Run)
	suite.Name, s.Kernel, s.BlockRangeName, s.ID, suite.Sweeps[2].Reason = hostile, hostile, hostile, slug.Of(hostile), hostile
	return suite
}

func regression(t testing.TB) *compare.Comparison {
	return compare.Suites(suiteOf(t, "saxpy", "hoard-before", "stencil", "latency-grid"), suiteOf(t, "saxpy", "hoard-after", "stencil"), compare.Options{})
}

func written(t testing.TB, write func(io.Writer) error) string {
	var out strings.Builder
	require.NoError(t, write(&out))
	return out.String()
}

func saved(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func needProgram(t *testing.T, names ...string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skipf("%s is not on PATH; .ci/run installs it", names[0])
	return ""
}
