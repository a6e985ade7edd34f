// The part of the CUDA driver's binary interface that the library calls or takes over, so that building needs no toolkit.
// ../testdata/abi_check.cpp holds it against NVIDIA's cuda.h.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef unsigned int result;
typedef unsigned long long address;

struct dim3 {
    unsigned x, y, z;
};

struct access_window {
    address at;
    size_t bytes;
    float hit_ratio;
    unsigned on_hit, on_miss;
};

struct launch_attribute {
    unsigned id;
    _Alignas(8) union {
        char bytes[64];
        int cooperative, first_word;  // the second is 0 in an attribute that is not set
        struct dim3 cluster;
        struct access_window window;
    } value;
};

struct launch_config {
    struct dim3 grid, block;
    unsigned shared;
    void *stream;
    struct launch_attribute *attributes;
    unsigned attribute_count;
};

struct ipc_handle {
    char bytes[64];
};

struct kernel_node {
    void *function;
    struct dim3 grid, block;
    unsigned shared;
    void **parameters, **extra;
    void *kernel, *context;
};

// CUgraphNodeParams, as far as a kernel's goes.
struct node_parameters {
    unsigned type, reserved[3];
    union {
        struct kernel_node kernel;
        long long others[30];
    };
};

// CUDA_MEMCPY3D, which has these for each end.
struct copy_end {
    size_t x, y, z, level;
    unsigned memory_type;
    void *host;
    address device;
    void *array, *reserved;
    size_t pitch, height;
};

struct copy_node {
    struct copy_end from, to;
    size_t width, height, depth;
};

// X(name, value); the library spells each without the prefix CU_.
#define CONSTANTS(X) \
    X(LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, 1) \
    X(LAUNCH_ATTRIBUTE_COOPERATIVE, 2) \
    X(LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4) \
    X(LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION, 11) \
    X(LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, 13) \
    X(LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 14) \
    X(JIT_MAX_REGISTERS, 0) \
    X(JIT_THREADS_PER_BLOCK, 1) \
    X(JIT_OPTIMIZATION_LEVEL, 7) \
    X(JIT_FALLBACK_STRATEGY, 10) \
    X(JIT_GENERATE_DEBUG_INFO, 11) \
    X(JIT_CACHE_MODE, 14) \
    X(JIT_GLOBAL_SYMBOL_COUNT, 19) \
    X(JIT_POSITION_INDEPENDENT_CODE, 30) \
    X(JIT_MIN_CTA_PER_SM, 31) \
    X(JIT_MAX_THREADS_PER_BLOCK, 32) \
    X(JIT_OVERRIDE_DIRECTIVE_VALUES, 33) \
    X(LAUNCH_PARAM_BUFFER_POINTER_AS_INT, 1) \
    X(FUNC_ATTRIBUTE_NUM_REGS, 4) \
    X(FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
    X(FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 9) \
    X(SHAREDMEM_CARVEOUT_DEFAULT, -1) \
    X(FUNC_CACHE_PREFER_SHARED, 1) \
    X(FUNC_CACHE_PREFER_L1, 2) \
    X(FUNC_CACHE_PREFER_EQUAL, 3) \
    X(LIMIT_STACK_SIZE, 0) \
    X(LIMIT_MALLOC_HEAP_SIZE, 2) \
    X(LIMIT_PERSISTING_L2_CACHE_SIZE, 6) \
    X(POINTER_ATTRIBUTE_MEMORY_TYPE, 2) \
    X(POINTER_ATTRIBUTE_IS_MANAGED, 8) \
    X(POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9) \
    X(POINTER_ATTRIBUTE_RANGE_START_ADDR, 11) \
    X(POINTER_ATTRIBUTE_RANGE_SIZE, 12) \
    X(MEMORYTYPE_HOST, 1) \
    X(MEMORYTYPE_DEVICE, 2) \
    X(MEMHOSTALLOC_DEVICEMAP, 2) \
    X(EVENT_DISABLE_TIMING, 2) \
    X(STREAM_WAIT_VALUE_GEQ, 0) \
    X(STREAM_CAPTURE_MODE_RELAXED, 2) \
    X(GRAPH_NODE_TYPE_KERNEL, 0) \
    X(GRAPH_NODE_TYPE_MEMCPY, 1) \
    X(GRAPH_NODE_TYPE_GRAPH, 4)

// These came with CUDA 13.2.
#define LATER_CONSTANTS(X) \
    X(LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE, 17) \
    X(LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE, 18)

#define DECLARE_CONSTANT(name, value) name = (value),
enum { CONSTANTS(DECLARE_CONSTANT) ERROR_INVALID_VALUE = 1, ERROR_NOT_FOUND = 500, ERROR_NOT_READY = 600 };
enum { LATER_CONSTANTS(DECLARE_CONSTANT) };
// These errors mean that a kernel has faulted, and the context is lost.
enum { FIRST_FAULT = 700, LAST_FAULT = 719 };
enum { GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH = 4, STREAM_PER_THREAD = 2 };

#define GEOMETRY unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared

// X(symbol, parameters): the calls that the library takes over. It defines a function of each name.
#define HOOKS(X) \
    X(cuGetProcAddress, (const char *symbol, void **function, int version, uint64_t flags)) \
    X(cuGetProcAddress_v2, (const char *symbol, void **function, int version, uint64_t flags, unsigned *status)) \
    X(cuLaunchKernel, (void *function, GEOMETRY, void *stream, void **parameters, void **extra)) \
    X(cuLaunchKernel_ptsz, (void *function, GEOMETRY, void *stream, void **parameters, void **extra)) \
    X(cuLaunchCooperativeKernel, (void *function, GEOMETRY, void *stream, void **parameters)) \
    X(cuLaunchCooperativeKernel_ptsz, (void *function, GEOMETRY, void *stream, void **parameters)) \
    X(cuLaunchKernelEx, (const struct launch_config *config, void *function, void **parameters, void **extra)) \
    X(cuLaunchKernelEx_ptsz, (const struct launch_config *config, void *function, void **parameters, void **extra)) \
    X(cuModuleLoad, (void **module, const char *path)) \
    X(cuModuleLoadData, (void **module, const void *image)) \
    X(cuModuleLoadFatBinary, (void **module, const void *image)) \
    X(cuModuleLoadDataEx, (void **module, const void *image, unsigned count, void *options, void **values)) \
    X(cuLibraryLoadData, (void **library, const void *image, void *jit, void **jit_values, unsigned jit_count, void *options, \
                          void **values, unsigned count)) \
    X(cuLibraryLoadFromFile, (void **library, const char *path, void *jit, void **jit_values, unsigned jit_count, void *options, \
                              void **values, unsigned count)) \
    X(cuModuleGetFunction, (void **function, void *module, const char *name)) \
    X(cuLibraryGetKernel, (void **kernel, void *library, const char *name)) \
    X(cuLibraryGetModule, (void **module, void *library)) \
    X(cuKernelGetFunction, (void **function, void *kernel)) \
    X(cuFuncSetCacheConfig, (void *function, unsigned config)) \
    X(cuKernelSetCacheConfig, (void *kernel, unsigned config, int device)) \
    X(cuTexObjectCreate, (void *texture, const void *resource, const void *description, const void *view)) \
    X(cuSurfObjectCreate, (void *surface, const void *resource)) \
    X(cuStreamBeginCapture_v2, (void *stream, unsigned mode)) \
    X(cuStreamBeginCapture_v2_ptsz, (void *stream, unsigned mode)) \
    X(cuStreamBeginCaptureToGraph, (void *stream, void *graph, const void *after, const void *edges, size_t count, unsigned mode)) \
    X(cuStreamBeginCaptureToGraph_ptsz, (void *stream, void *graph, const void *after, const void *edges, size_t count, unsigned mode)) \
    X(cuStreamEndCapture, (void *stream, void **graph)) \
    X(cuStreamEndCapture_ptsz, (void *stream, void **graph)) \
    X(cuIpcOpenMemHandle, (address *at, struct ipc_handle handle, unsigned flags)) \
    X(cuIpcOpenMemHandle_v2, (address *at, struct ipc_handle handle, unsigned flags)) \
    X(cuCtxDestroy_v2, (void *context)) \
    X(cuGreenCtxDestroy, (void *green)) \
    X(cuDevicePrimaryCtxRelease, (int device)) \
    X(cuDevicePrimaryCtxRelease_v2, (int device)) \
    X(cuDevicePrimaryCtxReset, (int device)) \
    X(cuDevicePrimaryCtxReset_v2, (int device)) \
    X(cuGraphInstantiate, (void **exec, void *graph, void **failed, char *log, size_t log_bytes)) \
    X(cuGraphInstantiate_v2, (void **exec, void *graph, void **failed, char *log, size_t log_bytes)) \
    X(cuGraphInstantiateWithFlags, (void **exec, void *graph, unsigned long long flags)) \
    X(cuGraphInstantiateWithParams, (void **exec, void *graph, uint64_t *flags_first)) \
    X(cuGraphInstantiateWithParams_ptsz, (void **exec, void *graph, uint64_t *flags_first)) \
    X(cuGraphLaunch, (void *exec, void *stream)) \
    X(cuGraphLaunch_ptsz, (void *exec, void *stream)) \
    X(cuGraphExecDestroy, (void *exec)) \
    X(cuGraphExecUpdate, (void *exec, void *graph, void **failed, unsigned *outcome)) \
    X(cuGraphExecUpdate_v2, (void *exec, void *graph, void *outcome)) \
    X(cuGraphExecKernelNodeSetParams_v2, (void *exec, void *node, const struct kernel_node *parameters)) \
    X(cuGraphExecMemcpyNodeSetParams, (void *exec, void *node, const void *parameters, void *context)) \
    X(cuGraphExecMemsetNodeSetParams, (void *exec, void *node, const void *parameters, void *context)) \
    X(cuGraphNodeSetEnabled, (void *exec, void *node, unsigned enabled)) \
    X(cuGraphAddKernelNode_v2, (void **node, void *graph, void **after, size_t count, const struct kernel_node *parameters)) \
    X(cuGraphKernelNodeSetParams_v2, (void *node, const struct kernel_node *parameters)) \
    X(cuGraphExecKernelNodeSetParams, (void *exec, void *node, void *value)) \
    X(cuGraphExecHostNodeSetParams, (void *exec, void *node, void *value)) \
    X(cuGraphExecChildGraphNodeSetParams, (void *exec, void *node, void *value)) \
    X(cuGraphExecEventRecordNodeSetEvent, (void *exec, void *node, void *value)) \
    X(cuGraphExecEventWaitNodeSetEvent, (void *exec, void *node, void *value)) \
    X(cuGraphExecBatchMemOpNodeSetParams, (void *exec, void *node, void *value)) \
    X(cuGraphExecExternalSemaphoresSignalNodeSetParams, (void *exec, void *node, void *value)) \
    X(cuGraphExecExternalSemaphoresWaitNodeSetParams, (void *exec, void *node, void *value)) \
    X(cuGraphAddNode, (void **node, void *graph, void **after, size_t count, struct node_parameters *parameters)) \
    X(cuGraphAddNode_v2, (void **node, void *graph, void **after, const void *edges, size_t count, struct node_parameters *parameters)) \
    X(cuGraphNodeSetParams, (void *node, struct node_parameters *parameters)) \
    X(cuGraphExecNodeSetParams, (void *exec, void *node, struct node_parameters *parameters))

// The calls that it only makes.
#define CALLS(X) \
    X(cuCtxGetCurrent, (void **context)) \
    X(cuCtxSetCurrent, (void *context)) \
    X(cuCtxGetDevice, (int *device)) \
    X(cuCtxGetCacheConfig, (unsigned *config)) \
    X(cuCtxGetLimit, (size_t *value, unsigned limit)) \
    X(cuCtxSynchronize, (void)) \
    X(cuDevicePrimaryCtxGetState, (int device, unsigned *flags, int *active)) \
    X(cuDeviceGetUuid_v2, (void *uuid, int device)) \
    X(cuFuncGetAttribute, (int *value, unsigned attribute, void *function)) \
    X(cuFuncSetAttribute, (void *function, unsigned attribute, int value)) \
    X(cuFuncGetModule, (void **module, void *function)) \
    X(cuModuleGetGlobal_v2, (address *at, size_t *bytes, void *module, const char *name)) \
    X(cuPointerGetAttributes, (unsigned count, unsigned *attributes, void **values, address at)) \
    X(cuMemGetAddressRange_v2, (address *start, size_t *bytes, address at)) \
    X(cuMemRetainAllocationHandle, (unsigned long long *handle, void *at)) \
    X(cuMemRelease, (unsigned long long handle)) \
    X(cuMemcpyDtoH_v2, (void *to, address from, size_t bytes)) \
    X(cuMemHostAlloc, (void **host, size_t bytes, unsigned flags)) \
    X(cuMemHostGetDevicePointer_v2, (address *at, void *host, unsigned flags)) \
    X(cuEventCreate, (void **event, unsigned flags)) \
    X(cuEventDestroy_v2, (void *event)) \
    X(cuEventRecord, (void *event, void *stream)) \
    X(cuEventQuery, (void *event)) \
    X(cuEventElapsedTime, (float *ms, void *start, void *end)) \
    X(cuStreamGetCtx, (void *stream, void **context)) \
    X(cuStreamGetAttribute, (void *stream, unsigned attribute, void *value)) \
    X(cuStreamIsCapturing, (void *stream, unsigned *status)) \
    X(cuStreamWaitEvent, (void *stream, void *event, unsigned flags)) \
    X(cuStreamWaitValue32_v2, (void *stream, address at, uint32_t value, unsigned flags)) \
    X(cuThreadExchangeStreamCaptureMode, (unsigned *mode)) \
    X(cuStreamQuery, (void *stream)) \
    X(cuStreamSynchronize, (void *stream)) \
    X(cuStreamGetCaptureInfo_v2, (void *stream, unsigned *status, uint64_t *id, void **graph, void ***last, size_t *count)) \
    X(cuCtxGetId, (void *context, unsigned long long *id)) \
    X(cuMemAlloc_v2, (address *at, size_t bytes)) \
    X(cuMemFree_v2, (address at)) \
    X(cuMemcpyHtoD_v2, (address to, const void *from, size_t bytes)) \
    X(cuMemcpyDtoDAsync_v2, (address to, address from, size_t bytes, void *stream)) \
    X(cuGraphClone, (void **clone, void *graph)) \
    X(cuGraphDestroy, (void *graph)) \
    X(cuGraphGetNodes, (void *graph, void **nodes, size_t *count)) \
    X(cuGraphNodeGetType, (void *node, unsigned *type)) \
    X(cuGraphNodeGetDependencies, (void *node, void **nodes, size_t *count)) \
    X(cuGraphNodeGetDependentNodes, (void *node, void **nodes, size_t *count)) \
    X(cuGraphAddDependencies, (void *graph, void **from, void **to, size_t count)) \
    X(cuGraphRemoveDependencies, (void *graph, void **from, void **to, size_t count)) \
    X(cuGraphChildGraphNodeGetGraph, (void *node, void **graph)) \
    X(cuGraphKernelNodeGetParams_v2, (void *node, struct kernel_node *parameters)) \
    X(cuGraphKernelNodeGetAttribute, (void *node, unsigned attribute, void *value)) \
    X(cuGraphMemcpyNodeSetParams, (void *node, const void *parameters)) \
    X(cuGraphMemsetNodeSetParams, (void *node, const void *parameters)) \
    X(cuGraphHostNodeSetParams, (void *node, const void *parameters)) \
    X(cuGraphEventRecordNodeSetEvent, (void *node, void *event)) \
    X(cuGraphEventWaitNodeSetEvent, (void *node, void *event)) \
    X(cuGraphAddMemcpyNode, (void **node, void *graph, void **after, size_t count, const struct copy_node *parameters, void *context)) \
    X(cuGraphAddEventRecordNode, (void **node, void *graph, void **after, size_t count, void *event)) \
    /* These are newer than CUDA 12.0. */ \
    X(cuGraphNodeGetDependencies_v2, (void *node, void **nodes, uint64_t *edges, size_t *count)) \
    X(cuGraphNodeGetDependentNodes_v2, (void *node, void **nodes, uint64_t *edges, size_t *count)) \
    X(cuStreamGetCaptureInfo_v3, (void *stream, unsigned *status, uint64_t *id, void **graph, void ***last, uint64_t **edges, size_t *count)) \
    X(cuStreamGetGreenCtx, (void *stream, void **green)) \
    X(cuCtxFromGreenCtx, (void **context, void *green)) \
    X(cuFuncGetName, (const char **name, void *function)) \
    X(cuKernelGetName, (const char **name, void *kernel)) \
    X(cuKernelGetLibrary, (void **library, void *kernel)) \
    X(cuFuncGetParamInfo, (void *function, size_t index, size_t *offset, size_t *bytes))

// X(symbol, kind): the calls that the library only looks at in passing; calls.c has the kinds. Each has at most nine integers or pointers.
#define WITH_PTSZ(X, name, kind) X(name, kind) X(name##_ptsz, (kind) | PER_THREAD)
#define WITH_PTDS(X, name, kind) X(name, kind) X(name##_ptds, (kind) | PER_THREAD)
#define PASSING(X) \
    X(cuCtxSynchronize, WAITS) X(cuCtxSynchronize_v2, WAITS) X(cuEventSynchronize, WAITS) X(cuEventQuery, WAITS) \
    WITH_PTSZ(X, cuStreamSynchronize, WAITS) WITH_PTSZ(X, cuStreamQuery, WAITS) \
    WITH_PTSZ(X, cuEventRecord, QUEUES) WITH_PTSZ(X, cuEventRecordWithFlags, QUEUES) WITH_PTSZ(X, cuStreamWaitEvent, QUEUES) \
    WITH_PTSZ(X, cuLaunchHostFunc, QUEUES) WITH_PTSZ(X, cuStreamAddCallback, QUEUES) WITH_PTSZ(X, cuMemAllocAsync, QUEUES) \
    WITH_PTSZ(X, cuStreamWaitValue32_v2, QUEUES) WITH_PTSZ(X, cuStreamWaitValue64_v2, QUEUES) X(cuMemAlloc_v2, QUEUES) \
    X(cuStreamDestroy_v2, ENDS_STREAM) \
    X(cuMemFree_v2, CHANGES | WAITS) WITH_PTSZ(X, cuMemFreeAsync, CHANGES) X(cuMemFreeHost, FREES_PINNED) X(cuMemHostUnregister, FREES_PINNED) \
    WITH_PTDS(X, cuMemcpyDtoH_v2, TO_HOST | WAITS) WITH_PTSZ(X, cuMemcpyDtoHAsync_v2, TO_HOST) \
    WITH_PTDS(X, cuMemcpyHtoD_v2, CHANGES | FROM_HOST | WAITS) WITH_PTSZ(X, cuMemcpyHtoDAsync_v2, CHANGES | FROM_HOST) \
    WITH_PTDS(X, cuMemcpy, CHANGES | EITHER_WAY | WAITS) WITH_PTSZ(X, cuMemcpyAsync, CHANGES | EITHER_WAY) \
    WITH_PTDS(X, cuMemcpyDtoD_v2, CHANGES) WITH_PTSZ(X, cuMemcpyDtoDAsync_v2, CHANGES) \
    WITH_PTDS(X, cuMemcpyPeer, CHANGES) WITH_PTSZ(X, cuMemcpyPeerAsync, CHANGES) \
    WITH_PTDS(X, cuMemcpy2D_v2, CHANGES | UNSEEN) WITH_PTDS(X, cuMemcpy2DUnaligned_v2, CHANGES | UNSEEN) \
    WITH_PTSZ(X, cuMemcpy2DAsync_v2, CHANGES | UNSEEN) WITH_PTDS(X, cuMemcpy3D_v2, CHANGES | UNSEEN) WITH_PTSZ(X, cuMemcpy3DAsync_v2, CHANGES | UNSEEN) \
    WITH_PTDS(X, cuMemsetD8_v2, CHANGES) WITH_PTDS(X, cuMemsetD16_v2, CHANGES) WITH_PTDS(X, cuMemsetD32_v2, CHANGES) \
    WITH_PTSZ(X, cuMemsetD8Async, CHANGES) WITH_PTSZ(X, cuMemsetD16Async, CHANGES) WITH_PTSZ(X, cuMemsetD32Async, CHANGES) \
    WITH_PTDS(X, cuMemsetD2D8_v2, CHANGES) WITH_PTDS(X, cuMemsetD2D16_v2, CHANGES) WITH_PTDS(X, cuMemsetD2D32_v2, CHANGES) \
    WITH_PTSZ(X, cuMemsetD2D8Async, CHANGES) WITH_PTSZ(X, cuMemsetD2D16Async, CHANGES) WITH_PTSZ(X, cuMemsetD2D32Async, CHANGES) \
    WITH_PTDS(X, cuMemcpy3DPeer, CHANGES | UNSEEN) WITH_PTSZ(X, cuMemcpy3DPeerAsync, CHANGES | UNSEEN) \
    WITH_PTSZ(X, cuMemcpyBatchAsync, CHANGES | UNSEEN) WITH_PTSZ(X, cuMemcpyBatchAsync_v2, CHANGES | UNSEEN) \
    WITH_PTSZ(X, cuMemcpy3DBatchAsync, CHANGES | UNSEEN) WITH_PTSZ(X, cuMemcpy3DBatchAsync_v2, CHANGES | UNSEEN) \
    WITH_PTDS(X, cuMemcpyAtoH_v2, UNSEEN) WITH_PTSZ(X, cuMemcpyAtoHAsync_v2, UNSEEN) WITH_PTDS(X, cuMemcpyAtoD_v2, CHANGES) \
    WITH_PTSZ(X, cuStreamWriteValue32_v2, CHANGES) WITH_PTSZ(X, cuStreamWriteValue64_v2, CHANGES) WITH_PTSZ(X, cuStreamBatchMemOp_v2, CHANGES) \
    X(cuIpcGetMemHandle, EXPORTS) X(cuMemPoolExportPointer, EXPORTS) X(cuMemExportToShareableHandle, EXPORTS | BY_HANDLE) \
    X(cuExternalMemoryGetMappedBuffer, IMPORTS) X(cuMemPoolImportPointer, IMPORTS) X(cuMemImportFromShareableHandle, IMPORTS | BY_HANDLE)

// NOLINTBEGIN(bugprone-macro-parentheses): a name and a parameter list cannot be put in parentheses
#define DECLARE_POINTER(name, parameters) result(*name) parameters;
#define DECLARE_HOOK(name, parameters) __attribute__((visibility("default"))) result name parameters;
// NOLINTEND(bugprone-macro-parentheses)

HOOKS(DECLARE_HOOK)

struct driver {
    HOOKS(DECLARE_POINTER)
    CALLS(DECLARE_POINTER)
};

// Returns the driver's own functions. One that it lacks is NULL.
const struct driver *real_driver(void);

// Calls the driver, or fails if it is too old to have the function.
#define REAL(name, ...) (real_driver()->name ? real_driver()->name(__VA_ARGS__) : (result)ERROR_NOT_FOUND)
