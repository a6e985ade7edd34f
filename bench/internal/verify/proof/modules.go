package proof

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/bounds"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/counting"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/program"
)

// This file has the code that sweep loads into each context of the program.

func (c *launchChecker) helpersIn(paused *program.Paused) (map[string]program.Function, error) {
	if c.helpers[paused.Context()] == nil {
		_, functions, err := paused.LoadPTX(helpers.PTX, helpers.InProgramKernels...)
		if err != nil {
			return nil, err
		}
		c.helpers[paused.Context()] = functions
	}
	return c.helpers[paused.Context()], nil
}

// helperRunner runs the helpers in a program that has paused.
type helperRunner struct {
	functions       map[string]program.Function
	paused          *program.Paused
	reportAddress   uint64 // of helpers.ReportBytes
	residentThreads int64
}

func (r helperRunner) Report(calls ...helpers.Call) (all []helpers.ReportSlot, err error) {
	slotBytes := binary.Size(helpers.ReportSlot{})
	for part := range slices.Chunk(calls, int(helpers.ReportBytes)/slotBytes) {
		if err := r.paused.Write(r.reportAddress, make([]byte, len(part)*slotBytes)); err != nil {
			return nil, err
		}
		for i, call := range part {
			var arguments [][]byte
			for _, argument := range call.ArgsWithSlot(cuda.Address(r.reportAddress) + cuda.Address(i*slotBytes)) {
				arguments = append(arguments, argument)
			}
			g := helpers.GeometryForThreads(min(max(call.Elements, 1), r.residentThreads))
			if err := r.paused.LaunchHelper(r.functions[call.Name], g.Grid.X, g.Block.X, arguments); err != nil {
				return nil, err
			}
		}
		data, err := r.paused.ReadBytes(r.reportAddress, len(part)*slotBytes)
		if err != nil {
			return nil, err
		}
		slots := make([]helpers.ReportSlot, len(part))
		_, _ = binary.Decode(data, binary.LittleEndian, slots) // the sizes match
		all = append(all, slots...)
	}
	return all, nil
}

// kernelModule is where a kernel's variables lie, and its copies that check addresses.
type kernelModule struct {
	variables    []workload.Region
	boundsCopies map[bounds.Scope]*boundsCopy
}

type boundsCopy struct {
	*bounds.Copy
	function      program.Function
	boundsAddress uint64         // of its bounds.VariableName
	variables     []capture.Span // in the order of the kernelModule's
}

func (s *editUnderCheck) moduleIn(paused *program.Paused) (*kernelModule, error) {
	if s.modules[paused.Context()] == nil {
		variables, err := capture.LocateVariables(paused, s.variables)
		if err != nil {
			return nil, err
		}
		s.modules[paused.Context()] = &kernelModule{variables, map[bounds.Scope]*boundsCopy{}}
	}
	return s.modules[paused.Context()], nil
}

// errNoBoundsCopy is no fault of the candidate's.
var errNoBoundsCopy = errors.New("the copy that checks its addresses could not be loaded")

// boundsCopy loads one when it is first needed.
func (m *pausedLaunch) boundsCopy(scope bounds.Scope) (*boundsCopy, error) {
	if m.module.boundsCopies[scope] == nil {
		loaded, err := m.loadBoundsCopy(scope)
		if err != nil {
			return nil, fmt.Errorf("%w (%w)", errNoBoundsCopy, err)
		}
		m.module.boundsCopies[scope] = loaded
	}
	return m.module.boundsCopies[scope], nil
}

func (m *pausedLaunch) loadBoundsCopy(scope bounds.Scope) (*boundsCopy, error) {
	s := m.edit
	copied, err := bounds.NewCheckedCopy(s.ptx, s.Capture.Symbol, counting.RegisterCapFor(s.ReplayRun.Kernel.Usage.Registers), scope)
	if err != nil {
		return nil, err
	}
	module, functions, err := m.paused.LoadPTX(copied.PTX, s.Capture.Symbol)
	if err != nil {
		return nil, err
	}
	c := &boundsCopy{Copy: copied, function: functions[s.Capture.Symbol]}
	for _, v := range m.module.variables {
		span, err := m.paused.VariableIn(module, v.Symbol)
		if err != nil {
			return nil, err
		}
		c.variables = append(c.variables, span)
	}
	setting, err := m.paused.VariableIn(module, bounds.VariableName)
	c.boundsAddress = setting.Start
	return c, err
}
