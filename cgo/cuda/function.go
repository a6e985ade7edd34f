package cuda

// #include "bridge.h"
import "C"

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
func (f Function) SuggestedBlock(dynamicSharedBytes int) (int, error) {
	var grid, block C.int
	err := check("cuOccupancyMaxPotentialBlockSize",
		C.sw_cuOccupancyMaxPotentialBlockSize(&grid, &block, f.handle, nil, C.size_t(dynamicSharedBytes), 0))
	return int(block), err
}
