// A graph's kernels never pass through a launch call. So the library keeps a copy of each graph, and now and then
// launches that a step at a time in the graph's place. The other launches are only counted.
#include <pthread.h>
#include <stdlib.h>

#include "steps.h"

enum { EARLY_SHARE = 4, LONGEST_GAP = 64 };

struct graph {
    struct graph *next;
    void *exec;
    void *copy;  // NULL if there is none that is sure to do the same
    struct steps steps;
    bool taken_apart;
    uint64_t launches, next_sample, last_sample;
    void *last_stream, *finished;  // launches of one graph run in order, whatever their streams
};

static struct graph *graphs;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;  // of the list; CUDA lets only one thread use a graph at a time

static struct graph **place_of(const void *exec) {
    struct graph **place = &graphs;
    while (*place && (*place)->exec != exec) place = &(*place)->next;
    return place;
}

static struct graph *graph_of(const void *exec) {
    pthread_mutex_lock(&lock);
    struct graph *graph = *place_of(exec);
    pthread_mutex_unlock(&lock);
    return graph;
}

static void drop_copy(struct graph *graph) {
    free_steps(&graph->steps);
    if (graph->copy) (void)REAL(cuGraphDestroy, graph->copy);
    graph->copy = NULL, graph->taken_apart = false;
}

// With no source, the graph has changed in a way that the copy does not follow.
static result changed(result status, const void *exec, void *source) {
    struct graph *graph = status ? NULL : graph_of(exec);
    if (!graph) return status;
    drop_copy(graph);
    if (source && REAL(cuGraphClone, &graph->copy, source)) graph->copy = NULL;
    return status;
}

static result instantiated(result status, void *const *exec, void *source, uint64_t flags) {
    if (status) return status;
    pthread_mutex_lock(&lock);
    struct graph **place = place_of(*exec);
    if (!*place) *place = calloc(1, sizeof **place);
    if (*place) **place = (struct graph){.next = (*place)->next, .exec = *exec};
    pthread_mutex_unlock(&lock);
    return changed(status, *exec, flags & GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH ? NULL : source);
}

result cuGraphInstantiate(void **exec, void *graph, void **failed, char *log, size_t log_bytes) {
    return instantiated(REAL(cuGraphInstantiate, exec, graph, failed, log, log_bytes), exec, graph, 0);
}

result cuGraphInstantiate_v2(void **exec, void *graph, void **failed, char *log, size_t log_bytes) {
    return instantiated(REAL(cuGraphInstantiate_v2, exec, graph, failed, log, log_bytes), exec, graph, 0);
}

result cuGraphInstantiateWithFlags(void **exec, void *graph, unsigned long long flags) {
    return instantiated(REAL(cuGraphInstantiateWithFlags, exec, graph, flags), exec, graph, flags);
}

result cuGraphInstantiateWithParams(void **exec, void *graph, uint64_t *flags_first) {
    return instantiated(REAL(cuGraphInstantiateWithParams, exec, graph, flags_first), exec, graph, flags_first ? *flags_first : 0);
}

result cuGraphInstantiateWithParams_ptsz(void **exec, void *graph, uint64_t *flags_first) {
    return instantiated(REAL(cuGraphInstantiateWithParams_ptsz, exec, graph, flags_first), exec, graph, flags_first ? *flags_first : 0);
}

result cuGraphExecDestroy(void *exec) {
    pthread_mutex_lock(&lock);
    struct graph **place = place_of(exec), *graph = *place;
    if (graph) *place = graph->next;
    pthread_mutex_unlock(&lock);
    if (graph) drop_copy(graph);
    if (graph && graph->finished) (void)REAL(cuEventDestroy_v2, graph->finished);
    free(graph);
    return REAL(cuGraphExecDestroy, exec);
}

// An update leaves a disabled node disabled, so a graph that has lost its copy gets no new one.
static result updated(result status, const void *exec, void *source) {
    const struct graph *graph = graph_of(exec);
    return changed(status, exec, graph && graph->copy ? source : NULL);
}

result cuGraphExecUpdate(void *exec, void *graph, void **failed, unsigned *outcome) {
    return updated(REAL(cuGraphExecUpdate, exec, graph, failed, outcome), exec, graph);
}

result cuGraphExecUpdate_v2(void *exec, void *graph, void *outcome) { return updated(REAL(cuGraphExecUpdate_v2, exec, graph, outcome), exec, graph); }

result cuGraphExecKernelNodeSetParams_v2(void *exec, void *node, const struct kernel_node *parameters) {
    result status = REAL(cuGraphExecKernelNodeSetParams_v2, exec, node, parameters);
    struct graph *graph = status ? NULL : graph_of(exec);
    void *twin = NULL;
    if (!graph || !graph->copy) return status;
    if (REAL(cuGraphNodeFindInClone, &twin, node, graph->copy) || REAL(cuGraphKernelNodeSetParams_v2, twin, parameters)) drop_copy(graph);
    for (size_t i = 0; i < graph->steps.count; i++)
        if (graph->steps.list[i].node == twin) graph->steps.list[i].tally = NULL;
    return status;
}

result cuGraphExecMemcpyNodeSetParams(void *exec, void *node, const void *parameters, void *context) {
    return changed(REAL(cuGraphExecMemcpyNodeSetParams, exec, node, parameters, context), exec, NULL);
}

result cuGraphExecMemsetNodeSetParams(void *exec, void *node, const void *parameters, void *context) {
    return changed(REAL(cuGraphExecMemsetNodeSetParams, exec, node, parameters, context), exec, NULL);
}

result cuGraphNodeSetEnabled(void *exec, void *node, unsigned enabled) { return changed(REAL(cuGraphNodeSetEnabled, exec, node, enabled), exec, NULL); }

#define NOT_FOLLOWED(name) \
    result name(void *exec, void *node, void *value) { return changed(REAL(name, exec, node, value), exec, NULL); }
NOT_FOLLOWED(cuGraphExecKernelNodeSetParams)
NOT_FOLLOWED(cuGraphExecHostNodeSetParams)
NOT_FOLLOWED(cuGraphExecChildGraphNodeSetParams)
NOT_FOLLOWED(cuGraphExecEventRecordNodeSetEvent)
NOT_FOLLOWED(cuGraphExecEventWaitNodeSetEvent)
NOT_FOLLOWED(cuGraphExecNodeSetParams)

// Finds each kernel's row, and reports whether one of them has an order. One that has paused still has its arguments noted.
static bool find_tallies(struct graph *graph) {
    bool ordered = false;
    for (size_t i = 0; i < graph->steps.count; i++) {
        struct step *step = &graph->steps.list[i];
        if (step->node && !step->tally) {
            struct launch_attribute attributes[2];
            struct launch launch = launch_of(step->node, NULL, attributes);
            struct kernel kernel = kernel_of(launch.handle);
            step->tally = tally_of(&kernel, &launch.config);
        }
        ordered = ordered || (step->tally && step->tally->order);
    }
    return ordered;
}

// Returns how many launches this one stands for, or 0 if it is not to be timed.
static uint64_t graph_weight(struct graph *graph) {
    uint64_t ordinal = graph->launches++, gap = ordinal / EARLY_SHARE, weight = graph->launches - graph->last_sample;
    if (pausing_run() || ordinal < graph->next_sample) return 0;
    if (gap > LONGEST_GAP) gap = LONGEST_GAP;
    graph->last_sample = graph->launches;
    graph->next_sample = graph->launches + ((hash(1, &ordinal, sizeof ordinal) >> 32) % ((2 * gap) + 1));
    return weight;
}

static result launch_whole(void *exec, void *stream) {
    begin_launch();
    result status = REAL(cuGraphLaunch, exec, stream);
    end_launch();
    return status;
}

static result launch_steps(const struct steps *steps, void *stream, uint64_t weight) {
    result status = 0;
    for (size_t i = 0; i < steps->count && !status; i++) {
        if (steps->list[i].exec) {
            status = launch_whole(steps->list[i].exec, stream);
            continue;
        }
        struct launch_attribute attributes[2];
        struct launch launch = launch_of(steps->list[i].node, stream, attributes);
        launch.graph_weight = weight;
        status = watch(&launch);
    }
    return status;
}

static result launch_known(struct graph *graph, void *stream) {
    bool ordered = find_tallies(graph);
    uint64_t weight = graph_weight(graph);
    if (ordered || weight) return launch_steps(&graph->steps, stream, weight);
    result status = launch_whole(graph->exec, stream);
    for (size_t i = 0; i < graph->steps.count && !status; i++)
        if (graph->steps.list[i].tally) count_launch(graph->steps.list[i].tally);
    return status;
}

result cuGraphLaunch(void *exec, void *stream) {
    if (!runs_now(stream)) return REAL(cuGraphLaunch, exec, stream);
    struct graph *graph = graph_of(exec);
    if (graph && graph->finished && (stream != graph->last_stream || stream == per_thread(NULL))) (void)REAL(cuStreamWaitEvent, stream, graph->finished, 0);
    if (graph && graph->copy && !graph->taken_apart) {
        graph->taken_apart = add_steps(&graph->steps, graph->copy) && (graph->finished || !REAL(cuEventCreate, &graph->finished, EVENT_DISABLE_TIMING));
        if (!graph->taken_apart) drop_copy(graph);
    }
    if (!graph || !graph->copy) {
        count_untimed_graph();
        return launch_whole(exec, stream);
    }
    result status = launch_known(graph, stream);
    graph->last_stream = stream;
    (void)REAL(cuEventRecord, graph->finished, stream);
    return status;
}

result cuGraphLaunch_ptsz(void *exec, void *stream) { return cuGraphLaunch(exec, per_thread(stream)); }
