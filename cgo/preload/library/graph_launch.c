// Launches a graph: as it is, with events around its kernels, or with copies of the memory that a kernel starts from.
#include <stdlib.h>

#include "graph.h"
#include "timer.h"

enum { EARLY_SHARE = 4, LONGEST_GAP = 64, MOST_PAUSES = 64 };

static bool runs(const struct member *m) { return m->tally && !m->disabled; }

// Returns the nodes of a new clone of the copy, in the order of the members.
static struct node *clone_copy(const struct graph *graph, void **clone) {
    size_t count = 0;
    if (REAL(cuGraphClone, clone, graph->copy)) *clone = NULL;
    struct node *nodes = *clone ? list_nodes(*clone, &count) : NULL;
    if (count == graph->count) return nodes;
    free(nodes);
    return NULL;
}

static void *instantiate(const struct graph *graph, void *clone, const struct node *nodes) {
    void *exec = NULL;
    if (REAL(cuGraphInstantiateWithFlags, &exec, clone, 0)) return NULL;
    for (size_t i = 0; i < graph->count; i++) {
        if (!graph->members[i].disabled || !REAL(cuGraphNodeSetEnabled, exec, nodes[i].handle, 0)) continue;
        (void)REAL(cuGraphExecDestroy, exec);
        return NULL;
    }
    return exec;
}

static bool make_timed(struct graph *graph, struct timer *timer) {
    struct node *nodes = clone_copy(graph, &graph->timed);
    bool made = nodes != NULL;
    for (size_t i = 0, nth = 0; made && i < graph->count; i++) {
        struct member *m = &graph->members[i];
        if (!runs(m)) continue;
        const struct pending *p = next_pending(timer, nth++);
        made = p && !REAL(cuGraphAddEventRecordNode, &m->start, nodes[i].graph, NULL, 0, p->start) && insert_before(nodes[i], m->start) &&
               !REAL(cuGraphAddEventRecordNode, &m->end, nodes[i].graph, NULL, 0, p->end) && insert_after(nodes[i], m->end);
    }
    if (made) graph->timed_exec = instantiate(graph, graph->timed, nodes);
    free(nodes);
    return graph->timed_exec != NULL;
}

// Gives the timed graph fresh events, and returns how many pairs. It is 0 if the graph cannot be timed now.
static size_t queue_samples(struct graph *graph, struct timer *timer, uint64_t weight) {
    if (!graph->timed_exec && (graph->timed || !make_timed(graph, timer))) return 0;
    size_t nth = 0;
    for (const struct member *m = graph->members; m < graph->members + graph->count; m++) {
        if (!runs(m)) continue;
        struct pending *p = next_pending(timer, nth++);
        struct kernel_node k;
        if (!p || REAL(cuGraphKernelNodeGetParams_v2, m->in_copy.handle, &k) || REAL(cuGraphExecEventRecordNodeSetEvent, graph->timed_exec, m->start, p->start) ||
            REAL(cuGraphExecEventRecordNodeSetEvent, graph->timed_exec, m->end, p->end))
            return 0;
        describe_sample(p, m->tally, m->ordinal, &(struct launch_config){.grid = k.grid, .shared = k.shared}, weight);
    }
    return nth;
}

// Returns how many launches this one stands for, or 0 if it is not to be timed.
static uint64_t graph_weight(struct graph *graph) {
    uint64_t ordinal = graph->launches++, gap = ordinal / EARLY_SHARE, weight = graph->launches - graph->last_sample;
    if (ordinal < graph->next_sample) return 0;
    if (gap > LONGEST_GAP) gap = LONGEST_GAP;
    graph->last_sample = graph->launches;
    graph->next_sample = graph->launches + (mix(0, ordinal) % ((2 * gap) + 1));
    return weight;
}

static result launch_sampled(struct graph *graph, void *stream) {
    uint64_t weight = graph_weight(graph);
    struct timer *timer = weight ? lock_timer() : NULL;
    size_t pairs = timer ? queue_samples(graph, timer, weight) : 0;
    bool is_launched = false;
    if (pairs) {
        shut_gate(timer, stream);
        is_launched = !REAL(cuGraphLaunch, graph->timed_exec, stream);
        bool late = release_gate(timer, timer->ring[timer->queued % PENDING].start);
        for (size_t i = 0; is_launched && i < pairs; i++) timer->ring[timer->queued++ % PENDING].late = late;
    }
    if (timer) unlock_timer();
    return is_launched ? 0 : REAL(cuGraphLaunch, graph->exec, stream);
}

static bool add_copies(struct node node, const struct pause *p) {
    void *context = NULL, *added = NULL;
    bool done = !REAL(cuCtxGetCurrent, &context);
    for (const struct device_copy *c = p->copies; done && c < p->copies + p->copy_count; c++) {
        struct copy_node copy = {.from = {.memory_type = MEMORYTYPE_DEVICE, .device = c->from}, .to = {.memory_type = MEMORYTYPE_DEVICE, .device = c->to},
                                 .width = c->bytes, .height = 1, .depth = 1};
        done = !REAL(cuGraphAddMemcpyNode, &added, node.graph, NULL, 0, &copy, context) && insert_before(node, added);
    }
    return done;
}

// It is false if the graph has not been launched.
static bool launch_with_copies(const struct graph *graph, void *stream, const struct pause *pauses, const size_t *members, size_t count) {
    void *clone = NULL;
    struct node *nodes = clone_copy(graph, &clone);
    bool made = nodes != NULL;
    for (size_t i = 0; made && i < count; i++) made = add_copies(nodes[members[i]], &pauses[i]);
    void *exec = made ? instantiate(graph, clone, nodes) : NULL;
    bool is_launched = exec && !REAL(cuGraphLaunch, exec, stream);
    if (exec) (void)REAL(cuGraphExecDestroy, exec);
    if (clone) (void)REAL(cuGraphDestroy, clone);
    free(nodes);
    return is_launched;
}

// sweep first says which memory each kernel needs. Once the whole graph has run, it works on the copies of that.
static result launch_pausing(struct graph *graph, void *stream) {
    static struct pause pauses[MOST_PAUSES];
    size_t members[MOST_PAUSES], count = 0;
    bool is_paused = false, cannot_pause = false;
    for (size_t i = graph->count; i-- > 0;) {
        struct member *m = &graph->members[i];
        if (!runs(m) || !m->tally->order) continue;
        struct launch_attribute attributes[KEPT_ATTRIBUTES];
        struct launch launch = launch_of(m->in_copy.handle, attributes);
        if (count == MOST_PAUSES) m->tally->row->unchecked_kinds++;
        if (count == MOST_PAUSES || !pause_is_due(m->tally, &launch, m->ordinal)) continue;
        if (!is_paused && !cannot_pause) is_paused = begin_pause(), cannot_pause = !is_paused;
        if (cannot_pause) {
            skip_pause(m->tally);
            continue;
        }
        struct pause *p = &pauses[count];
        *p = (struct pause){.tally = m->tally};
        p->launch = launch_of(m->in_copy.handle, p->attributes);
        if (hold_pause(p)) members[count++] = i;
    }
    if (!is_paused) begin_work();
    bool has_copies = count && launch_with_copies(graph, stream, pauses, members, count);
    result status = has_copies ? 0 : REAL(cuGraphLaunch, graph->exec, stream);
    result ran = has_copies ? wait_until_idle(pauses[0].patience) : ERROR_NOT_FOUND;
    for (size_t i = 0; i < count; i++) resume_pause(&pauses[i], ran);
    if (is_paused) end_pause();
    else end_work();
    return status;
}

static result launch_as_ordered(const struct graph *graph, void *stream) {
    uint64_t launches = 0;
    double us = 0;
    for (const struct member *m = graph->members; m < graph->members + graph->count; m++) {
        if (!runs(m)) continue;
        launches++, us += known_us(m->tally);
    }
    before_launches(stream);
    result status = REAL(cuGraphLaunch, graph->exec, stream);
    after_launches(launches, us, false);
    return status;
}

// A clone is not held back by the graph's earlier launches in other streams, so an event does that.
static result launch_in_order(struct graph *graph, void *stream) {
    void *context = current_context();
    bool is_other_stream = stream != graph->last_stream || stream == per_thread(NULL) || context != graph->last_context;
    if (graph->finished && is_other_stream) (void)REAL(cuStreamWaitEvent, stream, graph->finished, 0);
    if (graph->finished && context != graph->last_context) (void)REAL(cuEventDestroy_v2, graph->finished), graph->finished = NULL;
    if (!graph->finished && REAL(cuEventCreate, &graph->finished, EVENT_DISABLE_TIMING)) return REAL(cuGraphLaunch, graph->exec, stream);
    result status = pausing_run() ? launch_pausing(graph, stream) : launch_sampled(graph, stream);
    graph->last_stream = stream, graph->last_context = context;
    (void)REAL(cuEventRecord, graph->finished, stream);
    return status;
}

// Its kernels cannot be told apart, but they keep the GPU busy.
static result launch_unknown(void *exec, void *stream) {
    count_untimed_graph(), count_unseen_copy();
    if (purpose() == TIMING_RUN) before_launches(stream);
    begin_work();
    result status = REAL(cuGraphLaunch, exec, stream);
    end_work();
    if (purpose() == TIMING_RUN) after_launches(1, known_us(NULL), false);
    return status;
}

static result count_and_launch(void *exec, void *stream) {
    struct graph *graph = graph_of(exec);
    if (!graph || !graph->copy) return launch_unknown(exec, stream);
    if (graph->has_copies) count_unseen_copy();
    for (struct member *m = graph->members; m < graph->members + graph->count; m++)
        if (runs(m)) m->ordinal = count_launch(m->tally);
    return purpose() == TIMING_RUN ? launch_as_ordered(graph, stream) : launch_in_order(graph, stream);
}

result cuGraphLaunch(void *exec, void *stream) {
    if (!runs_now(stream)) return REAL(cuGraphLaunch, exec, stream);
    struct context_switch entered = enter_context_of(stream);
    result status = count_and_launch(exec, stream);
    leave_context(entered);
    return count_failure(status);
}

result cuGraphLaunch_ptsz(void *exec, void *stream) { return cuGraphLaunch(exec, per_thread(stream)); }
