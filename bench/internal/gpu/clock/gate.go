package clock

import (
	"os"
	"time"

	"github.com/blocksweep/blocksweep/cgo/cuda"
)

const (
	// GateTimeout is thousands of times what queueing takes.
	GateTimeout = 250 * time.Millisecond
	// GateTries is more than one because a busy host can be late once.
	GateTries = 2
)

// gate holds the stream back until its samples are queued, so that none waits for the host.
type gate struct {
	flag      cuda.Flag
	openValue uint32
	whyOff    string // set once the gate has been given up
}

func newGate() gate {
	if os.Getenv("CUDA_LAUNCH_BLOCKING") == "1" {
		return gate{whyOff: "CUDA_LAUNCH_BLOCKING=1 makes each launch wait; unset it"}
	}
	flag, err := cuda.NewFlag()
	if err != nil {
		return gate{whyOff: err.Error()}
	}
	return gate{flag: flag}
}

// run queues work and waits for it. The work runs again if the gate did not hold.
func (g *gate) run(stream cuda.Stream, queue func() error) error {
	for try := 1; ; try++ {
		valid, err := g.queueBehindGate(stream, queue)
		if err == nil {
			err = stream.Synchronize()
		}
		if err != nil || valid {
			return err
		}
		if try == GateTries {
			g.whyOff = "launches did not return while the GPU was held back; run without a profiler, sanitizer or debugger"
		}
	}
}

// queueBehindGate reports false if the deadline opened the gate. That happens when a launch waits for the GPU,
// which waits for the gate; the timer's goroutine needs no driver call to break the circle.
func (g *gate) queueBehindGate(stream cuda.Stream, queue func() error) (valid bool, err error) {
	if g.whyOff != "" {
		return true, queue()
	}
	g.openValue++
	flag, ticket, forced := g.flag, g.openValue, make(chan struct{})
	deadline := time.AfterFunc(GateTimeout, func() {
		flag.Set(ticket)
		close(forced)
	})
	if err := stream.WaitFor(flag, ticket); err != nil {
		g.whyOff = err.Error() // some virtual GPUs lack the call
	}
	err = queue()
	flag.Set(ticket)
	if deadline.Stop() {
		return true, err
	}
	<-forced // a late store of this ticket must not shut the next gate
	return false, err
}
