package reference

import (
	"math"

	"github.com/blocksweep/blocksweep/internal/kernel/spec"
)

func moveout(in spec.Inputs) map[string]spec.OutputElementAt {
	whole := func(name string) int64 { return int64(in.Parameters[name]) }
	threads, jobs, width := whole("threads"), whole("jobs"), whole("width")
	offset, samples, fold := whole("offset"), whole("samples"), whole("fold")
	traces := in.RandomElementAt["traces"]

	sumOf := func(term func(v float64) float64) spec.OutputElementAt {
		return func(i int64) (float64, bool) {
			j, t := i/samples, i%samples
			if t < offset || t >= offset+width || j*width+t-offset >= threads {
				return 0, false
			}
			sum := 0.0
			for k := range fold {
				sum += term(traces(k*samples + t + moveoutSamples(j, jobs, k, fold)))
			}
			return sum, true
		}
	}
	return map[string]spec.OutputElementAt{
		"stack": sumOf(func(v float64) float64 { return v }),
		"power": sumOf(func(v float64) float64 { return v * v }),
	}
}

// moveoutSamples is the hyperbola that moveout.cu describes, for job j and trace k.
func moveoutSamples(j, jobs, k, fold int64) int64 {
	const t0, samplesPerSecond = 1000, 500
	metres, velocity := 3000*(k+1)/fold, 1500+3000*j/jobs
	travel := samplesPerSecond * metres / velocity
	return int64(math.Sqrt(float64(t0*t0+travel*travel))) - t0
}
