package spec

import (
	"fmt"
	"math"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
)

var (
	sideSuffixes = []string{"_x", "_y", "_z"}
	blockNames   = []string{"block", "block_x", "block_y", "block_z", "grid", "grid_x", "grid_y", "grid_z"}
)

// geometry is the part of a spec that decides the grid.
type geometry struct {
	threads, grid, cluster several[specFormula]
	codesCluster           dim.Dim // zero unless the code fixes one
}

func (f specFile) geometry() geometry {
	return geometry{threads: f.Threads, grid: f.Grid, cluster: f.Cluster}
}

// clusterIn is zero for none.
func (g geometry) clusterIn(sc *scope) dim.Dim {
	if len(g.cluster) == 0 {
		return g.codesCluster
	}
	return dim.Of(lists.Map(g.cluster, func(side specFormula) int { return int(sc.evaluateWhole("cluster", side, 1, limit.ClusterSide)) })...)
}

// brokenConstraint is empty if all hold. It is also empty after an error, which the scope keeps.
func (w *problem) brokenConstraint(sc *scope) string {
	for _, constraint := range w.spec.file.Constraints {
		if sc.evaluate("the constraint", constraint) == 0 && sc.err == nil {
			return constraint.Text
		}
	}
	return ""
}

func (w *problem) launchIfAllowed(tuned map[string]string, block, cluster dim.Dim) (workload.Launch, error) {
	file, g := w.spec.file, w.spec.file.geometry()
	g.codesCluster = cluster
	sc := w.scope(g, &block, tuned)
	if broken := w.brokenConstraint(sc); broken != "" {
		return workload.Launch{Block: block, Refused: "the spec requires " + broken}, nil
	}
	source, registerCap := w.Tuning.Apply(w.Source, tuned)
	launch, err := w.evaluateLaunch(sc, block, g.clusterIn(sc), file.Shared, source)
	if err != nil {
		return workload.Launch{}, fmt.Errorf("%s: %w", w.spec.origin, err)
	}
	launch.Cooperative, launch.RegisterCap = file.Cooperative, registerCap
	return launch, nil
}

func (s *scope) grid() dim.Dim {
	return dim.Of(int(s.get("grid_x")), int(s.get("grid_y")), int(s.get("grid_z")))
}

func (w *problem) evaluateLaunch(sc *scope, block, cluster dim.Dim, shared specFormula, source workload.Source) (workload.Launch, error) {
	file := w.spec.file
	l := workload.Launch{
		Block: block, Threads: int64(sc.get("threads")), Grid: sc.grid(), Cluster: cluster,
		SharedBytes: int(sc.evaluateWhole("dynamic_shared", shared, 0, math.MaxInt32)), Source: workload.Substitute(source, sc.valueTextOrName),
		Bytes: sc.evaluateNonNegative("bytes", file.Bytes), FLOPs: sc.evaluateNonNegative("flops", file.FLOPs),
	}
	if launched := sc.get("grid") * sc.get("block"); launched > 2*limit.Count {
		sc.failf("block %s would launch %.3g threads; choose a smaller problem", block, launched)
	}
	l.Threads = min(l.Threads, int64(l.Grid.Count())*int64(block.Count()))
	if l.FewestThreads = int64(max(0, l.Grid.X-max(1, cluster.X))*block.Count() + 1); max(len(file.Threads), len(file.Grid)) > 1 {
		l.FewestThreads = 1
		for i, blocks := range l.Grid.Sides() {
			l.FewestThreads *= int64(max(0, blocks-max(1, cluster.Sides()[i]))*block.Sides()[i] + 1)
		}
	}
	e := encoder{scope: sc}
	l.Arguments = lists.Map(file.Arguments, e.value)
	for i := range w.Buffers {
		l.Lengths = append(l.Lengths, w.length(sc, i))
	}
	return l, sc.err
}

// scope holds the names that formulas may use. With no block, that leaves out those of the launch and those that are tuned.
func (w *problem) scope(g geometry, block *dim.Dim, tuned map[string]string) *scope {
	sc := newScope(w.values)
	for _, d := range w.spec.file.Derived {
		sc.pending[d.Name.Text] = func() float64 { return sc.evaluate(d.Name.Text, d.Value) }
	}
	side := func(what string, sides several[specFormula], i int) float64 {
		if i >= len(sides) {
			return 1
		}
		return float64(sc.evaluateWhole(what, sides[i], 1, limit.Count))
	}
	sc.pending["threads"] = func() float64 {
		if len(g.threads) == 0 {
			return sc.get("grid") * sc.get("block")
		}
		return side("threads", g.threads, 0) * side("threads", g.threads, 1) * side("threads", g.threads, 2)
	}
	if block == nil {
		sc.varying = w.varying
		return sc
	}
	w.setTuned(sc, tuned)
	sc.block, sc.values["block"] = block.String(), float64(block.Count())
	sc.pending["grid"] = func() float64 { return sc.get("grid_x") * sc.get("grid_y") * sc.get("grid_z") }
	for i, suffix := range sideSuffixes {
		sc.values["block"+suffix] = float64(block.Sides()[i])
		sc.pending["grid"+suffix] = func() float64 {
			if len(g.grid) > 0 {
				return side("grid", g.grid, i)
			}
			blocks, cluster := side("threads", g.threads, i)/sc.get("block"+suffix), float64(max(1, g.clusterIn(sc).Sides()[i]))
			if i >= len(g.threads) && cluster > 1 { // its blocks would all do the same work
				sc.failf("a cluster of %s has more sides than `threads`; give `threads` as many, or give a `grid`", g.clusterIn(sc))
			}
			if len(g.threads) == 1 && i == 0 {
				blocks = sc.get("threads") / sc.get("block")
			}
			return cluster * math.Ceil(math.Ceil(blocks)/cluster)
		}
	}
	return sc
}
