// Holds the program at one launch, and lets sweep read its code, its arguments and the GPU's memory before and after.
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "preload.h"

static atomic_int open_captures;
static atomic_bool made_textures;

bool can_pause(void) { return open_captures <= 0; }

// A paused launch ends first, and a later one sees the count.
static void beginning(void) {
    begin_launch();
    open_captures++;
    end_launch();
}

static result began(result status) {
    if (status) open_captures--;
    return status;
}

// A capture also ends if the call fails. One that began in a way that is not seen here must not count below zero.
static result ended(result status) {
    if (open_captures > 0) open_captures--;
    return status;
}

#define BEGIN(...) (beginning(), began(REAL(__VA_ARGS__)))

result cuStreamBeginCapture_v2(void *stream, unsigned mode) { return BEGIN(cuStreamBeginCapture_v2, stream, mode); }
result cuStreamBeginCapture_v2_ptsz(void *stream, unsigned mode) { return BEGIN(cuStreamBeginCapture_v2_ptsz, stream, mode); }

result cuStreamBeginCaptureToGraph(void *stream, void *graph, const void *after, const void *edges, size_t count, unsigned mode) {
    return BEGIN(cuStreamBeginCaptureToGraph, stream, graph, after, edges, count, mode);
}

result cuStreamBeginCaptureToGraph_ptsz(void *stream, void *graph, const void *after, const void *edges, size_t count, unsigned mode) {
    return BEGIN(cuStreamBeginCaptureToGraph_ptsz, stream, graph, after, edges, count, mode);
}

result cuStreamEndCapture(void *stream, void **graph) { return ended(REAL(cuStreamEndCapture, stream, graph)); }
result cuStreamEndCapture_ptsz(void *stream, void **graph) { return ended(REAL(cuStreamEndCapture_ptsz, stream, graph)); }

// A texture's handle is a small number, which nothing tells from any other argument.
result cuTexObjectCreate(void *texture, const void *resource, const void *description, const void *view) {
    made_textures = true;
    return REAL(cuTexObjectCreate, texture, resource, description, view);
}

result cuSurfObjectCreate(void *surface, const void *resource) {
    made_textures = true;
    return REAL(cuSurfObjectCreate, surface, resource);
}

struct pause {
    const struct launch *launch;
    const struct kernel *kernel;
    uint64_t key;
    void *function;
    char *window;
    bool issued;
    result status;  // of the launch
};

static void *synchronize(void *context) {
    result status = REAL(cuCtxSetCurrent, context);
    return (void *)(uintptr_t)(status ? status : REAL(cuCtxSynchronize));
}

// A kernel may be waiting for the very thread that pauses, so another thread waits, and can be left behind.
static result wait_until_idle(uint64_t seconds) {
    void *context = NULL, *status = NULL;
    pthread_t waiter;
    struct timespec deadline = {.tv_sec = time(NULL) + (time_t)seconds};
    if (REAL(cuCtxGetCurrent, &context) || pthread_create(&waiter, NULL, synchronize, context)) return ERROR_NOT_FOUND;
    if (!pthread_timedjoin_np(waiter, &status, &deadline)) return (result)(uintptr_t)status;
    pthread_detach(waiter);
    return ERROR_NOT_READY;
}

static struct answer describe(const struct pause *p) {
    const struct launch_config *c = &p->launch->config;
    const struct image *image = p->kernel->image;
    struct description d = {
        .key = p->key, .grid = c->grid, .block = c->block, .shared = c->shared, .cooperative = p->launch->call == COOPERATIVE,
        .in_graph = p->launch->in_graph, .made_textures = made_textures, .knows_parameters = real_driver()->cuFuncGetParamInfo != NULL,
    };
    if (image && image->data) d.code_bytes = image->bytes, d.code_address = (uintptr_t)image->origin, d.loader_address = (uintptr_t)image->loader;
    for (unsigned i = 0; i < c->attribute_count; i++) {
        if (c->attributes[i].id == LAUNCH_ATTRIBUTE_COOPERATIVE) d.cooperative = c->attributes[i].value.cooperative != 0;
        if (c->attributes[i].id == LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) d.cluster = c->attributes[i].value.cluster;
    }
    void *frames[MOST_FRAMES];
    for (int i = 0, count = backtrace(frames, MOST_FRAMES); i < count; i++) d.frames[i] = (uintptr_t)frames[i];
    int device = 0;
    size_t stack_bytes = 0, heap_bytes = 0;
    result status = REAL(cuCtxGetDevice, &device);
    if (!status) status = REAL(cuDeviceGetUuid_v2, d.uuid, device);
    if (!status) status = REAL(cuCtxGetLimit, &stack_bytes, LIMIT_STACK_SIZE);
    if (!status) status = REAL(cuCtxGetLimit, &heap_bytes, LIMIT_MALLOC_HEAP_SIZE);
    d.stack_bytes = stack_bytes, d.heap_bytes = heap_bytes;
    memcpy(p->window, &d, sizeof d);
    return (struct answer){.status = status, .bytes = sizeof d};
}

// It fails after the last one.
static struct answer read_argument(const struct pause *p, size_t index) {
    size_t bytes = 0;
    const char *value = argument_of(p->launch, p->function, index, &bytes);
    if (value) memcpy(p->window, value, bytes);
    return (struct answer){.status = value ? 0 : ERROR_NOT_FOUND, .bytes = bytes};
}

static struct answer find_variable(const struct pause *p) {
    void *module = NULL;
    address at = 0;
    size_t bytes = 0;
    result status = REAL(cuFuncGetModule, &module, p->function);
    if (!status) status = REAL(cuModuleGetGlobal_v2, &at, &bytes, module, p->window);
    return (struct answer){.status = status, .at = at, .bytes = bytes};
}

static struct answer find_allocation(address at) {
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
    return (struct answer){.at = start, .bytes = bytes, .kind = DEVICE_MEMORY};
}

static struct answer serve(struct pause *p, struct request r) {
    switch (r.verb) {
    case DESCRIBE:
        return describe(p);
    case WAIT_UNTIL_IDLE:
        return (struct answer){.status = wait_until_idle(r.at)};
    case READ_CODE:
        memcpy(p->window, p->kernel->image->data + r.at, r.bytes);
        return (struct answer){.bytes = r.bytes};
    case READ_ARGUMENT:
        return read_argument(p, r.at);
    case FIND_VARIABLE:
        return find_variable(p);
    case FIND_ALLOCATION:
        return find_allocation(r.at);
    case READ_MEMORY:
        return (struct answer){.status = REAL(cuMemcpyDtoH_v2, p->window + r.window_at, r.at, r.bytes), .bytes = r.bytes};
    case LAUNCH:
        p->issued = true, p->status = issue(p->launch);
        return (struct answer){.status = p->status ? p->status : wait_until_idle(r.at)};
    default:
        return (struct answer){.status = ERROR_NOT_FOUND};
    }
}

// If sweep has gone, the program goes on by itself.
result issue_paused(const struct launch *launch, const struct kernel *kernel, uint64_t key) {
    size_t window_bytes = 0;
    struct pause p = {.launch = launch, .kernel = kernel, .key = key, .function = loaded_function(launch->handle, kernel),
                      .window = map_from_folder("window", &window_bytes)};
    struct sockaddr_un peer = {.sun_family = AF_UNIX};
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection >= 0 && window_bytes == WINDOW_BYTES && path_in_folder(peer.sun_path, sizeof peer.sun_path, "socket") &&
        !TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&peer, sizeof peer))) {
        struct request request;
        while (TEMP_FAILURE_RETRY(recv(connection, &request, sizeof request, 0)) == sizeof request) {
            struct answer answer = serve(&p, request);
            (void)TEMP_FAILURE_RETRY(send(connection, &answer, sizeof answer, MSG_NOSIGNAL));
        }
    }
    if (connection >= 0) close(connection);
    if (p.window) munmap(p.window, window_bytes);
    return p.issued ? p.status : issue(launch);
}
