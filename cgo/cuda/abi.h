// The part of the CUDA driver's binary interface that the bridge uses, so that building needs no toolkit.
// Names are the exact symbols of CUDA 12.0: dlsym("cuMemAlloc") would find the 32-bit legacy call.
// testdata/abi_check.c holds every line against NVIDIA's cuda.h.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef unsigned int sw_result;
typedef unsigned long long sw_address;
typedef struct CUctx_st *sw_context;
typedef struct CUmod_st *sw_module;
typedef struct CUfunc_st *sw_function;
typedef struct CUstream_st *sw_stream;
typedef struct CUevent_st *sw_event;
typedef struct CUgraph_st *sw_graph;
typedef struct CUgraphExec_st *sw_executable;
typedef struct CUuuid_st *sw_uuid;
typedef size_t (*sw_shared_for_block)(int);

// The driver's structs, which its prototypes name by NVIDIA's tags.
struct CUmemAllocationProp_st;
struct CUmemAccessDesc_st;
struct CUlaunchConfig_st;
typedef struct { unsigned x, y, z; } sw_dim;
typedef struct { unsigned type, handle_types, location_type; int device; void *reserved[2]; } sw_allocation;
typedef struct { unsigned location_type; int device; unsigned flags; } sw_access;
typedef struct { sw_address at; size_t bytes; float hit_ratio; unsigned on_hit, on_miss; } sw_window;
typedef struct { unsigned id; _Alignas(8) union { char bytes[64]; int cooperative; sw_dim cluster; sw_window window; } value; } sw_attribute;
typedef struct { sw_dim grid, block; unsigned shared; sw_stream stream; sw_attribute *attributes; unsigned count; } sw_config;

// X(symbol, parameters, arguments)
#define SW_FUNCTIONS(X) \
    X(cuDriverGetVersion, (int *version), (version)) \
    X(cuInit, (unsigned flags), (flags)) \
    X(cuGetErrorName, (sw_result code, const char **name), (code, name)) \
    X(cuGetErrorString, (sw_result code, const char **text), (code, text)) \
    X(cuDeviceGetCount, (int *count), (count)) \
    X(cuDeviceGet, (int *device, int index), (device, index)) \
    X(cuDeviceGetName, (char *name, int size, int device), (name, size, device)) \
    X(cuDeviceGetUuid_v2, (sw_uuid uuid, int device), (uuid, device)) \
    X(cuDeviceTotalMem_v2, (size_t *bytes, int device), (bytes, device)) \
    X(cuDeviceGetAttribute, (int *value, unsigned attribute, int device), (value, attribute, device)) \
    X(cuDevicePrimaryCtxRetain, (sw_context *context, int device), (context, device)) \
    X(cuDevicePrimaryCtxRelease_v2, (int device), (device)) \
    X(cuCtxSetCurrent, (sw_context context), (context)) \
    X(cuCtxGetLimit, (size_t *value, unsigned limit), (value, limit)) \
    X(cuCtxSetLimit, (unsigned limit, size_t value), (limit, value)) \
    X(cuModuleLoadDataEx, (sw_module *module, const void *image, unsigned count, unsigned *options, void **values), \
      (module, image, count, options, values)) \
    X(cuModuleUnload, (sw_module module), (module)) \
    X(cuModuleGetFunction, (sw_function *function, sw_module module, const char *name), (function, module, name)) \
    X(cuModuleGetGlobal_v2, (sw_address *address, size_t *bytes, sw_module module, const char *name), \
      (address, bytes, module, name)) \
    X(cuFuncSetAttribute, (sw_function function, unsigned attribute, int value), (function, attribute, value)) \
    X(cuFuncGetAttribute, (int *value, unsigned attribute, sw_function function), (value, attribute, function)) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks, sw_function function, int block, size_t shared), \
      (blocks, function, block, shared)) \
    X(cuOccupancyMaxPotentialBlockSize, \
      (int *grid, int *block, sw_function function, sw_shared_for_block shared_for, size_t shared, int limit), \
      (grid, block, function, shared_for, shared, limit)) \
    X(cuMemGetInfo_v2, (size_t *available, size_t *total), (available, total)) \
    X(cuMemAlloc_v2, (sw_address *address, size_t bytes), (address, bytes)) \
    X(cuMemFree_v2, (sw_address address), (address)) \
    X(cuMemAddressReserve, (sw_address *address, size_t bytes, size_t alignment, sw_address wanted, unsigned long long flags), \
      (address, bytes, alignment, wanted, flags)) \
    X(cuMemCreate, (unsigned long long *memory, size_t bytes, const struct CUmemAllocationProp_st *kind, unsigned long long flags), \
      (memory, bytes, kind, flags)) \
    X(cuMemMap, (sw_address address, size_t bytes, size_t offset, unsigned long long memory, unsigned long long flags), \
      (address, bytes, offset, memory, flags)) \
    X(cuMemUnmap, (sw_address address, size_t bytes), (address, bytes)) \
    X(cuMemRelease, (unsigned long long memory), (memory)) \
    X(cuMemSetAccess, (sw_address address, size_t bytes, const struct CUmemAccessDesc_st *access, size_t count), \
      (address, bytes, access, count)) \
    X(cuMemHostAlloc, (void **host, size_t bytes, unsigned flags), (host, bytes, flags)) \
    X(cuMemHostGetDevicePointer_v2, (sw_address *address, void *host, unsigned flags), (address, host, flags)) \
    X(cuMemFreeHost, (void *host), (host)) \
    X(cuMemcpyHtoD_v2, (sw_address to, const void *from, size_t bytes), (to, from, bytes)) \
    X(cuMemcpyDtoH_v2, (void *to, sw_address from, size_t bytes), (to, from, bytes)) \
    X(cuMemcpyDtoDAsync_v2, (sw_address to, sw_address from, size_t bytes, sw_stream stream), (to, from, bytes, stream)) \
    X(cuMemsetD32Async, (sw_address to, unsigned value, size_t words, sw_stream stream), (to, value, words, stream)) \
    X(cuStreamCreate, (sw_stream *stream, unsigned flags), (stream, flags)) \
    X(cuStreamSynchronize, (sw_stream stream), (stream)) \
    X(cuStreamWaitValue32_v2, (sw_stream stream, sw_address address, uint32_t value, unsigned flags), \
      (stream, address, value, flags)) \
    X(cuEventCreate, (sw_event *event, unsigned flags), (event, flags)) \
    X(cuEventRecord, (sw_event event, sw_stream stream), (event, stream)) \
    X(cuEventSynchronize, (sw_event event), (event)) \
    X(cuEventElapsedTime, (float *ms, sw_event start, sw_event end), (ms, start, end)) \
    X(cuStreamBeginCapture_v2, (sw_stream stream, unsigned mode), (stream, mode)) \
    X(cuStreamEndCapture, (sw_stream stream, sw_graph *graph), (stream, graph)) \
    X(cuGraphInstantiateWithFlags, (sw_executable *executable, sw_graph graph, unsigned long long flags), (executable, graph, flags)) \
    X(cuGraphDestroy, (sw_graph graph), (graph)) \
    X(cuGraphLaunch, (sw_executable executable, sw_stream stream), (executable, stream)) \
    X(cuGraphExecDestroy, (sw_executable executable), (executable)) \
    X(cuLaunchKernelEx, (const struct CUlaunchConfig_st *config, sw_function function, void **parameters, void **extra), \
      (config, function, parameters, extra)) \
    X(cuLaunchKernel, \
      (sw_function function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, \
       unsigned shared, sw_stream stream, void **parameters, void **extra), \
      (function, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra))

// X(name, value); the bridge spells each with the prefix SW_.
#define SW_CONSTANTS(X) \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1) \
    X(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 12) \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
    X(CU_DEVICE_ATTRIBUTE_INTEGRATED, 18) \
    X(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36) \
    X(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37) \
    X(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38) \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 81) \
    X(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 82) \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
    X(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 102) \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 106) \
    X(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, 111) \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1) \
    X(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3) \
    X(CU_FUNC_ATTRIBUTE_NUM_REGS, 4) \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
    X(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 9) \
    X(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 14) \
    X(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, 1) \
    X(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 2) \
    X(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4) \
    X(CU_MEM_ALLOCATION_TYPE_PINNED, 1) \
    X(CU_MEM_LOCATION_TYPE_DEVICE, 1) \
    X(CU_MEM_ACCESS_FLAGS_PROT_READWRITE, 3) \
    X(CU_SHAREDMEM_CARVEOUT_DEFAULT, -1) \
    X(CU_LIMIT_STACK_SIZE, 0) \
    X(CU_LIMIT_MALLOC_HEAP_SIZE, 2) \
    X(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 6) \
    X(CU_JIT_ERROR_LOG_BUFFER, 5) \
    X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6) \
    X(CU_MEMHOSTALLOC_DEVICEMAP, 2) \
    X(CU_STREAM_DEFAULT, 0) \
    X(CU_STREAM_WAIT_VALUE_GEQ, 0) \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2) \
    X(CU_EVENT_DEFAULT, 0) \
    X(CUDA_ERROR_INVALID_VALUE, 1) \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
    X(CUDA_ERROR_STUB_LIBRARY, 34) \
    X(CUDA_ERROR_DEVICE_UNAVAILABLE, 46) \
    X(CUDA_ERROR_NO_DEVICE, 100) \
    X(CUDA_ERROR_INVALID_IMAGE, 200) \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209) \
    X(CUDA_ERROR_ECC_UNCORRECTABLE, 214) \
    X(CUDA_ERROR_INVALID_PTX, 218) \
    X(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221) \
    X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222) \
    X(CUDA_ERROR_JIT_COMPILATION_DISABLED, 223) \
    X(CUDA_ERROR_NOT_FOUND, 500) \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700) \
    X(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701) \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702) \
    X(CUDA_ERROR_ASSERT, 710) \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714) \
    X(CUDA_ERROR_ILLEGAL_INSTRUCTION, 715) \
    X(CUDA_ERROR_MISALIGNED_ADDRESS, 716) \
    X(CUDA_ERROR_INVALID_ADDRESS_SPACE, 717) \
    X(CUDA_ERROR_INVALID_PC, 718) \
    X(CUDA_ERROR_LAUNCH_FAILED, 719) \
    X(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, 720) \
    X(CUDA_ERROR_SYSTEM_NOT_READY, 802) \
    X(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803) \
    X(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 804) \
    X(CUDA_ERROR_INVALID_CLUSTER_SIZE, 912) \
    X(CUDA_ERROR_UNKNOWN, 999)

// These are newer than CUDA 12.0.
#define SW_LATER_CONSTANTS(X) \
    X(CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID, 134) \
    X(CU_MEM_LOCATION_TYPE_HOST_NUMA, 3) \
    X(CUDA_ERROR_CONTAINED, 226) \
    X(CUDA_ERROR_TENSOR_MEMORY_LEAK, 721)

#define SW_DECLARE_CONSTANT(name, value) SW_##name = value,
enum { SW_CONSTANTS(SW_DECLARE_CONSTANT) SW_LATER_CONSTANTS(SW_DECLARE_CONSTANT) };
