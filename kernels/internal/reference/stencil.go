package reference

import "github.com/blocksweep/blocksweep/internal/kernel/spec"

func stencil(in spec.Inputs) map[string]spec.OutputElementAt {
	width, height, image := int64(in.Parameters["width"]), int64(in.Parameters["height"]), in.RandomElementAt["in"]
	at := func(x, y int64) float64 { return image(min(max(y, 0), height-1)*width + min(max(x, 0), width-1)) }
	return map[string]spec.OutputElementAt{"out": func(i int64) (float64, bool) {
		x, y := i%width, i/width
		return (at(x, y) + at(x-1, y) + at(x+1, y) + at(x, y-1) + at(x, y+1)) / 5, true
	}}
}
