// Every way to launch a kernel leads to watch.
#include <pthread.h>
#include <string.h>

#include "preload.h"

// A paused launch holds it alone, so that no other thread's kernel changes the memory that is being saved.
static pthread_rwlock_t launching = PTHREAD_RWLOCK_INITIALIZER;

void begin_launch(void) {
    if (pausing_run()) pthread_rwlock_rdlock(&launching);
}

void end_launch(void) {
    if (pausing_run()) pthread_rwlock_unlock(&launching);
}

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

static bool same(struct dim3 a, struct dim3 b) { return memcmp(&a, &b, sizeof a) == 0; }

// Is false unless the new blocks hold exactly the old threads.
static bool regrid(unsigned *grid, unsigned block, unsigned new_block) {
    uint64_t threads = (uint64_t)*grid * block;
    *grid = (unsigned)(threads / new_block);
    return (uint64_t)*grid * new_block == threads;
}

// Raises the kernel's limit of dynamic shared memory, if that is lower.
static void allow_shared(void *handle, const struct kernel *kernel, unsigned bytes) {
    void *function = loaded_function(handle, kernel);
    int allowed = 0;
    if (!REAL(cuFuncGetAttribute, &allowed, FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function) && allowed < (int)bytes)
        (void)REAL(cuFuncSetAttribute, function, FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)bytes);
}

static bool replace(struct launch *launch, const struct kernel *kernel, const struct order *order) {
    struct launch_config c = launch->config;
    if (c.shared != order->shared) return false;
    if (same(c.grid, order->grid)) {
        c.grid = order->new_grid;
    } else if (!order->threads_fixed || !regrid(&c.grid.x, c.block.x, order->new_block.x) || !regrid(&c.grid.y, c.block.y, order->new_block.y) ||
               !regrid(&c.grid.z, c.block.z, order->new_block.z)) {
        return false;
    }
    if (order->new_shared > c.shared) allow_shared(launch->handle, kernel, order->new_shared);
    c.block = order->new_block, c.shared = order->new_shared;
    launch->config = c;
    return true;
}

static result pause_or_issue(const struct launch *launch, const struct kernel *kernel, struct tally *tally, uint64_t ordinal) {
    const struct order *order = tally->order;
    bool alike = order && same(launch->config.grid, order->grid);
    if (alike && launch->config.shared == order->shared) note_arguments(tally, launch, kernel);
    bool due = alike && ordinal >= order->ordinal && !tally->paused && can_pause();
    if (due) pthread_rwlock_wrlock(&launching);
    else begin_launch();
    bool pauses = due && !tally->paused && can_pause();  // another thread may have come first
    if (pauses) tally->paused = true;
    result status = pauses ? issue_paused(launch, kernel, order->key) : issue(launch);
    end_launch();
    return status;
}

static result time_or_issue(const struct launch *launch, const struct kernel *kernel, struct tally *tally, uint64_t ordinal) {
    uint64_t weight = launch->in_graph ? launch->graph_weight : sample_weight(tally, ordinal);
    if (ordinal == 0) loaded_function(launch->handle, kernel);  // lazy loading is no part of the kernel's time
    struct launch other = *launch;
    if (tally->order && replace(&other, kernel, tally->order) && !issue_timed(&other, tally, ordinal, weight)) {
        count_replacement(tally);
        return 0;
    }
    return issue_timed(launch, tally, ordinal, weight);
}

result watch(const struct launch *launch) {
    if (!launch->handle || !runs_now(launch->config.stream)) return issue(launch);
    struct kernel kernel = kernel_of(launch->handle);
    // The program may have lowered the limit since it made the graph, which does not bind the graph.
    if (launch->in_graph && launch->config.shared) allow_shared(launch->handle, &kernel, launch->config.shared);
    struct tally *tally = tally_of(&kernel, &launch->config);
    if (!tally) return issue(launch);
    uint64_t ordinal = count_launch(tally);
    result status = pausing_run() ? pause_or_issue(launch, &kernel, tally, ordinal) : time_or_issue(launch, &kernel, tally, ordinal);
    if (status) uncount_launch(tally);
    return status;
}

// In a call that ends in _ptsz, no stream means the thread's own.
void *per_thread(void *stream) { return stream ? stream : (void *)STREAM_PER_THREAD; }

#define CONFIG(in_stream) {.grid = {gx, gy, gz}, .block = {bx, by, bz}, .shared = shared, .stream = (in_stream)}

result cuLaunchKernel(void *function, GEOMETRY, void *stream, void **parameters, void **extra) {
    return watch(&(struct launch){.call = PLAIN, .config = CONFIG(stream), .handle = function, .parameters = parameters, .extra = extra});
}

result cuLaunchKernel_ptsz(void *function, GEOMETRY, void *stream, void **parameters, void **extra) {
    return cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, per_thread(stream), parameters, extra);
}

result cuLaunchCooperativeKernel(void *function, GEOMETRY, void *stream, void **parameters) {
    return watch(&(struct launch){.call = COOPERATIVE, .config = CONFIG(stream), .handle = function, .parameters = parameters});
}

result cuLaunchCooperativeKernel_ptsz(void *function, GEOMETRY, void *stream, void **parameters) {
    return cuLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared, per_thread(stream), parameters);
}

result cuLaunchKernelEx(const struct launch_config *config, void *function, void **parameters, void **extra) {
    if (!config) return REAL(cuLaunchKernelEx, config, function, parameters, extra);
    return watch(&(struct launch){.call = EXTENDED, .config = *config, .handle = function, .parameters = parameters, .extra = extra});
}

result cuLaunchKernelEx_ptsz(const struct launch_config *config, void *function, void **parameters, void **extra) {
    if (!config) return REAL(cuLaunchKernelEx_ptsz, config, function, parameters, extra);
    struct launch_config own = *config;
    own.stream = per_thread(own.stream);
    return cuLaunchKernelEx(&own, function, parameters, extra);
}
