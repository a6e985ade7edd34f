// Package gpu does the device work of a sweep. It decides nothing: the parent process says what to check and time.
// Every call must come from the goroutine that called Connect.
package gpu

import (
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/activity"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/results"
)

// Context is a GPU that is ready for one Session after another.
type Context struct {
	Device results.Device

	device            cuda.Device
	cuda              cuda.Context
	kernels           *helpers.Kernels
	timer             *clock.Timer
	initialStackBytes int64

	spareRecords chan *activity.Records
}

// Connect takes an index, or a UUID or the start of one. It first reserves the addresses of a snapshot, if given any.
func Connect(selector string, addresses ...replay.Span) (*Context, error) {
	devices, described, err := listDevices()
	if err != nil {
		return nil, err
	}
	i, err := ChooseDevice(described, selector)
	if err == nil {
		err = replay.Reserve(devices[i], addresses)
	}
	if err != nil {
		return nil, err
	}
	c := &Context{Device: described[i], device: devices[i], spareRecords: newRecordsPool(described[i])}
	if c.cuda, err = c.device.Open(); err != nil {
		return nil, err
	}
	if c.kernels, err = helpers.Load(c.Device); err == nil {
		c.timer, err = clock.New(c.kernels)
	}
	if err == nil {
		c.initialStackBytes, err = cuda.StackBytes()
	}
	if err != nil {
		_ = c.Close() // the error before it is the one that explains
		return nil, err
	}
	return c, nil
}

// Close releases the context, and with it all that any session has left.
func (c *Context) Close() error { return c.cuda.Close() }
