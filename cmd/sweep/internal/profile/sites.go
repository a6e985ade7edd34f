package profile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/program/callsite"
	"github.com/blocksweep/blocksweep/results"
)

// launchPath is some launches of one kernel, and the user's calls that led to them.
type launchPath struct {
	group                 *program.LaunchGroup
	caller                *program.Caller
	path                  []callsite.Frame // innermost first; empty if none is known
	shareOfCallerLaunches float64          // of the caller's launches, where its stack fits several paths
}

// kernelsByLine knows which kernels each line of the program leads to.
type kernelsByLine struct {
	launchPaths    map[program.KernelID][]launchPath
	symbolsByFrame map[string]map[program.KernelID]string // by a frame's key: their symbols
	// editedAtLaunch has the kernels whose edit is of a line that they share.
	editedAtLaunch map[program.KernelID]bool
	names          map[string]string // in the profile, by symbol
}

func indexKernelsByLine(groups []*program.LaunchGroup, paths func(stack []callsite.Address, symbol string) [][]callsite.Frame) kernelsByLine {
	l := kernelsByLine{map[program.KernelID][]launchPath{}, map[string]map[program.KernelID]string{}, map[program.KernelID]bool{}, map[string]string{}}
	for _, g := range groups {
		for _, caller := range g.Callers {
			found := [][]callsite.Frame{nil}
			if !caller.IsFromKnownLibrary() {
				found = paths(caller.Stack, g.Symbol)
			}
			for _, path := range found {
				l.add(launchPath{g, caller, path, 1 / float64(len(found))})
			}
		}
	}
	return l
}

func (l kernelsByLine) add(o launchPath) {
	l.launchPaths[o.group.Kernel] = append(l.launchPaths[o.group.Kernel], o)
	for _, frame := range o.path {
		if l.symbolsByFrame[frame.Key()] == nil {
			l.symbolsByFrame[frame.Key()] = map[program.KernelID]string{}
		}
		l.symbolsByFrame[frame.Key()][o.group.Kernel] = o.group.Symbol
	}
}

// lineToEdit returns the line to edit: the launch's own, or if that launches other kernels too, the nearest caller that does not.
// It is false if there is no such caller. The frame is zero where nothing is known.
func (l kernelsByLine) lineToEdit(o launchPath) (callsite.Frame, bool) {
	if len(o.path) == 0 {
		return callsite.Frame{}, true
	}
	if l.editedAtLaunch[o.group.Kernel] {
		return o.path[0], true
	}
	if i := slices.IndexFunc(o.path, func(f callsite.Frame) bool { return len(l.symbolsByFrame[f.Key()]) == 1 }); i >= 0 {
		return o.path[i], true
	}
	// With no lines, the frames may be the runtime's own.
	return o.path[0], o.path[0].File == ""
}

// launchesChangedByEdit returns the launches that an edit of a group's block changes: all that come from the lines that launch the kernel with that block.
// It is false if one of those lines cannot be edited for this kernel alone.
func (l kernelsByLine) launchesChangedByEdit(g *program.LaunchGroup) (origins []launchPath, isAlone bool) {
	places, isAlone := map[string]bool{}, true
	for _, o := range l.launchPaths[g.Kernel] {
		if frame, ok := l.lineToEdit(o); o.group.Typical.Block == g.Typical.Block {
			places[frame.Key()], isAlone = len(o.path) > 0, isAlone && ok
		}
	}
	for _, o := range l.launchPaths[g.Kernel] {
		passesOne := slices.ContainsFunc(o.path, func(f callsite.Frame) bool { return places[f.Key()] })
		if passesOne || o.group.Typical.Block == g.Typical.Block {
			origins = append(origins, o)
		}
	}
	return origins, isAlone
}

// otherBlocksReplacedByEdit returns those that an edit of a group's block takes the place of too.
func (l kernelsByLine) otherBlocksReplacedByEdit(g *program.LaunchGroup) (blocks []results.Dim) {
	edited, _ := l.launchesChangedByEdit(g)
	for _, o := range edited {
		if block := o.group.Typical.Block; block != g.Typical.Block && !slices.Contains(blocks, block) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// sites lists a kernel's lines by their time.
func (l kernelsByLine) sites(g *program.LaunchGroup) []results.Site {
	edited, _ := l.launchesChangedByEdit(g)
	byPlace := map[string]*results.Site{}
	for _, o := range l.launchPaths[g.Kernel] {
		if len(o.path) == 0 {
			continue
		}
		frame, _ := l.lineToEdit(o)
		key := cmp.Or(frame.FileAndLine(), frame.Function)
		if byPlace[key] == nil {
			byPlace[key] = &results.Site{Line: frame.FileAndLine(), Function: frame.Function}
		}
		site := byPlace[key]
		site.Launches, site.TotalUS = site.Launches+int64(o.shareOfCallerLaunches*float64(o.caller.Launches)+0.5), site.TotalUS+o.shareOfCallerLaunches*o.caller.TotalUS
		site.NeedsEdit = site.NeedsEdit || slices.ContainsFunc(edited, func(e launchPath) bool { return e.caller == o.caller })
		for kernel, symbol := range l.symbolsByFrame[o.path[0].Key()] {
			if kernel != g.Kernel && o.path[0].File != "" {
				site.CommonLaunchLine, site.OtherKernels = o.path[0].FileAndLine(), append(site.OtherKernels, l.names[symbol])
			}
		}
		site.OtherKernels = lists.SortedDistinct(site.OtherKernels)
	}
	sites := lists.Map(slices.Sorted(maps.Keys(byPlace)), func(key string) results.Site { return *byPlace[key] })
	slices.SortStableFunc(sites, func(a, b results.Site) int { return cmp.Compare(b.TotalUS, a.TotalUS) })
	return sites
}

func (l kernelsByLine) assignSites(k *results.ProgramKernel, largest *program.LaunchGroup) {
	if k.Sites = l.sites(largest); len(k.Sites) > 0 {
		k.MainSiteLine = k.Sites[0].Line
	}
}

// assignLaunchSites gives each kernel its lines.
func assignLaunchSites(kernels []results.ProgramKernel, groups []*program.LaunchGroup) kernelsByLine {
	var finder callsite.Finder
	l, largest := indexKernelsByLine(groups, finder.CallPaths), largestGroups(groups)
	for _, k := range kernels {
		l.names[k.Symbol] = k.Name
	}
	for i := range kernels {
		l.assignSites(&kernels[i], largest[kernels[i].Symbol])
	}
	return l
}
