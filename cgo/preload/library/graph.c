// Follows each executable graph through the program's edits, and gives its kernels the launches that sweep has ordered.
// CUDA lets only one thread use a graph at a time.
#include "graph.h"

#include <stdlib.h>

static struct map graphs;

struct graph *graph_of(const void *exec) { return map_get(&graphs, (uintptr_t)exec); }

void drop_timed(struct graph *graph) {
    if (graph->timed_exec) (void)REAL(cuGraphExecDestroy, graph->timed_exec);
    if (graph->timed) (void)REAL(cuGraphDestroy, graph->timed);
    graph->timed = graph->timed_exec = NULL;
}

static void drop_copy(struct graph *graph) {
    drop_timed(graph);
    if (graph->copy) (void)REAL(cuGraphDestroy, graph->copy);
    graph->copy = NULL;
}

// Returns the row of the program's own launch. It changes the parameters if that has an order.
static struct tally *follow_orders(struct kernel_node *k, const struct stack *stack) {
    struct launch launch = {.config = {.grid = k->grid, .block = k->block, .shared = k->shared}, .handle = k->function ? k->function : k->kernel,
                            .parameters = k->parameters, .extra = k->extra};
    struct tally *tally = launch.handle ? tally_in_graph(&launch, stack) : NULL;
    if (!tally || !tally->order || purpose() != TIMING_RUN) return tally;
    if (!apply_change(&launch, &tally->order->change)) count_failure(ERROR_INVALID_VALUE);
    k->grid = launch.config.grid, k->block = launch.config.block, k->shared = launch.config.shared;
    return tally;
}

// A graph that the program hands to the driver. While the driver reads it, its kernels have the ordered launches.
struct source {
    void *graph;
    size_t count;
    bool is_device_updatable;
    struct source_node {
        void *handle;
        const struct stack *stack;
        struct tally *tally;
        struct kernel_node own;
    } *nodes;  // NULL if they cannot be listed
};

static bool is_replaced(const struct tally *tally) { return tally && tally->order && purpose() == TIMING_RUN; }

static struct source prepare(void *graph) {
    struct source s = {.graph = graph};
    struct node *nodes = graph && own_table() ? list_nodes(graph, &s.count) : NULL;
    s.nodes = nodes ? calloc(s.count + 1, sizeof *s.nodes) : NULL;
    for (size_t i = 0; s.nodes && i < s.count; i++) {
        struct source_node *n = &s.nodes[i];
        n->handle = nodes[i].handle;
        if (nodes[i].type != GRAPH_NODE_TYPE_KERNEL || REAL(cuGraphKernelNodeGetParams_v2, n->handle, &n->own)) continue;
        s.is_device_updatable = s.is_device_updatable || is_device_updatable(n->handle);
        struct kernel_node k = n->own;
        n->stack = stack_of_node(n->handle, &(struct launch){.config = {.grid = k.grid, .block = k.block}, .handle = k.function ? k.function : k.kernel});
        n->tally = follow_orders(&k, n->stack);
        if (is_replaced(n->tally)) count_failure(REAL(cuGraphKernelNodeSetParams_v2, n->handle, &k));
    }
    free(nodes);
    return s;
}

static void put_back(const struct source *s) {
    for (size_t i = 0; s->nodes && i < s->count; i++) {
        const struct source_node *n = &s->nodes[i];
        struct kernel_node k;
        if (!is_replaced(n->tally) || REAL(cuGraphKernelNodeGetParams_v2, n->handle, &k)) continue;
        k.grid = n->own.grid, k.block = n->own.block, k.shared = n->own.shared;
        (void)REAL(cuGraphKernelNodeSetParams_v2, n->handle, &k);
    }
}

// After an update the program still names the nodes of the first graph, and a disabled one stays so.
static void copy_source(struct graph *graph, const struct source *s) {
    size_t count = 0;
    drop_copy(graph);
    bool can_copy = s->nodes && !s->is_device_updatable && graph->members && s->count == graph->count;
    if (!can_copy || REAL(cuGraphClone, &graph->copy, s->graph)) graph->copy = NULL;
    struct node *nodes = graph->copy ? list_nodes(graph->copy, &count) : NULL;
    if (!nodes || count != s->count) drop_copy(graph);
    for (size_t i = 0; nodes && graph->copy && i < count; i++) {
        struct member *m = &graph->members[i];
        if (!m->original) m->original = s->nodes[i].handle;
        m->in_copy = nodes[i], m->tally = s->nodes[i].tally;
        graph->has_copies = graph->has_copies || nodes[i].type == GRAPH_NODE_TYPE_MEMCPY;
    }
    free(nodes);
}

static result instantiated(result status, void *const *exec, struct source *s, uint64_t flags) {
    put_back(s);
    struct graph *graph = status ? NULL : calloc(1, sizeof *graph);
    if (graph) {
        *graph = (struct graph){.exec = *exec, .members = calloc(s->count + 1, sizeof *graph->members), .count = s->count};
        if (!(flags & GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)) copy_source(graph, s);
        map_put(&graphs, (uintptr_t)*exec, graph);
    }
    free(s->nodes);
    return count_failure(status);
}

result cuGraphInstantiate(void **exec, void *graph, void **failed, char *log, size_t log_bytes) {
    struct source s = prepare(graph);
    return instantiated(REAL(cuGraphInstantiate, exec, graph, failed, log, log_bytes), exec, &s, 0);
}

result cuGraphInstantiate_v2(void **exec, void *graph, void **failed, char *log, size_t log_bytes) {
    struct source s = prepare(graph);
    return instantiated(REAL(cuGraphInstantiate_v2, exec, graph, failed, log, log_bytes), exec, &s, 0);
}

result cuGraphInstantiateWithFlags(void **exec, void *graph, unsigned long long flags) {
    struct source s = prepare(graph);
    return instantiated(REAL(cuGraphInstantiateWithFlags, exec, graph, flags), exec, &s, flags);
}

result cuGraphInstantiateWithParams(void **exec, void *graph, uint64_t *flags_first) {
    struct source s = prepare(graph);
    return instantiated(REAL(cuGraphInstantiateWithParams, exec, graph, flags_first), exec, &s, flags_first ? *flags_first : 0);
}

result cuGraphInstantiateWithParams_ptsz(void **exec, void *graph, uint64_t *flags_first) {
    struct source s = prepare(graph);
    return instantiated(REAL(cuGraphInstantiateWithParams_ptsz, exec, graph, flags_first), exec, &s, flags_first ? *flags_first : 0);
}

result cuGraphExecDestroy(void *exec) {
    struct graph *graph = graph_of(exec);
    if (graph) {
        map_put(&graphs, (uintptr_t)exec, NULL);
        drop_copy(graph);
        if (graph->finished) (void)REAL(cuEventDestroy_v2, graph->finished);
        free(graph->members), free(graph);
    }
    return REAL(cuGraphExecDestroy, exec);
}

// A graph that has lost its copy gets no new one, since it may have edits that an update keeps.
static result updated(result status, const void *exec, struct source *s) {
    put_back(s);
    struct graph *graph = status ? NULL : graph_of(exec);
    if (graph && graph->copy) copy_source(graph, s);
    free(s->nodes);
    return status;
}

result cuGraphExecUpdate(void *exec, void *graph, void **failed, unsigned *outcome) {
    struct source s = prepare(graph);
    return updated(REAL(cuGraphExecUpdate, exec, graph, failed, outcome), exec, &s);
}

result cuGraphExecUpdate_v2(void *exec, void *graph, void *outcome) {
    struct source s = prepare(graph);
    return updated(REAL(cuGraphExecUpdate_v2, exec, graph, outcome), exec, &s);
}

// Returns the member that an edit has changed, if the copy is to follow. With no node, it cannot.
static struct member *edited(result status, const void *exec, const void *node) {
    struct graph *graph = status ? NULL : graph_of(exec);
    if (!graph || !graph->copy) return NULL;
    drop_timed(graph);
    for (size_t i = 0; node && i < graph->count; i++)
        if (graph->members[i].original == node) return &graph->members[i];
    drop_copy(graph);
    return NULL;
}

// Makes the same edit to the copy, with a call that takes its node.
#define FOLLOW(call, ...) \
    struct member *m = edited(status, exec, node); \
    if (m && REAL(call, m->in_copy.handle, __VA_ARGS__)) drop_copy(graph_of(exec))

result cuGraphExecKernelNodeSetParams_v2(void *exec, void *node, const struct kernel_node *parameters) {
    if (!parameters) return REAL(cuGraphExecKernelNodeSetParams_v2, exec, node, parameters);
    struct kernel_node k = *parameters;
    const struct stack *stack = call_stack();
    struct tally *tally = follow_orders(&k, stack);
    result status = count_failure(REAL(cuGraphExecKernelNodeSetParams_v2, exec, node, &k));
    FOLLOW(cuGraphKernelNodeSetParams_v2, parameters);
    if (m) m->tally = tally;
    return status;
}

result cuGraphExecNodeSetParams(void *exec, void *node, struct node_parameters *parameters) {
    if (!parameters) return REAL(cuGraphExecNodeSetParams, exec, node, parameters);
    struct node_parameters p = *parameters;
    const struct stack *stack = call_stack();
    struct tally *tally = p.type == GRAPH_NODE_TYPE_KERNEL ? follow_orders(&p.kernel, stack) : NULL;
    result status = count_failure(REAL(cuGraphExecNodeSetParams, exec, node, tally ? &p : parameters));
    if (p.type == GRAPH_NODE_TYPE_GRAPH) node = NULL;
    FOLLOW(cuGraphNodeSetParams, parameters);
    if (m) m->tally = tally;
    return status;
}

result cuGraphExecMemcpyNodeSetParams(void *exec, void *node, const void *parameters, void *context) {
    result status = REAL(cuGraphExecMemcpyNodeSetParams, exec, node, parameters, context);
    FOLLOW(cuGraphMemcpyNodeSetParams, parameters);
    return status;
}

result cuGraphExecMemsetNodeSetParams(void *exec, void *node, const void *parameters, void *context) {
    result status = REAL(cuGraphExecMemsetNodeSetParams, exec, node, parameters, context);
    FOLLOW(cuGraphMemsetNodeSetParams, parameters);
    return status;
}

#define FOLLOWED(name, in_copy) \
    result name(void *exec, void *node, void *value) { \
        result status = REAL(name, exec, node, value); \
        FOLLOW(in_copy, value); \
        return status; \
    }
FOLLOWED(cuGraphExecHostNodeSetParams, cuGraphHostNodeSetParams)
FOLLOWED(cuGraphExecEventRecordNodeSetEvent, cuGraphEventRecordNodeSetEvent)
FOLLOWED(cuGraphExecEventWaitNodeSetEvent, cuGraphEventWaitNodeSetEvent)

result cuGraphNodeSetEnabled(void *exec, void *node, unsigned enabled) {
    result status = REAL(cuGraphNodeSetEnabled, exec, node, enabled);
    struct member *m = edited(status, exec, node);
    if (m) m->disabled = !enabled;
    return status;
}

#define NOT_FOLLOWED(name) \
    result name(void *exec, void *node, void *value) { \
        result status = REAL(name, exec, node, value); \
        edited(status, exec, NULL); \
        return status; \
    }
NOT_FOLLOWED(cuGraphExecKernelNodeSetParams)
NOT_FOLLOWED(cuGraphExecChildGraphNodeSetParams)
NOT_FOLLOWED(cuGraphExecBatchMemOpNodeSetParams)
NOT_FOLLOWED(cuGraphExecExternalSemaphoresSignalNodeSetParams)
NOT_FOLLOWED(cuGraphExecExternalSemaphoresWaitNodeSetParams)
