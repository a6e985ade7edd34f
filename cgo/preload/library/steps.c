#include "steps.h"

#include <stdlib.h>

struct launch launch_of(void *node, void *stream, struct launch_attribute *attributes) {
    struct kernel_node k = {0};
    (void)REAL(cuGraphKernelNodeGetParams_v2, node, &k);
    unsigned count = 0;
    attributes[count] = (struct launch_attribute){.id = LAUNCH_ATTRIBUTE_COOPERATIVE};
    if (!REAL(cuGraphKernelNodeGetAttribute, node, attributes[count].id, &attributes[count].value) && attributes[count].value.cooperative) count++;
    attributes[count] = (struct launch_attribute){.id = LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    if (!REAL(cuGraphKernelNodeGetAttribute, node, attributes[count].id, &attributes[count].value) && attributes[count].value.cluster.x) count++;
    return (struct launch){
        .call = count ? EXTENDED : PLAIN, .config = {k.grid, k.block, k.shared, stream, attributes, count}, .handle = k.function ? k.function : k.kernel,
        .parameters = k.parameters, .extra = k.parameters ? NULL : k.extra, .in_graph = true,
    };
}

static bool append(struct steps *steps, struct step step) {
    if ((steps->count & (steps->count - 1)) == 0) {  // the room doubles at each power of two
        struct step *list = realloc(steps->list, (steps->count ? 2 * steps->count : 1) * sizeof *list);
        if (!list) return false;
        steps->list = list;
    }
    steps->list[steps->count++] = step;
    return true;
}

static result copy_node(void *to, void *node, unsigned type, void *context) {
    _Alignas(8) char parameters[256];  // more than any kind's
    void *added = NULL, *event = NULL;
    switch (type) {
    case GRAPH_NODE_TYPE_MEMCPY:
        return REAL(cuGraphMemcpyNodeGetParams, node, parameters) || REAL(cuGraphAddMemcpyNode, &added, to, NULL, 0, parameters, context);
    case GRAPH_NODE_TYPE_MEMSET:
        return REAL(cuGraphMemsetNodeGetParams, node, parameters) || REAL(cuGraphAddMemsetNode, &added, to, NULL, 0, parameters, context);
    case GRAPH_NODE_TYPE_HOST:
        return REAL(cuGraphHostNodeGetParams, node, parameters) || REAL(cuGraphAddHostNode, &added, to, NULL, 0, parameters);
    case GRAPH_NODE_TYPE_EVENT_RECORD:
        return REAL(cuGraphEventRecordNodeGetEvent, node, &event) || REAL(cuGraphAddEventRecordNode, &added, to, NULL, 0, event);
    case GRAPH_NODE_TYPE_WAIT_EVENT:
        return REAL(cuGraphEventWaitNodeGetEvent, node, &event) || REAL(cuGraphAddEventWaitNode, &added, to, NULL, 0, event);
    default:
        return ERROR_NOT_FOUND;
    }
}

static bool add_node(struct steps *steps, void *node) {  // NOLINT(misc-no-recursion): graphs nest
    unsigned type = 0;
    void *context = NULL, *graph = NULL, *exec = NULL;
    struct kernel_node k = {0};
    if (REAL(cuGraphNodeGetType, node, &type) || REAL(cuCtxGetCurrent, &context)) return false;
    if (type == GRAPH_NODE_TYPE_EMPTY) return true;
    if (type == GRAPH_NODE_TYPE_GRAPH) return !REAL(cuGraphChildGraphNodeGetGraph, node, &graph) && add_steps(steps, graph);
    if (type == GRAPH_NODE_TYPE_KERNEL)
        return !REAL(cuGraphKernelNodeGetParams_v2, node, &k) && (!k.context || k.context == context) && append(steps, (struct step){.node = node});
    if (REAL(cuGraphCreate, &graph, 0)) return false;
    bool made = !copy_node(graph, node, type, context) && !REAL(cuGraphInstantiateWithFlags, &exec, graph, 0);
    (void)REAL(cuGraphDestroy, graph);
    return made && append(steps, (struct step){.exec = exec});
}

struct vertex {
    void *node;
    size_t waits_for;
    size_t first_edge;  // 1 more than its index, or 0; next_edge links the rest
};

struct ordering {
    size_t node_count, edge_count;
    void **nodes, **from, **to;  // nodes becomes the queue of those that are ready
    uint64_t *next_edge;
    struct vertex *vertices;  // by node
};

static int by_node(const void *a, const void *b) {
    uintptr_t x = (uintptr_t)((const struct vertex *)a)->node, y = (uintptr_t)((const struct vertex *)b)->node;
    return (x > y) - (x < y);
}

static struct vertex *vertex_of(const struct ordering *o, void *node) {
    return bsearch(&(struct vertex){.node = node}, o->vertices, o->node_count, sizeof *o->vertices, by_node);
}

// The older call refuses a graph with programmatic dependencies, which whole steps satisfy too.
static result get_edges(void *graph, void **from, void **to, uint64_t *data, size_t *count) {
    return real_driver()->cuGraphGetEdges_v2 ? REAL(cuGraphGetEdges_v2, graph, from, to, data, count) : REAL(cuGraphGetEdges, graph, from, to, count);
}

// Kahn's algorithm.
static bool add_in_order(struct steps *steps, void *graph, struct ordering *o) {  // NOLINT(misc-no-recursion)
    if (REAL(cuGraphGetNodes, graph, o->nodes, &o->node_count) || (o->edge_count && get_edges(graph, o->from, o->to, o->next_edge, &o->edge_count)))
        return false;
    for (size_t i = 0; i < o->node_count; i++) o->vertices[i].node = o->nodes[i];
    qsort(o->vertices, o->node_count, sizeof *o->vertices, by_node);
    for (size_t i = o->edge_count; i-- > 0;) {
        struct vertex *from = vertex_of(o, o->from[i]);
        o->next_edge[i] = from->first_edge, from->first_edge = i + 1;
        vertex_of(o, o->to[i])->waits_for++;
    }
    size_t ready = 0;
    for (size_t i = 0; i < o->node_count; i++)
        if (!vertex_of(o, o->nodes[i])->waits_for) o->nodes[ready++] = o->nodes[i];
    for (size_t i = 0; i < ready; i++) {
        if (!add_node(steps, o->nodes[i])) return false;
        for (size_t edge = vertex_of(o, o->nodes[i])->first_edge; edge; edge = o->next_edge[edge - 1])
            if (!--vertex_of(o, o->to[edge - 1])->waits_for) o->nodes[ready++] = o->to[edge - 1];
    }
    return ready == o->node_count;
}

bool add_steps(struct steps *steps, void *graph) {  // NOLINT(misc-no-recursion)
    struct ordering o = {0};
    if (REAL(cuGraphGetNodes, graph, NULL, &o.node_count) || get_edges(graph, NULL, NULL, NULL, &o.edge_count)) return false;
    if (!o.node_count) return true;
    o.nodes = (void **)calloc(o.node_count + (2 * o.edge_count), sizeof *o.nodes);
    o.next_edge = calloc(o.edge_count + 1, sizeof *o.next_edge);
    o.vertices = calloc(o.node_count, sizeof *o.vertices);
    bool added = false;
    if (o.nodes && o.next_edge && o.vertices) {
        o.from = o.nodes + o.node_count, o.to = o.from + o.edge_count;
        added = add_in_order(steps, graph, &o);
    }
    free((void *)o.nodes), free(o.next_edge), free(o.vertices);
    return added;
}

void free_steps(struct steps *steps) {
    for (size_t i = 0; i < steps->count; i++)
        if (steps->list[i].exec) (void)REAL(cuGraphExecDestroy, steps->list[i].exec);
    free(steps->list);
    *steps = (struct steps){0};
}
