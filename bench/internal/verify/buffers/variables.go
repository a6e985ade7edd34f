package buffers

import (
	"maps"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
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

// differingVariable names one that a size leaves unlike the kept size. Even a work queue's counter may be a result that the host reads, so only the spec exempts one.
func (c *Checker) differingVariable(p *results.Point, trial check.Trial) (name string, found bool) {
	sums := sumsOf(trial)
	if maps.Equal(sums, c.keptVariables) {
		return "", false
	}
	mayDiffer := c.job.Codes[c.job.Setups[p.Base()].Code].Unchecked
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(sums)), slices.Sorted(maps.Keys(c.keptVariables))) {
		isExempt := slices.ContainsFunc(mayDiffer, func(symbol string) bool { return signature.VariableName(symbol) == name })
		if sums[name] != c.keptVariables[name] && !isExempt {
			return name, true
		}
	}
	return "", false
}

// judgeVariables is judge for a size whose buffers are right.
func (c *Checker) judgeVariables(p *results.Point, trial check.Trial) (reason string, disputed bool) {
	name, found := c.differingVariable(p, trial)
	if !found {
		return "", false
	}
	values := difference{variable: name}
	if c.settled {
		return values.against(c.axis.Name(c.agreed[0])) + values.advice(), false
	}
	c.disputes = append(c.disputes, dispute{p, values})
	return "", true
}
