package profile

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// This file is for a line that launches several kernels, as a template or a wrapper does. One edit of it changes them all.

// kernelsOfSameLines returns the kernels that the lines of a group's launches lead to, and then those of their lines, and so on.
// It is nil if there is only one, if a line is not known, or if their blocks differ, since then no one edit is plain.
func (l kernelsByLine) kernelsOfSameLines(g *program.LaunchGroup) []program.KernelID {
	found := []program.KernelID{g.Kernel}
	for i := 0; i < len(found); i++ { // it grows as kernels are found
		for _, o := range l.launchPaths[found[i]] {
			if len(o.path) == 0 || o.path[0].File == "" || o.group.Typical.Block != g.Typical.Block {
				return nil
			}
			for id := range l.symbolsByFrame[o.path[0].Key()] {
				if !slices.ContainsFunc(l.launchPaths[id], func(other launchPath) bool { return len(other.path) > 0 && other.path[0].Key() == o.path[0].Key() }) {
					return nil // the line calls a function that launches it
				}
				if !slices.Contains(found, id) {
					found = append(found, id)
				}
			}
		}
	}
	if len(found) == 1 {
		return nil
	}
	return found
}

func (p *profiler) findKernelsOnSameLine() {
	for _, k := range p.pickedKernels {
		ids := p.lines.kernelsOfSameLines(k.group)
		if mates := lists.Filter(p.pickedKernels, func(other *pickedKernel) bool { return slices.Contains(ids, other.group.Kernel) }); len(mates) == len(ids) {
			k.kernelsOnSameLine = mates
		}
	}
}

// findJointCandidates puts one edit in the place of the kernels' own, where it saves more than those do together.
func (p *profiler) findJointCandidates() {
	for _, lead := range p.pickedKernels {
		mates := lead.kernelsOnSameLine
		if mates == nil || mates[0] != lead {
			continue
		}
		joint := lead.fastestAndNearest(p.jointCandidates(mates))
		apartUS := lists.Sum(mates, func(k *pickedKernel) float64 {
			return lists.Find(k.Candidates, func(c results.Candidate) bool { return c.Verdict == results.NotTried }).ReplaySavedUS
		})
		if len(joint) == 0 && apartUS == 0 {
			p.noteSharedLine(mates)
		}
		// One edit is less work than several, and its proof takes fewer runs.
		if len(joint) == 0 || p.record.PctOfKernelTime(apartUS-joint[0].ReplaySavedUS) >= results.MinGainPct/2.0 {
			continue
		}
		for _, k := range mates {
			k.Candidates, p.lines.editedAtLaunch[k.group.Kernel] = lists.Map(joint, k.ownPartOf), true
			p.lines.assignSites(k.ProgramKernel, k.group)
		}
	}
}

func (p *profiler) noteSharedLine(mates []*pickedKernel) {
	line := results.SharedLine{Line: p.lines.launchPaths[mates[0].group.Kernel][0].path[0].FileAndLine(), Kernels: len(mates)}
	if k := lists.Find(mates, func(k *pickedKernel) bool { return k.Status == results.BlockIsFixed || k.Status == results.NotReplayed }); k != nil {
		line.Obstacle = k.Name
	}
	if slices.ContainsFunc(mates, func(k *pickedKernel) bool { return k.Status == results.Swept }) {
		p.record.SharedLines = append(p.record.SharedLines, line)
	}
}

// isWorthReplayingForItsLine reports whether one edit would pay for the larger kernels of its line.
func (p *profiler) isWorthReplayingForItsLine(k *pickedKernel) bool {
	larger := lists.Filter(k.kernelsOnSameLine, func(mate *pickedKernel) bool { return !mate.pickedOnlyForSharedLine })
	return larger != nil && p.jointCandidates(larger) != nil
}

// jointCandidates are the launches that suit all of these kernels, and save enough in all. Some of the kernels may get slower.
func (p *profiler) jointCandidates(mates []*pickedKernel) (candidates []results.Candidate) {
	if slices.ContainsFunc(mates, func(k *pickedKernel) bool { return k.Status != results.Swept }) {
		return nil
	}
	lead := mates[0]
	for _, choice := range lead.timedChoices() {
		c, suitsAll, helps := results.Candidate{Launch: lead.Run.TimedRow(choice).Launch(), Verdict: results.NotTried}, choice.Formula.SizeArgument == 0, false
		for _, k := range mates {
			sizes, isTimed := k.ProblemSizesWith(choice)
			verdict, _ := k.whyNotTried(choice, p.lines.launchPaths[k.group.Kernel])
			// The line has one expression for the grid.
			followsAlike := choice.Block == k.Current.Block || k.capture.FirstSweep.Rule == lead.capture.FirstSweep.Rule
			suitsAll, helps = suitsAll && isTimed && verdict == results.NotTried && followsAlike, helps || helpsWithoutHarm(sizes)
			c.ReplaySavedUS += lists.Sum(sizes, results.ProblemSize.SavedUS)
		}
		if suitsAll && helps && p.record.PctOfKernelTime(c.ReplaySavedUS) >= results.MinGainPct {
			candidates = append(candidates, c)
		}
	}
	lead.sortBySavingAndSimplicity(candidates)
	return candidates
}

// ownPartOf is a joint candidate as one of its kernels has it.
func (k *pickedKernel) ownPartOf(c results.Candidate) results.Candidate {
	c.Launch = k.Run.TimedRow(c.Launch.Choice()).Launch()
	for i, mate := range k.kernelsOnSameLine {
		if mate == k {
			continue
		}
		if c.TogetherWith = append(c.TogetherWith, mate.Name); i == 0 {
			c.GainCountedFor = mate.Name
		}
	}
	return c
}
