package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/instrument"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// compiled is the outcome of loading one source. Several goroutines may ask for it, and the first does the work.
type compiled struct {
	mutex sync.Mutex
	done  bool

	code   *compile.Code
	inputs results.Inputs
	steers []string // by buffer: why the kernel's time may depend on its content
	took   time.Duration
	err    error
}

func keyOf(l workload.Launch) string {
	return fmt.Sprintf("%q %q %q %d", l.Source.Path, l.Source.Entry, l.Source.Defines, l.RegisterCap) // the rest is the same throughout a workload
}

// compilerOf returns a function that compiles a launch's code unless that has been done. Any goroutine may call it.
func (t toolchain) compilerOf(l workload.Launch, buffers []workload.Buffer) func(context.Context) *compiled {
	if t.compiled[keyOf(l)] == nil {
		t.compiled[keyOf(l)] = &compiled{}
	}
	made := t.compiled[keyOf(l)]
	return func(ctx context.Context) *compiled {
		made.mutex.Lock()
		defer made.mutex.Unlock()
		if began := time.Now(); !made.done {
			if made.code, made.inputs, made.err = t.load(ctx, l); made.err == nil {
				made.steers, made.err = whyEachSteers(made.code, l.Arguments, buffers)
			}
			made.took, made.done = time.Since(began), !errors.Is(made.err, context.Canceled)
		}
		return made
	}
}

func (t toolchain) load(ctx context.Context, l workload.Launch) (*compile.Code, results.Inputs, error) {
	code, err := t.compiler.Load(ctx, l.Source, t.arch)
	if err != nil {
		return nil, results.Inputs{}, err
	}
	inputs := inputsOf(l.Source, code)
	if l.RegisterCap > 0 {
		code, err = t.capped(ctx, code, l)
	}
	return code, inputs, err
}

// capped sets the cap in the PTX, as --vary registers does. The compiler's own option would yield to __launch_bounds__.
func (t toolchain) capped(ctx context.Context, code *compile.Code, l workload.Launch) (_ *compile.Code, err error) {
	if code.PTX == "" {
		return nil, fmt.Errorf("%s holds no PTX, so it cannot be compiled under a register cap; name the .cu or .ptx file", l.Source.Path)
	}
	capped := *code
	if capped.PTX, err = instrument.CapRegisters(code.PTX, code.Entry, l.RegisterCap); err != nil {
		return nil, err
	}
	if capped.Image = nil; t.compiler.CanAssemble(code) { // otherwise the driver compiles it
		capped.Image, err = t.compiler.Assemble(ctx, code, capped.PTX)
	}
	return &capped, err
}

// compileAll compiles the different sources side by side. Each one's PTX is searched as soon as it is ready, while the rest still compile.
func (b *binding) compileAll(ctx context.Context, configurations []results.Configuration) {
	launches := map[string]workload.Launch{}
	var keys []string
	for _, c := range configurations {
		if l := b.launches[c]; launches[keyOf(l)].Block.X == 0 {
			launches[keyOf(l)], keys = l, append(keys, keyOf(l))
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var mutex sync.Mutex
	done := 0
	for _, key := range keys {
		isNew, compile := b.compiled[key] == nil, b.compilerOf(launches[key], b.plan.workload.Buffers)
		group.Go(func() error {
			made := compile(ctx)
			mutex.Lock()
			defer mutex.Unlock()
			if made.err == nil && !b.plan.tuned {
				b.startInstrumenting(ctx, made.code, 0) // on the core that is now free
			}
			if done++; isNew && workload.IsCUDA(launches[key].Source.Path) {
				b.progress(float64(done) / float64(len(keys)))
			}
			return nil
		})
	}
	_ = group.Wait() // each has its own error
}

// keepOnly forgets the other configurations, and their code. The worker must then load the job again.
func (b *binding) keepOnly(configurations []results.Configuration) {
	kept, keys := map[results.Configuration]bool{}, map[string]bool{}
	for _, c := range append(slices.Clone(configurations), b.job.First) {
		l, _ := b.launchAt(c) // one that fails has no code
		kept[c], keys[keyOf(l)] = true, true
	}
	maps.DeleteFunc(b.launches, func(c results.Configuration, _ workload.Launch) bool { return !kept[c] })
	maps.DeleteFunc(b.job.Setups, func(c results.Configuration, _ gpu.Setup) bool { return !kept[c] })
	// A rejection stays, since it is small, and may have cost a whole deadline.
	maps.DeleteFunc(b.compiled, func(key string, made *compiled) bool {
		if keys[key] || !made.mutex.TryLock() {
			return false
		}
		defer made.mutex.Unlock()
		return made.err == nil
	})
	b.compiler.Forget()

	codes, forWorker := b.codes, b.job.Codes
	b.codes, b.job.Codes = nil, nil
	renumber := func(old int) int {
		if !slices.Contains(b.codes, codes[old]) {
			b.codes, b.job.Codes = append(b.codes, codes[old]), append(b.job.Codes, forWorker[old])
		}
		return slices.Index(b.codes, codes[old])
	}
	for c, setup := range b.job.Setups {
		setup.Code = renumber(setup.Code)
		b.job.Setups[c] = setup
	}
	for entry, code := range b.job.Makers {
		b.job.Makers[entry] = renumber(code)
	}
	if b.job.Reference != nil {
		b.job.Reference.Code = renumber(b.job.Reference.Code)
	}
}
