package cuda

// #include "bridge.h"
import "C"

// Event is a timestamp taken on the device.
type Event struct{ handle C.sw_event }

// NewEvent creates an event.
func NewEvent() (Event, error) {
	var e Event
	err := check("cuEventCreate", C.sw_cuEventCreate(&e.handle, C.SW_CU_EVENT_DEFAULT))
	return e, err
}

// Record queues the taking of the event's timestamp.
func (s Stream) Record(e Event) error {
	return check("cuEventRecord", C.sw_cuEventRecord(e.handle, s.handle))
}

// Synchronize blocks until the device has reached the event.
func (e Event) Synchronize() error {
	return check("cuEventSynchronize", C.sw_cuEventSynchronize(e.handle))
}

// MicrosecondsSince returns the time from start to e. The device must have reached both.
func (e Event) MicrosecondsSince(start Event) (float64, error) {
	var ms C.float
	err := check("cuEventElapsedTime", C.sw_cuEventElapsedTime(&ms, start.handle, e.handle))
	return float64(ms) * 1000, err
}
