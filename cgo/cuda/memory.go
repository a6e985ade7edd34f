package cuda

// #include "bridge.h"
import "C"

import (
	"errors"
	"sync/atomic"
	"unsafe"
)

// Address is a place in device memory. It is an integer, so Go's garbage collector never follows it.
type Address uint64

// FreeBytes returns how much device memory can still be allocated.
func FreeBytes() (int64, error) {
	var free, total C.size_t
	err := check("cuMemGetInfo_v2", C.sw_cuMemGetInfo_v2(&free, &total))
	return int64(free), err
}

// Alloc allocates device memory.
func Alloc(bytes int64) (Address, error) {
	var address C.sw_address
	err := check("cuMemAlloc_v2", C.sw_cuMemAlloc_v2(&address, C.size_t(bytes)))
	return Address(address), err
}

// Free releases memory from Alloc.
func (a Address) Free() error { return check("cuMemFree_v2", C.sw_cuMemFree_v2(C.sw_address(a))) }

// Read copies from the device, after all queued work has finished.
func (a Address) Read(to []byte) error {
	return check("cuMemcpyDtoH_v2", C.sw_cuMemcpyDtoH_v2(unsafe.Pointer(unsafe.SliceData(to)), C.sw_address(a), C.size_t(len(to))))
}

// Write copies to the device, after the work queued so far and before any queued later.
func (a Address) Write(from []byte) error {
	return check("cuMemcpyHtoD_v2", C.sw_cuMemcpyHtoD_v2(C.sw_address(a), unsafe.Pointer(unsafe.SliceData(from)), C.size_t(len(from))))
}

// Flag is a word of host memory that the device can see.
type Flag struct {
	host   *atomic.Uint32
	device Address
}

// NewFlag allocates a flag that holds zero.
func NewFlag() (Flag, error) {
	var host unsafe.Pointer
	if err := check("cuMemHostAlloc", C.sw_cuMemHostAlloc(&host, 4, C.SW_CU_MEMHOSTALLOC_DEVICEMAP)); err != nil {
		return Flag{}, err
	}
	var device C.sw_address
	err := check("cuMemHostGetDevicePointer_v2", C.sw_cuMemHostGetDevicePointer_v2(&device, host, 0))
	flag := Flag{(*atomic.Uint32)(host), Address(device)}
	if err != nil {
		return Flag{}, errors.Join(err, flag.free())
	}
	flag.Set(0)
	return flag, nil
}

// Set stores a value. It makes no driver call, so any goroutine may use it, even while the driver blocks.
func (f Flag) Set(value uint32) { f.host.Store(value) }

func (f Flag) free() error { return check("cuMemFreeHost", C.sw_cuMemFreeHost(unsafe.Pointer(f.host))) }
