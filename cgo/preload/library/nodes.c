// Reads and rewires a graph's nodes, and remembers where the program made them.
#include <stdlib.h>

#include "graph.h"

// The older calls refuse edges that are programmatic dependencies.
static result get_neighbours(void *node, bool earlier, void **found, uint64_t *edges, size_t *count) {
    if (real_driver()->cuGraphNodeGetDependencies_v2)
        return earlier ? REAL(cuGraphNodeGetDependencies_v2, node, found, edges, count) : REAL(cuGraphNodeGetDependentNodes_v2, node, found, edges, count);
    return earlier ? REAL(cuGraphNodeGetDependencies, node, found, count) : REAL(cuGraphNodeGetDependentNodes, node, found, count);
}

// Returns NULL if it cannot.
static void **neighbours(void *node, bool earlier, size_t *count) {
    *count = 0;
    void **found = get_neighbours(node, earlier, NULL, NULL, count) ? NULL : (void **)calloc((2 * *count) + 1, sizeof *found);
    if (!found || !*count || !get_neighbours(node, earlier, found, (uint64_t *)(found + *count), count)) return found;
    free((void *)found);
    return NULL;
}

static int by_address(const void *a, const void *b) {
    uintptr_t x = *(const uintptr_t *)a, y = *(const uintptr_t *)b;
    return (x > y) - (x < y);
}

// The driver pairs two graphs' nodes by the order of their last nodes, and then by the order of each node's dependencies.
static bool put_in_order(void **nodes, size_t count, void **ordered, bool *is_listed) {
    size_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        size_t later = 0;
        if (get_neighbours(nodes[i], false, NULL, NULL, &later)) return false;
        if (!later) ordered[listed++] = nodes[i];
    }
    qsort((void *)nodes, count, sizeof *nodes, by_address);
    for (size_t i = 0; i < listed; i++) {
        size_t earlier = 0;
        void **found = neighbours(ordered[i], true, &earlier);
        for (size_t j = 0; found && j < earlier; j++) {
            void **place = (void **)bsearch((void *)&found[j], (void *)nodes, count, sizeof *nodes, by_address);
            if (place && !is_listed[place - nodes]) is_listed[place - nodes] = true, ordered[listed++] = found[j];
        }
        free((void *)found);
    }
    return listed == count;
}

static bool add_nodes(struct node **list, size_t *listed, void *graph) {
    size_t count = 0;
    if (REAL(cuGraphGetNodes, graph, NULL, &count)) return false;
    struct node *longer = realloc(*list, (*listed + count + 1) * sizeof *longer);
    if (longer) *list = longer;
    void **nodes = (void **)calloc((2 * count) + 1, sizeof *nodes);
    bool *is_listed = calloc(count + 1, sizeof *is_listed);
    bool added = longer && nodes && is_listed && (!count || !REAL(cuGraphGetNodes, graph, nodes, &count)) && put_in_order(nodes, count, nodes + count, is_listed);
    for (size_t i = 0; added && i < count; i++) {
        struct node *node = &longer[(*listed)++];
        *node = (struct node){.handle = nodes[count + i], .graph = graph};
        added = !REAL(cuGraphNodeGetType, node->handle, &node->type);
    }
    free((void *)nodes), free(is_listed);
    return added;
}

struct node *list_nodes(void *graph, size_t *count) {
    struct node *list = NULL;
    *count = 0;
    bool whole = add_nodes(&list, count, graph);
    for (size_t i = 0; whole && i < *count; i++)
        if (list[i].type == GRAPH_NODE_TYPE_GRAPH) whole = !REAL(cuGraphChildGraphNodeGetGraph, list[i].handle, &graph) && add_nodes(&list, count, graph);
    if (whole) return list;
    free(list);
    return NULL;
}

// The new node takes over the edges on one side. A programmatic one cannot be removed like this, and then only adds nothing.
static bool insert(struct node node, void *added, bool before) {
    size_t count = 0;
    void **others = neighbours(node.handle, before, &count);
    bool inserted = others != NULL;
    for (size_t i = 0; inserted && i < count; i++) {
        (void)(before ? REAL(cuGraphRemoveDependencies, node.graph, &others[i], &node.handle, 1) : REAL(cuGraphRemoveDependencies, node.graph, &node.handle, &others[i], 1));
        inserted = !(before ? REAL(cuGraphAddDependencies, node.graph, &others[i], &added, 1) : REAL(cuGraphAddDependencies, node.graph, &added, &others[i], 1));
    }
    free((void *)others);
    return inserted && !(before ? REAL(cuGraphAddDependencies, node.graph, &added, &node.handle, 1) : REAL(cuGraphAddDependencies, node.graph, &node.handle, &added, 1));
}

bool insert_before(struct node node, void *added) { return insert(node, added, true); }
bool insert_after(struct node node, void *added) { return insert(node, added, false); }

// It is false for one that is not set, or that the driver does not know.
static bool read_attribute(void *node, unsigned id, struct launch_attribute *attribute) {
    *attribute = (struct launch_attribute){.id = id};
    if (REAL(cuGraphKernelNodeGetAttribute, node, id, &attribute->value)) return false;
    if (id == LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW) return attribute->value.window.bytes > 0;
    if (id == LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return attribute->value.first_word > 0;  // which is negative for the default
    return attribute->value.first_word != 0;
}

bool is_device_updatable(void *node) {
    struct launch_attribute attribute;
    return read_attribute(node, LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &attribute);
}

struct launch launch_of(void *node, struct launch_attribute *attributes) {
    struct kernel_node k = {0};
    (void)REAL(cuGraphKernelNodeGetParams_v2, node, &k);
    unsigned count = 0;
    for (unsigned i = 0; i < KEPT_ATTRIBUTES; i++) count += read_attribute(node, kept_attributes[i], &attributes[count]);
    return (struct launch){
        .call = count ? EXTENDED : PLAIN, .config = {k.grid, k.block, k.shared, NULL, attributes, count}, .handle = k.function ? k.function : k.kernel,
        .parameters = k.parameters, .extra = k.parameters ? NULL : k.extra, .in_graph = true,
    };
}

struct tally *tally_in_graph(const struct launch *launch, const struct stack *stack) {
    struct kernel kernel = kernel_of(launch->handle);
    struct tally *tally = tally_of(&kernel, &launch->config, stack);
    if (tally) tally->row->in_graph = 1;
    return tally;
}

// A node of a clone or of a child graph has another handle than the one that the program made. It gets the last stack of a launch like it.
static struct map stacks_by_node, stacks_by_launch;

static uint64_t launch_key(const struct launch *launch) {
    const struct launch_config *c = &launch->config;
    return hash(hash(kernel_of(launch->handle).name_hash, &c->grid, sizeof c->grid), &c->block, sizeof c->block);
}

static void remember_stack(void *node, const struct launch *launch, const struct stack *stack) {
    map_put(&stacks_by_node, mix(launch_key(launch), (uintptr_t)node), (void *)stack);
    map_put(&stacks_by_launch, launch_key(launch), (void *)stack);
    tally_in_graph(launch, stack);
}

const struct stack *stack_of_node(void *node, const struct launch *launch) {
    const struct stack *stack = map_get(&stacks_by_node, mix(launch_key(launch), (uintptr_t)node));
    return stack ? stack : map_get(&stacks_by_launch, launch_key(launch));
}

void note_captured(const struct launch *launch, const struct stack *stack) {
    unsigned status = 0;
    void **last = NULL, *stream = launch->config.stream;
    uint64_t *edges = NULL;
    size_t count = 0;
    (void)(real_driver()->cuStreamGetCaptureInfo_v3 ? REAL(cuStreamGetCaptureInfo_v3, stream, &status, NULL, NULL, &last, &edges, &count)
                                                    : REAL(cuStreamGetCaptureInfo_v2, stream, &status, NULL, NULL, &last, &count));
    remember_stack(count == 1 ? *last : NULL, launch, stack);
}

static result noted(result status, void *const *node) {
    if (status) return status;
    struct launch_attribute attributes[KEPT_ATTRIBUTES];
    struct launch launch = launch_of(*node, attributes);
    remember_stack(*node, &launch, call_stack());
    return status;
}

result cuGraphAddKernelNode_v2(void **node, void *graph, void **after, size_t count, const struct kernel_node *parameters) {
    return noted(REAL(cuGraphAddKernelNode_v2, node, graph, after, count, parameters), node);
}

result cuGraphKernelNodeSetParams_v2(void *node, const struct kernel_node *parameters) {
    return noted(REAL(cuGraphKernelNodeSetParams_v2, node, parameters), &node);
}

// The kernels in a conditional node's body are seen only here.
static result noted_if_kernel(result status, void *const *node, const struct node_parameters *parameters) {
    return !status && parameters->type == GRAPH_NODE_TYPE_KERNEL ? noted(status, node) : status;
}

result cuGraphAddNode(void **node, void *graph, void **after, size_t count, struct node_parameters *parameters) {
    return noted_if_kernel(REAL(cuGraphAddNode, node, graph, after, count, parameters), node, parameters);
}

result cuGraphAddNode_v2(void **node, void *graph, void **after, const void *edges, size_t count, struct node_parameters *parameters) {
    return noted_if_kernel(REAL(cuGraphAddNode_v2, node, graph, after, edges, count, parameters), node, parameters);
}

result cuGraphNodeSetParams(void *node, struct node_parameters *parameters) {
    return noted_if_kernel(REAL(cuGraphNodeSetParams, node, parameters), &node, parameters);
}
