package gpu

import (
	"errors"
	"maps"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/activity"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/bounds"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// Fit is what the driver says of a launch.
type Fit struct {
	Usage        occupancy.Usage
	LocalBytes   int
	LargestBlock int
	BlocksPerSM  int
	// CompileError is the compiler's error if the code cannot be had. The other fields are then zero.
	CompileError string
}

// variant names one compilation.
type variant struct {
	codeIndex int // an index into Job.Codes
	Copy
	emptyKernel bool
}

func (j *Job) variantOf(l Launch) variant {
	if l.EmptyKernel {
		return variant{emptyKernel: true}
	}
	return variant{codeIndex: j.Setups[l.SetupKey].CodeIndex, Copy: Copy{RegisterCap: l.RegisterCap}}
}

// modules are the variants that have been loaded.
type modules struct {
	job        *Job
	device     results.Device
	loaded     []cuda.Module
	codes      map[variant]*loadedCode
	loadErrors map[variant]error
	cubins     map[variant][]byte // that the parent has assembled
}

func (m *modules) unload() error {
	for _, module := range m.loaded {
		if err := module.Unload(); err != nil {
			return err
		}
	}
	return nil
}

type loadedCode struct {
	variant          variant
	module           cuda.Module
	function         cuda.Function
	fit              Fit // with no dynamic shared memory, and no BlocksPerSM
	maxDynamicShared int // beside its static shared memory
	hasRun           bool
	uncountedOpcode  *string      // of a counting copy; nil until it has run
	bounds           *bounds.Copy // of the copy that checks its addresses
	source           Code
	variables        *memory.Variables // nil until its constants are set
	snapshotVars     *replay.Variables // likewise, and nil with no snapshot
	// ownCarveOutPct is for a launch that asks for none.
	ownCarveOutPct int
	// What the function is set to now. The first is 0 while at the driver's default.
	optedInSharedBytes, carveOutPct int
}

// code loads a variant on first use. One that does not compile is not tried again for every point.
func (m *modules) code(v variant) (*loadedCode, error) {
	if m.codes[v] == nil && m.loadErrors[v] == nil {
		module, err := m.loadModule(v, m.job.Codes[v.codeIndex])
		if err == nil {
			m.loaded = append(m.loaded, module)
			err = m.addKernel(v, module, m.job.Codes[v.codeIndex])
		}
		m.loadErrors[v] = err
	}
	return m.codes[v], m.loadErrors[v]
}

func (m *modules) loadModule(v variant, from Code) (cuda.Module, error) {
	options := maps.Clone(m.job.JITOptions)
	if v.RegisterCap > 0 { // the variant's own cap goes before the program's options
		delete(options, workload.JITOverrideDirectives)
	}
	if v.Copy == (Copy{}) && from.Image != nil {
		// A cubin runs only on GPUs of its own major version, and its PTX on any later one.
		if module, err := cuda.Load(string(from.Image), options); err == nil || from.PTX == "" || isDriverFailure(err) {
			return module, err
		}
	}
	if cubin := m.cubins[v]; cubin != nil {
		if module, err := cuda.Load(string(cubin), nil); err == nil || isDriverFailure(err) {
			return module, err
		}
	}
	text, err := v.PTX(from.PTX, from.Entry)
	if err != nil {
		return cuda.Module{}, err
	}
	module, err := cuda.Load(text, options)
	if err != nil && v.Purpose == ToRecordWarps && !isDriverFailure(err) {
		return cuda.Load(activity.MoveVariableToGlobal(text), options)
	}
	return module, err
}

func (m *modules) addKernel(v variant, module cuda.Module, from Code) error {
	function, err := module.Function(from.Entry)
	attribute := func(a cuda.FunctionAttribute) (value int) {
		if err == nil {
			value, err = function.Attribute(a)
		}
		return value
	}
	c := &loadedCode{variant: v, module: module, function: function, source: from, fit: Fit{
		Usage: occupancy.Usage{
			Registers: attribute(cuda.Registers), StaticSharedBytes: attribute(cuda.StaticSharedBytes), Barriers: from.Barriers,
		},
		LocalBytes: attribute(cuda.LocalBytes), LargestBlock: attribute(cuda.LargestBlock),
	}}
	if c.ownCarveOutPct, c.carveOutPct = cuda.DefaultCarveOut, cuda.DefaultCarveOut; m.job.Caches.HasCarveOut && !v.emptyKernel {
		c.ownCarveOutPct = m.job.Caches.CarveOutPct
	}
	if err == nil {
		c.maxDynamicShared = m.device.Limits.SharedBytesPerBlock - c.fit.Usage.StaticSharedBytes
		m.codes[v] = c
	}
	return err
}

// isDriverFailure tells a failure of the GPU or its driver from code that cannot be had.
func isDriverFailure(err error) bool {
	e, ok := errors.AsType[*cuda.Error](err)
	return ok && !e.BadCode() && !e.CannotCompile()
}

// FitLaunches compiles what the launches need, and asks the driver about each.
type FitLaunches struct{ Launches []Launch }

func (q FitLaunches) run(s *Session) (fits []Fit, err error) {
	fits = make([]Fit, len(q.Launches))
	for i := 0; i < len(fits) && err == nil; i++ {
		fits[i], err = s.modules.fit(q.Launches[i])
	}
	return fits, err
}

func (m *modules) fit(l Launch) (Fit, error) {
	c, err := m.code(m.job.variantOf(l))
	if isDriverFailure(err) {
		return Fit{}, err
	} else if err != nil {
		return Fit{CompileError: err.Error()}, nil
	}
	fit := c.fit
	fit.Usage.DynamicSharedBytes = l.SharedBytes
	fit.BlocksPerSM, err = c.blocksPerSM(l)
	return fit, err
}
