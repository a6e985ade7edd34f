package buffers

import (
	"maps"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// variableChecksums has a checksum for each __device__ variable that a launch changed. It goes by name, since a static one's symbol follows the compilation.
type variableChecksums map[string]uint64

func variableChecksumsOf(trial check.Trial) variableChecksums {
	sums := variableChecksums{}
	for _, v := range trial.Variables {
		sums[signature.VariableName(v.Symbol)] += v.Checksum
	}
	return sums
}

// compareVariables is compareSizes for a size whose buffers are right.
// Even a work queue's counter may be a result that the host reads, so only the spec exempts a variable.
func (c *Checker) compareVariables(p *results.Point, trial check.Trial) (reason string, disputed bool) {
	sums := variableChecksumsOf(trial)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(sums)), slices.Sorted(maps.Keys(c.keptVariableChecksums))) {
		mayDiffer := c.job.Codes[c.job.Setups[p.BlockAndTunedOnly()].CodeIndex].UncheckedVariables
		if sums[name] == c.keptVariableChecksums[name] || slices.Contains(lists.Map(mayDiffer, signature.VariableName), name) {
			continue
		}
		values := difference{variableName: name}
		if c.verdictsAreFinal {
			return values.textAgainst(c.axis.PointName(c.agreed[0])) + values.advice(), false
		}
		c.disputes = append(c.disputes, dispute{p, values})
		return "", true
	}
	return "", false
}
