// Graphs, and what a profiled program and the library in it need beyond sweep's own calls. Its kernels take an int and two pointers.
// A graph is a chain of kernels, made by capturing a stream.
#include <dlfcn.h>
#include <pthread.h>

struct node { sw_function function; sw_dim grid, block; unsigned shared; void **parameters, **extra, *kernel, *context, *pointers[10]; u64 values[32]; };
#define graph CUgraph_st
struct graph { size_t count; struct node nodes[256]; };
static __thread struct graph *capturing;

static void set_node(struct node *node, const struct node *from) {
    struct node copy = {from->function, from->grid, from->block, from->shared, node->pointers};
    int last = from->function->kernel->output, words = from->function->kernel->run == run_by_value ? sizeof(struct packed) / 8 + 1 : 1;
    for (int i = 0; last && i <= last; i++) {
        int at = i ? words + i - 1 : 0;
        memcpy(&copy.values[at], from->parameters[i], i ? 8 : words > 1 ? sizeof(struct packed) : from->function->kernel->run == run_saxpy_vec4 ? 8 : 4);
        copy.pointers[i] = &node->values[at];
    }
    *node = copy;
}

sw_result cuLaunchKernel(sw_function function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                         unsigned shared, sw_stream stream, void **parameters, void **extra) {
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    ENTER_CONTEXT
    if (capturing) return set_node(&capturing->nodes[capturing->count++], &(struct node){function, {gx, gy, gz}, {bx, by, bz}, shared, parameters}), 0;
    pthread_mutex_lock(&one_at_a_time);
    sw_result result = launch(function, gx, gy, gz, bx, by, bz, shared, parameters);
    pthread_mutex_unlock(&one_at_a_time);
    return result;
}

sw_result cuLaunchKernelEx(const struct CUlaunchConfig_st *config, sw_function function, void **parameters, void **extra) {
    const sw_config *c = (const void *)config;
    sw_result failure = lookup("STANDIN_FAIL", __func__, 0);
    if (failure) return failure;
    for (unsigned i = 0; i < c->count; i++) note("attribute %u %d\n", c->attributes[i].id, c->attributes[i].value.cooperative);
    return cuLaunchKernel(function, c->grid.x, c->grid.y, c->grid.z, c->block.x, c->block.y, c->block.z, c->shared, c->stream, parameters, extra);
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
sw_result cuCtxSynchronize(void) { ENTER_CONTEXT return 0; }
sw_result cuEventQuery(sw_event event) { return sticky; }
sw_result cuModuleLoadData(sw_module *module, const void *image) { return cuModuleLoadDataEx(module, image, 0, NULL, NULL); }
sw_result cuFuncGetModule(sw_module *module, sw_function function) { *module = function->module; return 0; }

sw_result cuFuncGetParamInfo(sw_function function, size_t index, size_t *offset, size_t *bytes) {
    *offset = 8 * index, *bytes = index ? 8 : 4;
    return index < 3 ? 0 : INVALID_VALUE;
}

sw_result cuStreamIsCapturing(sw_stream stream, unsigned *status) { *status = capturing != NULL; return 0; }
sw_result cuStreamBeginCapture_v2(sw_stream stream, unsigned mode) { ENTER capturing = calloc(1, sizeof *capturing); return 0; }
sw_result cuStreamEndCapture(sw_stream stream, struct graph **graph) { *graph = capturing, capturing = NULL; ENTER return 0; }

sw_result cuGraphClone(struct graph **clone, struct graph *graph) {
    *clone = calloc(1, sizeof **clone);
    for (; (*clone)->count < graph->count; ++(*clone)->count) set_node(&(*clone)->nodes[(*clone)->count], &graph->nodes[(*clone)->count]);
    return 0;
}

sw_result cuGraphInstantiateWithFlags(sw_executable *exec, struct graph *graph, u64 flags) { ENTER note("instantiate\n"); return cuGraphClone((struct graph **)exec, graph); }
sw_result cuGraphExecDestroy(sw_executable exec) { note("destroy\n"); free(exec); return 0; }
sw_result cuGraphDestroy(struct graph *graph) { ENTER free(graph); return 0; }
sw_result cuGraphNodeGetType(struct node *node, unsigned *type) { *type = 0; return 0; }
sw_result cuGraphKernelNodeGetParams_v2(struct node *node, void *parameters) { memcpy(parameters, node, offsetof(struct node, pointers)); return 0; }
sw_result cuGraphNodeSetEnabled(struct graph *exec, struct node *node, unsigned enabled) { return 0; }

// Last first, so that only the edges tell the order.
sw_result cuGraphGetNodes(struct graph *graph, struct node **nodes, size_t *count) {
    for (size_t i = 0; nodes && i < graph->count; i++) nodes[i] = &graph->nodes[graph->count - 1 - i];
    *count = graph->count;
    return 0;
}

sw_result cuGraphGetEdges(struct graph *graph, struct node **from, struct node **to, size_t *count) {
    for (size_t i = 1; from && i < graph->count; i++) from[i - 1] = &graph->nodes[i - 1], to[i - 1] = &graph->nodes[i];
    *count = graph->count - 1;
    return 0;
}

// Its launches share the cost of the events around them.
sw_result cuGraphLaunch(sw_executable executable, sw_stream stream) {
    struct graph *exec = (struct graph *)executable;
    sw_result result = 0;
    ENTER_CONTEXT
    note("graph\n");
    in_graph = !getenv("SWEEP_PROFILE_FOLDER");
    if (in_graph) now_us += EVENTS_US + host_latency_us();
    for (struct node *n = exec->nodes; n < exec->nodes + exec->count && !result; n++)
        result = cuLaunchKernel(n->function, n->grid.x, n->grid.y, n->grid.z, n->block.x, n->block.y, n->block.z, n->shared, stream, n->parameters, NULL);
    in_graph = 0;
    return result == sticky ? 0 : result;  // a fault shows when the stream is waited for
}
