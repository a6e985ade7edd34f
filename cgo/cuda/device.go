package cuda

// #include "bridge.h"
import "C"

import (
	"fmt"
	"unsafe"
)

// Device is a GPU.
type Device struct{ handle C.int }

// DeviceAttribute selects a property of a Device.
type DeviceAttribute uint32

// Device attributes.
const (
	MaxThreadsPerBlock     DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK
	MaxRegistersPerBlock   DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK
	SMCount                DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
	Integrated             DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_INTEGRATED
	MemoryClockKHz         DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE
	MemoryBusBits          DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH
	L2Bytes                DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE
	MaxThreadsPerSM        DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR
	ComputeCapabilityMajor DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
	ComputeCapabilityMinor DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR
	MaxSharedBytesPerSM    DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
	MaxRegistersPerSM      DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR
	MaxSharedBytesOptIn    DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
	MaxBlocksPerSM         DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR
	ReservedSharedBytes    DeviceAttribute = C.SW_CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK
)

// Devices returns the visible GPUs in the driver's order, or an error if there is none.
func Devices() ([]Device, error) {
	var count C.int
	if err := check("cuDeviceGetCount", C.sw_cuDeviceGetCount(&count)); err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, check("cuDeviceGetCount", C.SW_CUDA_ERROR_NO_DEVICE)
	}
	devices := make([]Device, count)
	for i := range devices {
		if err := check("cuDeviceGet", C.sw_cuDeviceGet(&devices[i].handle, C.int(i))); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

// Name returns the model, such as "NVIDIA H200".
func (d Device) Name() (string, error) {
	var name [256]C.char
	err := check("cuDeviceGetName", C.sw_cuDeviceGetName(&name[0], C.int(len(name)-1), d.handle))
	return C.GoString(&name[0]), err
}

// UUID returns the identity of the GPU or MIG instance, in the form "GPU-…" that nvidia-smi prints.
func (d Device) UUID() (string, error) {
	var id [16]byte
	err := check("cuDeviceGetUuid_v2", C.sw_cuDeviceGetUuid_v2(C.sw_uuid(unsafe.Pointer(&id)), d.handle))
	return fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), err
}

// MemoryBytes returns the size of the device's memory.
func (d Device) MemoryBytes() (int64, error) {
	var bytes C.size_t
	err := check("cuDeviceTotalMem_v2", C.sw_cuDeviceTotalMem_v2(&bytes, d.handle))
	return int64(bytes), err
}

// Attribute returns one property of the device.
func (d Device) Attribute(attribute DeviceAttribute) (int, error) {
	var value C.int
	err := check("cuDeviceGetAttribute", C.sw_cuDeviceGetAttribute(&value, C.uint(attribute), d.handle))
	return int(value), err
}
