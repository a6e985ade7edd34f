package profile

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/program/callsite"
	"github.com/blocksweep/blocksweep/results"
)

// launched is a kernel's launches from some lines, the innermost first.
func launched(kernel string, block int, us float64, lines ...uint64) *program.LaunchGroup {
	caller := &program.Caller{Tally: program.Tally{Launches: 1, TotalUS: us}}
	for _, line := range lines {
		caller.Stack = append(caller.Stack, callsite.Address{Module: "app", ReturnAddress: line})
	}
	g := &program.LaunchGroup{Kernel: program.KernelID(kernel[0]), Symbol: kernel, Callers: []*program.Caller{caller}}
	g.Typical.Block = dim.Of(block)
	return g
}

func sitesOfFirst(groups ...*program.LaunchGroup) (sites []results.Site, isAlone bool) {
	l := indexKernelsByLine(groups, func(stack []callsite.Address, _ string) [][]callsite.Frame {
		var path []callsite.Frame
		for _, at := range stack {
			path = append(path, callsite.Frame{Address: at, File: "a.cu", Line: int(at.ReturnAddress)})
		}
		return [][]callsite.Frame{path}
	})
	_, isAlone = l.launchesChangedByEdit(groups[0])
	for _, g := range groups {
		l.names[g.Symbol] = g.Symbol
	}
	return l.sites(groups[0]), isAlone
}

func TestLinesAreListedByTheirTime(t *testing.T) {
	sites, isAlone := sitesOfFirst(launched("a", 64, 10, 1, 9), launched("a", 64, 50, 2, 9), launched("a", 32, 20, 3, 9), launched("a", 32, 5, 1, 8))
	assert.True(t, isAlone)
	assert.Equal(t, []results.Site{
		{Line: "a.cu:2", Launches: 1, TotalUS: 50, NeedsEdit: true},
		{Line: "a.cu:3", Launches: 1, TotalUS: 20},
		{Line: "a.cu:1", Launches: 2, TotalUS: 15, NeedsEdit: true},
	}, sites)
}

func TestAWrappersLineIsNeverTheEdit(t *testing.T) {
	sites, isAlone := sitesOfFirst(launched("a", 64, 10, 1, 5, 9), launched("b", 64, 10, 1, 6, 9))
	assert.True(t, isAlone)
	assert.Equal(t, []results.Site{{Line: "a.cu:5", Launches: 1, TotalUS: 10, CommonLaunchLine: "a.cu:1", OtherKernels: []string{"b"}, NeedsEdit: true}}, sites)

	_, isAlone = sitesOfFirst(launched("a", 64, 10, 1, 5), launched("b", 64, 10, 1, 5))
	assert.False(t, isAlone)
}
