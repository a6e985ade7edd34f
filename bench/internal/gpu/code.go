package gpu

import (
	"cmp"
	"errors"
	"maps"

	"github.com/blocksweep/blocksweep/bench/internal/counting"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/bench/internal/instrument"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Fit is what the driver says of a launch.
type Fit struct {
	Usage        occupancy.Usage
	LocalBytes   int
	LargestBlock int
	BlocksPerSM  int
	// Refused is the compiler's complaint if the code cannot be had. The other fields are then zero.
	Refused string
}

var errNoPTX = errors.New("the file holds no PTX for this GPU; name the .cu or .ptx file, or a fatbin with such PTX")

// variant names one compilation.
type variant struct {
	code                           int // an index into Job.Codes
	registerCap                    int
	probe, counting, bounds, empty bool
	scope                          rewrite.Scope // with bounds
}

func (s *Session) variantOf(l Launch) variant {
	if l.Empty {
		return variant{empty: true}
	}
	return variant{code: s.job.Setups[l.Setup].Code, registerCap: l.RegisterCap}
}

// code is a loaded variant.
type code struct {
	module    cuda.Module
	function  cuda.Function
	fit       Fit // with no dynamic shared memory, and no BlocksPerSM
	hasRun    bool
	uncounted *string             // of a counting copy; nil until it has run
	bounds    *rewrite.BoundsCopy // of the copy that checks its addresses
	from      Code
	variables *memory.Variables // nil until its constants are set
	replayed  *replay.Variables // likewise, and nil with no snapshot
	// What the function is set to now; 0 while at the driver's default.
	optedInBytes, carveOutPct int
}

// code loads a variant on first use. One that does not compile is not tried again for every point.
func (s *Session) code(v variant) (*code, error) {
	if s.codes[v] == nil && s.refused[v] == nil {
		_, s.refused[v] = s.loadVariant(v)
	}
	return s.codes[v], s.refused[v]
}

func (s *Session) loadVariant(v variant) (*code, error) {
	from := s.job.Codes[v.code]
	module, err := s.loadModule(v, from)
	if err != nil {
		return nil, err
	}
	s.modules = append(s.modules, module)
	return s.addCode(v, module, from)
}

// jitOptions are the program's, so that a replay times the code that the program runs. A variant's own register cap goes before them.
func (s *Session) jitOptions(v variant) map[uint32]uint32 {
	if s.job.Snapshot == nil {
		return nil
	}
	options := maps.Clone(s.job.Snapshot.Attributes.JITOptions)
	if v.registerCap > 0 {
		delete(options, workload.JITOverrideDirectives)
	}
	return options
}

func (s *Session) loadModule(v variant, from Code) (cuda.Module, error) {
	options := s.jitOptions(v)
	if v.registerCap == 0 && !v.probe && from.Image != nil {
		// A cubin runs only on GPUs of its own major version, and its PTX on any later one.
		if module, err := cuda.LoadWithOptions(from.Image, options); err == nil || from.PTX == "" || driversFault(err) {
			return module, err
		}
	}
	if cubin := s.instrumented[v]; cubin != nil {
		if module, err := cuda.LoadImage(cubin); err == nil || driversFault(err) {
			return module, err
		}
	}
	text, err := v.rewrite(from)
	if err != nil {
		return cuda.Module{}, err
	}
	module, err := cuda.LoadWithOptions([]byte(text), options)
	if err != nil && v.probe && !driversFault(err) {
		return cuda.LoadWithOptions([]byte(instrument.InGlobalMemory(text)), options)
	}
	return module, err
}

// rewrite returns the variant's PTX.
func (v variant) rewrite(from Code) (text string, err error) {
	if text = from.PTX; text == "" {
		return "", errNoPTX
	}
	if v.counting {
		return counting.Rewrite(text, from.Entry, v.registerCap)
	}
	if v.bounds {
		checked, err := rewrite.CheckBounds(text, from.Entry, v.registerCap, v.scope)
		if err != nil {
			return "", err
		}
		return checked.PTX, nil
	}
	if v.registerCap > 0 {
		text, err = instrument.CapRegisters(text, from.Entry, v.registerCap)
	}
	if v.probe && err == nil {
		text, err = instrument.Probe(text, from.Entry)
	}
	return text, err
}

func (s *Session) addCode(v variant, module cuda.Module, from Code) (*code, error) {
	function, err := module.Function(from.Entry)
	if err != nil {
		return nil, err
	}
	attribute := func(a cuda.FunctionAttribute) int {
		value, attributeErr := function.Attribute(a)
		err = cmp.Or(err, attributeErr)
		return value
	}
	c := &code{module: module, function: function, from: from, fit: Fit{
		Usage: occupancy.Usage{
			Registers: attribute(cuda.Registers), StaticSharedBytes: attribute(cuda.StaticSharedBytes), Barriers: from.Barriers,
		},
		LocalBytes: attribute(cuda.LocalBytes), LargestBlock: attribute(cuda.LargestBlock),
	}}
	if err != nil {
		return nil, err
	}
	s.codes[v] = c
	return c, nil
}

// driversFault tells a failure of the GPU or its driver from code that cannot be had.
func driversFault(err error) bool {
	e, ok := errors.AsType[*cuda.Error](err)
	return ok && !e.BadCode() && !e.CannotCompile()
}

// Fit compiles what the launches need, and asks the driver about each.
func (s *Session) Fit(launches []Launch) ([]Fit, error) {
	fits := make([]Fit, len(launches))
	for i, l := range launches {
		c, err := s.code(s.variantOf(l))
		if driversFault(err) {
			return nil, err
		} else if err != nil {
			fits[i].Refused = err.Error()
			continue
		}
		fits[i] = c.fit
		fits[i].Usage.DynamicSharedBytes = l.SharedBytes
		if fits[i].BlocksPerSM, err = s.blocksPerSM(c, l); err != nil {
			return nil, err
		}
	}
	return fits, nil
}
