// Launches, and what a profiled program and the library in it need beyond sweep's own calls. Its kernels take an int and two pointers.
#include <dlfcn.h>
#include <pthread.h>

#include "graphs.h"

sw_result cuLaunchKernel(sw_function function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                         unsigned shared, sw_stream stream, void **parameters, void **extra) {
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    ENTER_CONTEXT
    if (capturing) return capture_kernel(&(struct node){function, {gx, gy, gz}, {bx, by, bz}, shared, parameters}), 0;
    pthread_mutex_lock(&one_at_a_time);
    sw_result result = launch(function, gx, gy, gz, bx, by, bz, shared, parameters);
    pthread_mutex_unlock(&one_at_a_time);
    return result;
}

sw_result cuLaunchKernelEx(const struct CUlaunchConfig_st *config, sw_function function, void **parameters, void **extra) {
    const sw_config *c = (const void *)config;
    sw_result failure = lookup("STANDIN_FAIL", __func__, 0);
    if (failure) return failure;
    enum { PORTABLE_CLUSTER_SIZE_MODE = 17, ALLOW_NON_PORTABLE = 2 };
    int cluster = 1, any_cluster = function->any_cluster;
    for (const sw_attribute *a = c->attributes; a < c->attributes + c->count; a++) {
        note("attribute %u %d\n", a->id, a->value.cooperative);
        if (a->id == SW_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) cluster = a->value.cluster.x * a->value.cluster.y * a->value.cluster.z;
        if (a->id == PORTABLE_CLUSTER_SIZE_MODE) any_cluster = a->value.cooperative == ALLOW_NON_PORTABLE;
    }
    if (cluster > 8 && !any_cluster) return SW_CUDA_ERROR_INVALID_CLUSTER_SIZE;
    sw_result result = cuLaunchKernel(function, c->grid.x, c->grid.y, c->grid.z, c->block.x, c->block.y, c->block.z, c->shared, c->stream,
                                      parameters, extra);
    if (capturing) memcpy(capturing->nodes[capturing->count - 1].attributes, c->attributes, c->count * sizeof *c->attributes);
    return result;
}

sw_result cuLaunchKernel_ptsz(sw_function function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                              unsigned shared, sw_stream stream, void **parameters, void **extra) {
    note("per-thread stream\n");
    return cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra);
}

sw_result cuGetProcAddress_v2(const char *symbol, void **function, int version, u64 flags, unsigned *status) {
    Dl_info self;
    dladdr(cuInit, &self);
    void *library = dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD), *(*find)(void *, const char *) = dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.34");
    char name[128];
    const char *suffixes[] = {flags == 2 ? "_ptsz" : "_v2", "_v2", ""};
    *function = NULL;
    for (int i = 0; i < 3 && !*function; i++) sprintf(name, "%s%s", symbol, suffixes[i]), *function = find(library, name);
    return *function ? 0 : SW_CUDA_ERROR_NOT_FOUND;
}

sw_result cuCtxGetCurrent(sw_context *context) { *context = current; return 0; }
sw_result cuCtxGetDevice(int *device) { ENTER_CONTEXT *device = current->device; return 0; }
sw_result cuCtxSynchronize(void) { note("wait for GPU %d\n", current->device); return cuStreamSynchronize(NULL); }
sw_result cuCtxGetId(sw_context context, u64 *id) { ENTER_CONTEXT *id = 1 + current->device + 2 * current->is_green; return 0; }
sw_result cuEventDestroy_v2(sw_event event) { free(event); return 0; }
sw_result cuMemcpyDtoHAsync_v2(void *to, sw_address from, size_t bytes, sw_stream stream) { return cuMemcpyDtoH_v2(to, from, bytes); }
// A program's own stream never runs dry, so that a slow host is not in its times.
sw_result cuStreamQuery(sw_stream stream) { return stream || hung ? 600 : sticky; }
sw_result cuEventQuery(sw_event event) { return event->context->device < 0 ? INVALID_HANDLE : sticky; }
sw_result cuModuleLoadData(sw_module *module, const void *image) { return cuModuleLoadDataEx(module, image, 0, NULL, NULL); }
sw_result cuFuncGetModule(sw_module *module, sw_function function) { *module = function->module; return 0; }

sw_result cuStreamGetCtx(sw_stream stream, sw_context *context) { *context = context_of(stream); return 0; }

sw_result cuFuncSetCacheConfig(sw_function function, unsigned config) { return 0; }
sw_result cuStreamSetAttribute(sw_stream stream, unsigned id, const sw_window *value) { stream->window = *value; return 0; }
sw_result cuStreamGetAttribute(sw_stream stream, unsigned id, sw_window *value) {
    *value = (uintptr_t)stream > 2 ? stream->window : (sw_window){0};
    return 0;
}

// A green context is a context like any other, with all the SMs.
sw_result cuDeviceGetDevResource(int device, void *resource, unsigned type) { return 0; }
sw_result cuDevSmResourceSplitByCount(void *groups, unsigned *count, void *all, void *rest, unsigned flags, unsigned least) { return 0; }
sw_result cuDevResourceGenerateDesc(void **description, void *resources, unsigned count) { return 0; }
sw_result cuGreenCtxCreate(sw_context *green, void *description, int device, unsigned flags) {
    *(*green = malloc(sizeof **green)) = (struct CUctx_st){device, 1};
    return 0;
}
sw_result cuCtxFromGreenCtx(sw_context *context, sw_context green) { *context = green; return 0; }
sw_result cuGreenCtxDestroy(sw_context green) { green->is_green = 0, green->device = -1; return 0; }
sw_result cuGreenCtxStreamCreate(sw_stream *stream, sw_context green, unsigned flags, int priority) {
    (*stream = calloc(1, sizeof **stream))->context = green;
    return 0;
}

// What an importing call is handed starts with the address that it opens. An allocation's handle is its address plus 1.
typedef struct { sw_address words[8]; } ipc_handle;
sw_result cuIpcGetMemHandle(void *handle, sw_address at) { return 0; }
sw_result cuIpcOpenMemHandle_v2(sw_address *at, ipc_handle handle, unsigned flags) { *at = handle.words[0]; return 0; }
sw_result cuMemPoolExportPointer(void *data, sw_address at) { return 0; }
sw_result cuMemPoolImportPointer(sw_address *at, void *pool, sw_address *data) { *at = *data; return 0; }
sw_result cuExternalMemoryGetMappedBuffer(sw_address *at, sw_address *memory, void *part) { *at = *memory; return 0; }
sw_result cuMemExportToShareableHandle(void *shareable, u64 handle, unsigned type, u64 flags) { return 0; }
sw_result cuMemImportFromShareableHandle(u64 *handle, sw_address *shareable, unsigned type) { *handle = *shareable + 1; return 0; }
sw_result cuMemRetainAllocationHandle(u64 *handle, void *at) { *handle = (u64)at + 1; return 0; }

sw_result cuFuncGetParamInfo(sw_function function, size_t index, size_t *offset, size_t *bytes) {
    *offset = 8 * index, *bytes = index ? 8 : 4;
    return index < 3 ? 0 : INVALID_VALUE;
}
