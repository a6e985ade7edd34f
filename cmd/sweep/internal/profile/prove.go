package profile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/report"
)

// editToProve is nil for a kernel that has no candidate left to try.
func (k *pickedKernel) editToProve(l kernelsByLine) *program.Edit {
	e := &program.Edit{KernelName: k.Name, Kernel: k.group.Kernel, OriginalBlock: k.Current.Block, Capture: k.capture, ReplayRun: k.Run}
	for i := range k.Candidates {
		if k.Candidates[i].Verdict == results.NotTried {
			e.Candidates = append(e.Candidates, &k.Candidates[i])
		}
	}
	if e.Candidates == nil {
		return nil
	}
	e.Rule = k.capture.FirstSweep.Rule
	edited, _ := l.launchesChangedByEdit(k.group)
	for _, o := range edited {
		if !slices.Contains(e.Callers, o.caller) {
			e.Callers = append(e.Callers, o.caller)
		}
	}
	return e
}

// prove takes the largest gain first, so that the smaller ones are measured against less time.
func (p *profiler) prove(ctx context.Context) error {
	request := program.ProofRequest{RankingRun: p.rankingOutcome, SavingRun: p.captureOutcome, AnnounceRun: p.countAndAnnounceRun, Deadline: p.budget.deadline}
	kernels := map[*program.Edit]*pickedKernel{}
	for _, k := range p.pickedKernels {
		e := k.editToProve(p.lines)
		if e == nil || e.Candidates[0].GainCountedFor != "" {
			continue
		}
		request.Edits, kernels[e] = append(request.Edits, e), k
		if e.Candidates[0].TogetherWith != nil {
			for _, mate := range k.kernelsOnSameLine[1:] {
				sibling := mate.editToProve(p.lines)
				e.OthersOnSameLine, kernels[sibling] = append(e.OthersOnSameLine, sibling), mate
			}
		}
	}
	if !p.ProveInProgram || len(request.Edits) == 0 {
		return nil
	}
	slices.SortStableFunc(request.Edits, func(a, b *program.Edit) int {
		return cmp.Compare(b.Candidates[0].ReplaySavedUS, a.Candidates[0].ReplaySavedUS)
	})
	p.Note(fmt.Sprintf("sweep: proving a new launch for %s in the program, whose output is now compared and not shown", count.Of(len(kernels), "kernel")))
	proof, last, err := bench.Prove(ctx, p.program, request)
	if p.record.Proof = &proof; last != nil {
		p.record.ConfirmationRun = runOf(*last, true)
		p.record.ConfirmationRun.KernelUS = new(last.Busy.BusyUS())
	}
	for _, k := range kernels {
		if advice := k.Advice(); advice != nil {
			k.setBestLaunch(advice.Launch.Choice())
			k.Confirmed = &results.ConfirmedTiming{Launches: k.Launches, ReplacedLaunches: advice.Checks.ChangedLaunches, TotalUS: max(0, k.TotalUS-k.PartOfGain()*advice.Gain.SavedUS())}
		}
	}
	return err
}

// fillInReasons gives each swept kernel the reason that its row in the table has.
func (p *profiler) fillInReasons() {
	for _, k := range p.pickedKernels {
		if k.Status == results.Swept {
			k.Reason = report.SweptKernelReason(p.record, k.ProgramKernel)
		}
		k.Reason = p.hideScratchPath(k.Reason)
		for i := range k.Candidates {
			k.Candidates[i].Detail = p.hideScratchPath(k.Candidates[i].Detail)
		}
	}
}
