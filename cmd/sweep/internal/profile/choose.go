package profile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// Kernels are picked until they have this share of the time in the program's own, and beyond that while each has the second share of all the time.
const examinedSharePct, minTimeSharePct = 95, 1

var tooLittleTimeReason = fmt.Sprintf("it has less than %d%% of the time; name it with --match", minTimeSharePct)

// largestGroups has each kernel's group with the most time, by its symbol. The groups are in the order of their time.
func largestGroups(groups []*program.LaunchGroup) map[string]*program.LaunchGroup {
	largest := map[string]*program.LaunchGroup{}
	for _, g := range slices.Backward(groups) {
		largest[g.Symbol] = g
	}
	return largest
}

func (p *profiler) listKernels(groups []*program.LaunchGroup) {
	index, names := map[string]int{}, map[string]int{}
	var kernels []results.ProgramKernel
	for _, g := range groups {
		if _, isListed := index[g.Symbol]; !isListed {
			owner := g.Owner()
			index[g.Symbol], kernels = len(kernels), append(kernels, results.ProgramKernel{
				Name: signature.DemangledName(g.Symbol), Symbol: g.Symbol, SimilarLaunchesUS: g.TotalUS, Current: typicalLaunch(g), Library: owner.Library, LaunchedBy: owner.LaunchedBy,
			})
			names[kernels[len(kernels)-1].Name]++
		}
		k := &kernels[index[g.Symbol]]
		k.Launches, k.TotalUS = k.Launches+g.Launches, k.TotalUS+g.TotalUS
	}
	slices.SortStableFunc(kernels, func(a, b results.ProgramKernel) int { return cmp.Compare(b.TotalUS, a.TotalUS) })
	for i := range kernels {
		if k := &kernels[i]; names[k.Name] > 1 { // overloads
			k.Name = signature.NameWithParameters(k.Symbol)
		}
	}
	p.record.Kernels = kernels
}

func typicalLaunch(g *program.LaunchGroup) results.TimedLaunch {
	l := results.TimedLaunch{Grid: g.Typical.Grid, Block: g.Typical.Block, DynamicSharedBytes: g.Typical.SharedBytes}
	if g.TypicalUS > 0 {
		l.US = new(g.TypicalUS)
	}
	return l
}

// pickKernels picks those to capture, the most promising first, and says why of the rest.
func (p *profiler) pickKernels(groups []*program.LaunchGroup) {
	largest, kernels, pickedUS := largestGroups(groups), p.record.Kernels, 0.0
	pick := func(k *results.ProgramKernel, isWanted bool) {
		if k.Status, k.Reason = p.whyNotCaptured(k, isWanted); k.Status == "" {
			k.Status, k.Reason = results.NotReplayed, "sweep was stopped before it got to this kernel"
			own := &pickedKernel{ProgramKernel: k, group: largest[k.Symbol]}
			own.otherProblemSizes, p.pickedKernels = own.pickOtherProblemSizes(groups, p.MaxProblemSizes), append(p.pickedKernels, own)
			pickedUS += k.TotalUS
		}
	}
	ownUS := lists.Sum(lists.Filter(kernels, func(k results.ProgramKernel) bool { return k.Library == "" }), func(k results.ProgramKernel) float64 { return k.TotalUS })
	for i := range kernels {
		pick(&kernels[i], 100*pickedUS < examinedSharePct*ownUS || p.record.PctOfKernelTime(kernels[i].TotalUS) >= minTimeSharePct)
	}
	// An edit of a line must suit the least of the kernels that it launches too.
	sharesALine := map[program.KernelID]bool{}
	for _, k := range p.pickedKernels {
		for _, id := range p.lines.kernelsOfSameLines(k.group) {
			sharesALine[id] = true
		}
	}
	forThemselves := len(p.pickedKernels)
	for i := range kernels {
		if k := &kernels[i]; k.Status == results.MinorKernel && sharesALine[largest[k.Symbol].Kernel] {
			pick(k, true)
		}
	}
	for _, k := range p.pickedKernels[forThemselves:] {
		k.pickedOnlyForSharedLine = true
	}
	p.findKernelsOnSameLine()
	if p.Match != nil && !slices.ContainsFunc(kernels, func(k results.ProgramKernel) bool { return p.Match.MatchString(k.Name) }) {
		p.record.Warnings = append(p.record.Warnings, "no kernel's name matches --match; profile.csv lists them all")
	}
}

// whyNotCaptured is told whether the kernel's time, or its line, speaks for it.
func (p *profiler) whyNotCaptured(k *results.ProgramKernel, isWanted bool) (results.KernelStatus, string) {
	switch {
	case p.Match != nil && !p.Match.MatchString(k.Name):
		return results.MinorKernel, "its name does not match --match"
	case p.Match == nil && k.Library != "":
		return results.MinorKernel, "it is " + k.Library + "'s, which chooses its launch; name it with --match"
	case k.Current.US == nil:
		return results.NotReplayed, "no launch of it was seen to end; find out whether it faults, with compute-sanitizer"
	case p.Match == nil && !isWanted:
		return results.MinorKernel, tooLittleTimeReason
	case k.Library == "NCCL":
		return results.NotReplayed, "it is NCCL's, and waits for other GPUs; tune it with NCCL's own variables"
	case len(p.pickedKernels) == p.MaxKernels:
		return results.MinorKernel, "it is beyond --top"
	}
	return "", ""
}
