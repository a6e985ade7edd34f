// A graph as a list of steps in an order that keeps its dependencies.
#pragma once
#include "preload.h"

struct step {
    void *node;           // a kernel's
    struct tally *tally;  // of that kernel; NULL until it is needed
    void *exec;           // any other node, as a graph of its own
};

struct steps {
    struct step *list;
    size_t count;
};

// Is false for a graph that cannot be taken apart: it allocates, has conditions, or spans several GPUs.
bool add_steps(struct steps *steps, void *graph);
void free_steps(struct steps *steps);
// attributes needs room for two.
struct launch launch_of(void *node, void *stream, struct launch_attribute *attributes);
