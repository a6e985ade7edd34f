package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

const (
	defaultTimeout = 10 * time.Second
	firstDevice    = "0"
)

const (
	leastCap, mostCap    = 16, 255
	maxTimeout           = 24 * time.Hour
	maxGrid              = math.MaxInt32 // on every GPU that CUDA 12 supports
	maxGridYZ, maxBlockZ = 65535, 64     // likewise
)

var devicePattern = regexp.MustCompile(`^(?:\d{1,4}|(?i:GPU|MIG)-[0-9a-fA-F-]{1,36})$`)

func checkSelector(device string) error {
	if !devicePattern.MatchString(device) {
		return fmt.Errorf("device %q is neither an index nor a UUID that starts with GPU- or MIG-; `sweep devices` lists both", device)
	}
	return nil
}

// Plan is one sweep. Only the Kernel is required.
type Plan struct {
	Kernel  *kernels.Spec
	Threads int64             // 0 leaves the count to the kernel's parameters
	Set     map[string]string // parameters by name: a count such as 2^26, or a decimal number where one is allowed
	Seed    uint64            // of the inputs and the order of the sizes; 1 if 0

	Blocks []kernels.Dim // one size, unless the block is what varies; the kernel's own if empty
	Vary   results.Axis  // the block if empty
	// BlocksPerSM is the largest grid when the grid varies; 0 goes just past three waves. The kernel's own size is then ignored.
	BlocksPerSM int
	// RegisterCaps are tried when the registers vary; if empty, every multiple of 8 from 24, below the kernel's own count.
	RegisterCaps []int

	NoGuards bool          // leave out the guard zones, so that compute-sanitizer sees each buffer's real ends
	Exact    bool          // skip sizes that do not divide the threads
	Cache    results.Cache // cold if empty
	Repeats  int           // samples of each size; 0 is adaptive
	Timeout  time.Duration // for one launch; 10 s if 0
	Device   string        // an index, or a UUID or the start of one; the first GPU if empty

	workload *workload.Workload // the kernel with the choices above, once resolved
}

// resolve fills in the defaults, works out the workload, and checks both.
func (p Plan) resolve() (_ Plan, err error) {
	if p.Kernel == nil || p.Kernel.Name() == "" {
		return p, inputError{errors.New("the plan has no kernel; take one from kernels.Builtin or kernels.Load")}
	}
	p.Cache, p.Timeout, p.Device = cmp.Or(p.Cache, results.Cold), cmp.Or(p.Timeout, defaultTimeout), cmp.Or(p.Device, firstDevice)
	p.Seed = cmp.Or(p.Seed, 1)
	spec := (*workload.Kernel)(p.Kernel)
	if p.Vary = cmp.Or(p.Vary, results.VaryBlock); len(p.Blocks) == 0 && p.Vary == results.VaryBlock {
		p.Blocks = spec.Description().Blocks
	} else if len(p.Blocks) == 0 {
		p.Blocks = []kernels.Dim{spec.Description().UsualBlock}
	}
	if p.workload, err = spec.Resolve(workload.Choices{Threads: p.Threads, Set: p.Set, Seed: p.Seed}); err == nil {
		err = p.validate()
	}
	return p, blameInput(err)
}

// shaped reports whether any block has more than one dimension.
func (p Plan) shaped() bool {
	return slices.ContainsFunc(p.Blocks, func(block kernels.Dim) bool { return block.Rank() > 1 })
}

// Check finds what is wrong with the plan without loading the driver or a compiler. It returns the plan with its defaults filled in.
func (p Plan) Check() (Plan, error) {
	p, err := p.resolve()
	p.workload = nil
	return p, err
}

func (p Plan) validate() error {
	switch {
	case p.Cache != results.Cold && p.Cache != results.Warm:
		return fmt.Errorf("cache %q is neither cold nor warm", p.Cache)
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
	if err := checkSelector(p.Device); err != nil {
		return err
	}
	return cmp.Or(p.validateAxis(), p.validateSizes())
}

// mostPoints allows for the other axes, whose points only the GPU decides.
func (p Plan) mostPoints() int {
	if p.Vary == results.VaryBlock {
		return len(p.Blocks)
	}
	const usual = 128 // above three waves of the smallest blocks, with the steps at their ends
	return usual + min(max(p.BlocksPerSM, len(p.RegisterCaps)), limit.BlocksPerSM)
}

// validateSizes lets a grid be too tall at some shapes, since a range of them has flat ones.
func (p Plan) validateSizes() error {
	seen, launches, tooTall := map[kernels.Dim]bool{}, 0, []error{}
	for _, block := range p.Blocks {
		if min(block.X, block.Y, block.Z) < 1 || max(block.X, block.Y, block.Z) > dim.LongestSide {
			return fmt.Errorf("block size %s has a side outside 1 to %s; an unused side is 1", block, count.Format(dim.LongestSide))
		}
		l, err := p.workload.At(block)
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

func (p Plan) validateAxis() error {
	switch {
	case !slices.Contains(results.Axes(), p.Vary):
		return fmt.Errorf("cannot vary %q; choose block, grid, occupancy or registers", p.Vary)
	case p.Vary != results.VaryBlock && len(p.Blocks) > 1:
		return fmt.Errorf("varying the %s takes one block size, not %d; give one, as in --blocks 256", p.Vary, len(p.Blocks))
	case p.BlocksPerSM != 0 && p.Vary != results.VaryGrid:
		return errors.New("a count of blocks an SM applies only when the grid varies; add --vary grid")
	case p.BlocksPerSM < 0 || p.BlocksPerSM > limit.BlocksPerSM:
		return fmt.Errorf("%d blocks an SM is outside 1 to %s", p.BlocksPerSM, count.Format(limit.BlocksPerSM))
	case len(p.RegisterCaps) > 0 && p.Vary != results.VaryRegisters:
		return errors.New("register caps apply only when the registers vary; add --vary registers")
	}
	for i, registers := range p.RegisterCaps {
		if registers < leastCap || registers > mostCap {
			return fmt.Errorf("a cap of %d registers is outside %d to %d", registers, leastCap, mostCap)
		}
		if slices.Contains(p.RegisterCaps[:i], registers) {
			return fmt.Errorf("the cap of %d registers is listed twice; list it once and raise the repeats", registers)
		}
	}
	if p.Vary == results.VaryGrid {
		if _, err := p.workload.WithThreads(int64(p.Blocks[0].Count())); err != nil {
			return fmt.Errorf("varying the grid sets the thread count, so it needs a spec that takes --threads and has no `grid`; "+
				"leave the problem's size unset and use --blocks-per-sm (%w)", err)
		}
	}
	return nil
}
