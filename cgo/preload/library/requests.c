// What sweep can ask of a program that has paused: to read the launch and the GPU's memory, and to try other launches there.
// Its work goes into the legacy stream, while the GPU is otherwise idle.
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "preload.h"

static atomic_bool made_textures;

// A texture's handle is a small number, which nothing tells from any other argument.
result cuTexObjectCreate(void *texture, const void *resource, const void *description, const void *view) {
    made_textures = true;
    return REAL(cuTexObjectCreate, texture, resource, description, view);
}

result cuSurfObjectCreate(void *surface, const void *resource) {
    made_textures = true;
    return REAL(cuSurfObjectCreate, surface, resource);
}

static void *synchronize(void *context) {
    result status = REAL(cuCtxSetCurrent, context);
    return (void *)(uintptr_t)(status ? status : REAL(cuCtxSynchronize));
}

static void *synchronize_all(void *context) {
    synchronize_peers(context, -1);
    return synchronize(context);
}

// A green context shares its memory with the GPU's primary context, and waits for none of that one's work.
static void *synchronize_gpu(void *context) {
    int device = 0;
    if (!REAL(cuCtxSetCurrent, context) && !REAL(cuCtxGetDevice, &device)) synchronize_peers(context, device);
    return synchronize(context);
}

// A kernel may be waiting for the very thread that pauses, so another thread waits, and can be left behind.
static result wait_in_thread(void *(*wait)(void *context), uint64_t seconds) {
    void *context = NULL, *status = NULL;
    pthread_t waiter;
    struct timespec deadline = {.tv_sec = time(NULL) + (time_t)seconds};
    if (REAL(cuCtxGetCurrent, &context) || pthread_create(&waiter, NULL, wait, context)) return ERROR_NOT_FOUND;
    if (!pthread_timedjoin_np(waiter, &status, &deadline)) return (result)(uintptr_t)status;
    pthread_detach(waiter);
    return ERROR_NOT_READY;
}

result wait_until_idle(uint64_t seconds) { return wait_in_thread(synchronize, seconds); }

// Only a launch that is saved from a stream needs no memory put back.
static bool puts_back(const struct pause *p) { return purpose() == CHECKING_RUN || p->launch.in_graph; }

static struct launch alone(const struct launch *own, struct launch_attribute kept[KEPT_ATTRIBUTES]) {
    struct launch l = *own;
    l.config.stream = NULL, l.config.attributes = kept, l.config.attribute_count = 0;
    for (unsigned i = 0; i < own->config.attribute_count; i++)
        for (unsigned k = 0; k < KEPT_ATTRIBUTES && l.config.attribute_count < KEPT_ATTRIBUTES; k++)
            if (own->config.attributes[i].id == kept_attributes[k]) kept[l.config.attribute_count++] = own->config.attributes[i];
    return l;
}

static void *function_of(const struct launch *launch) {
    struct kernel kernel = kernel_of(launch->handle);
    return loaded_function(launch->handle, &kernel);
}

static struct answer describe(const struct pause *p, char *window) {
    const struct launch_config *c = &p->launch.config;
    const struct image *image = kernel_of(p->launch.handle).image;
    struct launch_description d = {
        .key = p->tally->order->key, .grid = c->grid, .block = c->block, .shared = c->shared, .cooperative = p->launch.call == COOPERATIVE,
        .in_graph = p->launch.in_graph, .made_textures = made_textures, .knows_parameters = real_driver()->cuFuncGetParamInfo != NULL,
        .caches = cache_policy_of(&p->launch, function_of(&p->launch)),
    };
    if (image && image->data) d.code_bytes = image->bytes;
    if (image) d.jit = image->jit;
    for (unsigned i = 0; i < c->attribute_count; i++) {
        if (c->attributes[i].id == LAUNCH_ATTRIBUTE_COOPERATIVE) d.cooperative = c->attributes[i].value.cooperative != 0;
        if (c->attributes[i].id == LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) d.cluster = c->attributes[i].value.cluster;
    }
    int device = 0, registers = 0, shared_limit = 0;
    unsigned long long context = 0;
    size_t stack_bytes = 0, heap_bytes = 0;
    result status = REAL(cuCtxGetDevice, &device);
    if (!status) status = REAL(cuDeviceGetUuid_v2, d.uuid, device);
    if (!status) status = REAL(cuCtxGetId, NULL, &context);
    if (!status) status = REAL(cuCtxGetLimit, &stack_bytes, LIMIT_STACK_SIZE);
    if (!status) status = REAL(cuCtxGetLimit, &heap_bytes, LIMIT_MALLOC_HEAP_SIZE);
    (void)REAL(cuFuncGetAttribute, &registers, FUNC_ATTRIBUTE_NUM_REGS, function_of(&p->launch));
    (void)REAL(cuFuncGetAttribute, &shared_limit, FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function_of(&p->launch));
    d.registers = (uint32_t)registers, d.shared_limit = (uint32_t)shared_limit;
    d.context = context, d.stack_bytes = stack_bytes, d.heap_bytes = heap_bytes;
    memcpy(window, &d, sizeof d);
    return (struct answer){.status = status, .bytes = sizeof d};
}

// It fails after the last one.
static struct answer read_argument(const struct launch *launch, size_t index, char *window) {
    size_t bytes = 0;
    const char *value = argument_of(launch, function_of(launch), index, &bytes);
    if (value) memcpy(window, value, bytes);
    return (struct answer){.status = value ? 0 : ERROR_NOT_FOUND, .bytes = bytes};
}

// With no module, it looks in the kernel's own.
static struct answer find_variable(const struct launch *launch, void *module, const char *name) {
    address at = 0;
    size_t bytes = 0;
    result status = module ? 0 : REAL(cuFuncGetModule, &module, function_of(launch));
    if (!status) status = REAL(cuModuleGetGlobal_v2, &at, &bytes, module, name);
    return (struct answer){.status = status, .at = at, .bytes = bytes};
}

static struct answer find_allocation(const struct pause *p, address at) {
    unsigned type = 0, managed = 0;
    int owner = 0, device = 0;
    address reserved = 0, start = 0, next = 0;
    size_t reserved_bytes = 0, bytes = 0, more = 0;
    unsigned attributes[] = {POINTER_ATTRIBUTE_MEMORY_TYPE, POINTER_ATTRIBUTE_IS_MANAGED, POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                             POINTER_ATTRIBUTE_RANGE_START_ADDR, POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&type, &managed, &owner, &reserved, &reserved_bytes};
    if (REAL(cuPointerGetAttributes, sizeof values / sizeof *values, attributes, values, at) || !type) return (struct answer){.kind = NO_MEMORY};
    (void)REAL(cuCtxGetDevice, &device);
    struct answer foreign = {.at = reserved, .bytes = reserved_bytes, .kind = managed ? MANAGED_MEMORY : HOST_MEMORY};
    if (managed || type != MEMORYTYPE_DEVICE) return foreign;
    foreign.kind = PEER_MEMORY;
    if (owner != device) return foreign;
    if (REAL(cuMemGetAddressRange_v2, &start, &bytes, at)) return (struct answer){.kind = NO_MEMORY};
    // An array in reserved addresses can span many mappings, as in PyTorch's expandable segments.
    while (start > reserved && reserved && !REAL(cuMemGetAddressRange_v2, &next, &more, start - 1)) start = next, bytes += more;
    while (start + bytes < reserved + reserved_bytes && !REAL(cuMemGetAddressRange_v2, &next, &more, start + bytes)) bytes += more;
    return (struct answer){.at = start, .bytes = bytes, .kind = puts_back(p) && is_ipc_memory(start, bytes) ? IPC_MEMORY : DEVICE_MEMORY};
}

static result copy_all(const struct device_copy *copies, size_t count) {
    result status = 0;
    for (size_t i = 0; i < count && !status; i++) status = REAL(cuMemcpyDtoDAsync_v2, copies[i].to, copies[i].from, copies[i].bytes, NULL);
    return status;
}

// Most trials are short, and a thread to wait for them would take longer to start.
static result wait_for_trial(uint64_t seconds) {
    const double short_us = 2000;
    result status = ERROR_NOT_READY;
    for (double began_us = host_us(); status == ERROR_NOT_READY && host_us() - began_us < short_us;) status = REAL(cuStreamQuery, NULL);
    return status == ERROR_NOT_READY ? wait_until_idle(seconds) : status;
}

static void allow_shared(void *function, unsigned bytes) {
    int allowed = 0;
    if (bytes && !REAL(cuFuncGetAttribute, &allowed, FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function) && allowed < (int)bytes)
        (void)REAL(cuFuncSetAttribute, function, FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)bytes);
}

// A function takes the place of the kernel. The answer's kind is 1 if the driver has refused the launch, which does no harm.
static struct answer try_launch(const struct launch *own, void *function, const struct block_change *change, uint64_t seconds) {
    struct launch_attribute attributes[KEPT_ATTRIBUTES];
    struct launch l = alone(own, attributes);
    if (function) l.handle = function;
    result status = ERROR_INVALID_VALUE;
    if (apply_change(&l, change)) {
        if (function) allow_shared(function, l.config.shared);  // the kernel's own limit stays, as it would after the edit
        status = issue(&l);
    }
    return status ? (struct answer){.status = status, .kind = 1} : (struct answer){.status = wait_for_trial(seconds)};
}

static struct answer try_launch_with_arguments(const struct launch *own, void *function, struct trial_launch *trial, uint64_t seconds) {
    void *parameters[trial->argument_count + 1];
    uint64_t *at = (uint64_t *)(trial + 1);
    for (size_t i = 0; i < trial->argument_count; i++) parameters[i] = at + 1, at += 1 + ((*at + 7) / 8);
    struct launch l = *own;
    l.parameters = parameters, l.extra = NULL;
    return try_launch(&l, function, &trial->change, seconds);
}

// The window has the grid, the block, and then each argument in 8 bytes.
static result launch_helper(void *function, uint64_t *words, size_t count) {
    enum { MOST_ARGUMENTS = 16 };
    void *parameters[MOST_ARGUMENTS];
    for (size_t i = 2; i < count && i - 2 < MOST_ARGUMENTS; i++) parameters[i - 2] = &words[i];
    return REAL(cuLaunchKernel, function, (unsigned)words[0], 1, 1, (unsigned)words[1], 1, 1, 0, NULL, parameters, NULL);
}

// A graph has made its own launch by now, so this one is a trial.
static result launch_own(struct pause *p, uint64_t seconds) {
    if (p->launch.in_graph) return (result)try_launch(&p->launch, NULL, &(struct block_change){.block = p->launch.config.block, .grid_rule = GRID_FIXED}, seconds).status;
    p->issued = true, p->status = issue(&p->launch);
    return p->status ? p->status : wait_until_idle(seconds);
}

struct answer serve(struct pause *p, struct request r, char *window) {
    void *handle = NULL;
    address at = 0;
    result status = 0;
    switch (r.verb) {
    case DESCRIBE:
        return describe(p, window);
    case WAIT_UNTIL_IDLE:
        return (struct answer){.status = wait_in_thread(puts_back(p) ? synchronize_all : synchronize_gpu, r.at)};
    case READ_CODE:
        memcpy(window, kernel_of(p->launch.handle).image->data + r.at, r.bytes);
        return (struct answer){.bytes = r.bytes};
    case READ_ARGUMENT:
        return read_argument(&p->launch, r.at, window);
    case FIND_VARIABLE:
        return find_variable(&p->launch, (void *)r.at, window);
    case FIND_ALLOCATION:
        return find_allocation(p, r.at);
    case READ_MEMORY:
        return (struct answer){.status = REAL(cuMemcpyDtoH_v2, window + r.window_at, r.at, r.bytes), .bytes = r.bytes};
    case LAUNCH:
        return (struct answer){.status = launch_own(p, r.at)};
    case WRITE_MEMORY:
        return (struct answer){.status = REAL(cuMemcpyHtoD_v2, r.at, window, r.bytes)};
    case COPY_MEMORY:
        status = copy_all((const struct device_copy *)window, r.bytes / sizeof(struct device_copy));
        return (struct answer){.status = status || !r.at ? status : wait_for_trial(r.at)};
    case ALLOCATE:
        status = REAL(cuMemAlloc_v2, &at, r.bytes);
        return (struct answer){.status = status, .at = at};
    case FREE:
        return (struct answer){.status = REAL(cuMemFree_v2, r.at)};
    case LOAD_MODULE:
        status = REAL(cuModuleLoadData, &handle, window);
        return (struct answer){.status = status, .at = (uintptr_t)handle};
    case FIND_FUNCTION:
        status = REAL(cuModuleGetFunction, &handle, (void *)r.at, window);
        return (struct answer){.status = status, .at = (uintptr_t)handle};
    case TRY_LAUNCH:
        return try_launch_with_arguments(&p->launch, (void *)r.at, (struct trial_launch *)window, r.bytes);
    case LAUNCH_HELPER:
        return (struct answer){.status = launch_helper((void *)r.at, (uint64_t *)window, r.bytes / sizeof(uint64_t))};
    default:
        return (struct answer){.status = ERROR_NOT_FOUND};
    }
}
