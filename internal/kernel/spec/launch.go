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
	sideSuffixes      = []string{"_x", "_y", "_z"}
	blockAndGridNames = []string{"block", "block_x", "block_y", "block_z", "grid", "grid_x", "grid_y", "grid_z"}
)

// gridFormulas is the part of a spec that decides the grid.
type gridFormulas struct {
	threads, grid, cluster several[specFormula]
	requiredCluster        dim.Dim // zero unless the code fixes one
}

func (f specFile) gridFormulas() gridFormulas {
	return gridFormulas{threads: f.Threads, grid: f.Grid, cluster: f.Cluster}
}

// evaluateCluster is zero for none.
func (g gridFormulas) evaluateCluster(sc *scope) dim.Dim {
	if len(g.cluster) == 0 {
		return g.requiredCluster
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

func (w *problem) launchOrRefusal(tuned map[string]string, block, cluster dim.Dim) (workload.Launch, error) {
	file, g := w.spec.file, w.spec.file.gridFormulas()
	g.requiredCluster = cluster
	sc := w.launchScope(g, &block, tuned)
	if broken := w.brokenConstraint(sc); broken != "" {
		return workload.Launch{Block: block, RefusedReason: "the spec requires " + broken}, nil
	}
	source, registerCap := w.Tuning.Apply(w.Source, tuned)
	launch, err := w.evaluateLaunch(sc, block, g.evaluateCluster(sc), file.SharedBytes, source)
	if err != nil {
		return workload.Launch{}, fmt.Errorf("%s: %w", w.spec.nameInErrors, err)
	}
	launch.Cooperative, launch.RegisterCap = file.Cooperative, registerCap
	return launch, nil
}

func (s *scope) evaluateGrid() dim.Dim {
	return dim.Of(int(s.valueOf("grid_x")), int(s.valueOf("grid_y")), int(s.valueOf("grid_z")))
}

func (w *problem) evaluateLaunch(sc *scope, block, cluster dim.Dim, shared specFormula, source workload.Source) (workload.Launch, error) {
	file := w.spec.file
	l := workload.Launch{
		Block: block, ThreadsWithWork: int64(sc.valueOf("threads")), Grid: sc.evaluateGrid(), Cluster: cluster,
		SharedBytes: int(sc.evaluateWhole("dynamic_shared", shared, 0, math.MaxInt32)), Source: workload.SubstituteNames(source, sc.valueTextOrName),
		TrafficBytes: sc.evaluateNonNegative("bytes", file.TrafficBytes), FLOPs: sc.evaluateNonNegative("flops", file.FLOPs),
	}
	if launched := sc.valueOf("grid") * sc.valueOf("block"); launched > 2*limit.Count {
		sc.failf("block %s would launch %.3g threads; choose a smaller problem", block, launched)
	}
	l.ThreadsWithWork = min(l.ThreadsWithWork, int64(l.Grid.Count())*int64(block.Count()))
	if l.MinThreadsForGrid = int64(max(0, l.Grid.X-max(1, cluster.X))*block.Count() + 1); max(len(file.Threads), len(file.Grid)) > 1 {
		l.MinThreadsForGrid = 1
		for i, blocks := range l.Grid.Sides() {
			l.MinThreadsForGrid *= int64(max(0, blocks-max(1, cluster.Sides()[i]))*block.Sides()[i] + 1)
		}
	}
	e := argumentEncoder{scope: sc}
	l.Arguments = lists.Map(file.Arguments, e.encode)
	for i := range w.Buffers {
		l.BufferLengths = append(l.BufferLengths, w.bufferLength(sc, i))
	}
	return l, sc.err
}

// launchScope holds the names that formulas may use. With no block, that leaves out those of the launch and those that are tuned.
func (w *problem) launchScope(g gridFormulas, block *dim.Dim, tuned map[string]string) *scope {
	sc := newScope(w.parameterValues)
	for _, d := range w.spec.file.Derived {
		sc.unevaluated[d.Name.Text] = func() float64 { return sc.evaluate(d.Name.Text, d.Value) }
	}
	side := func(what string, sides several[specFormula], i int) float64 {
		if i >= len(sides) {
			return 1
		}
		return float64(sc.evaluateWhole(what, sides[i], 1, limit.Count))
	}
	sc.unevaluated["threads"] = func() float64 {
		if len(g.threads) == 0 {
			return sc.valueOf("grid") * sc.valueOf("block")
		}
		return side("threads", g.threads, 0) * side("threads", g.threads, 1) * side("threads", g.threads, 2)
	}
	if block == nil {
		sc.forbiddenNames = w.tunedAndDependentNames
		return sc
	}
	w.setTunedValues(sc, tuned)
	sc.blockText, sc.values["block"] = block.String(), float64(block.Count())
	sc.unevaluated["grid"] = func() float64 { return sc.valueOf("grid_x") * sc.valueOf("grid_y") * sc.valueOf("grid_z") }
	for i, suffix := range sideSuffixes {
		sc.values["block"+suffix] = float64(block.Sides()[i])
		sc.unevaluated["grid"+suffix] = func() float64 {
			if len(g.grid) > 0 {
				return side("grid", g.grid, i)
			}
			blocks, cluster := side("threads", g.threads, i)/sc.valueOf("block"+suffix), float64(max(1, g.evaluateCluster(sc).Sides()[i]))
			if i >= len(g.threads) && cluster > 1 { // its blocks would all do the same work
				sc.failf("a cluster of %s has more sides than `threads`; give `threads` as many, or give a `grid`", g.evaluateCluster(sc))
			}
			if len(g.threads) == 1 && i == 0 {
				blocks = sc.valueOf("threads") / sc.valueOf("block")
			}
			return cluster * math.Ceil(math.Ceil(blocks)/cluster)
		}
	}
	return sc
}
