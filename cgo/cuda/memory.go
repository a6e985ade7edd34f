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

// Reserve asks for a range of addresses, and returns the one that it gets, which may lie elsewhere. It needs no context.
func (a Address) Reserve(bytes int64) (Address, error) {
	var got C.sw_address
	err := check("cuMemAddressReserve", C.sw_cuMemAddressReserve(&got, C.size_t(bytes), 0, C.sw_address(a), 0))
	return Address(got), err
}

// Map puts new memory of the device behind reserved addresses, in whole pages of 2 MiB. It stays until Unmap.
func (d Device) Map(at Address, bytes int64) error {
	return d.mapFrom(C.SW_CU_MEM_LOCATION_TYPE_DEVICE, d.handle, at, bytes)
}

// MapHost is Map for pinned host memory that the device can reach. It needs a driver for CUDA 12.2.
func (d Device) MapHost(at Address, bytes int64) error {
	node, err := d.Attribute(C.SW_CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID)
	if err != nil {
		return err
	}
	return d.mapFrom(C.SW_CU_MEM_LOCATION_TYPE_HOST_NUMA, C.int(max(node, 0)), at, bytes) // it is -1 on a host with no NUMA
}

func (d Device) mapFrom(location C.uint, id C.int, at Address, bytes int64) error {
	kind := C.sw_allocation{_type: C.SW_CU_MEM_ALLOCATION_TYPE_PINNED, location_type: location, device: id}
	access := C.sw_access{location_type: C.SW_CU_MEM_LOCATION_TYPE_DEVICE, device: d.handle, flags: C.SW_CU_MEM_ACCESS_FLAGS_PROT_READWRITE}
	var memory C.ulonglong
	if err := check("cuMemCreate", C.sw_cuMemCreate(&memory, C.size_t(bytes), (*C.struct_CUmemAllocationProp_st)(unsafe.Pointer(&kind)), 0)); err != nil {
		return err
	}
	mapErr := check("cuMemMap", C.sw_cuMemMap(C.sw_address(at), C.size_t(bytes), 0, memory, 0))
	if err := errors.Join(mapErr, check("cuMemRelease", C.sw_cuMemRelease(memory))); err != nil { // the mapping keeps the memory
		return err
	}
	return check("cuMemSetAccess", C.sw_cuMemSetAccess(C.sw_address(at), C.size_t(bytes), (*C.struct_CUmemAccessDesc_st)(unsafe.Pointer(&access)), 1))
}

// Unmap frees the memory of one Map, and keeps its addresses reserved. No queued work may still use it.
func (a Address) Unmap(bytes int64) error {
	return check("cuMemUnmap", C.sw_cuMemUnmap(C.sw_address(a), C.size_t(bytes)))
}

// Read copies from the device, after all queued work has finished.
func (a Address) Read(to []byte) error {
	return check("cuMemcpyDtoH_v2", C.sw_cuMemcpyDtoH_v2(unsafe.Pointer(unsafe.SliceData(to)), C.sw_address(a), C.size_t(len(to))))
}

// Write copies to the device, after the work queued so far and before any queued later.
func (a Address) Write(from []byte) error {
	return check("cuMemcpyHtoD_v2", C.sw_cuMemcpyHtoD_v2(C.sw_address(a), unsafe.Pointer(unsafe.SliceData(from)), C.size_t(len(from))))
}

// Pinned is page-locked host memory, which Write copies several times faster than any other.
type Pinned []byte

// AllocPinned allocates page-locked host memory.
func AllocPinned(bytes int) (Pinned, error) {
	var host unsafe.Pointer
	if err := check("cuMemHostAlloc", C.sw_cuMemHostAlloc(&host, C.size_t(bytes), 0)); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(host), bytes), nil
}

// Free releases memory from AllocPinned.
func (p Pinned) Free() error {
	return check("cuMemFreeHost", C.sw_cuMemFreeHost(unsafe.Pointer(unsafe.SliceData(p))))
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
	if err := check("cuMemHostGetDevicePointer_v2", C.sw_cuMemHostGetDevicePointer_v2(&device, host, 0)); err != nil {
		return Flag{}, errors.Join(err, check("cuMemFreeHost", C.sw_cuMemFreeHost(host)))
	}
	flag := Flag{(*atomic.Uint32)(host), Address(device)}
	flag.Set(0)
	return flag, nil
}

// Set stores a value. It makes no driver call, so any goroutine may use it, even while the driver blocks.
func (f Flag) Set(value uint32) { f.host.Store(value) }
