package results

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

func (r *Run) validate() error {
	switch mode := r.TimingMode(); {
	case r.Format < 1:
		return errors.New(`no "format"`)
	case len(r.Points) == 0:
		return errors.New("no points")
	case r.Started.IsZero() || r.Device.Name == "" || r.Kernel.Name == "" || r.Kernel.Threads < 1:
		return errors.New("its date, device, kernel or thread count is missing")
	case !slices.Contains(Axes(), r.Settings.Vary):
		return fmt.Errorf("it varies %q, which is no axis", r.Settings.Vary)
	case mode != Single && mode != Batch:
		return fmt.Errorf("its timing is %q, which is neither single nor batch", mode)
	case r.Device.SMs < 1 || r.Device.Limits.WarpsPerSM < 1:
		return errors.New("its GPU has no SMs or no warps")
	}
	if err := r.Timing.EmptyKernel.validate(); err != nil {
		return fmt.Errorf("its floor %w", err)
	}
	if r.Ceilings != nil && !r.Ceilings.AllPlausible() {
		return errors.New("its ceilings are impossible")
	}
	seen := map[Configuration]bool{}
	for _, p := range r.Points {
		// The driver may keep as many blocks resident with two amounts of padding.
		c := p.Configuration(r.Settings.Vary)
		if seen[c] && !p.Padded() {
			return fmt.Errorf("%s is listed twice", r.Settings.Vary.PointName(&p))
		}
		seen[c] = true
	}
	points := slices.Concat(r.Points, r.PaddedPoints, r.GridPoints)
	if r.DriverSuggested != nil {
		points = append(points, *r.DriverSuggested)
	}
	for _, p := range points {
		if err := p.validate(); err != nil {
			return fmt.Errorf("block %s %w", p.BlockLabel(), err)
		}
	}
	return validateTuning(r)
}

func (p Point) validate() error {
	switch {
	case min(p.BlockDim().X, p.BlockDim().Y, p.BlockDim().Z) < 1 || p.BlockDim().Count() != p.Block:
		return errors.New("is not a block size")
	case !slices.Contains([]Status{OK, Skipped, Wrong, Fault, Timeout, NotRun}, p.Status):
		return fmt.Errorf("has the unknown status %q", p.Status)
	case p.Status == OK && len(p.Samples.TimeUS) == 0:
		return errors.New("is ok but has no samples")
	case p.Status == OK && (p.Grid < 1 || p.WorkingThreads < 1 || p.Occupancy.BlocksPerSM < 1 || p.Occupancy.Percent <= 0):
		return errors.New("is ok but has no grid, threads or resident blocks")
	case p.Activity != nil && !p.Activity.isPlausible():
		return errors.New("has an impossible achieved occupancy")
	case p.Counts != nil && !p.Counts.isPlausible(), p.Counters != nil && !p.Counters.isPlausible():
		return errors.New("has impossible counts")
	case p.Energy != nil && !p.Energy.isPlausible():
		return errors.New("has an impossible energy")
	}
	return lists.RunUntilError(p.Samples.validate, p.EmptyKernel.validate)
}

func (a Activity) isPlausible() bool {
	shares := []float64{a.AchievedOccupancyPct, a.BarrierWaitPct, *cmp.Or(a.SteadyOccupancyPct, new(0.0))}
	return slices.Min(shares) >= 0 && slices.Max(shares) <= 100 && a.WarpTimeSpreadPct >= 0
}

func (e Energy) isPlausible() bool {
	return min(e.JoulesPerLaunch, e.Watts) >= 1e-12 && max(e.JoulesPerLaunch, e.Watts) <= 1e12
}

// isPlausibleTime is wider than any real time, and narrow enough that no statistic or axis overflows.
func isPlausibleTime(us float64) bool { return us >= 1e-3 && us <= 1e12 }

func (s Samples) validate() error {
	switch times := s.TimeUS; {
	case len(s.Round) != len(times), len(s.SMMHz) != 0 && len(s.SMMHz) != len(times):
		return errors.New("has sample arrays of different lengths")
	case slices.ContainsFunc(times, func(us float64) bool { return !isPlausibleTime(us) }), s.TickUS < 0 || s.TickUS > 1e6:
		return errors.New("has an impossible time")
	}
	return nil
}

func validateTuning(r *Run) error {
	t := r.Tuning
	switch {
	case t == nil && slices.ContainsFunc(r.Points, func(p Point) bool { return p.BrieflyTimed || !p.Tuned.IsZero() }):
		return errors.New(`it has tuned points, and no "tuning"`)
	case t == nil:
		return nil
	case r.Axis().FixedBlock || len(t.Names) > limit.TunedNames || len(r.Points) > 2*limit.TriedConfigurations || t.Tried < 0 || t.SpaceSize < 0:
		return errors.New("its tuning has an impossible space")
	case t.CurveKernel.Threads < 1 || !slices.ContainsFunc(r.Points, func(p Point) bool { return p.Tuned == t.CurveValues }):
		return errors.New("its tuning has no curve")
	}
	for _, n := range t.Names {
		if err := (tuning.Axis{Name: n.Name, Values: n.Values}).Check(); err != nil {
			return fmt.Errorf("its tuning: %w", err)
		}
	}
	return nil
}
