package bench

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/results"
)

// This file records what a sweep is made from, and tells whether an earlier run was made from the same.

const digestDigits = 16

func shortDigest(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:digestDigits]
}

func inputsOf(source workload.Source, code *compile.Code) results.Inputs {
	build := strings.Join(slices.Concat([]string{code.Name}, source.Defines), " ")
	in := results.Inputs{Files: code.Files(source), Code: map[string]string{build: code.Digest()[:digestDigits]}}
	for name, digest := range in.Files {
		in.Files[name] = digest[:digestDigits]
	}
	if code.Compiler != "" {
		in.Flags = shortDigest(fmt.Sprintf("%q %q %q %q", code.Compiler, source.Options, os.Getenv("NVCC_PREPEND_FLAGS"), os.Getenv("NVCC_APPEND_FLAGS")))
	}
	return in
}

// referenceInputs has names of its own, since a reference in another folder may have the kernel's.
func referenceInputs(source workload.Source, code *compile.Code) results.Inputs {
	own, in := inputsOf(source, code), results.Inputs{Files: map[string]string{}, Code: map[string]string{}}
	for name, digest := range own.Files {
		in.Files["the reference's "+name] = digest
	}
	for build, digest := range own.Code {
		in.Code["the reference "+build] = digest
	}
	return in
}

// noteInputs refuses code that was compiled after an edit, since its times would mix with those from before.
func (b *binding) noteInputs(in results.Inputs) error {
	if change := b.inputs.ChangeSince(results.Inputs{Files: in.Files}); change != "" {
		return fmt.Errorf("%s while it was being measured; run sweep again, and edit a copy meanwhile", change)
	}
	b.inputs.Add(in)
	return nil
}

func (b *binding) recordedInputs() *results.Inputs {
	in := results.Inputs{Data: b.dataDigests()}
	in.Add(b.inputs)
	return &in
}

// dataFiles are by what they hold.
func dataFiles(w *workload.Workload) map[string]string {
	paths := map[string]string{}
	for _, b := range w.Buffers {
		if b.Fill.File != nil {
			paths[b.Name] = b.Fill.File.Path
		}
		if b.Expected != nil {
			paths["the expected "+b.Name] = b.Expected.Path
		}
	}
	return paths
}

// dataDigests uses a checksum that is as fast as the disk, since a data file may be as large as the GPU's memory.
func dataDigests(w *workload.Workload) map[string]string {
	digests := dataFiles(w)
	for name, path := range digests {
		digests[name] = "unreadable" // which the sweep reports
		if file, err := os.Open(path); err == nil {
			sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
			bytes, _ := io.Copy(sum, file) // a file that ends early has another length
			_ = file.Close()
			digests[name] = fmt.Sprintf("%08x-%d", sum.Sum32(), bytes)
		}
	}
	return digests
}

// changes are those since an earlier run.
type changes struct {
	what string // in words; empty if each of its points has the same code and data now
	// compileNow are the configurations that the compiler rejected then, and takes now.
	compileNow map[results.Configuration]bool
}

// changesSince compiles each of an earlier run's configurations again, which the cache makes quick.
func changesSince(ctx context.Context, earlier *results.Run, plan resolvedPlan, compiler *compile.Compiler) (changes, error) {
	arch, w := compile.Arch(earlier.Device.Limits), plan.workload
	if earlier.Inputs == nil {
		return changesWithoutInputs(ctx, earlier, plan, compiler)
	}
	now, found := results.Inputs{Data: dataDigests(w)}, changes{compileNow: map[results.Configuration]bool{}}
	if w.Reference != nil {
		code, err := compiler.Load(ctx, w.Reference.Source, arch)
		if err != nil {
			return changes{}, err
		}
		now.Add(referenceInputs(w.Reference.Source, code))
	}
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, same := range pointsBySource(earlier, plan) {
		group.Go(func() error {
			mutex.Lock()
			known := found.what != ""
			mutex.Unlock()
			if known {
				return nil
			}
			code, err := compiler.Load(ctx, same.source, arch)
			if err != nil && !errors.Is(blameInput(err), ErrInput) {
				return err
			}
			if earlier.Tuning != nil { // whose codes may be thousands
				compiler.Forget()
			}
			mutex.Lock()
			defer mutex.Unlock()
			if found.what == "" {
				found.weigh(same, code, *earlier.Inputs)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return changes{}, err
	}
	if found.what == "" {
		found.what = now.ChangeSince(*earlier.Inputs)
	}
	return found, nil
}

// weigh takes nil for a source that does not compile.
func (c *changes) weigh(same sameSource, code *compile.Code, then results.Inputs) {
	if code == nil {
		if slices.ContainsFunc(same.points, func(p *results.Point) bool { return p.Status != results.Skipped }) {
			c.what = "it does not compile any more"
		}
		return
	}
	now := inputsOf(same.source, code)
	c.what = now.ChangeSince(then)
	for build := range now.Code {
		if _, compiledThen := then.Code[build]; compiledThen {
			continue
		}
		for _, p := range same.points {
			if c.compileNow[p.Base()] = true; p.Status != results.Skipped && c.what == "" {
				c.what = "its entry is another kernel now"
			}
		}
	}
}

type sameSource struct {
	source workload.Source
	points []*results.Point
}

// pointsBySource leaves out those that never reached the compiler, and those that it was too slow for.
func pointsBySource(run *results.Run, plan resolvedPlan) []sameSource {
	bySource := map[string]sameSource{}
	for i := range run.Points {
		p := &run.Points[i]
		l, err := plan.launchAt(p.Base(), dim.Dim{})
		if l.RegisterCap = 0; err == nil && l.Refused == "" && !strings.Contains(p.Reason, compile.PastDeadline) {
			bySource[keyOf(l)] = sameSource{l.Source, append(bySource[keyOf(l)].points, p)}
		}
	}
	return slices.Collect(maps.Values(bySource))
}

const noInputs = "an earlier release saved it, with too little to tell that its code and data are the same"

// changesWithoutInputs is for a record that has only its first code's hash. The files' times must speak for the rest.
func changesWithoutInputs(ctx context.Context, earlier *results.Run, plan resolvedPlan, compiler *compile.Compiler) (changes, error) {
	paths, sameHash := slices.Collect(maps.Values(dataFiles(plan.workload))), earlier.Kernel.Compiler == ""
	var sources []workload.Source
	for _, same := range pointsBySource(earlier, plan) {
		sources = append(sources, same.source)
	}
	if reference := plan.workload.Reference; reference != nil {
		sources = append(sources, reference.Source)
	}
	for _, source := range sources {
		code, err := compiler.Load(ctx, source, compile.Arch(earlier.Device.Limits))
		if err != nil {
			return changes{what: noInputs}, ctx.Err()
		}
		paths, sameHash = append(paths, code.Paths()...), sameHash || code.SHA256() == earlier.Kernel.SHA256
	}
	if !sameHash || slices.ContainsFunc(paths, func(path string) bool { return plainfile.ChangedSince(path, earlier.Started) }) {
		return changes{what: noInputs}, nil
	}
	return changes{}, nil
}

// WhyStale returns a function that says, in words, why a finished run of a plan no longer stands for it.
// That is empty if the code and the data are as they were, and no point was lost to the machine.
// It needs no GPU, and several goroutines may call it. Make a new one after an edit.
func (r *Runner) WhyStale() func(context.Context, Plan, *results.Run) string {
	compiler := &compile.Compiler{Program: r.Compiler}
	var calls atomic.Int64
	return func(ctx context.Context, plan Plan, run *results.Run) string {
		if calls.Add(1)%plansPerCompiler == 0 {
			compiler.Forget()
		}
		if slices.ContainsFunc(run.Points, func(p results.Point) bool { return p.ByMachine }) {
			return "the machine failed it"
		}
		resolved, err := plan.resolve()
		if err == nil {
			ctx = resolved.compilerContext(ctx)
			resolved, err = resolved.on(ctx, run.Device.SMs, compiler, compile.Arch(run.Device.Limits))
		}
		var found changes
		if err == nil {
			found, err = changesSince(ctx, run, resolved, compiler)
		}
		switch {
		case err != nil:
			return "its code cannot be made again"
		case found.what == "" && len(found.compileNow) > 0:
			return "what did not compile does now"
		}
		return found.what
	}
}
