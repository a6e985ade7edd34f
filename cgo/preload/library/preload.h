// The library that `sweep profile` preloads into a program. It times the program's launches, pauses at some
// so that sweep can save them, or puts other launches in their place. docs/profile.md describes the method.
#pragma once
#include <stdbool.h>

#include "shared.h"

// hooks.c

// Writes the path of a file in sweep's folder. It is false if sweep did not start this process.
bool path_in_folder(char *path, size_t room, const char *name);
// Maps a file that sweep has made. It returns NULL if there is none, or it is empty.
void *map_from_folder(const char *name, size_t *bytes);
uint64_t hash(uint64_t so_far, const void *data, size_t bytes);

// code.c

struct image {
    const char *data;  // may be NULL unless a launch may pause
    size_t bytes;
    const void *origin, *loader;  // where the program had it, and the code that loaded it
    _Atomic uint64_t content_hash;  // 0 until image_hash has worked it out
};

struct kernel {
    const char *name;
    uint64_t name_hash;
    struct image *image;  // NULL if it was loaded in a way that the library does not see
    bool context_free;    // its handle is a CUkernel, not a CUfunction
};

// It is the same in every process and run.
uint64_t image_hash(struct image *image);
struct kernel kernel_of(void *handle);
// Returns the CUfunction in the current context, with its code loaded.
void *loaded_function(void *handle, const struct kernel *kernel);

// table.c

// A row, with what only this process needs of it.
struct tally {
    struct row *row;
    const struct order *order;  // NULL for none
    uint64_t next_sample, last_sample;
    _Atomic bool paused;
    struct argument_ranges *ranges;  // NULL until note_arguments
};

// Makes a file of zeros in sweep's folder, from a name that ends in XXXXXX, and maps it. It returns NULL if it cannot.
void *map_new_file(const char *name, size_t bytes);

// Returns NULL if the table is full, or sweep did not start this process.
struct tally *tally_of(const struct kernel *kernel, const struct launch_config *config);
// Returns the launch's ordinal.
uint64_t count_launch(struct tally *tally);
void uncount_launch(struct tally *tally);
void count_replacement(struct tally *tally);
void count_untimed_graph(void);
// Returns how many launches this one is to stand for, or 0 if it is not to be timed.
uint64_t sample_weight(struct tally *tally, uint64_t ordinal);
void add_sample(struct tally *tally, struct sample sample, uint64_t weight, bool late);
// Reports whether this run is for saving launches, and not for timing them.
bool pausing_run(void);

// launch.c

struct launch {
    enum { PLAIN, COOPERATIVE, EXTENDED } call;
    struct launch_config config;
    void *handle;
    void **parameters, **extra;
    uint64_t graph_weight;  // in a graph, how many of its launches this one stands for
    bool in_graph;
};

// Passes a launch to the driver as it is.
result issue(const struct launch *launch);
// Counts a launch, and times it, pauses at it or replaces it.
result watch(const struct launch *launch);
// Reports whether a launch into the stream would run, and not become a node of a graph.
bool runs_now(void *stream);
void *per_thread(void *stream);
// Between these, no launch pauses.
void begin_launch(void);
void end_launch(void);

// arguments.c

// Returns NULL after the last one, or if the driver does not tell.
const char *argument_of(const struct launch *launch, void *function, size_t index, size_t *bytes);
void note_arguments(struct tally *tally, const struct launch *launch, const struct kernel *kernel);

// timing.c

result issue_timed(const struct launch *launch, struct tally *tally, uint64_t ordinal, uint64_t weight);

// pause.c

// Issues the launch while sweep watches.
result issue_paused(const struct launch *launch, const struct kernel *kernel, uint64_t key);
// It cannot while a stream is being captured, which waiting for the GPU would spoil.
bool can_pause(void);
