package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// binding is a plan's workload at each block size, compiled and checked against its code.
type binding struct {
	job      gpu.Job
	launches map[dim.Dim]workload.Launch // also of those that are Refused
	codes    []*compile.Code             // as in job.Codes
	restored []results.Restored          // the buffers

	structDoubts, ineffectiveDefines []string
}

// loaded is the outcome of loading one source.
type loaded struct {
	code *compile.Code
	err  error
}

func keyOf(source workload.Source) string {
	return fmt.Sprintf("%q %q %q", source.Path, source.Entry, source.Defines) // the rest is the same throughout a workload
}

// bind needs the GPU only for its architecture.
func (r *Runner) bind(ctx context.Context, plan Plan, arch int) (*binding, error) {
	w := plan.workload
	b := &binding{launches: map[dim.Dim]workload.Launch{}, job: newJob(plan)}
	var allowed []workload.Launch
	for _, block := range plan.Blocks {
		l, err := w.At(block)
		if err != nil {
			return nil, inputError{err}
		}
		if b.launches[block] = l; l.Refused == "" {
			allowed = append(allowed, l)
		}
	}
	if len(allowed) == 0 {
		return nil, inputError{fmt.Errorf("no block size is left, because %s; choose other sizes", b.launches[plan.Blocks[0]].Refused)}
	}
	allowed = append(allowed, b.candidates(plan, allowed)...)

	if err := b.addSizes(plan, allowed, r.loadAll(ctx, allowed, arch)); err != nil {
		return nil, blameInput(err)
	}
	if err := cmp.Or(b.askCompiler(ctx, r.compiler, w), b.chooseRestored()); err != nil {
		return nil, blameInput(err)
	}
	return b, blameInput(b.addHelpers(w, func(source workload.Source) (*compile.Code, error) { return r.compiler.Load(ctx, source, arch) }))
}

func newJob(plan Plan) gpu.Job {
	w := plan.workload
	job := gpu.Job{
		Device: plan.Device, Cache: plan.Cache, NoGuards: plan.NoGuards, Name: w.Name,
		Buffers: slices.Clone(w.Buffers), Constants: w.Constants, Setups: map[dim.Dim]gpu.Setup{}, Makers: map[string]int{},
	}
	for i, b := range job.Buffers {
		if b.Expect != nil {
			// Two outputs that are each within the tolerance of the truth may be twice that apart.
			job.Buffers[i].Tolerance, job.UnitScale = 2*b.Tolerance, true
		}
	}
	return job
}

// candidates are the other sizes that the driver might suggest. It is asked only once the buffers exist,
// so a size is left out if it needs other code or much more memory.
func (b *binding) candidates(plan Plan, allowed []workload.Launch) (found []workload.Launch) {
	if plan.Vary != results.VaryBlock || plan.shaped() {
		return nil
	}
	bytes := func(l workload.Launch) (total int64) {
		for i, length := range l.Lengths {
			total += length * int64(plan.workload.Buffers[i].Type.Bytes())
		}
		return total
	}
	const slack = 64 << 20
	for size := occupancy.WarpSize; size <= dim.LargestBlock; size += occupancy.WarpSize {
		if _, requested := b.launches[dim.Of(size)]; requested {
			continue
		}
		l, err := plan.workload.At(dim.Of(size))
		if err == nil && l.Refused == "" && l.Grid.X <= maxGrid && keyOf(l.Source) == keyOf(allowed[0].Source) && bytes(l) <= bytes(allowed[0])+slack {
			b.launches[l.Block], found = l, append(found, l)
		}
	}
	return found
}

// loadAll compiles the launches' different sources side by side.
func (r *Runner) loadAll(ctx context.Context, launches []workload.Launch, arch int) map[string]*loaded {
	all := map[string]*loaded{}
	var distinct []workload.Source
	for _, l := range launches {
		if key := keyOf(l.Source); all[key] == nil {
			all[key], distinct = &loaded{}, append(distinct, l.Source)
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var reporting sync.Mutex
	done := 0
	for _, source := range distinct {
		group.Go(func() error {
			l := all[keyOf(source)]
			l.code, l.err = r.compiler.Load(ctx, source, arch)
			reporting.Lock()
			defer reporting.Unlock()
			if done++; compile.IsCUDA(source.Path) {
				r.report("compiling", float64(done)/float64(len(distinct)))
			}
			return nil
		})
	}
	_ = group.Wait() // each has its own error
	return all
}

// addSizes skips a size that does not compile, as long as another does.
func (b *binding) addSizes(plan Plan, launches []workload.Launch, codes map[string]*loaded) error {
	var firstRejection error
	for _, l := range launches {
		c := codes[keyOf(l.Source)]
		if rejection, ok := errors.AsType[*compile.Error](c.err); ok {
			if l.Refused = "does not compile: " + rejection.Summary(); firstRejection == nil {
				firstRejection = c.err
			}
			b.launches[l.Block] = l
			continue
		}
		if c.err != nil {
			return c.err
		}
		if plan.Vary == results.VaryRegisters && c.code.PTX == "" {
			return fmt.Errorf("%s holds no PTX, so it cannot be compiled under register caps; name the .cu or .ptx file", l.Source.Path)
		}
		index, err := b.addCode(c.code, l.Arguments, true)
		if err != nil {
			return err
		}
		if len(b.job.Setups) == 0 {
			b.job.First = l.Block
		}
		l.Source.PTX = "" // the worker has it in the code
		b.job.Setups[l.Block] = gpu.Setup{Launch: l, Code: index}
	}
	if len(b.job.Setups) == 0 {
		return firstRejection
	}
	return nil
}

// addHelpers adds the reference kernel and those that make inputs.
func (b *binding) addHelpers(w *workload.Workload, load func(workload.Source) (*compile.Code, error)) error {
	add := func(l workload.Launch) (int, error) {
		code, err := load(l.Source)
		if err != nil {
			return 0, err
		}
		return b.addCode(code, l.Arguments, false)
	}
	if w.Reference != nil {
		index, err := add(*w.Reference)
		if err != nil {
			return fmt.Errorf("the reference kernel: %w", err)
		}
		b.job.Reference = &gpu.Setup{Launch: *w.Reference, Code: index}
		if err := b.checkReferenceCovers(); err != nil {
			return err
		}
	}
	for _, buffer := range w.Buffers {
		if buffer.Fill.Kind != workload.MadeBy {
			continue
		}
		maker := b.launches[b.job.First]
		maker.Source.Entry = buffer.Fill.Entry
		index, err := add(maker)
		if err != nil {
			return fmt.Errorf("the kernel that makes %s: %w", buffer.Name, err)
		}
		b.job.Makers[buffer.Fill.Entry] = index
	}
	return nil
}

// checkReferenceCovers refuses a reference that would leave the end of an output unchecked.
func (b *binding) checkReferenceCovers() error {
	for i, buffer := range b.job.Buffers {
		for block, setup := range b.job.Setups {
			if buffer.Check == workload.Elements && buffer.Expected == nil && setup.Lengths[i] > b.job.Reference.Lengths[i] {
				return fmt.Errorf("%s is longer at block %s than in the reference's launch; give it a fixed length, or `check: sum` if it depends on the size", buffer.Name, block)
			}
		}
	}
	return nil
}

// addCode returns the code's place in the job. Only the kernel that is swept must have every constant.
func (b *binding) addCode(code *compile.Code, arguments []workload.Value, swept bool) (int, error) {
	if err := code.Accepts(arguments, b.job.Buffers); err != nil {
		return 0, err
	}
	if i := slices.Index(b.codes, code); i >= 0 {
		return i, nil
	}
	added := gpu.Code{Image: code.Image, PTX: code.PTX, Entry: code.Entry, Barriers: code.Uses.Barriers, Variables: code.Variables()}
	for _, constant := range b.job.Constants {
		symbol, err := code.Symbol(constant.Name, constant.Size)
		if err != nil && swept {
			return 0, err
		}
		added.Symbols = append(added.Symbols, symbol)
	}
	b.codes, b.job.Codes = append(b.codes, code), append(b.job.Codes, added)
	return len(b.codes) - 1, nil
}

func (b *binding) codeAt(block dim.Dim) *compile.Code { return b.codes[b.job.Setups[block].Code] }
