// Package gpu does the device work of a sweep. It decides nothing: the parent process says what to check and time.
// Every call must come from the goroutine that called Open.
package gpu

import (
	_ "embed"
	"fmt"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/results"
)

//go:embed helpers.ptx
var helpersPTX string

// Facts are what the driver says of the device and of the kernel on it.
type Facts struct {
	Device         results.Device
	Kernel         Fit // with no dynamic shared memory, and no BlocksPerSM
	SuggestedBlock int
}

// Session is a workload loaded on a GPU.
type Session struct {
	Facts Facts

	job     Job
	context cuda.Context
	stream  cuda.Stream
	kernel  *code
	codes   map[variant]*code
	refused map[variant]error
	helpers struct{ fill, flush, compare, disturb, noteMovement, widenScales, survey, checksum, clock cuda.Function }

	buffers []*buffer
	report  cuda.Address // the helpers' findings
	records records

	changedVariables map[string]bool // by symbol: those that any trial has changed

	triedBlock, keptBlock dim.Dim // of the outputs that are live, and kept

	timer timer
}

// firstError lets a run of driver calls be checked once.
type firstError struct{ err error }

func (f *firstError) note(err error) {
	if f.err == nil {
		f.err = err
	}
}

// Open loads the kernel and allocates its buffers. Call Prime next.
func Open(job Job) (*Session, error) {
	device, described, err := findDevice(job.Device)
	if err != nil {
		return nil, err
	}
	s := &Session{job: job, Facts: Facts{Device: described}, codes: map[variant]*code{}, refused: map[variant]error{}, changedVariables: map[string]bool{}}
	if s.context, err = device.Open(); err != nil {
		return nil, err
	}
	for _, step := range []func() error{s.load, s.describeKernel, s.allocate, s.fillInputs, s.prepareTimer} {
		if err := step(); err != nil {
			_ = s.Close() // the step's error is the one that explains
			return nil, err
		}
	}
	return s, nil
}

// Close releases the context, and with it everything that the session made.
func (s *Session) Close() error { return s.context.Close() }

func (s *Session) load() error {
	var err error
	if s.stream, err = cuda.NewStream(); err != nil {
		return err
	}
	if s.kernel, err = s.code(variant{code: s.job.Setups[s.job.First].Code}); err != nil {
		return fmt.Errorf("loading %s: %w", s.job.Name, err)
	}
	helpers, err := cuda.LoadPTX(helpersPTX)
	if err != nil {
		return fmt.Errorf("loading sweep's helper kernels: %w", err)
	}
	h := &s.helpers
	for name, function := range map[string]*cuda.Function{
		"fill": &h.fill, "flush_l2": &h.flush, "compare": &h.compare, "disturb": &h.disturb, "note_movement": &h.noteMovement,
		"widen_scales": &h.widenScales, "survey": &h.survey, "checksum": &h.checksum, "read_clock": &h.clock,
	} {
		if *function, err = helpers.Function(name); err != nil {
			return err
		}
	}
	_, err = s.addCode(variant{empty: true}, helpers, Code{Entry: "empty"})
	return err
}

func (s *Session) describeKernel() (err error) {
	s.Facts.Kernel = s.kernel.fit
	table, most := make([]int, dim.LargestBlock+1), 0
	for block, setup := range s.job.Setups {
		if block.Rank() == 1 && block.X < len(table) {
			table[block.X], most = setup.SharedBytes, max(most, setup.SharedBytes)
		}
	}
	// The driver passes over sizes whose shared memory has not been allowed.
	if err := s.kernel.configure(Launch{SharedBytes: min(most, s.mostDynamicShared(s.kernel))}); err != nil {
		return err
	}
	s.Facts.SuggestedBlock, err = s.kernel.function.SuggestedBlock(table)
	return err
}

const helperBlock = 256

// launchOver queues a helper that strides over n elements, on a grid that just fills the GPU.
func (s *Session) launchOver(helper cuda.Function, n int64, args ...cuda.Arg) error {
	d := s.Facts.Device
	resident := int64(d.SMs * d.Limits.WarpsPerSM * occupancy.WarpSize)
	return s.stream.Launch(helper, helperGeometry(min(n, resident)), args...)
}

func helperGeometry(threads int64) cuda.Geometry {
	return cuda.Geometry{Grid: dim.Of(int((threads + helperBlock - 1) / helperBlock)), Block: dim.Of(helperBlock)}
}
