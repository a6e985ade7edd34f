package reference

import (
	"math"

	"github.com/blocksweep/blocksweep/internal/kernel/spec"
)

func latency(in spec.Inputs) map[string]spec.OutputElementAt {
	n, loads, table := int64(in.Parameters["n"]), int64(in.Parameters["loads"]), in.RandomElementAt["table"]
	// Each multiply-add takes v a 256th of the way to 1.
	left := math.Pow(255.0/256, in.Parameters["ratio"])
	return map[string]spec.OutputElementAt{"out": func(i int64) (float64, bool) {
		v := 0.0
		for l := range loads {
			v = 1 + (v+table(l*n+i)-1)*left
		}
		return v, true
	}}
}
