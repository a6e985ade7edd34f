package reference

import "github.com/blocksweep/blocksweep/internal/kernel/spec"

func polynomial(in spec.Inputs) map[string]spec.OutputElementAt {
	var coefficients [44]float64
	for k := range coefficients {
		coefficients[k] = in.RandomElementAt["coefficients"](int64(k))
	}
	x := in.RandomElementAt["x"]
	return map[string]spec.OutputElementAt{"y": func(i int64) (float64, bool) {
		v, p := x(i), 0.0
		for _, c := range coefficients {
			p = p*v + c
		}
		return p, true
	}}
}
