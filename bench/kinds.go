package bench

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// This file has the kinds of launch that need more than a grid and a block: cooperative, in clusters, or with a stack or a heap.

// asCodeTells fills in what the workload leaves open.
func asCodeTells(l workload.Launch, code *compile.Code) (workload.Launch, error) {
	l.Cooperative = cmp.Or(l.Cooperative, new(code.Uses.SyncsGrid))
	switch required := code.RequiredCluster; {
	case required.X > 0 && l.Cluster.X > 0 && l.Cluster != required:
		return l, fmt.Errorf("%s requires a cluster of %s, not %s; leave `cluster` out", code.Name, required, l.Cluster)
	case required.X == 0 && l.Cluster.X == 0 && code.Uses.InClusters:
		return l, fmt.Errorf("%s must be launched in clusters, and its code does not give their size; add `cluster` to the spec, as in `cluster: 2`", code.Name)
	case required.X > 0:
		l.Cluster = required
	}
	return l, nil
}

// completed is asCodeTells for the kernel that is swept, whose grid grows to whole clusters.
func (b *binding) completed(c results.Configuration, l workload.Launch, code *compile.Code) (_ workload.Launch, err error) {
	switch w := b.plan.workload; {
	case w.Snapshot != nil && code.Uses.GridCountsClusters:
		return l, nil // its grid is already what the driver takes
	case w.InClusters != nil && code.RequiredCluster.X > 0:
		if l, err = b.plan.launchAt(c, code.RequiredCluster); err != nil {
			return l, err
		}
	}
	return asCodeTells(l, code)
}

func (s *sweep) Cooperative() bool { return s.bound.launches[s.bound.job.First].IsCooperative() }

// whyKindRefuses is empty if the point's grid suits a cooperative launch or its clusters, or needs to suit neither.
func (s *sweep) whyKindRefuses(p *results.Point) string {
	l, resident := s.bound.launches[p.Base()], int64(p.Occupancy.BlocksPerSM*s.device.SMs)
	switch {
	case l.Cluster.X > 0 && s.device.Limits.Major < 9:
		return "clusters need compute capability 9.0, and this GPU is " + s.device.Limits.Arch()
	case l.Cluster.X > 0 && !dim.Divides(l.Cluster, p.GridDim()):
		return fmt.Sprintf("its grid is not a whole number of clusters of %s blocks", l.Cluster)
	case l.IsCooperative() && p.Grid > resident:
		return fmt.Sprintf("a cooperative launch needs all %s resident at once, and this GPU holds %s", count.Of(p.Grid, "block"), count.Format(resident))
	}
	return ""
}

// faultHints names the keys that may cure a fault, of which the driver says only that it happened.
func (s *sweep) faultHints() (hints []string) {
	if s.replayed != nil || !slices.ContainsFunc(s.points, func(p *results.Point) bool { return p.Status == results.Fault }) {
		return nil
	}
	code := s.bound.codeOf(s.bound.job.First)
	if code.Uses.UnboundedStack {
		hints = append(hints, "the kernel is recursive or calls alloca, and may need more than its stack of "+count.Bytes(s.facts.StackBytes)+" a thread; raise `stack`")
	}
	if code.Uses.Allocates {
		hints = append(hints, "the kernel calls malloc, which returns null once its heap of "+count.Bytes(s.facts.HeapBytes)+" is used up; raise `heap`")
	}
	if code.Uses.SyncsGrid && !s.bound.launches[s.bound.job.First].IsCooperative() {
		hints = append(hints, "the kernel calls grid.sync(), which faults unless the launch is cooperative; leave `cooperative` out")
	}
	if code.PTX == "" {
		hints = append(hints, "a bare cubin does not show recursion or grid.sync(); if the kernel has them, set `stack` or `cooperative`")
	}
	return hints
}
