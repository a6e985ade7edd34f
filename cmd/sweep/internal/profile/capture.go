package profile

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/slug"
)

func (p *profiler) capture(ctx context.Context) error {
	if !p.budget.hasTimeForARun() {
		for _, k := range p.pickedKernels {
			k.Reason = budgetSpentReason
		}
		return nil
	}
	if len(p.pickedKernels) == 0 {
		return nil
	}
	parent := p.scratch.Path
	if p.KeepCaptures {
		parent = p.Out.Path
	}
	folder, err := store.MakeCapturesFolder(parent)
	if err != nil {
		return err
	}
	all := slices.Clone(p.pickedKernels)
	for _, k := range p.pickedKernels {
		all = append(all, k.otherProblemSizes...)
		k.folderName = unusedFolderName(signature.BaseName(k.Name), p.Out.Path, all)
	}
	for _, k := range p.pickedKernels {
		for _, other := range k.otherProblemSizes {
			other.folderName = unusedFolderName(k.folderName+"-grid-"+other.group.Typical.Grid.String(), p.Out.Path, all)
		}
	}
	groups := lists.Map(all, func(k *pickedKernel) *program.LaunchGroup { return k.group })
	if len(all) == len(p.pickedKernels) {
		p.countAndAnnounceRun("saving a launch of "+count.Of(len(all), "kernel"), 1+program.FewestProofRuns)
	} else {
		p.countAndAnnounceRun(fmt.Sprintf("saving %d launches of %s", len(all), count.Of(len(p.pickedKernels), "kernel")), 1+program.FewestProofRuns)
	}
	allowance := p.budget.savingAllowance()
	outcome, err := p.program.PauseAtTypicalLaunches(groups, func(g *program.LaunchGroup, paused *program.Paused) {
		place, began := slices.Index(groups, g), time.Now()
		k, waitingAhead := all[place], lists.Count(all[:place], func(other *pickedKernel) bool { return other.capture == nil && !other.captureFailed })
		if err := p.saveCapture(ctx, k, paused, filepath.Join(folder, k.folderName), allowance.bytesFor(waitingAhead)); err != nil {
			k.Reason, k.captureFailed = err.Error(), true
		} else {
			allowance.saved++
		}
		allowance.spent += time.Since(began)
	})
	p.captureOutcome, p.record.CaptureRun = outcome, runOf(outcome, false)
	for _, k := range all {
		switch {
		case k.capture != nil:
			k.capture.AddOtherArgumentSets(k.group.ExtremeArguments)
		case k.captureFailed:
		case err != nil:
			k.Reason = "the second run could not be made: " + err.Error()
		case ctx.Err() == nil:
			k.Reason = "the second run did not make the launch that was chosen from the first; make the program repeat itself, as with a fixed seed"
		}
	}
	return err
}

// unusedFolderName is a folder's that nothing has, even where a file system ignores the letters' case.
func unusedFolderName(wanted, dir string, all []*pickedKernel) string {
	stem := strings.ReplaceAll(slug.Of(wanted), ".", "_")
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprintf("%s-%d", stem[:min(len(stem), 90)], n) {
		if store.IsMissing(filepath.Join(dir, name)) && store.IsMissing(filepath.Join(dir, store.CapturesFolder, name)) &&
			!slices.ContainsFunc(all, func(k *pickedKernel) bool { return strings.EqualFold(k.folderName, name) }) {
			return name
		}
	}
}

func (p *profiler) saveCapture(ctx context.Context, k *pickedKernel, paused *program.Paused, dir string, bytesInBudget int64) error {
	if ctx.Err() != nil {
		return nil
	} else if bytesInBudget <= 0 {
		return errors.New(budgetSpentReason)
	}
	device, err := p.runner.Device(ctx, paused.UUID)
	if err != nil {
		return fmt.Errorf("it runs on a GPU that sweep cannot use (%w); give sweep the program's CUDA_VISIBLE_DEVICES", err)
	}
	// No work that is queued can take much longer than the whole first run did.
	if err := paused.WaitUntilIdle(5*time.Second + p.rankingOutcome.WallTime()); err != nil {
		return err
	}
	c := &capture.Capture{Dir: dir, Symbol: k.Symbol, Launch: paused.Geometry, Attributes: paused.Attributes, LaunchInProgramUS: k.group.TypicalUS}
	if paused.HasCreatedTextures {
		c.NotCaptured = "textures or surfaces"
	}
	options := capture.SaveOptions{
		MemoryLimits: capture.MemoryLimits{AllowedBytes: p.MaxCaptureBytes, GPUBytes: device.MemoryBytes, BytesInBudget: bytesInBudget},
		Arch:         compile.Arch(device.Limits), Code: &p.code, KeepUnreadPointers: p.KeepCaptures,
	}
	if !p.KeepCaptures { // an edited kernel may use more
		options.FindPoolParts = func(launch capture.PoolLaunch) ([]capture.Span, error) { return bench.FindPoolParts(paused, launch) }
	}
	if err := c.SaveLaunch(paused, options); err != nil {
		return err
	}
	k.capture, k.gpuUUID, k.registers, k.sharedLimitBytes = c, device.UUID, paused.Registers, paused.SharedLimitBytes
	return nil
}
