package measure

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/ceilings"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

// ceilingsMaxAge bounds the harm of a measurement that something disturbed.
const ceilingsMaxAge = 7 * 24 * time.Hour

// ceilingsPath names a file for this GPU, its driver and the kernels that measure it.
func ceilingsPath(d results.Device) (string, error) {
	root, err := os.UserCacheDir()
	d.Index = 0
	described, _ := json.Marshal(d) // plain data
	return filepath.Join(root, "sweep", fmt.Sprintf("ceilings-%.8x.json", sha256.Sum256(append(described, ceilings.PTX...)))), err
}

func readCachedCeilings(path string) *results.Ceilings {
	var c results.Ceilings
	info, err := os.Stat(path)
	if err != nil || time.Since(info.ModTime()) > ceilingsMaxAge {
		return nil
	}
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &c) != nil || !c.AllPlausible() {
		return nil
	}
	return &c
}

// addCeilings takes those of an earlier run, or measures them.
func addCeilings(ctx context.Context, s *engine.Sweep, run *results.Run) error {
	if !slices.ContainsFunc(run.Points, func(p results.Point) bool { return p.Counts != nil }) {
		return nil
	}
	path, noCache := ceilingsPath(run.Device)
	run.Ceilings = readCachedCeilings(path)
	if run.Ceilings != nil {
		return nil
	}
	s.ReportProgress("measuring the GPU", 0)
	measured, err := worker.Call(ctx, s.Worker, gpu.MeasureCeilings{})
	if err != nil {
		warnOnce(s, results.WarnNoCounts, noCountsWarning("the GPU's ceilings could not be measured: "+err.Error()))
		return ctx.Err()
	} else if !measured.AllPlausible() {
		warnOnce(s, results.WarnNoCounts, noCountsWarning("too little GPU memory is free to measure its ceilings"))
		return nil
	}
	run.Ceilings = &measured
	// Keeping them only saves time, so a failure to is not reported.
	if data, _ := json.Marshal(measured); noCache == nil && run.Timing.QueuedAhead && engine.SharedGPUWarning(run) == "" && run.LowClockReason() == "" {
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		_ = renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
	return nil
}
