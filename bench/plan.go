package bench

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

const (
	defaultTimeout = 10 * time.Second
	firstDevice    = "0"
)

const (
	maxTimeout           = 24 * time.Hour
	maxGrid              = limit.GridX
	maxGridYZ, maxBlockZ = limit.GridYZ, 64 // on every GPU that CUDA 12 supports
)

var devicePattern = regexp.MustCompile(`^(?:\d{1,4}|(?i:GPU|MIG)-[0-9a-fA-F-]{1,36})$`)

func checkSelector(device string) error {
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

// resolvedPlan has its defaults filled in, and has been checked.
type resolvedPlan struct {
	Plan
	axis     strategy.Axis
	workload *workload.Workload
	chosen   workload.Choices
	tuned    bool
}

// Tuned reports whether the plan or its kernel has names to tune, or a budget.
func (p Plan) Tuned() bool {
	if p.Kernel == nil || cmp.Or(p.Vary, results.VaryBlock) != results.VaryBlock {
		return false
	}
	description := (*workload.Kernel)(p.Kernel).Description()
	return len(p.Tune)+len(description.Tune) > 0 || cmp.Or(p.Budget, description.Budget) != Budget{}
}

// Check finds what is wrong with the plan without loading the driver or a compiler. It returns the plan with its defaults filled in.
func (p Plan) Check() (Plan, error) {
	resolved, err := p.resolve()
	return resolved.Plan, err
}

func (p Plan) resolve() (r resolvedPlan, err error) {
	if p.Kernel == nil || p.Kernel.Name() == "" {
		return resolvedPlan{Plan: p}, blameInput(errors.New("the plan has no kernel; take one from kernels.Builtin or kernels.Load"))
	}
	kernel := (*workload.Kernel)(p.Kernel)
	description := kernel.Description()
	if p.Cache == "" && description.WarmCache {
		p.Cache = results.Warm
	}
	if p.Timing == "" && description.Batched {
		p.Timing = results.Batch
	}
	p.Timing = cmp.Or(p.Timing, results.Single)
	p.Cache, p.Timeout, p.Device = cmp.Or(p.Cache, results.Cold), cmp.Or(p.Timeout, defaultTimeout), cmp.Or(p.Device, firstDevice)
	p.Seed, p.Vary = cmp.Or(p.Seed, 1), cmp.Or(p.Vary, results.VaryBlock)
	p.chooseBlocks(description)
	r.Plan = p
	r.chosen = workload.Choices{Threads: p.Threads, Set: p.Set, Seed: p.Seed, OwnSizes: !slices.Equal(p.Blocks, description.Blocks)}
	if err := r.resolveTuning(description); err != nil {
		return r, blameInput(err)
	}
	w, err := kernel.Resolve(r.chosen)
	if err == nil {
		err = p.validate()
	}
	if err == nil {
		r.axis, r.workload, err = strategy.Choose(p.Vary, p.choices(), w)
	}
	if err == nil {
		err = p.validateSizes(w)
	}
	return r, blameInput(err)
}

// chooseBlocks gives the same again for a plan that it has been through.
func (p *Plan) chooseBlocks(description workload.Description) {
	none := kernels.Dim{}
	if p.Current = cmp.Or(p.Current, description.Current); strategy.TakesOneBlock(p.Vary) {
		if len(p.Blocks) == 0 {
			p.Blocks = []kernels.Dim{cmp.Or(p.Current, description.UsualBlock)}
		}
		p.Current = none
	} else if len(p.Blocks) == 0 {
		p.Blocks = description.Blocks
	}
	if p.Current != none && !slices.Contains(p.Blocks, p.Current) {
		at := slices.IndexFunc(p.Blocks, func(block kernels.Dim) bool { return dim.Compare(block, p.Current) > 0 })
		if at < 0 {
			at = len(p.Blocks)
		}
		p.Blocks = slices.Insert(slices.Clone(p.Blocks), at, p.Current)
	}
}

func (p Plan) choices() strategy.Choices {
	return strategy.Choices{Blocks: p.Blocks, BlocksPerSM: p.BlocksPerSM, RegisterCaps: p.RegisterCaps}
}

// shaped reports whether any block has more than one dimension.
func (p Plan) shaped() bool {
	return slices.ContainsFunc(p.Blocks, func(block kernels.Dim) bool { return block.Rank() > 1 })
}

func (p Plan) validate() error {
	switch {
	case p.Cache != results.Cold && p.Cache != results.Warm:
		return fmt.Errorf("cache %q is neither cold nor warm", p.Cache)
	case p.Timing != results.Single && p.Timing != results.Batch:
		return fmt.Errorf("timing %q is neither single nor batch", p.Timing)
	case p.Repeats < 0 || p.Repeats > limit.Repeats:
		return fmt.Errorf("%d repeats is outside 1 to %s", p.Repeats, count.Format(limit.Repeats))
	case len(p.Blocks) > limit.Sizes:
		return fmt.Errorf("%s is more than the limit of %s; use a larger step", count.Of(len(p.Blocks), "block size"), count.Format(limit.Sizes))
	case p.Repeats*p.mostPoints() > limit.Samples:
		return fmt.Errorf("%s of up to %s is more than the limit of %s; take fewer",
			count.Of(p.Repeats, "repeat"), count.Of(p.mostPoints(), "point"), count.Of(limit.Samples, "sample"))
	case p.Timeout < 0 || p.Timeout > maxTimeout:
		return fmt.Errorf("timeout %v is outside 0 to %v", p.Timeout, maxTimeout)
	}
	return checkSelector(p.Device)
}

// mostPoints allows for the axes whose points only the GPU decides.
func (p Plan) mostPoints() int {
	if !strategy.TakesOneBlock(p.Vary) {
		return len(p.Blocks)
	}
	const usual = 128 // above three waves of the smallest blocks, with the steps at their ends
	return usual + min(max(p.BlocksPerSM, len(p.RegisterCaps)), limit.BlocksPerSM)
}

// validateSizes lets a grid be too tall at some shapes, since a range of them has flat ones.
func (p Plan) validateSizes(w *workload.Workload) error {
	seen, launches, tooTall := map[kernels.Dim]bool{}, 0, []error{}
	for _, block := range p.Blocks {
		if min(block.X, block.Y, block.Z) < 1 || max(block.X, block.Y, block.Z) > dim.LongestSide {
			return fmt.Errorf("block size %s has a side outside 1 to %s; an unused side is 1", block, count.Format(dim.LongestSide))
		}
		l, err := w.At(block)
		switch {
		case err != nil:
			return err
		case seen[block]:
			return fmt.Errorf("block size %s is listed twice; list it once and raise the repeats", block)
		case l.Grid.X > maxGrid:
			return fmt.Errorf("block size %s needs a grid of %s blocks, and a GPU takes %s; use larger blocks or fewer threads",
				block, count.Format(int64(l.Grid.X)), count.Format(maxGrid))
		case gridTooTall(l.Grid) != "":
			tooTall = append(tooTall, fmt.Errorf("block size %s %s; use taller blocks or a smaller problem", block, gridTooTall(l.Grid)))
		case l.Refused == "":
			launches++
		}
		seen[block] = true
	}
	if launches == 0 && len(tooTall) > 0 {
		return tooTall[0]
	}
	return nil
}

// gridTooTall is empty for a grid that a GPU takes along y and z.
func gridTooTall(grid kernels.Dim) string {
	if max(grid.Y, grid.Z) <= maxGridYZ {
		return ""
	}
	return fmt.Sprintf("needs a grid of %s, and a GPU takes %s blocks along y and z", grid, count.Format(maxGridYZ))
}
