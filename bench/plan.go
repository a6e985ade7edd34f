package bench

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

const (
	defaultLaunchTimeout  = 10 * time.Second
	maxLaunchTimeout      = 24 * time.Hour
	defaultCompileTimeout = time.Minute
	firstDevice           = "0"
)

var devicePattern = regexp.MustCompile(`^(?:\d{1,4}|(?i:GPU|MIG)-[0-9a-fA-F-]{1,36})$`)

func checkDeviceSelector(device string) error {
	if !devicePattern.MatchString(device) {
		return fmt.Errorf("device %q is neither an index nor a UUID that starts with GPU- or MIG-; `sweep devices` lists both", device)
	}
	return nil
}

// Tuned is a Name, and the Values to try for it.
type Tuned = tuning.Axis

// Budget bounds a tuned sweep, either by its Configurations or by its Time.
type Budget = tuning.Budget

// Plan is one sweep. Only the Kernel is required.
type Plan struct {
	Kernel  *kernels.Spec
	Threads int64             // 0 leaves the count to the kernel's parameters
	Set     map[string]string // parameters by name: a count such as 2^26, or a decimal number where one is allowed
	Seed    uint64            // of the inputs and the order of the sizes; 1 if 0

	Blocks []kernels.Dim // one size, unless the block is what varies; the kernel's own if empty
	// Current is the size in use. It is always measured, and the gain is stated against it. If it is zero, the kernel may name one.
	Current kernels.Dim
	Vary    results.Axis // the block if empty
	// BlocksPerSM is the largest grid when the grid varies; 0 goes just past three waves. The kernel's own size is then ignored.
	BlocksPerSM int
	// RegisterCaps are tried when the registers vary; if empty, every multiple of 8 from 24, below the kernel's own count.
	RegisterCaps []int

	// Tune multiplies the block sizes with these names' values. It adds to the kernel's own, and replaces those of the same name.
	Tune   []Tuned
	Budget Budget // if zero, the kernel's own, or else a minute
	// CompileTimeout is for each configuration of a tuned sweep; a minute if 0.
	CompileTimeout time.Duration
	// Favourites are tried first, and are among the finalists, if they are in the space.
	Favourites []results.Configuration
	// Save, if set, gets a tuned sweep's record so far, a few times a second at most.
	Save func(partial *results.Run) error
	// Resume is such a record, or a whole one, to go on from. One of another kernel, problem or GPU is an error, unless MayStartAfresh.
	// After a change to the code or the data, the tuning starts again, with a warning.
	Resume         *results.Run
	MayStartAfresh bool

	NoGuards bool          // leave out the guard zones, so that compute-sanitizer sees each buffer's real ends
	Exact    bool          // skip sizes that do not divide the threads
	Cache    results.Cache // if empty, cold, or for a capture the state that matched its program
	// Timing is single if empty, or for a capture what its profile chose. Where batches cannot be used, single launches are timed, with a warning.
	Timing   results.TimingMode
	Energy   bool          // also measure each size's joules, in a sustained run after the timing
	Counters bool          // also read the hardware counters of a few sizes, where Nsight Compute is installed and permitted
	Repeats  int           // samples of each size; 0 is adaptive
	Timeout  time.Duration // for one launch; 10 s if 0
	Device   string        // an index, or a UUID or the start of one; the first GPU if empty
}

// Kind is that of the run that the plan makes: Tuned if it or its kernel has names to tune, or a budget.
func (p Plan) Kind() results.Kind {
	if p.Kernel != nil && cmp.Or(p.Vary, results.VaryBlock) == results.VaryBlock {
		description := (*workload.Kernel)(p.Kernel).Description()
		if len(p.Tune)+len(description.Tune) > 0 || cmp.Or(p.Budget, description.Budget) != (Budget{}) {
			return results.Tuned
		}
	}
	return results.Plain
}

// Check finds what is wrong with the plan without loading the driver or a compiler. It returns the plan with its defaults filled in.
func (p Plan) Check() (Plan, error) {
	_, err := p.resolve()
	return p, err
}
