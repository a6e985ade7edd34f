package bench

import (
	"cmp"
	"maps"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/ptx"
	"github.com/blocksweep/blocksweep/results"
)

// chooseRestored decides which outputs get their first content back before every sample, so that a sample does the work that was checked.
// It reads the code and not the times, which would miss a slow drift and could decide otherwise each night.
func (b *binding) chooseRestored() error {
	buffers, reasons := b.job.Buffers, make([]string, len(b.job.Buffers))
	undecided := func(buffer workload.Buffer) bool {
		return buffer.Use != workload.In && buffer.Restore == workload.IfItSteers
	}
	read := map[int]bool{}
	for _, block := range slices.SortedFunc(maps.Keys(b.job.Setups), dim.Compare) {
		setup := b.job.Setups[block]
		if read[setup.Code] || !slices.ContainsFunc(buffers, undecided) {
			continue
		}
		read[setup.Code] = true
		found, err := b.whyEachSteers(setup)
		if err != nil {
			return err
		}
		for i := range reasons {
			reasons[i] = cmp.Or(reasons[i], found[i])
		}
	}
	for i := range buffers {
		switch buffer := &buffers[i]; {
		case buffer.Restore == workload.Always:
			b.restored = append(b.restored, results.Restored{Name: buffer.Name, Reason: results.RestoredBySpec})
		case undecided(*buffer) && reasons[i] != "":
			buffer.Restore, b.restored = workload.Always, append(b.restored, results.Restored{Name: buffer.Name, Reason: reasons[i]})
		}
	}
	return nil
}

// whyEachSteers returns a reason for each buffer, which is empty if the time cannot depend on its content.
func (b *binding) whyEachSteers(setup gpu.Setup) ([]string, error) {
	buffers, code := b.job.Buffers, b.codes[setup.Code]
	reasons := make([]string, len(buffers))
	if code.PTX == "" {
		for i, buffer := range buffers {
			if buffer.Use == workload.InOut {
				reasons[i] = "there is no PTX to tell whether its content steers the work"
			}
		}
		return reasons, nil
	}
	places := make([]ptx.Place, len(buffers))
	for i := range places {
		places[i] = ptx.Place{Parameter: -1, Offset: i} // unless found below, its address is in a constant
	}
	for parameter, argument := range setup.Arguments {
		for _, p := range argument.Pointers {
			places[p.Buffer] = ptx.Place{Parameter: parameter, Offset: p.Offset}
		}
	}
	steering, err := ptx.Scan(code.PTX).Steering(code.Entry, places)
	for i, s := range steering {
		switch {
		case s.Branch:
			reasons[i] = "its content decides a branch"
		case s.Address:
			reasons[i] = "its content decides an address"
		case s.SlowPath && buffers[i].Use == workload.InOut: // what a kernel reads back from an out buffer, it has just written
			reasons[i] = "its content goes into a division or a root, which is slower for some values"
		}
	}
	return reasons, err
}

// restored lists the buffers, and the variables that the checks saw change.
func (m *measurement) restored() []results.Restored {
	all := slices.Clone(m.bound.restored)
	for _, symbol := range m.checker.Variables {
		r := results.Restored{Name: signature.Variable(symbol), Reason: "a __device__ variable that the kernel changes"}
		if !slices.Contains(all, r) {
			all = append(all, r)
		}
	}
	return all
}
