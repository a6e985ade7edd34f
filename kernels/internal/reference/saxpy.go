package reference

import "github.com/blocksweep/blocksweep/internal/kernel/spec"

func saxpy(in spec.Inputs) map[string]spec.OutputElementAt {
	a, x, y := float64(float32(in.Parameters["a"])), in.RandomElementAt["x"], in.RandomElementAt["y"]
	return map[string]spec.OutputElementAt{
		"y": func(i int64) (float64, bool) { return a*x(i) + y(i), true },
	}
}
