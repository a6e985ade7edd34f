package choose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// setAssumptions says what the table takes for granted where nothing was measured.
func (k *Kernel) setAssumptions() {
	if k.Assumptions = []string{}; len(k.Table) == 0 {
		return
	}
	var spans, fixed []string
	for _, name := range k.Parameters {
		values := lists.Map(k.Problems, func(p *Problem) float64 { return p.Parameters[name] })
		if least, most := slices.Min(values), slices.Max(values); least < most {
			spans = append(spans, fmt.Sprintf("%s from %s to %s", name, words.ParameterValue(least), words.ParameterValue(most)))
		} else {
			fixed = append(fixed, name+"="+words.ParameterValue(least))
		}
	}
	ranged := slices.DeleteFunc(slices.Clone(k.Table), Row.IsForOneProblem)
	measured := "Measured and checked only at " + strings.Join(slices.Concat(spans, fixed), ", ") + "."
	switch {
	case len(ranged) == 0:
		k.Assumptions = append(k.Assumptions, measured+" Any other problem or GPU gets no launch.")
		return
	case slices.ContainsFunc(ranged, func(r Row) bool { return len(r.When) > 0 }):
		measured += " Between two measured problems, the losses are assumed to change evenly, and a threshold lies where they cross. Beyond them, the nearest row is assumed to hold."
	default:
		measured += " The same configuration is assumed to hold between the measured problems and beyond them."
	}
	other := "is assumed to behave like "
	if slices.ContainsFunc(ranged, func(r Row) bool { return r.GPUs != nil }) {
		other = "takes the first row that names none, and is not assumed to behave like "
	}
	k.Assumptions = append(k.Assumptions, measured, "Any other model of GPU "+other+strings.Join(k.GPUs, " or ")+".")
}
