package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// Note saves as often as it can while that takes no more than a twentieth of the time.
func (t *tunedSweep) Note() error {
	const leastGap, share = 200 * time.Millisecond, 20
	t.report(t.progress(), t.tuner.Share())
	if t.plan.Save == nil || t.savedPoints == len(t.tuner.Points) || time.Now().Before(t.nextSave) {
		return nil
	}
	began := time.Now()
	run := t.record(t.started, telemetry.Log{})
	run.WallSeconds, run.Partial, run.Warnings = seconds(time.Since(t.started)), true, []results.Warning{}
	t.addTo(run)
	err := t.plan.Save(run)
	t.savedPoints, t.nextSave = len(t.tuner.Points), time.Now().Add(max(leastGap, share*time.Since(began)))
	return err
}

func (t *tunedSweep) progress() string {
	size, estimated := t.tuner.Size()
	text := fmt.Sprintf("tuning: %s of %s", count.Format(int64(t.tuner.Tried)), count.Format(size))
	if estimated {
		text = fmt.Sprintf("tuning: %s of about %.1e", count.Format(int64(t.tuner.Tried)), float64(size))
	}
	if best := t.tuner.Best(); best != nil {
		text += fmt.Sprintf(", best so far %.5g µs at %s", t.tuner.BestUS(), results.VaryBlock.Name(best))
	}
	return text
}

// addTo puts the screened points into a record that has only those of the last timing.
func (t *tunedSweep) addTo(run *results.Run) {
	timedLast := map[results.Configuration]results.Point{}
	for _, p := range run.Points {
		timedLast[p.Base()] = p
	}
	run.Points = values(t.tuner.Points)
	for i, first := range run.Points {
		if p, ok := timedLast[first.Base()]; ok && p.Status != results.NotRun {
			p.Trial, p.Build = first.Trial, first.Build
			run.Points[i] = p
		}
	}
	if len(run.Points) == 0 {
		return
	}
	if run.Kernel.CheckedAgainst == results.OtherSizes {
		run.Kernel.CheckedAgainst = results.UntunedKernel
	}
	run.Kernel.Threads = t.bound.launches[t.bound.job.First].Threads
	if t.startedAgain != "" {
		run.Warnings = append(run.Warnings, results.Warning{Code: results.WarnStartedAgain, Message: "the tuning was not resumed but started again, since " + t.startedAgain})
	}
	run.Tuning = t.tuningRecord()
	run.Tuning.CurveValues, run.Tuning.CurveKernel = t.curveOf(run.Kernel)
}

func (t *tunedSweep) tuningRecord() *results.Tuning {
	r := &results.Tuning{
		Names: []results.TunedName{}, Constants: map[string]string{}, CompileTimeoutSeconds: t.plan.CompileTimeout.Seconds(),
		Tried: t.tuner.Tried, Resumed: t.resumed, Identity: t.identity,
		BudgetConfigurations: t.plan.Budget.Configurations, BudgetSeconds: t.plan.Budget.Time.Seconds(), SpentSeconds: seconds(t.spent()),
		UntunedBlock: t.untuned.Block, Untuned: t.untuned.Tuned, Assumed: t.plan.tuning().Assumed,
	}
	r.Size, r.Estimated = t.tuner.Size()
	for _, name := range t.plan.tuning().Names {
		r.Names = append(r.Names, results.TunedName{Name: name.Name, Kind: string(name.Kind), Values: name.Values})
	}
	for _, define := range slices.Concat(t.plan.workload.Derived, t.plan.workload.Source.Defines) {
		name, value, _ := strings.Cut(define, "=")
		if side := slices.Index([]string{"block_x", "block_y", "block_z"}, value); side >= 0 {
			r.BlockNames[side] = name
		} else if value == "block" && !t.plan.shaped() {
			r.BlockNames[0] = name
		}
	}
	for _, derived := range t.plan.workload.Derived {
		if name, value, _ := strings.Cut(derived, "="); !math.IsNaN(tuning.Number(value)) {
			r.Constants[name] = value
		}
	}
	return r
}

// curveOf describes the code at the winning values. Before those have been timed, it has only the untuned kernel's to go by.
func (t *tunedSweep) curveOf(k results.Kernel) (results.Values, results.Kernel) {
	k.Spec, k.Written, k.Macros, k.MacrosInHeaders = "", nil, nil, nil
	i := slices.IndexFunc(t.points, func(p *results.Point) bool { return p.Tuned == *t.tuner.Curve && p.Status == results.OK })
	if i < 0 {
		return cmp.Or(t.tuner.Best(), t.tuner.Points[0]).Tuned, k
	}
	p := t.points[i]
	code, fit := t.bound.codeOf(p.Base()), t.fits[p]
	k.Entry, k.SHA256, k.Threads, k.CodePerSize = code.Name, code.SHA256(), t.threads, t.bound.codePerSize(p.Base())
	k.Usage, k.LocalBytes, k.LargestBlock = fit.Usage, fit.LocalBytes, fit.LargestBlock
	k.Usage.DynamicSharedBytes = 0
	return p.Tuned, k
}
