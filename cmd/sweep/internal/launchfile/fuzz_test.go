package launchfile_test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/launchfile"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/testkit/madeup"
	"github.com/blocksweep/blocksweep/internal/testkit/mutants"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
	"github.com/blocksweep/blocksweep/results/report"
)

// Whatever loads must also be chosen from, beside a sound run, and written in every form.
func FuzzChoice(f *testing.F) {
	encoded := func(n int, change func(*results.Run)) []byte {
		run := madeup.Problem{GPU: "A", N: n, Width: 2, US: map[int]float64{32: 100, 64: float64(n), 96: madeup.Wrong}}.Run()
		run.Settings.CurrentBlock = new(dim.Of(32))
		change(run)
		data, err := json.Marshal(run)
		require.NoError(f, err)
		return data
	}
	sound := encoded(50, func(*results.Run) {})
	mutants.Add(f, 300, encoded(500, func(r *results.Run) { r.Kernel.SpecYAML += "constraints: n % 2 == 0 or sqrt(n) > 3\n" }),
		encoded(500, func(r *results.Run) { r.Replay = &results.Replay{GridRule: "threads", SharedMemoryGrows: true} }))
	f.Fuzz(func(t *testing.T, data []byte) {
		paths := []string{filepath.Join(t.TempDir(), results.FileName), filepath.Join(t.TempDir(), results.FileName)}
		require.NoError(t, errors.Join(os.WriteFile(paths[0], data, 0o600), os.WriteFile(paths[1], sound, 0o600)))
		a, err := choose.Load(choose.Options{}, paths...)
		if err != nil {
			assert.ErrorContains(t, err, paths[0])
			return
		}
		file := launchfile.New(a)
		assert.NoError(t, errors.Join(report.Choice(a).HTML(io.Discard), file.WriteHeader(io.Discard), file.WriteJSON(io.Discard)))
	})
}
