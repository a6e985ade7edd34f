package reference

import (
	"runtime"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/blocksweep/blocksweep/internal/kernel/spec"
)

func reduce(in spec.Inputs) map[string]spec.OutputElementAt {
	length, x := int64(in.Parameters["n"]*in.Parameters["items"]), in.RandomElementAt["x"]
	// A sum cannot be sampled, so every core takes a part.
	return map[string]spec.OutputElementAt{"sums": func(int64) (float64, bool) {
		sums := make([]float64, runtime.GOMAXPROCS(0))
		var adding sync.WaitGroup
		for part := range sums {
			adding.Go(func() {
				sum := 0.0
				for i := int64(part); i < length; i += int64(len(sums)) {
					sum += x(i)
				}
				sums[part] = sum
			})
		}
		adding.Wait()
		return floats.Sum(sums), true
	}}
}
