package gpu

import (
	"cmp"
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// Code shows that it needs a stack or a heap, but not how large. So it gets this much for each thread that can be resident,
// or a share of the GPU's memory if that is less.
const (
	ampleStackBytesPerThread, ampleHeapBytesPerThread = 16 << 10, 1 << 10
	stackOrHeapMemoryDivisor                          = 8
)

// What a new context has.
const defaultStackBytes, defaultHeapBytes = 1 << 10, 8 << 20

// setStackAndHeap comes before the code is loaded, since the heap cannot change afterwards.
func (s *Session) setStackAndHeap() error {
	d, stack, heap := s.context.Device, s.job.StackBytes, s.job.HeapBytes
	threads := helpers.ResidentThreads(d)
	each := d.MemoryBytes / stackOrHeapMemoryDivisor / threads >> 10 << 10
	for _, code := range s.job.Codes {
		if code.Needs.UnboundedStack {
			stack = cmp.Or(stack, max(defaultStackBytes, min(ampleStackBytesPerThread, each)))
		}
		if code.Needs.UsesDeviceHeap {
			heap = cmp.Or(heap, max(defaultHeapBytes, threads*min(ampleHeapBytesPerThread, each)))
		}
	}
	if s.job.ExactStackAndHeap {
		stack, heap = zeroIfDefault(defaultStackBytes, s.job.StackBytes), zeroIfDefault(defaultHeapBytes, s.job.HeapBytes)
	}
	if s.Facts.StackBytes, s.Facts.HeapBytes = stack, heap; stack > 0 {
		if err := cuda.SetStackBytes(stack); err != nil {
			return fmt.Errorf("a stack of %s for each of %s takes %s; lower `stack` (%w)",
				count.Bytes(stack), count.Of(threads, "resident thread"), count.Bytes(stack*threads), err)
		}
	}
	if heap > 0 {
		if err := cuda.SetHeapBytes(heap); err != nil {
			return fmt.Errorf("the driver refuses a heap of %s; lower `heap` (%w)", count.Bytes(heap), err)
		}
	}
	return nil
}

func (s *Session) setPersistingL2() error {
	if s.job.Caches.Window.Bytes == 0 {
		return nil
	}
	return cuda.SetPersistingL2Bytes(s.job.Caches.Window.PersistingL2Bytes)
}

func zeroIfDefault(byDefault, bytes int64) int64 {
	if bytes == byDefault {
		return 0
	}
	return bytes
}
