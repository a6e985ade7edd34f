package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/dim"
)

func TestARuleGivesALaunchAnotherBlock(t *testing.T) {
	for name, c := range map[string]struct {
		rule     GeometryRule
		from, to Geometry
	}{
		"a batch along y stays":  {GeometryRule{Grid: ThreadsPerSideFixed}, Geometry{dim.Of(10, 7), dim.Of(256), 0}, Geometry{dim.Of(27, 7), dim.Of(96), 0}},
		"three sides":            {GeometryRule{Grid: ThreadsPerSideFixed}, Geometry{dim.Of(4, 4, 4), dim.Of(8, 8, 4), 0}, Geometry{dim.Of(1, 8, 16), dim.Of(32, 4), 0}},
		"a row a warp":           {GeometryRule{Grid: TotalThreadsFixed}, Geometry{dim.Of(100), dim.Of(32, 8), 0}, Geometry{dim.Of(400), dim.Of(32, 2), 0}},
		"fixed shared memory":    {GeometryRule{Grid: GridFixed}, Geometry{dim.Of(5), dim.Of(256), 4096}, Geometry{dim.Of(5), dim.Of(64), 4096}},
		"a halo":                 {GeometryRule{GridFixed, true}, Geometry{dim.Of(5), dim.Of(256), 8 * 258}, Geometry{dim.Of(5), dim.Of(512), 8 * 514}},
		"a word a warp":          {GeometryRule{GridFixed, true}, Geometry{dim.Of(5), dim.Of(256), 32}, Geometry{dim.Of(5), dim.Of(1024), 128}},
		"a little never shrinks": {GeometryRule{GridFixed, true}, Geometry{dim.Of(5), dim.Of(256), 512}, Geometry{dim.Of(5), dim.Of(32), 512}},
	} {
		assert.Equal(t, c.to, c.rule.Apply(c.from, c.to.Block), name)
	}
}
