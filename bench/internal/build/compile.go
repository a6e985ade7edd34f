package build

import (
	"cmp"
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
	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// Toolchain is what turns a source into code for one GPU.
type Toolchain struct {
	Compiler *compile.Compiler
	Arch     int // 0 with no GPU at hand
	Progress func(share float64)
	// Background has all work that goes on beside the GPU's.
	Background *sync.WaitGroup
	// OtherPlansRunFirst means that the GPU still has other plans to run first.
	OtherPlansRunFirst bool

	compiled map[string]*CompileResult // by CodeKey
}

// NewToolchain has compiled nothing yet.
func NewToolchain(compiler *compile.Compiler, device results.Device) Toolchain {
	return Toolchain{Compiler: compiler, Arch: compile.Arch(device.Limits), compiled: map[string]*CompileResult{}}
}

// CompileResult is the outcome of loading one source. Several goroutines may ask for it, and the first does the work.
type CompileResult struct {
	mutex sync.Mutex
	done  bool

	Code           *compile.Code
	inputDigests   results.Inputs
	restoreReasons []string // by buffer: why the kernel's time may depend on its content
	Duration       time.Duration
	Err            error
}

// CodeKey is the same for launches that share their code.
func CodeKey(l workload.Launch) string {
	return fmt.Sprintf("%q %q %q %d", l.Source.Path, l.Source.Entry, l.Source.Defines, l.RegisterCap) // the rest is the same throughout a workload
}

// Compiled returns nil if nothing has asked for the launch's code.
func (t Toolchain) Compiled(l workload.Launch) *CompileResult { return t.compiled[CodeKey(l)] }

// CompileFuncFor returns a function that compiles a launch's code unless that has been done. Any goroutine may call it.
func (t Toolchain) CompileFuncFor(l workload.Launch, buffers []workload.Buffer) func(context.Context) *CompileResult {
	made := cmp.Or(t.Compiled(l), &CompileResult{})
	t.compiled[CodeKey(l)] = made
	return func(ctx context.Context) *CompileResult {
		made.mutex.Lock()
		defer made.mutex.Unlock()
		if began := time.Now(); !made.done {
			if made.Code, made.inputDigests, made.Err = t.load(ctx, l); made.Err == nil {
				made.restoreReasons, made.Err = reasonsToRestoreBuffers(made.Code, l.Arguments, buffers)
			}
			made.Duration, made.done = time.Since(began), !errors.Is(made.Err, context.Canceled)
		}
		return made
	}
}

func (t Toolchain) load(ctx context.Context, l workload.Launch) (*compile.Code, results.Inputs, error) {
	code, err := t.Compiler.Load(ctx, l.Source, t.Arch)
	if err != nil {
		return nil, results.Inputs{}, err
	}
	inputs := inputDigestsOf(l.Source, code)
	if l.RegisterCap > 0 {
		code, err = t.withRegisterCap(ctx, code, l)
	}
	return code, inputs, err
}

// withRegisterCap sets the cap in the PTX, as --vary registers does. The compiler's own option would yield to __launch_bounds__.
func (t Toolchain) withRegisterCap(ctx context.Context, code *compile.Code, l workload.Launch) (_ *compile.Code, err error) {
	if code.PTX == "" {
		return nil, fmt.Errorf("%s holds no PTX, so it cannot be compiled under a register cap; name the .cu or .ptx file", l.Source.Path)
	}
	capped := *code
	if capped.PTX, err = rewrite.CapRegisters(code.PTX, code.EntrySymbol, l.RegisterCap); err != nil {
		return nil, err
	}
	if capped.Image = nil; t.Compiler.CanAssemble(code) { // otherwise the driver compiles it
		capped.Image, err = t.Compiler.Assemble(ctx, code, capped.PTX)
	}
	return &capped, err
}

// compileAll compiles the different sources side by side. Each one's PTX is searched as soon as it is ready, while the rest still compile.
func (b *Build) compileAll(ctx context.Context, configurations []results.Configuration) {
	byCode := lists.GroupBy(configurations, func(c results.Configuration) string { return CodeKey(b.Launches[c]) })
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var mutex sync.Mutex
	done := 0
	for _, same := range byCode {
		l := b.Launches[same[0]]
		isNew, compile := b.Compiled(l) == nil, b.CompileFuncFor(l, b.Plan.Workload.Buffers)
		group.Go(func() error {
			made := compile(ctx)
			mutex.Lock()
			defer mutex.Unlock()
			if made.Err == nil && !b.Plan.ManyCompilations {
				for _, c := range b.copiesToAssembleEarly(made.Code) {
					b.Copies.StartAssembling(ctx, made.Code, c) // on the core that is now free
				}
			}
			if done++; isNew && workload.IsCUDASource(l.Source.Path) {
				b.Progress(float64(done) / float64(len(byCode)))
			}
			return nil
		})
	}
	_ = group.Wait() // each has its own error
}

func (b *Build) copiesToAssembleEarly(code *compile.Code) []gpu.Copy {
	if choose := b.Plan.Subject.CopiesToAssembleEarly; choose != nil {
		return choose(code)
	}
	return []gpu.Copy{{Purpose: gpu.ToRecordWarps}}
}

// KeepOnly forgets the other configurations, and their code. The worker must then load the job again.
func (b *Build) KeepOnly(configurations []results.Configuration) {
	kept, keys := map[results.Configuration]bool{}, map[string]bool{}
	for _, c := range append(slices.Clone(configurations), b.Job.FirstConfig) {
		l, _ := b.LaunchAt(c) // one that fails has no code
		kept[c], keys[CodeKey(l)] = true, true
	}
	maps.DeleteFunc(b.Launches, func(c results.Configuration, _ workload.Launch) bool { return !kept[c] })
	maps.DeleteFunc(b.Job.Setups, func(c results.Configuration, _ gpu.Setup) bool { return !kept[c] })
	maps.DeleteFunc(b.CompileErrors, func(c results.Configuration, _ *compile.Error) bool { return !kept[c] })
	// A rejection stays, since it is small, and may have cost a whole deadline.
	maps.DeleteFunc(b.compiled, func(key string, made *CompileResult) bool {
		if keys[key] || !made.mutex.TryLock() {
			return false
		}
		defer made.mutex.Unlock()
		return made.Err == nil
	})
	b.Compiler.ClearMemoryCache()

	codes, forWorker := b.Codes, b.Job.Codes
	b.Codes, b.Job.Codes = nil, nil
	renumber := func(old int) int {
		if !slices.Contains(b.Codes, codes[old]) {
			b.Codes, b.Job.Codes = append(b.Codes, codes[old]), append(b.Job.Codes, forWorker[old])
		}
		return slices.Index(b.Codes, codes[old])
	}
	for c, setup := range b.Job.Setups {
		setup.CodeIndex = renumber(setup.CodeIndex)
		b.Job.Setups[c] = setup
	}
	for entry, code := range b.Job.InputMakerCodeIndex {
		b.Job.InputMakerCodeIndex[entry] = renumber(code)
	}
	if b.Job.Reference != nil {
		b.Job.Reference.CodeIndex = renumber(b.Job.Reference.CodeIndex)
	}
}
