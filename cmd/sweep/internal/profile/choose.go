package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

const minTimeSharePct = 1

// listAndPickKernels lists the kernels, and picks those to capture. The groups are in the order of their time.
func (p *profiler) listAndPickKernels(groups []*program.LaunchGroup) {
	largest, index, names := map[string]*program.LaunchGroup{}, map[string]int{}, map[string]int{}
	var kernels []results.ProgramKernel
	for _, g := range groups {
		if largest[g.Symbol] == nil {
			largest[g.Symbol], index[g.Symbol] = g, len(kernels)
			kernels = append(kernels, results.ProgramKernel{Name: signature.DemangledName(g.Symbol), Symbol: g.Symbol, SimilarLaunchesUS: g.TotalUS, Current: typicalLaunch(g)})
			names[kernels[len(kernels)-1].Name]++
		}
		k := &kernels[index[g.Symbol]]
		k.Launches, k.TotalUS = k.Launches+g.Launches, k.TotalUS+g.TotalUS
	}
	slices.SortStableFunc(kernels, func(a, b results.ProgramKernel) int { return cmp.Compare(b.TotalUS, a.TotalUS) })
	p.record.Kernels = kernels
	for i := range kernels {
		k := &kernels[i]
		if names[k.Name] > 1 { // overloads
			k.Name = signature.NameWithParameters(k.Symbol)
		}
		k.Status, k.Reason = p.whyNotCaptured(k)
		if k.Status == "" {
			k.Status, k.Reason = results.NotReplayed, "sweep was stopped before it got to this kernel"
			own := &pickedKernel{ProgramKernel: k, group: largest[k.Symbol]}
			own.otherProblemSizes, p.pickedKernels = own.pickOtherProblemSizes(groups, p.MaxProblemSizes), append(p.pickedKernels, own)
		}
	}
	if p.Match != nil && !slices.ContainsFunc(kernels, func(k results.ProgramKernel) bool { return p.Match.MatchString(k.Name) }) {
		p.record.Warnings = append(p.record.Warnings, "no kernel's name matches --match; profile.csv lists them all")
	}
}

func typicalLaunch(g *program.LaunchGroup) results.TimedLaunch {
	l := results.TimedLaunch{Grid: g.Typical.Grid, Block: g.Typical.Block, DynamicSharedBytes: g.Typical.SharedBytes}
	if g.TypicalUS > 0 {
		l.US = new(g.TypicalUS)
	}
	return l
}

func (p *profiler) whyNotCaptured(k *results.ProgramKernel) (results.KernelStatus, string) {
	switch {
	case p.Match != nil && !p.Match.MatchString(k.Name):
		return results.MinorKernel, "its name does not match --match"
	case k.Current.US == nil:
		return results.NotReplayed, "no launch of it was seen to end; find out whether it faults, with compute-sanitizer"
	case p.Match == nil && p.record.PctOfKernelTime(k.TotalUS) < minTimeSharePct:
		return results.MinorKernel, fmt.Sprintf("it has less than %d%% of the time; name it with --match", minTimeSharePct)
	case strings.HasPrefix(k.Name, "nccl"):
		return results.NotReplayed, "it is NCCL's, and waits for other GPUs; tune it with NCCL's own variables"
	case len(p.pickedKernels) == p.MaxKernels:
		return results.MinorKernel, "it is beyond --top"
	}
	return "", ""
}
