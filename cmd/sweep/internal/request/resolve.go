package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/draft"
	"github.com/blocksweep/blocksweep/internal/kernel/t1"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

// Planner may have to compile, and to ask for the GPU.
type Planner struct{ Runner *bench.Runner }

// Plan returns a plan that has been checked, and a note for the user, which may be empty.
func (p Planner) Plan(ctx context.Context, r Request) (plan bench.Plan, note string, err error) {
	if r.Plan.Kernel, note, err = p.loadSpec(ctx, r); err != nil {
		return plan, "", err
	}
	defaults := r.defaultTuningLimitsFor(r.Plan.Kernel)
	r.Plan.Budget, r.Plan.CompileTimeout = cmp.Or(r.Plan.Budget, defaults.Budget), cmp.Or(r.Plan.CompileTimeout, defaults.CompileTimeout)
	plan, err = r.Plan.Check()
	return plan, note, err
}

func checkCodeFile(path string) error {
	if _, err := plainfile.Stat(path); err != nil {
		return err
	}
	if !plainfile.HasExtension(path, plainfile.CodeExtensions) {
		return fmt.Errorf("%s is no kernel's file, going by its name; sweep takes %s", path, strings.Join(plainfile.CodeExtensions, ", "))
	}
	return nil
}

func (p Planner) loadSpec(ctx context.Context, r Request) (spec *kernels.Spec, note string, err error) {
	switch name := r.Kernel; {
	case !r.IsBuiltin() && capture.IsFolderOrManifest(name):
		spec, err = specFromCapture(r)
	case r.Source != "":
		err = fmt.Errorf("a source is compiled in the place of a capture's code, and %s is no capture; name the file as the kernel instead", name)
	case r.IsBuiltin() && len(r.Entry)+len(r.Include)+len(r.Defines)+len(r.Options) > 0:
		err = fmt.Errorf("an entry, include folders, defines and compiler options are for a kernel in a file, and %s is no file; leave them out", name)
	case r.IsBuiltin():
		if spec, err = kernels.Builtin(name); err != nil && capture.IsFolderOrManifest(name) {
			err = fmt.Errorf("there is no built-in kernel %s; for the folder of that name, write ./%[1]s", name)
		}
		return spec, "", err
	case plainfile.HasExtension(name, plainfile.SpecExtensions):
		if spec, err = kernels.Load(name); err == nil && strings.Contains((*workload.Kernel)(spec).Description().SpecYAML, "# TODO") {
			note = "note: " + name + " still has lines marked TODO"
		}
	case t1.IsT1Path(name):
		var text []byte
		if text, err = p.SpecOfT1(ctx, r, filepath.Dir(name)); err == nil {
			spec, err = kernels.Parse(text, name)
		}
	default:
		return p.inferSpec(ctx, r)
	}
	if err == nil {
		spec.Source = withCompilerFlags(r, spec.Source)
	}
	return spec, note, err
}

// SpecOfT1 returns the YAML that a T1 file stands for, with paths as seen from a folder.
func (p Planner) SpecOfT1(ctx context.Context, r Request, folder string) ([]byte, error) {
	text, err := t1.ConvertToSpec(ctx, r.Kernel, folder, &compile.Compiler{PathOrNVRTC: p.Runner.Compiler}, r.Include)
	if errors.Is(err, compile.ErrToolkit) {
		err = blame.On(blame.Machine, err)
	}
	return text, err
}

func specFromCapture(r Request) (*kernels.Spec, error) {
	if r.Source == "" && len(r.Entry)+len(r.Include)+len(r.Defines)+len(r.Options) > 0 {
		return nil, fmt.Errorf("the code in the capture %s is compiled already; name the kernel's file with --source, or leave out the compiler's flags", r.Kernel)
	}
	if r.Source != "" {
		if err := checkCodeFile(r.Source); err != nil {
			return nil, err
		}
	}
	c, err := capture.Load(r.Kernel)
	if err != nil {
		return nil, err
	}
	return (*kernels.Spec)(c.Kernel(r.Source)), nil
}

// withCompilerFlags puts the request's include folders before the source's own, and its defines after, so that both win.
func withCompilerFlags(r Request, s workload.Source) workload.Source {
	s.Entry = cmp.Or(r.Entry, s.Entry)
	s.Include, s.Defines, s.Options = slices.Concat(r.Include, s.Include), slices.Concat(s.Defines, r.Defines), slices.Concat(s.Options, r.Options)
	return s
}

// CompileForSignature compiles at one size, which is all that a signature needs.
func (p Planner) CompileForSignature(ctx context.Context, r Request) (*compile.Code, workload.Source, error) {
	source := withCompilerFlags(r, workload.Source{Path: r.Kernel})
	if err := checkCodeFile(r.Kernel); err != nil {
		return nil, source, err
	}
	var gpu results.Device
	if compile.DependsOnArch(source) {
		gpu, _ = p.Runner.Device(ctx, r.Plan.Device) // a signature can be read without one
	}
	if p.Runner.Progress != nil {
		p.Runner.Progress("compiling", 0)
	}
	compiler := compile.Compiler{PathOrNVRTC: p.Runner.Compiler}
	var firstErr error
	// A tile's side, which init cannot know of, may be too large at the usual size.
	blocks := append(slices.Clone(lists.First(r.Plan.Blocks, 1)), dim.Of(256), dim.Of(16, 16))
	if !strings.Contains(source.Entry+strings.Join(source.Defines, " "), "block") {
		blocks = blocks[:1]
	}
	for _, tried := range sourcesToTry(source, r.Plan.Tune) {
		firstErr = nil
		for _, block := range blocks {
			code, err := compiler.LoadWithTypes(ctx, workload.SubstituteBlock(tried, block), compile.Arch(gpu.Limits))
			if err == nil {
				return code, source, nil
			}
			firstErr = cmp.Or(firstErr, err)
		}
	}
	if errors.Is(firstErr, compile.ErrToolkit) {
		firstErr = blame.On(blame.Machine, firstErr)
	}
	return nil, source, firstErr
}

// sourcesToTry are the source as it is, and then with the first of each tuned name's values, which it may not compile without.
func sourcesToTry(source workload.Source, tune []bench.Tuned) []workload.Source {
	t, err := workload.NewTuning(source, workload.ProblemOptions{Tune: tune, AssumedValues: map[string]string{}}, workload.SpecNames{})
	if err != nil || len(tune) == 0 { // the plan's check reports the error
		return []workload.Source{source}
	}
	assumed, _ := t.Apply(source, t.UntunedValues.Map())
	return []workload.Source{source, assumed}
}

// inferSpec sweeps a file with the spec that init would write, if that has no gaps.
func (p Planner) inferSpec(ctx context.Context, r Request) (*kernels.Spec, string, error) {
	code, source, err := p.CompileForSignature(ctx, r)
	if err != nil {
		return nil, "", err
	}
	d := draft.New(code, source)
	if len(d.TODOs) > 0 {
		return nil, "", fmt.Errorf("%s needs a spec:\n  %s\nWrite one to fill in with: %s", code.Name, strings.Join(d.TODOs, "\n  "), p.initCommandLine(r))
	}
	spec, err := kernels.Parse([]byte(d.YAML), "the spec that `sweep init` would write")
	if err != nil {
		return nil, "", err
	}
	return spec, fmt.Sprintf("note: %s has no spec, so sweep assumes one element a thread:\n  %s\nTo change that: %s",
		code.Name, strings.Join(d.Assumptions, "\n  "), p.initCommandLine(r)), nil
}

// initCommandLine can be pasted into a shell.
func (p Planner) initCommandLine(r Request) string {
	line := "sweep init " + shellescape.Quote(r.Kernel)
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				line += " --" + flag + " " + shellescape.Quote(value)
			}
		}
	}
	add("entry", r.Entry)
	add("include", r.Include...)
	add("define", r.Defines...)
	add("compiler-option", r.Options...)
	add("compiler", p.Runner.Compiler)
	return line
}
