package build

import (
	"cmp"
	"fmt"

	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// withLaunchAttributesOf fills in what the workload leaves open.
func withLaunchAttributesOf(l workload.Launch, code *compile.Code) (workload.Launch, error) {
	l.Cooperative = cmp.Or(l.Cooperative, new(code.EntryProperties.SyncsGrid))
	switch required := code.RequiredCluster; {
	case required.X > 0 && l.Cluster.X > 0 && l.Cluster != required:
		return l, fmt.Errorf("%s requires a cluster of %s, not %s; leave `cluster` out", code.Name, required, l.Cluster)
	case required.X == 0 && l.Cluster.X == 0 && code.EntryProperties.InClusters:
		return l, fmt.Errorf("%s must be launched in clusters, and its code does not give their size; add `cluster` to the spec, as in `cluster: 2`", code.Name)
	case required.X > 0:
		l.Cluster = required
	}
	return l, nil
}

// withAttributesAndClusterGrid is withLaunchAttributesOf for the kernel that is swept, whose grid grows to whole clusters.
func withAttributesAndClusterGrid(b *Build, c results.Configuration, l workload.Launch, code *compile.Code) (_ workload.Launch, err error) {
	switch isFinal := b.Plan.Subject.GridIsFinal; {
	case isFinal != nil && isFinal(code):
		return l, nil
	case b.Plan.Workload.LaunchInClusters != nil && code.RequiredCluster.X > 0:
		if l, err = b.Plan.launchInClusters(c, code.RequiredCluster); err != nil {
			return l, err
		}
	}
	return withLaunchAttributesOf(l, code)
}
