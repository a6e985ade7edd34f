package capture

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/object"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// Kernel returns the capture as the rest of sweep sees it. With a source file, the code is compiled from that.
func (c *Capture) Kernel(sourcePath string) *workload.Kernel {
	return c.kernel(sourcePath, workload.ProfileSweep{}, false)
}

// KernelForProfile is Kernel for a sweep that chooses the cache state and the timing to match the program.
func (c *Capture) KernelForProfile(asked workload.ProfileSweep) *workload.Kernel {
	return c.kernel("", asked, true)
}

func (c *Capture) kernel(sourcePath string, asked workload.ProfileSweep, matchProgram bool) *workload.Kernel {
	name, _ := filepath.Abs(c.Dir) // if it fails, so did reading the capture
	description := workload.Description{Name: filepath.Base(name), Blocks: likeliestSizes(c.sizesToTry(), c.Launch.Block, asked.Effort), DefaultBlock: c.Launch.Block, CurrentBlock: c.Launch.Block}
	description.DataFingerprint = fmt.Sprint(c.Files, c.Launch, c.Arguments, c.FirstSweep)
	if len(c.Attributes.JITOptions) > 0 {
		description.DataFingerprint += fmt.Sprint(c.Attributes.JITOptions)
	}
	if c.Attributes.Caches != (workload.CachePolicy{}) {
		description.DataFingerprint += fmt.Sprint(c.Attributes.Caches)
	}
	snapshot := workload.Snapshot{
		Launch: c.Launch, Attributes: c.Attributes, Regions: c.Regions, BeforePath: filepath.Join(c.Dir, beforeFileName), AfterPath: filepath.Join(c.Dir, afterFileName),
		BlocksAreDefaults: true, LaunchInProgramUS: c.LaunchInProgramUS, MatchProgramTiming: matchProgram, NotCaptured: c.NotCaptured, ProfileSweep: asked,
		OtherArguments: lists.Map(c.OtherArgumentSets, valuesOf),
	}
	if c.FirstSweep != nil {
		description.WarmCache, description.BatchedTiming = c.FirstSweep.WarmCache, c.FirstSweep.Batched
	}
	if c.FirstSweep != nil && sourcePath == "" { // other code may take other sizes
		description.Blocks, snapshot.Rule, snapshot.BlocksAreDefaults = c.FirstSweep.CorrectBlocks, c.FirstSweep.Rule, false
	}
	source := workload.Source{Path: filepath.Join(c.Dir, codeFileName), Entry: c.Symbol}
	if sourcePath != "" { // whose symbols may differ; a template is instantiated by its name alone
		if source = (workload.Source{Path: sourcePath, Entry: signature.DemangledName(c.Symbol)}); !strings.HasSuffix(source.Entry, ">") {
			source.Entry = signature.NameWithParameters(c.Symbol)
		}
	}
	return workload.NewKernel(source, description, func(source workload.Source, choices workload.ProblemOptions) (*workload.Workload, error) {
		if choices.Threads != 0 || len(choices.Parameters) > 0 {
			return nil, fmt.Errorf("%s is a capture, whose problem is the program's own; leave out the thread count and the parameters, or profile another run", c.Dir)
		}
		own := snapshot
		own.BlocksAreDefaults = own.BlocksAreDefaults && !choices.UserChoseBlocks
		return c.newWorkload(description.Name, source, &own, choices)
	})
}

func (c *Capture) newWorkload(name string, source workload.Source, snapshot *workload.Snapshot, choices workload.ProblemOptions) (*workload.Workload, error) {
	tuned, err := workload.NewTuning(source, choices, workload.SpecNames{})
	if err != nil {
		return nil, err
	}
	arguments := valuesOf(c.Arguments)
	tuned.MeetsConstraints = func(map[string]string, dim.Dim) bool { return true }
	tuned.LaunchAt = func(values tuning.Values, block, _ dim.Dim) (workload.Launch, error) {
		source, registerCap := tuned.Apply(source, values.Map())
		return snapshot.Rule.ApplyToLaunch(c.Launch, workload.Launch{
			Block: block, Cluster: c.Attributes.Cluster, Cooperative: new(c.Attributes.Cooperative), Arguments: arguments,
			Source: workload.SubstituteBlock(source, block), RegisterCap: registerCap,
		}), nil
	}
	w := &workload.Workload{
		Name: name, Source: source, Seed: choices.Seed, Snapshot: snapshot, Parameters: map[string]float64{},
		StackBytes: c.Attributes.StackBytes, HeapBytes: c.Attributes.HeapBytes,
		LaunchAt: func(block dim.Dim) (workload.Launch, error) {
			return tuned.LaunchAt(tuned.UntunedValues, block, dim.Dim{})
		},
		WithThreads: func(int64) (*workload.Workload, error) {
			return nil, errors.New("a capture has the program's own problem")
		},
	}
	if len(tuned.Names) > 0 {
		w.Tuning = tuned
	}
	return w, nil
}

// PTX returns the kernel's for a GPU of this architecture, as in 90. It is empty if there is none.
func (c *Capture) PTX(arch int) (string, error) {
	data, err := plainfile.Read(filepath.Join(c.Dir, codeFileName), limit.CodeBytes)
	if err != nil {
		return "", err
	}
	code, err := object.Read(data, arch)
	if err != nil {
		return "", err
	}
	return code.PTX, nil
}
