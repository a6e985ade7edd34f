package cuda

// #include "bridge.h"
import "C"

import (
	"errors"
	"runtime"
)

// Context is a device's primary context, current on the thread that opened it.
type Context struct{ device Device }

// Open makes the device's primary context current, and locks the goroutine to its thread until Close.
func (d Device) Open() (Context, error) {
	var handle C.sw_context
	if err := check("cuDevicePrimaryCtxRetain", C.sw_cuDevicePrimaryCtxRetain(&handle, d.handle)); err != nil {
		return Context{}, err
	}
	runtime.LockOSThread()
	context := Context{d}
	if err := check("cuCtxSetCurrent", C.sw_cuCtxSetCurrent(handle)); err != nil {
		return Context{}, errors.Join(err, context.Close())
	}
	return context, nil
}

// Close releases the context. The last release frees every module, allocation, stream and event in it.
func (c Context) Close() error {
	defer runtime.UnlockOSThread()
	return check("cuDevicePrimaryCtxRelease_v2", C.sw_cuDevicePrimaryCtxRelease_v2(c.device.handle))
}

// StackBytes returns the stack that each thread gets. The driver raises it for a kernel that needs more, and never lowers it.
func StackBytes() (int64, error) {
	var bytes C.size_t
	err := check("cuCtxGetLimit", C.sw_cuCtxGetLimit(&bytes, C.SW_CU_LIMIT_STACK_SIZE))
	return int64(bytes), err
}

// SetStackBytes sets the stack that each thread gets.
func SetStackBytes(bytes int64) error {
	return check("cuCtxSetLimit", C.sw_cuCtxSetLimit(C.SW_CU_LIMIT_STACK_SIZE, C.size_t(bytes)))
}

// SetHeapBytes sets the memory that kernels' malloc draws on. It must come before any kernel that calls malloc.
func SetHeapBytes(bytes int64) error {
	return check("cuCtxSetLimit", C.sw_cuCtxSetLimit(C.SW_CU_LIMIT_MALLOC_HEAP_SIZE, C.size_t(bytes)))
}

// SetPersistingL2Bytes sets the part of L2 that the context's persisting accesses may keep.
func SetPersistingL2Bytes(bytes int64) error {
	return check("cuCtxSetLimit", C.sw_cuCtxSetLimit(C.SW_CU_LIMIT_PERSISTING_L2_CACHE_SIZE, C.size_t(bytes)))
}
