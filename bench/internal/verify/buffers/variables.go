package buffers

import (
	"maps"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// variableSums has a checksum for each __device__ variable that a launch changed. It goes by name, since a static one's symbol follows the compilation.
type variableSums map[string]uint64

func sumsOf(trial check.Trial) variableSums {
	sums := variableSums{}
	for _, v := range trial.Variables {
		sums[signature.VariableName(v.Symbol)] += v.Checksum
	}
	return sums
}

// judgeVariables is judge for a size whose buffers are right.
// Even a work queue's counter may be a result that the host reads, so only the spec exempts a variable.
func (c *Checker) judgeVariables(p *results.Point, trial check.Trial) (reason string, disputed bool) {
	sums := sumsOf(trial)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(sums)), slices.Sorted(maps.Keys(c.keptVariables))) {
		mayDiffer := c.job.Codes[c.job.Setups[p.Base()].Code].Unchecked
		if sums[name] == c.keptVariables[name] || slices.Contains(lists.Map(mayDiffer, signature.VariableName), name) {
			continue
		}
		values := difference{variable: name}
		if c.settled {
			return values.against(c.axis.Name(c.agreed[0])) + values.advice(), false
		}
		c.disputes = append(c.disputes, dispute{p, values})
		return "", true
	}
	return "", false
}
