package capture

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

func TestALongLaunchGetsUsualShapesBesideTheNearest(t *testing.T) {
	for launchTime, want := range map[time.Duration][]dim.Dim{
		20 * time.Millisecond: {dim.Of(4, 64), dim.Of(8, 32), dim.Of(32), dim.Of(32, 2), dim.Of(32, 8), dim.Of(32, 32)},
		time.Second:           {dim.Of(4, 64), dim.Of(32), dim.Of(32, 2)},
	} {
		c := &Capture{Launch: workload.Geometry{Block: dim.Of(4, 64)}}
		sizes := likeliestSizes(c.sizesToTry(), c.Launch.Block, workload.Effort{Time: 3 * time.Second, LaunchTime: launchTime})
		assert.Subset(t, sizes, want)
		assert.Len(t, sizes, max(4, int(3*time.Second/launchTime/12)))
	}
}
