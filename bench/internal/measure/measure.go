// Package measure has a file for each kind of fact that a sweep gathers about its points.
package measure

import (
	"cmp"
	"context"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/results"
)

// All are the measurers, in the order in which they run. The rewritten copies come after the timing, so that one that misbehaves costs no times.
var All = []engine.Measurer{
	{Measure: addGridPoints},
	{Measure: addPaddedPoints},
	{Measure: func(ctx context.Context, s *engine.Sweep, r *engine.Round) error {
		return PlanBatches(ctx, s, r.Requested)
	}},
	{Measure: takeSamples},
	{Prepare: startAssemblingIfThorough, Measure: decideWhetherToExplain},
	{Measure: addActivity},
	{Measure: addCounts},
	{AfterRounds: addEnergy},
	{Finish: addCeilings},
	{Finish: addCounters},
}

// warnOnce keeps the first cause that a code is given, unless that is empty.
func warnOnce(s *engine.Sweep, code results.WarningCode, message string) {
	s.Warn(code, cmp.Or(s.Warning(code), message))
}
