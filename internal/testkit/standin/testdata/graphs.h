// The stand-in's graphs. Capturing a stream makes a chain of kernels, to which events, copies and edges can be added.
enum { KERNEL_NODE, COPY_NODE, EVENT_NODE = 7, MOST_NODES = 1024, MOST_EDGES = 4, MOST_ATTRIBUTES = 4 };

#define graph CUgraph_st
struct node {
    sw_function function; sw_dim grid, block; unsigned shared; void **parameters, **extra, *kernel, *context;
    void *pointers[10];
    u64 values[32];
    struct graph *graph;
    int type, disabled, waits_for_count, waits_for[MOST_EDGES];
    sw_attribute attributes[MOST_ATTRIBUTES];
    sw_event event;
    sw_address to, from, bytes;
};
struct graph { size_t count; struct node nodes[MOST_NODES]; };
static __thread struct graph *capturing;

static int index_of(const struct node *node) { return node - node->graph->nodes; }

static void set_kernel(struct node *node, const struct node *from) {
    u64 values[32] = {0};
    int last = from->function->kernel->output, words = from->function->kernel->run == run_by_value ? sizeof(struct packed) / 8 + 1 : 1;
    for (int i = 0; last && i <= last; i++)
        memcpy(&values[i ? words + i - 1 : 0], from->parameters[i], i ? 8 : words > 1 ? sizeof(struct packed) : from->function->kernel->run == run_saxpy_vec4 ? 8 : 4);
    for (int i = 0; last && i <= last; i++) node->pointers[i] = &node->values[i ? words + i - 1 : 0];
    memcpy(node->values, values, sizeof values);
    node->function = from->function, node->grid = from->grid, node->block = from->block, node->shared = from->shared, node->parameters = node->pointers;
}

static struct node *add_node(struct graph *graph, int type) {
    struct node *node = &graph->nodes[graph->count++];
    node->graph = graph, node->type = type;
    return node;
}

static void capture_kernel(const struct node *launch) {
    struct node *node = add_node(capturing, KERNEL_NODE);
    set_kernel(node, launch);
    if (index_of(node)) node->waits_for[node->waits_for_count++] = index_of(node) - 1;
}

sw_result cuStreamIsCapturing(sw_stream stream, unsigned *status) { *status = capturing != NULL; return 0; }
sw_result cuStreamBeginCapture_v2(sw_stream stream, unsigned mode) { ENTER capturing = calloc(1, sizeof *capturing); return 0; }
sw_result cuStreamEndCapture(sw_stream stream, struct graph **graph) { *graph = capturing, capturing = NULL; ENTER return 0; }

sw_result cuStreamGetCaptureInfo_v2(sw_stream stream, unsigned *status, u64 *id, void **graph, struct node ***last, size_t *count) {
    static __thread struct node *node;
    node = &capturing->nodes[capturing->count - 1], *last = &node, *count = 1;
    return 0;
}

static void copy_graph(struct graph *to, const struct graph *from) {
    for (to->count = 0; to->count < from->count; to->count++) {
        struct node *node = &to->nodes[to->count];
        int disabled = node->disabled;
        *node = from->nodes[to->count], node->graph = to, node->disabled = disabled;
        if (node->type == KERNEL_NODE) set_kernel(node, &from->nodes[to->count]);
    }
}

sw_result cuGraphClone(struct graph **clone, struct graph *graph) { copy_graph(*clone = calloc(1, sizeof **clone), graph); return 0; }
sw_result cuGraphInstantiateWithFlags(sw_executable *exec, struct graph *graph, u64 flags) { ENTER note("instantiate\n"); return cuGraphClone((struct graph **)exec, graph); }
sw_result cuGraphExecUpdate_v2(struct graph *exec, struct graph *graph, void *outcome) { copy_graph(exec, graph); return 0; }
sw_result cuGraphExecDestroy(sw_executable exec) { note("destroy\n"); free(exec); return 0; }
sw_result cuGraphDestroy(struct graph *graph) { ENTER free(graph); return 0; }
sw_result cuGraphNodeGetType(struct node *node, unsigned *type) { *type = node->type; return 0; }
sw_result cuGraphKernelNodeGetParams_v2(struct node *node, void *parameters) { memcpy(parameters, node, offsetof(struct node, pointers)); return 0; }
sw_result cuGraphKernelNodeSetParams_v2(struct node *node, const struct node *parameters) { set_kernel(node, parameters); return 0; }
sw_result cuGraphExecKernelNodeSetParams_v2(struct graph *exec, struct node *node, const struct node *parameters) { set_kernel(&exec->nodes[index_of(node)], parameters); return 0; }
sw_result cuGraphExecEventRecordNodeSetEvent(struct graph *exec, struct node *node, sw_event event) { exec->nodes[index_of(node)].event = event; return 0; }
sw_result cuGraphNodeSetEnabled(struct graph *exec, struct node *node, unsigned enabled) { exec->nodes[index_of(node)].disabled = !enabled; return 0; }
sw_result cuGraphExecBatchMemOpNodeSetParams(struct graph *exec, struct node *node, void *parameters) { return 0; }
sw_result cuGraphExecChildGraphNodeSetParams(struct graph *exec, struct node *node, struct graph *child) { return 0; }

sw_result cuGraphKernelNodeGetAttribute(struct node *node, unsigned id, void *value) {
    for (const sw_attribute *a = node->attributes; a < node->attributes + MOST_ATTRIBUTES; a++)
        if (a->id == id) memcpy(value, &a->value, sizeof a->value);
    return 0;
}

sw_result cuGraphAddEventRecordNode(struct node **node, struct graph *graph, void *after, size_t count, sw_event event) {
    (*node = add_node(graph, EVENT_NODE))->event = event;
    return 0;
}

// It takes the words of a CUDA_MEMCPY3D.
sw_result cuGraphAddMemcpyNode(struct node **node, struct graph *graph, void *after, size_t count, const u64 *copy, sw_context context) {
    *node = add_node(graph, COPY_NODE);
    (*node)->from = copy[6], (*node)->to = copy[17], (*node)->bytes = copy[22];
    return 0;
}

// Last first, so that only the edges tell the order.
sw_result cuGraphGetNodes(struct graph *graph, struct node **nodes, size_t *count) {
    for (size_t i = 0; nodes && i < graph->count; i++) nodes[i] = &graph->nodes[graph->count - 1 - i];
    *count = graph->count;
    return 0;
}

sw_result cuGraphNodeGetDependencies(struct node *node, struct node **nodes, size_t *count) {
    for (int i = 0; nodes && i < node->waits_for_count; i++) nodes[i] = &node->graph->nodes[node->waits_for[i]];
    *count = node->waits_for_count;
    return 0;
}

sw_result cuGraphNodeGetDependentNodes(struct node *node, struct node **nodes, size_t *count) {
    *count = 0;
    for (struct node *n = node->graph->nodes; n < node->graph->nodes + node->graph->count; n++)
        for (int i = 0; i < n->waits_for_count; i++)
            if (n->waits_for[i] == index_of(node) && ++*count && nodes) nodes[*count - 1] = n;
    return 0;
}

sw_result cuGraphAddDependencies(struct graph *graph, struct node **from, struct node **to, size_t one) {
    (*to)->waits_for[(*to)->waits_for_count++] = index_of(*from);
    return 0;
}

sw_result cuGraphRemoveDependencies(struct graph *graph, struct node **from, struct node **to, size_t one) {
    for (int i = 0; i < (*to)->waits_for_count; i++)
        if ((*to)->waits_for[i] == index_of(*from)) return (*to)->waits_for[i] = (*to)->waits_for[--(*to)->waits_for_count], 0;
    return INVALID_VALUE;
}

static sw_result run_node(struct node *n, char *done, sw_stream stream) {
    sw_result result = 0;
    if (done[index_of(n)]) return 0;
    done[index_of(n)] = 1;
    for (int i = 0; i < n->waits_for_count && !result; i++) result = run_node(&n->graph->nodes[n->waits_for[i]], done, stream);
    if (result || n->disabled) return result;
    if (n->type == EVENT_NODE) return cuEventRecord(n->event, stream);
    if (n->type == COPY_NODE) return cuMemcpyDtoDAsync_v2(n->to, n->from, n->bytes, stream);
    return cuLaunchKernel(n->function, n->grid.x, n->grid.y, n->grid.z, n->block.x, n->block.y, n->block.z, n->shared, stream, n->parameters, NULL);
}

// Its launches share the cost of the events around them.
sw_result cuGraphLaunch(sw_executable executable, sw_stream stream) {
    struct graph *exec = (struct graph *)executable;
    char done[MOST_NODES] = {0};
    sw_result result = 0;
    ENTER_CONTEXT
    note("graph\n");
    in_graph = !getenv("LD_PRELOAD");
    if (in_graph) now_us += EVENTS_US + host_latency_us();
    for (struct node *n = exec->nodes; n < exec->nodes + exec->count && !result; n++) result = run_node(n, done, stream);
    in_graph = 0;
    return result == sticky ? 0 : result;  // a fault shows when the stream is waited for
}
