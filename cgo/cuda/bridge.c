#define _GNU_SOURCE
#include "bridge.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static void *library;

// A wrapper whose symbol is not bound fails instead of crashing.
#define DEFINE_WRAPPER(name, parameters, arguments) \
    static sw_result(*bound_##name) parameters; \
    sw_result sw_##name parameters { return bound_##name ? bound_##name arguments : SW_CUDA_ERROR_NOT_FOUND; }
SW_FUNCTIONS(DEFINE_WRAPPER)

const char *sw_open(void) {
    library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    // dlerror's text belongs to this thread, and Go may read it on another.
    return library ? NULL : strdup(dlerror());
}

const char *sw_bind(void) {
    const char *missing = NULL;
#define BIND(name, parameters, arguments) \
    if (!(bound_##name = dlsym(library, #name)) && !missing) missing = #name;
    SW_FUNCTIONS(BIND)
    return missing;
}

const char *sw_path(void) {
    struct link_map *map;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "libcuda.so.1";
}

sw_result sw_load_module(sw_module *module, const char *image, const uint32_t *given, unsigned count, char *log, size_t log_size) {
    unsigned options[count + 2];
    void *values[count + 2];
    for (unsigned i = 0; i < count; i++) options[i] = given[2 * i], values[i] = (void *)(uintptr_t)given[2 * i + 1];
    options[count] = SW_CU_JIT_ERROR_LOG_BUFFER, values[count] = log;
    options[count + 1] = SW_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, values[count + 1] = (void *)log_size;
    return sw_cuModuleLoadDataEx(module, image, count + 2, options, values);
}

// The driver's callback takes no context.
static __thread const int *shared_table;
static __thread int shared_count;
static size_t shared_for(int block) { return block < shared_count ? shared_table[block] : 0; }

sw_result sw_suggest_block(int *block, sw_function function, const int *shared_by_block, int count) {
    int grid;
    shared_table = shared_by_block, shared_count = count;
    sw_result result = sw_cuOccupancyMaxPotentialBlockSize(&grid, block, function, shared_for, 0, 0);
    shared_table = NULL, shared_count = 0;
    return result;
}

// kernelParams is an array of pointers, which cgo forbids to point into Go's memory: both live on the C stack.
sw_result sw_launch(sw_function function, sw_dim grid, sw_dim block, unsigned shared, sw_dim cluster, int cooperative, sw_window window,
                    sw_stream stream, const void *packed, size_t size, const uint32_t *offsets, size_t count) {
    _Alignas(16) char values[size + 1];
    void *parameters[count + 1];
    if (size) memcpy(values, packed, size);
    for (size_t i = 0; i < count; i++) parameters[i] = values + offsets[i];
    if (cluster.x || cooperative || window.bytes) {
        sw_attribute attributes[3] = {{SW_CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = cooperative}}};
        sw_config config = {grid, block, shared, stream, attributes, 1};
        if (cluster.x) attributes[config.count++] = (sw_attribute){SW_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {.cluster = cluster}};
        if (window.bytes) attributes[config.count++] = (sw_attribute){SW_CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, {.window = window}};
        // Without it, a cluster has at most 8 blocks. If the GPU refuses, so will the launch.
        if (cluster.x * cluster.y * cluster.z > 8) sw_cuFuncSetAttribute(function, SW_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
        return sw_cuLaunchKernelEx((const void *)&config, function, count ? parameters : NULL, NULL);
    }
    return sw_cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream,
                             count ? parameters : NULL, NULL);
}
