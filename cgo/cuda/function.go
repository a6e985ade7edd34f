package cuda

// #include "bridge.h"
import "C"

import "unsafe"

// Function is a kernel in a loaded Module.
type Function struct{ handle C.sw_function }

// FunctionAttribute selects a property of a Function.
type FunctionAttribute uint32

// Function attributes.
const (
	LargestBlock      FunctionAttribute = C.SW_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
	StaticSharedBytes FunctionAttribute = C.SW_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES
	LocalBytes        FunctionAttribute = C.SW_CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES
	Registers         FunctionAttribute = C.SW_CU_FUNC_ATTRIBUTE_NUM_REGS
)

// Attribute returns one property of the kernel as compiled for this device.
func (f Function) Attribute(attribute FunctionAttribute) (int, error) {
	var value C.int
	err := check("cuFuncGetAttribute", C.sw_cuFuncGetAttribute(&value, C.uint(attribute), f.handle))
	return int(value), err
}

// BlocksPerSM returns how many blocks of this size the driver would keep resident on one SM.
func (f Function) BlocksPerSM(block, dynamicSharedBytes int) (int, error) {
	var blocks C.int
	err := check("cuOccupancyMaxActiveBlocksPerMultiprocessor",
		C.sw_cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, f.handle, C.int(block), C.size_t(dynamicSharedBytes)))
	return int(blocks), err
}

// SuggestedBlock returns the block size that the driver picks for the highest occupancy.
// dynamicSharedBytes is indexed by block size, and may be empty.
func (f Function) SuggestedBlock(dynamicSharedBytes []int) (int, error) {
	table := make([]C.int, len(dynamicSharedBytes))
	for i, bytes := range dynamicSharedBytes {
		table[i] = C.int(bytes)
	}
	var block C.int
	err := check("cuOccupancyMaxPotentialBlockSize", C.sw_suggest_block(&block, f.handle, unsafe.SliceData(table), C.int(len(table))))
	return int(block), err
}

// AllowDynamicShared sets the most dynamic shared memory that later launches and occupancy queries may ask for.
func (f Function) AllowDynamicShared(bytes int) error {
	return check("cuFuncSetAttribute", C.sw_cuFuncSetAttribute(f.handle, C.SW_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, C.int(bytes)))
}

// DefaultCarveOut leaves the carve-out to the driver.
const DefaultCarveOut = C.SW_CU_SHAREDMEM_CARVEOUT_DEFAULT

// PreferCarveOut asks that this percentage of an SM's shared memory be set aside, and the rest left to L1. GPUs with a fixed division ignore it.
func (f Function) PreferCarveOut(percent int) error {
	return check("cuFuncSetAttribute", C.sw_cuFuncSetAttribute(f.handle, C.SW_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, C.int(percent)))
}
