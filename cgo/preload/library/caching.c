// What a launch asks of the GPU's caches, which a replay must ask too if it is to take the program's time.
#include "preload.h"

// The driver does not tell a function's cache configuration.
static struct map cache_configs;

static result keep_cache_config(result status, const void *handle, unsigned config) {
    if (!status && purpose() == SAVING_RUN) map_put(&cache_configs, (uintptr_t)handle, (void *)(uintptr_t)config);
    return status;
}

result cuFuncSetCacheConfig(void *function, unsigned config) { return keep_cache_config(REAL(cuFuncSetCacheConfig, function, config), function, config); }

result cuKernelSetCacheConfig(void *kernel, unsigned config, int device) {
    return keep_cache_config(REAL(cuKernelSetCacheConfig, kernel, config, device), kernel, config);
}

static int carve_out_of_cache_config(const struct launch *launch, const void *function) {
    unsigned config = (unsigned)(uintptr_t)map_get(&cache_configs, (uintptr_t)function);
    if (!config) config = (unsigned)(uintptr_t)map_get(&cache_configs, (uintptr_t)launch->handle);
    if (!config) (void)REAL(cuCtxGetCacheConfig, &config);
    switch (config) {
    case FUNC_CACHE_PREFER_SHARED:
        return 100;
    case FUNC_CACHE_PREFER_EQUAL:
        return 50;
    case FUNC_CACHE_PREFER_L1:
        return 0;
    default:
        return SHAREDMEM_CARVEOUT_DEFAULT;
    }
}

// A launch's own attribute goes before its function's or its stream's. What the driver does not tell stays at its default.
struct cache_policy cache_policy_of(const struct launch *launch, void *function) {
    const struct launch_config *c = &launch->config;
    struct launch_attribute of_stream = {0};
    int carve_out = SHAREDMEM_CARVEOUT_DEFAULT;
    size_t persisting_bytes = 0;
    (void)REAL(cuFuncGetAttribute, &carve_out, FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, function);
    if (carve_out < 0) carve_out = carve_out_of_cache_config(launch, function);
    if (!launch->in_graph) (void)REAL(cuStreamGetAttribute, c->stream, LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, &of_stream.value);
    struct access_window window = of_stream.value.window;
    for (const struct launch_attribute *a = c->attributes; a < c->attributes + c->attribute_count; a++) {
        if (a->id == LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) carve_out = a->value.first_word;
        if (a->id == LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW) window = a->value.window;
    }
    if (window.bytes) (void)REAL(cuCtxGetLimit, &persisting_bytes, LIMIT_PERSISTING_L2_CACHE_SIZE);
    return (struct cache_policy){
        .window_at = window.at, .window_bytes = window.bytes, .persisting_bytes = persisting_bytes, .hit_ratio = window.hit_ratio,
        .on_hit = window.on_hit, .on_miss = window.on_miss, .carve_out_pct = carve_out,
    };
}
