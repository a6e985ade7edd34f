// Hands a launch to the driver.
#include "preload.h"

const unsigned kept_attributes[KEPT_ATTRIBUTES] = {
    LAUNCH_ATTRIBUTE_COOPERATIVE, LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION,
    LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE, LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE,
    LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
};

result issue(const struct launch *launch) {
    const struct launch_config *c = &launch->config;
    if (launch->call == EXTENDED) return REAL(cuLaunchKernelEx, c, launch->handle, launch->parameters, launch->extra);
    if (launch->call == COOPERATIVE)
        return REAL(cuLaunchCooperativeKernel, launch->handle, c->grid.x, c->grid.y, c->grid.z, c->block.x, c->block.y, c->block.z, c->shared,
                    c->stream, launch->parameters);
    return REAL(cuLaunchKernel, launch->handle, c->grid.x, c->grid.y, c->grid.z, c->block.x, c->block.y, c->block.z, c->shared, c->stream,
                launch->parameters, launch->extra);
}

bool runs_now(void *stream) {
    unsigned capturing = 0;
    return !REAL(cuStreamIsCapturing, stream, &capturing) && !capturing;
}

// In a call that ends in _ptsz, no stream means the thread's own.
void *per_thread(void *stream) { return stream ? stream : (void *)STREAM_PER_THREAD; }
