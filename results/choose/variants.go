package choose

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/outputs"
)

// VariantComparison holds two kernels against each other on one problem, each at its own best configuration.
type VariantComparison struct {
	ProblemLabel string      `json:"problem"` // for people
	Faster       VariantSide `json:"faster"`
	Slower       VariantSide `json:"slower"`
	// GainPct is the share of the slower one's time that the faster one saves.
	GainPct float64 `json:"gain_pct"`
	Tied    bool    `json:"tied"`
	// SameOutput is nil if the records cannot tell.
	SameOutput *bool `json:"same_output"`
}

// VariantSide is one side of a VariantComparison.
type VariantSide struct {
	Kernel       string `json:"kernel"`
	ProblemIndex int    `json:"problem"` // its place in that kernel's
	Configuration
	FastestUS float64 `json:"us"`
}

type kernelOnProblem struct {
	kernel *Kernel
	*Problem
}

func (r kernelOnProblem) variantSide() VariantSide {
	return VariantSide{r.kernel.Name, r.index, r.Fastest.Configuration, r.Fastest.MeanUS}
}

// compareVariants takes kernels for variants if they share a problem and compute the same there. If the user has picked just two, they are anyway.
func compareVariants(kernels []*Kernel, picked bool) []VariantComparison {
	var all []kernelOnProblem
	for _, k := range kernels {
		for _, p := range k.Problems {
			all = append(all, kernelOnProblem{k, p})
		}
	}
	var pairs [][2]kernelOnProblem
	for _, rivals := range lists.GroupBy(all, func(r kernelOnProblem) string { return fmt.Sprint(r.GPU, "\n", r.Parameters, r.Cache, r.Timing) }) {
		var sets [][]kernelOnProblem
		for _, r := range rivals {
			// A capture runs on data of its own, so it joins no set.
			i := slices.IndexFunc(sets, func(set []kernelOnProblem) bool {
				return r.NewestRun.Capture().SavedDataName == "" && (picked && len(kernels) == 2 || seemToComputeSame(set[0].NewestRun, r.NewestRun))
			})
			if i < 0 {
				i, sets = len(sets), append(sets, nil)
			}
			sets[i] = append(sets[i], r)
		}
		for _, set := range sets {
			pairs = append(pairs, pairsIn(set)...)
		}
	}
	found := []VariantComparison{}
	for _, same := range lists.GroupBy(pairs, func(pair [2]kernelOnProblem) string { return strings.Join(pair[0].kernel.Parameters, " ") }) {
		problems := lists.Map(same, func(pair [2]kernelOnProblem) *Problem { return pair[0].Problem })
		for i, label := range labelsOf(problems) {
			faster, slower := same[i][0], same[i][1]
			found = append(found, VariantComparison{
				ProblemLabel: label, Faster: faster.variantSide(), Slower: slower.variantSide(), GainPct: 100 * (1 - faster.Fastest.MeanUS/slower.Fastest.MeanUS),
				Tied: tiedAcrossRuns(faster.Problem, slower.Problem), SameOutput: sameOutput(faster.NewestRun, slower.NewestRun),
			})
		}
	}
	return found
}

// pairsIn puts the faster of each first. Among many variants, it holds each only against the first.
func pairsIn(set []kernelOnProblem) (pairs [][2]kernelOnProblem) {
	const many = 8
	for i := 0; i < len(set) && (i == 0 || len(set) <= many); i++ {
		for _, other := range set[i+1:] {
			if other.Fastest.MeanUS < set[i].Fastest.MeanUS {
				pairs = append(pairs, [2]kernelOnProblem{other, set[i]})
			} else {
				pairs = append(pairs, [2]kernelOnProblem{set[i], other})
			}
		}
	}
	return pairs
}

// tiedAcrossRuns allows for both means' intervals, and for the difference between two cards of one model.
func tiedAcrossRuns(faster, slower *Problem) bool {
	noise := max(stats.TieMargin(faster.Fastest.MeanUS, max(faster.ResolutionUS, slower.ResolutionUS)), math.Hypot(faster.Fastest.ci95US, slower.Fastest.ci95US))
	if faster.NewestRun.Device.UUID != slower.NewestRun.Device.UUID {
		noise += stats.CardNoisePct / 100.0 * faster.Fastest.MeanUS
	}
	return slower.Fastest.MeanUS-faster.Fastest.MeanUS <= noise
}

// seemToComputeSame goes by the outputs, or where those cannot tell, by the bytes and the arithmetic that the specs state.
func seemToComputeSame(a, b *results.Run) bool {
	if same := sameOutput(a, b); same != nil {
		return *same
	}
	return a.Kernel.MinDRAMBytes+a.Kernel.FLOPs > 0 && a.Kernel.MinDRAMBytes == b.Kernel.MinDRAMBytes && a.Kernel.FLOPs == b.Kernel.FLOPs
}

func sameOutput(a, b *results.Run) *bool {
	if len(a.Outputs) == 0 || len(b.Outputs) == 0 || a.Settings.Seed != b.Settings.Seed {
		return nil
	}
	return new(slices.EqualFunc(a.Outputs, b.Outputs, func(x, y results.Output) bool { return x.WrittenElements > 0 && outputs.Agree(x, y) }))
}
