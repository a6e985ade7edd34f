package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// toolchain is what turns a source into code for one GPU.
type toolchain struct {
	compiler *compile.Compiler
	arch     int // 0 with no GPU at hand
	progress func(share float64)
	// background has all work that goes on beside the GPU's.
	background *sync.WaitGroup
	// ahead means that the GPU still has other plans to run first.
	ahead    bool
	compiled map[string]*compiled // by keyOf their launch
}

// binding is a plan's workload in each configuration so far, compiled and checked against its code.
type binding struct {
	toolchain
	plan     resolvedPlan
	job      gpu.Job
	launches map[results.Configuration]workload.Launch // by base; also those that are Refused
	codes    []*compile.Code                           // as in job.Codes
	copies   map[copyOf]*assembly

	suggestable    []results.Configuration // sizes that were not asked for, and that the driver may suggest
	restoreReasons []string                // by buffer: why it is restored, though the spec does not say so

	structDoubts, ineffectiveDefines []string
	macros, macrosInHeaders, externC []string // for the record

	inputs      results.Inputs // of all the code so far
	dataDigests func() map[string]string

	replay replayGrids // for a snapshot
}

var errNoUntunedSize = errors.New("no block size is left for the untuned kernel")

// bind starts with the block sizes that were asked for. It needs no GPU.
func bind(ctx context.Context, plan resolvedPlan, t toolchain) (*binding, error) {
	b := &binding{
		toolchain: t, plan: plan, job: newJob(plan), restoreReasons: make([]string, len(plan.workload.Buffers)),
		launches: map[results.Configuration]workload.Launch{}, copies: map[copyOf]*assembly{},
	}
	b.dataDigests = sync.OnceValue(func() map[string]string { return dataDigests(plan.workload) })
	configurations := plan.firstConfigurations()
	added, rejection, err := b.addSetups(ctx, configurations)
	switch {
	case err != nil:
		return nil, blameInput(err)
	case plan.tuned && rejection == nil && len(added) == 0:
		return nil, blameInput(fmt.Errorf("%w (%s), because %s; choose other sizes, or give the values in use with --set or -D",
			errNoUntunedSize, cmp.Or(configurations[0].Tuned.String(), "as it is"), b.launches[configurations[0]].Refused))
	case len(added) == 0, added[0].Tuned != configurations[0].Tuned, plan.workload.Snapshot != nil && added[0] != configurations[0]:
		return nil, blameInput(cmp.Or(rejection, fmt.Errorf("no block size is left, because %s; choose other sizes", b.launches[configurations[0]].Refused)))
	}
	b.job.First = added[0]
	b.readMacros()
	b.chooseRestored(added)
	if err := b.askCompiler(ctx); err != nil {
		return nil, blameInput(err)
	}
	if err := b.addHelpers(ctx); err != nil {
		return nil, blameInput(err)
	}
	b.surveyOtherSizes()
	go b.dataDigests() // while the worker reads the same files
	return b, blameInput(b.checkReferenceCovers(added))
}

// add binds the configurations that are new. If the buffers have changed, in length or in being restored, the worker needs the whole job again.
func (b *binding) add(ctx context.Context, configurations []results.Configuration) (more gpu.Addition, buffersChanged bool, err error) {
	codes, capacities, reasons := len(b.job.Codes), b.job.Capacities(), slices.Clone(b.restoreReasons)
	added, _, err := b.addSetups(ctx, configurations)
	if err == nil {
		b.chooseRestored(added)
		err = b.checkReferenceCovers(added)
	}
	more = gpu.Addition{Codes: b.job.Codes[codes:], Setups: map[results.Configuration]gpu.Setup{}}
	for _, c := range added {
		more.Setups[c] = b.job.Setups[c]
		b.noteLengths(b.launches[c])
	}
	return more, !slices.Equal(capacities, b.job.Capacities()) || !slices.Equal(reasons, b.restoreReasons), blameInput(err)
}

func newJob(plan resolvedPlan) gpu.Job {
	w := plan.workload
	job := gpu.Job{
		Rules: check.Rules{Buffers: slices.Clone(w.Buffers), HasReference: w.Reference != nil},
		Cache: plan.Cache, NoGuards: plan.NoGuards, Name: w.Name, Constants: w.Constants, Snapshot: w.Snapshot,
		StackBytes: w.StackBytes, HeapBytes: w.HeapBytes,
		Setups: map[results.Configuration]gpu.Setup{}, Makers: map[string]int{},
	}
	for i, b := range job.Buffers {
		if b.Expect != nil {
			// Two outputs that are each within the tolerance of the truth may be twice that apart.
			job.Buffers[i].Tolerance, job.UnitScale = 2*b.Tolerance, true
		}
	}
	return job
}

// addSetups returns the bases that are new and can launch, and the compiler's complaint about the first that it rejects.
func (b *binding) addSetups(ctx context.Context, configurations []results.Configuration) (added []results.Configuration, rejection, err error) {
	var allowed []results.Configuration
	for _, c := range configurations {
		c = c.Base()
		if _, known := b.launches[c]; known {
			continue
		}
		if b.launches[c], err = b.launchAt(c); err != nil && !b.skipsFor(c, err) {
			return nil, nil, err
		}
		if b.launches[c].Refused == "" {
			allowed = append(allowed, c)
		}
	}
	b.compileAll(ctx, allowed)
	for _, c := range allowed {
		if err := b.noteInputs(b.compiled[keyOf(b.launches[c])].inputs); err != nil {
			return nil, nil, err
		}
		err := b.addSetup(c)
		if e, ok := errors.AsType[*compile.Error](err); ok {
			l := b.launches[c]
			l.Refused, rejection = notCompiled+e.Summary(), cmp.Or(rejection, err)
			b.launches[c] = l
		} else if err != nil && !b.skipsFor(c, err) {
			return nil, nil, err
		}
		if b.launches[c].Refused == "" {
			added = append(added, c)
		}
	}
	return added, rejection, nil
}

const notCompiled = "does not compile: "

// skipsFor rules out a configuration whose tuned values the spec or the code cannot take, since other values may do.
func (b *binding) skipsFor(c results.Configuration, err error) bool {
	skips := c.Tuned != b.plan.tuning().Untuned && errors.Is(blameInput(err), ErrInput)
	if skips {
		b.launches[c] = workload.Launch{Block: c.Block, Refused: strings.Join(strings.Fields(err.Error()), " ")}
	}
	return skips
}

func (b *binding) launchAt(c results.Configuration) (workload.Launch, error) {
	l, err := b.plan.launchAt(c, dim.Dim{})
	if err == nil && b.replay.known {
		l = b.replayLaunch(c, l)
	}
	return l, err
}

// addSetup follows compileAll.
func (b *binding) addSetup(c results.Configuration) error {
	l := b.launches[c]
	made, isTuned := b.compiled[keyOf(l)], c.Tuned != b.plan.tuning().Untuned
	if made.err != nil {
		return made.err
	}
	if use := b.plan.axis.NeedsPTXFor; use != "" && made.code.PTX == "" {
		return fmt.Errorf("%s holds no PTX, so it cannot be %s; name the .cu or .ptx file", l.Source.Path, use)
	}
	l, err := b.completed(c, l, made.code)
	if err != nil {
		return err
	}
	if b.launches[c] = l; l.Refused != "" { // a constraint on the grid
		return nil
	}
	if isTuned {
		if err := b.checkReferenceCovers([]results.Configuration{c}); err != nil {
			return err
		}
	}
	index, err := b.addCode(made.code, l.Arguments, !isTuned)
	if err == nil {
		l.Source.PTX = "" // the worker has it in the code
		b.job.Setups[c] = gpu.Setup{Launch: l, Code: index}
	}
	return err
}

// addHelpers adds the reference kernel and those that make inputs.
func (b *binding) addHelpers(ctx context.Context) error {
	w := b.plan.workload
	add := func(l workload.Launch) (int, error) {
		code, err := b.compiler.Load(ctx, l.Source, b.arch)
		if err != nil {
			return 0, err
		}
		return b.addCode(code, l.Arguments, false)
	}
	if w.Reference != nil {
		var r gpu.Setup
		var err error
		if r.Code, err = add(*w.Reference); err == nil {
			r.Launch, err = asCodeTells(*w.Reference, b.codes[r.Code])
		}
		if err == nil && r.Cluster.X > 0 && !dim.Divides(r.Cluster, r.Grid) {
			err = fmt.Errorf("its grid of %s is not a whole number of clusters of %s blocks; give it another `block` or `grid`", r.Grid, r.Cluster)
		}
		if err != nil {
			return fmt.Errorf("the reference kernel: %w", err)
		}
		b.job.Reference = &r
		b.inputs.Add(referenceInputs(w.Reference.Source, b.codes[r.Code]))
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

// addCode returns the code's place in the job. Only the untuned kernel that is swept must have every constant.
func (b *binding) addCode(code *compile.Code, arguments []workload.Value, swept bool) (int, error) {
	if err := code.Accepts(arguments, b.job.Buffers); err != nil && b.job.Snapshot != nil {
		return 0, fmt.Errorf("the parameters of %s are not those that were captured, in number or in size; undo that edit, or profile the program again", code.Name)
	} else if err != nil {
		return 0, err
	}
	if i := slices.Index(b.codes, code); i >= 0 {
		return i, nil
	}
	added := gpu.Code{Image: code.Image, PTX: code.PTX, Entry: code.Entry, Barriers: code.Uses.Barriers, Needs: code.Uses.Needs, Variables: code.Variables()}
	if snapshot := b.job.Snapshot; snapshot != nil {
		added.Variables = nil // the snapshot restores them
		for _, region := range snapshot.Regions {
			added.Regions = append(added.Regions, code.SameVariable(region.Symbol))
		}
	}
	for _, constant := range b.job.Constants {
		symbol, err := code.Symbol(constant.Name, constant.Size)
		if err != nil && swept {
			return 0, err
		}
		added.Symbols = append(added.Symbols, symbol)
	}
	for _, name := range b.plan.workload.UncheckedVariables {
		symbol, err := code.Symbol(name, 0)
		if err != nil && swept {
			return 0, err
		}
		added.Unchecked = append(added.Unchecked, symbol)
	}
	b.codes, b.job.Codes = append(b.codes, code), append(b.job.Codes, added)
	return len(b.codes) - 1, nil
}

// checkReferenceCovers refuses a reference that would leave the end of an output unchecked.
func (b *binding) checkReferenceCovers(configurations []results.Configuration) error {
	for _, c := range configurations {
		if name := b.beyondReference(b.launches[c]); name != "" {
			return fmt.Errorf("%s is longer at block %s than in the reference's launch; give it a fixed length, or `check: sum` if it depends on the size", name, c.Block)
		}
	}
	return nil
}

func (b *binding) beyondReference(l workload.Launch) (bufferName string) {
	for i, buffer := range b.job.Buffers {
		if b.job.Reference != nil && buffer.Check == workload.Elements && buffer.Expected == nil && l.Lengths[i] > b.job.Reference.Lengths[i] {
			return buffer.Name
		}
	}
	return ""
}

func (b *binding) codeOf(base results.Configuration) *compile.Code {
	return b.codes[b.job.Setups[base].Code]
}

// codePerSize reports whether the block size is compiled in, going by the configurations with the same values as this one.
func (b *binding) codePerSize(at results.Configuration) bool {
	for c, setup := range b.job.Setups {
		if c.Tuned == at.Tuned && setup.Code != b.job.Setups[at].Code {
			return true
		}
	}
	return false
}
