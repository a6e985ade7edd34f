package reference

import "github.com/blocksweep/blocksweep/internal/kernel/spec"

func integrate(in spec.Inputs) map[string]spec.OutputElementAt {
	limit := in.RandomElementAt["limit"]
	return map[string]spec.OutputElementAt{"area": func(i int64) (float64, bool) {
		// Each term of the series integrates to the next.
		x, term, area := limit(i), 1.0, 0.0
		for power := 1.0; power <= 8; power++ {
			term *= x / power
			area += term
		}
		return area, true
	}}
}
