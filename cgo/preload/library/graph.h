// A graph's kernels never pass through a launch call. So the library keeps a copy of each graph that follows the program's edits.
// To time or save a kernel, it launches that copy with nodes added around the kernel. The branches run side by side as they always do.
#pragma once
#include "preload.h"

struct node {
    void *handle, *graph;  // the second may be a child graph
    unsigned type;
};

// nodes.c

// Lists the nodes of a graph and of its child graphs, in an order that is the same for all graphs that cuGraphExecUpdate takes as alike.
// It returns NULL if it cannot.
struct node *list_nodes(void *graph, size_t *count);
// These put a node that has no edges yet just before another, and just after it.
bool insert_before(struct node node, void *added);
bool insert_after(struct node node, void *added);
// attributes needs room for KEPT_ATTRIBUTES.
struct launch launch_of(void *node, struct launch_attribute *attributes);
// Reports whether kernels may edit a kernel's node, which no copy of the graph would follow.
bool is_device_updatable(void *node);
// Returns the calls that made or last set a kernel's node.
const struct stack *stack_of_node(void *node, const struct launch *launch);
// Returns the row of a kernel's node, and marks it as one that graphs have.
struct tally *tally_in_graph(const struct launch *launch, const struct stack *stack);

// graph.c

// What is known of one node of an executable graph.
struct member {
    void *original;  // as the program names it
    struct node in_copy;
    bool disabled;
    struct tally *tally;  // NULL for other nodes than kernels
    struct ordinal ordinal;
    void *start, *end;  // its nodes in the timed graph
};

struct graph {
    void *exec;
    void *copy;  // NULL if there is none that is sure to do the same
    struct member *members;
    size_t count;
    bool has_copies;

    void *timed, *timed_exec;  // NULL until a launch is timed, and after each edit
    uint64_t launches, next_sample, last_sample;
    void *last_stream, *finished;  // launches of one graph run in order, whatever their streams
    void *last_context;            // which that event belongs to
};

struct graph *graph_of(const void *exec);
void drop_timed(struct graph *graph);
