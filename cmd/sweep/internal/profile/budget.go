package profile

import (
	"cmp"
	"fmt"
	"time"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// The default budget is this long, and this many of the program's runs.
const defaultBudgetTime, defaultBudgetRuns = 30 * time.Second, 20

// budget divides a profile's time among its stages.
type budget struct {
	total, runTime time.Duration
	deadline       time.Time
	keepsProofTime bool
}

// newBudget follows the first run. asked is 0 for the default.
func newBudget(started time.Time, asked, runTime time.Duration, proves bool) budget {
	const reportTime = 300 * time.Millisecond
	total := cmp.Or(asked, (defaultBudgetTime + defaultBudgetRuns*runTime).Round(time.Second))
	return budget{total: total, runTime: runTime, deadline: started.Add(total - reportTime), keepsProofTime: proves}
}

func (b budget) hasTimeForARun() bool { return time.Until(b.deadline) > b.runTime }

// timeBeforeProof is what is left after so many more runs, less the proof's part. If no proof would fit, it gets none.
func (b budget) timeBeforeProof(runs int) time.Duration {
	const leastUsefulTime, usualProofRuns = 500 * time.Millisecond, program.FewestProofRuns + 2 // for a whole trial, and for the pauses
	left, forProof := time.Until(b.deadline)-time.Duration(runs)*b.runTime, usualProofRuns*b.runTime
	if !b.keepsProofTime || left < forProof+leastUsefulTime {
		return left
	}
	return left - max(forProof, left/3)
}

// savingAllowance is the time that the second run may spend on saving launches.
type savingAllowance struct {
	total, spent time.Duration
	saved        int
}

func (b budget) savingAllowance() savingAllowance {
	return savingAllowance{total: b.timeBeforeProof(1) / 2}
}

// bytesFor keeps time for the more promising launches that are still to come, since the program decides in which order they do.
func (a savingAllowance) bytesFor(waitingAhead int) int64 {
	const bytesPerSecond = 1e9
	kept := a.spent / time.Duration(max(a.saved, 1)) * time.Duration(waitingAhead)
	return int64((a.total - a.spent - kept).Seconds() * bytesPerSecond)
}

// replayEfforts divides a tenth of the budget among launches by their time in the program. Even the least gets enough for a few sizes.
func (b budget) replayEfforts(launches []*pickedKernel, record *results.Profile) {
	const partOfBudget, leastTime = 10, 100 * time.Millisecond
	pool := min(b.total/partOfBudget, b.timeBeforeProof(0)/2)
	allUS := lists.Sum(launches, func(k *pickedKernel) float64 { return k.group.TotalUS })
	for _, k := range launches {
		k.effort = workload.Effort{
			Time:          max(leastTime, time.Duration(float64(pool)*k.group.TotalUS/allUS)),
			LaunchTime:    time.Duration(k.group.TypicalUS * float64(time.Microsecond)),
			MinUsefulGain: results.MinGainPct / record.PctOfKernelTime(k.group.TotalUS),
		}
	}
}

// timeLeftPhrase is empty for a wait that is not worth a word. The stages may need less than they expect, and never get more than the budget.
func (b budget) timeLeftPhrase(expected time.Duration) string {
	const shortestWait = 5 * time.Second
	if left := min(expected, time.Until(b.deadline)); left >= shortestWait {
		return fmt.Sprintf(" (about %v left)", left.Round(time.Second))
	}
	return ""
}

const budgetSpentReason = "the budget was spent before it was reached; raise --budget"

// warnOfUnreachedKernels follows the replays.
func (p *profiler) warnOfUnreachedKernels() {
	unreached := lists.Filter(p.pickedKernels, func(k *pickedKernel) bool { return k.Reason == budgetSpentReason })
	if us := lists.Sum(unreached, func(k *pickedKernel) float64 { return k.TotalUS }); unreached != nil {
		p.record.Warnings = append(p.record.Warnings, fmt.Sprintf("the budget of %v did not reach %s, with %.0f%% of the GPU time; raise --budget",
			p.budget.total, count.Of(len(unreached), "kernel"), p.record.PctOfKernelTime(us)))
	}
}
