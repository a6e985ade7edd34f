package cuda

// #include "bridge.h"
import "C"

// Stream is a queue of device work that runs in order.
type Stream struct{ handle C.sw_stream }

// NewStream creates a stream. Address.Read and Address.Write are ordered with it.
func NewStream() (Stream, error) {
	var s Stream
	err := check("cuStreamCreate", C.sw_cuStreamCreate(&s.handle, C.SW_CU_STREAM_DEFAULT))
	return s, err
}

// Copy queues a copy within device memory.
func (s Stream) Copy(to, from Address, bytes int64) error {
	return check("cuMemcpyDtoDAsync_v2", C.sw_cuMemcpyDtoDAsync_v2(C.sw_address(to), C.sw_address(from), C.size_t(bytes), s.handle))
}

// Fill queues a store of one value to consecutive 32-bit words.
func (s Stream) Fill(to Address, value uint32, words int64) error {
	return check("cuMemsetD32Async", C.sw_cuMemsetD32Async(C.sw_address(to), C.uint(value), C.size_t(words), s.handle))
}

// WaitFor holds back the work queued after it until the flag reaches value.
func (s Stream) WaitFor(flag Flag, value uint32) error {
	return check("cuStreamWaitValue32_v2",
		C.sw_cuStreamWaitValue32_v2(s.handle, C.sw_address(flag.device), C.uint32_t(value), C.SW_CU_STREAM_WAIT_VALUE_GEQ))
}

// Synchronize blocks until the queued work has finished.
func (s Stream) Synchronize() error {
	return check("cuStreamSynchronize", C.sw_cuStreamSynchronize(s.handle))
}
