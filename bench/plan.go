package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

// DefaultTimeout is how long one launch may take if the Plan does not say.
const DefaultTimeout = 10 * time.Second

// MaxRepeats is the most samples that a Plan may ask for at each size.
const MaxRepeats = 1_000_000

const (
	maxTimeout = 24 * time.Hour
	maxGrid    = math.MaxInt32 // on every GPU that CUDA 12 supports
)

var devicePattern = regexp.MustCompile(`^(?:\d{1,4}|(?i:GPU|MIG)-[0-9a-fA-F-]{1,36})$`)

// Plan is one sweep. Only Workload and Blocks are required.
type Plan struct {
	Workload *kernels.Workload
	Blocks   []int
	Exact    bool          // skip sizes that do not divide the threads
	Cache    results.Cache // cold if empty
	Repeats  int           // samples of each size; 0 is adaptive
	Timeout  time.Duration // for one launch
	Device   string        // an index, or a UUID or the start of one; the first GPU if empty
}

func (p Plan) withDefaults() Plan {
	p.Cache, p.Timeout, p.Device = cmp.Or(p.Cache, results.Cold), cmp.Or(p.Timeout, DefaultTimeout), cmp.Or(p.Device, "0")
	return p
}

// Validate finds what is wrong with the plan without loading the driver.
func (p Plan) Validate() error {
	p = p.withDefaults()
	switch {
	case p.Workload == nil:
		return errors.New("the plan has no workload")
	case len(p.Blocks) == 0:
		return errors.New("the plan has no block sizes")
	case p.Cache != results.Cold && p.Cache != results.Warm:
		return fmt.Errorf("cache %q is neither cold nor warm", p.Cache)
	case p.Repeats < 0 || p.Repeats > MaxRepeats:
		return fmt.Errorf("%d repeats is outside 1 to %s", p.Repeats, count.Format(MaxRepeats))
	case p.Timeout < 0 || p.Timeout > maxTimeout:
		return fmt.Errorf("timeout %v is outside 0 to %v", p.Timeout, maxTimeout)
	case !devicePattern.MatchString(p.Device):
		return fmt.Errorf("device %q is neither an index nor a UUID that starts with GPU- or MIG-; `sweep devices` lists both", p.Device)
	}
	seen := map[int]bool{}
	for _, block := range p.Blocks {
		switch {
		case block < 1:
			return fmt.Errorf("block size %d is below 1", block)
		case seen[block]:
			return fmt.Errorf("block size %d is listed twice; list it once and raise the repeats", block)
		case p.Workload.Grid(block) > maxGrid:
			return fmt.Errorf("block size %d needs a grid of %s blocks, and a GPU takes %s; use larger blocks or fewer threads",
				block, count.Format(p.Workload.Grid(block)), count.Format(maxGrid))
		}
		seen[block] = true
	}
	return nil
}
