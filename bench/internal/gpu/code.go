package gpu

import (
	"cmp"
	"errors"

	"github.com/blocksweep/blocksweep/bench/internal/instrument"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// Launch is one way to start the workload's kernel, or the empty kernel in its place.
type Launch struct {
	Block, Grid dim.Dim
	SharedBytes int // dynamic
	CarveOutPct int // 0 for the driver's choice
	RegisterCap int // 0 for none
	Empty       bool
}

// LaunchOf returns the launch that a point describes.
func LaunchOf(p *results.Point) Launch {
	return Launch{Block: p.BlockDim(), Grid: p.GridDim(), SharedBytes: p.SharedBytes, CarveOutPct: p.CarveOutPct, RegisterCap: p.RegisterCap}
}

// Emptied returns the empty kernel in the same geometry.
func (l Launch) Emptied() Launch {
	l.RegisterCap, l.Empty = 0, true
	return l
}

// Floor is the launch that shows what the timer reads for no work.
var Floor = Launch{Block: dim.Of(occupancy.WarpSize), Grid: dim.Of(1), Empty: true}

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
	code         int // an index into Job.Codes
	registerCap  int
	probe, empty bool
}

func (s *Session) variantOf(l Launch) variant {
	if l.Empty {
		return variant{empty: true}
	}
	return variant{code: s.job.Setups[l.Block].Code, registerCap: l.RegisterCap}
}

// code is a loaded variant.
type code struct {
	module    cuda.Module
	function  cuda.Function
	fit       Fit // with no dynamic shared memory, and no BlocksPerSM
	hasRun    bool
	from      Code
	ready     bool // its constants are set, and its variables saved
	variables []variable
	// What the function is set to now; 0 while at the driver's default.
	optedInBytes, carveOutPct int
}

// code loads a variant on first use. One that does not compile is not tried again for every point.
func (s *Session) code(v variant) (*code, error) {
	if s.codes[v] == nil && s.refused[v] == nil {
		_, s.refused[v] = s.compile(v)
	}
	return s.codes[v], s.refused[v]
}

func (s *Session) compile(v variant) (*code, error) {
	w := s.job.Codes[v.code]
	if v.registerCap == 0 && !v.probe && w.Image != nil {
		module, err := cuda.LoadImage(w.Image)
		if err != nil {
			return nil, err
		}
		return s.addCode(v, module, w)
	}
	if w.PTX == "" {
		return nil, errNoPTX
	}
	text, err := w.PTX, error(nil)
	if v.registerCap > 0 {
		text, err = instrument.CapRegisters(text, w.Entry, v.registerCap)
	}
	if v.probe && err == nil {
		text, err = instrument.Probe(text, w.Entry)
	}
	if err != nil {
		return nil, err
	}
	module, err := cuda.LoadPTX(text)
	if err != nil && v.probe && !driversFault(err) {
		module, err = cuda.LoadPTX(instrument.InGlobalMemory(text))
	}
	if err != nil {
		return nil, err
	}
	return s.addCode(v, module, w)
}

func (s *Session) addCode(v variant, module cuda.Module, from Code) (*code, error) {
	function, err := module.Function(from.Entry)
	if err != nil {
		return nil, err
	}
	var failure firstError
	attribute := func(a cuda.FunctionAttribute) int {
		value, err := function.Attribute(a)
		failure.note(err)
		return value
	}
	c := &code{module: module, function: function, from: from, fit: Fit{
		Usage: occupancy.Usage{
			Registers: attribute(cuda.Registers), StaticSharedBytes: attribute(cuda.StaticSharedBytes), Barriers: from.Barriers,
		},
		LocalBytes: attribute(cuda.LocalBytes), LargestBlock: attribute(cuda.LargestBlock),
	}}
	if failure.err != nil {
		return nil, failure.err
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

// prepare restores the module's variables, and returns a function that queues the launch, so that nothing else need come between two events.
func (s *Session) prepare(v variant, l Launch, arguments []workload.Value) (queue func() error, err error) {
	c, err := s.code(v)
	if err == nil && !c.ready {
		c.ready, err = true, cmp.Or(s.setConstants(c), s.saveVariables(c))
	}
	if err == nil {
		err = s.restoreVariables(c)
	}
	if err != nil {
		return nil, err
	}
	var args []cuda.Arg
	for i := 0; i < len(arguments) && !l.Empty; i++ {
		args = append(args, s.bytesOf(arguments[i]))
	}
	return func() error {
		c.hasRun = true
		return s.stream.Launch(c.function, cuda.Geometry{Grid: l.Grid, Block: l.Block, DynamicSharedBytes: l.SharedBytes}, args...)
	}, c.configure(l)
}
