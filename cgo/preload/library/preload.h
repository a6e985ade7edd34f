// The library that `sweep profile` preloads into a program. It times the program's launches, pauses at some so that sweep can
// save or check them, or puts other launches in their place. docs/profile.md and docs/proof.md describe the method.
// No file calls one that calls it, even through others.
#pragma once
#include <limits.h>
#include <stdbool.h>

#include "shared.h"

// driver.c

typedef void *dlsym_function(void *, const char *);
typedef void *dlopen_function(const char *, int);
dlsym_function *real_dlsym(void);
dlopen_function *real_dlopen(void);
// Is false while this thread is loading it.
bool can_open_driver(void);
// Returns the driver's own function of this name, or NULL.
void *driver_function(const char *name);

// hooks.c

// Returns the library's hook for one of the driver's functions, or else that function.
void *hook_for(void *function);

// context.c

struct context_switch {
    bool is_made;
    void *before;
};

// It is NULL if there is none.
void *current_context(void);
// Work runs in its stream's context, which need not be the thread's. Between these it is, so that events and trials belong to it.
struct context_switch enter_context_of(void *stream);
void leave_context(struct context_switch made);

// folder.c

// Writes the path of a file in sweep's folder. It is false if that does not fit.
bool path_in_folder(char *path, size_t room, const char *name);
// Maps a file that sweep has made. It returns NULL if there is none, or it is empty.
void *map_from_folder(const char *name, size_t *bytes);
// Makes a file of zeros in sweep's folder, from a name that ends in XXXXXX, and maps it. It returns NULL if it cannot.
void *map_new_file(const char *name, size_t bytes);
// The same, but only the file's start takes room on the disk. Reserve any other part before it is used.
void *map_file_with_holes(char path[PATH_MAX], const char *name, size_t bytes, size_t reserved_bytes);
bool reserve(const char *path, size_t at, size_t bytes);

struct log {
    const char *name;  // as for map_new_file
    uint64_t *file;    // the one being filled
};

// Adds a record, whose length is a multiple of 8 bytes. It is false if there is no room on the disk.
bool append(struct log *log, const void *record, size_t bytes);

// map.c

enum { MAP_BUCKETS = 1 << 12 };

// Any thread may use a map. Zeros are an empty one.
struct map {
    struct entry *buckets[MAP_BUCKETS];
};

void *map_get(struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, void *value);
uint64_t hash(uint64_t so_far, const void *data, size_t bytes);
uint64_t mix(uint64_t so_far, uint64_t word);
// Is 0 for 0, and otherwise the same for all numbers between two powers of two.
uint64_t octave(uint64_t n);

// orders.c

enum purpose purpose(void);
// Reports whether launches may pause in this run.
bool pausing_run(void);
// Returns the first order for such launches, or NULL.
const struct launch_order *order_for(const struct launch_row *row, uint64_t stack_key);
const struct ranked_row *known_row(uint64_t key);
// These stop a run that replaces launches, before the program can act on a wrong result.
void judge_failures(uint64_t failures);
void judge_read_back(uint64_t key, uint64_t content_hash);

// code.c

struct image {
    const char *data;  // may be NULL unless a launch may pause
    size_t bytes;
    const void *origin;  // where the program had it
    struct jit_options jit;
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

// image.c

// Returns the length of a cubin, a fatbin, Tile IR or PTX.
size_t image_bytes(const char *data);

// stacks.c

// Returns the program's calls that led to this hook, or NULL if the table has no room for them.
const struct stack *call_stack(void);

// table.c

// A row, with what only this process needs of it.
struct tally {
    struct launch_row *row;
    const struct launch_order *order;  // NULL for none
    const struct ranked_row *known;  // NULL if the ranking run had no such launch
    uint64_t next_sample, last_sample;

    struct tally *first;  // with the same key, whatever its stack. Only that one has the rest
    _Atomic uint64_t launches;
    _Atomic bool paused;
    struct argument_ranges *ranges;  // NULL until note_arguments
};

// A launch's place among those of its row, and among those with its row's key.
struct ordinal {
    uint64_t in_row, in_key;
};

// Returns NULL if sweep did not start this process.
struct table *own_table(void);
// Returns where a text is among the table's names, or UINT32_MAX if there is no room.
uint32_t add_name(const char *name);
bool reserve_in_table(const void *part, size_t bytes);
// Returns NULL if the table is full, or sweep did not start this process.
struct tally *tally_of(const struct kernel *kernel, const struct launch_config *config, const struct stack *stack);
struct ordinal count_launch(struct tally *tally);
void uncount_launch(struct tally *tally);
void count_paired(struct tally *tally);
void count_untimed_graph(void);
void count_unseen_copy(void);
void uncount_unseen_copy(void);
// Returns the status, after it has counted one that is not 0.
result count_failure(result status);
// Returns how many launches this one is to stand for, or 0 if it is not to be timed.
uint64_t sample_weight(struct tally *tally, uint64_t ordinal);
void add_sample(struct tally *tally, uint64_t ordinal, struct time_sample sample, uint64_t weight, bool late);

// issue.c

struct launch {
    enum { PLAIN, COOPERATIVE, EXTENDED } call;
    struct launch_config config;
    void *handle;
    void **parameters, **extra;
    bool in_graph;
};

// The attributes that a kernel's result or time can depend on, or without which it may not start. Others may record the program's events.
enum { KEPT_ATTRIBUTES = 7 };
extern const unsigned kept_attributes[KEPT_ATTRIBUTES];

// Passes a launch to the driver as it is.
result issue(const struct launch *launch);
// Reports whether a launch into the stream would run, and not become a node of a graph.
bool runs_now(void *stream);
void *per_thread(void *stream);

// arguments.c

// Returns NULL after the last one, or if the driver does not tell.
const char *argument_of(const struct launch *launch, void *function, size_t index, size_t *bytes);
// Returns how many words the arguments fill.
size_t pack_arguments(struct arguments *packed, const struct launch *launch);
void note_arguments(struct tally *tally, const struct launch *launch);

// change.c

// Is false if the new grid does not fit 32 bits.
bool apply_change(struct launch *launch, const struct block_change *change);

// caching.c

// Reads how a launch divides L1 and uses L2, from its attributes, its function, its stream and its context.
struct cache_policy cache_policy_of(const struct launch *launch, void *function);

// choice.c

// Reports whether sweep wants to see this launch.
bool pause_is_due(struct tally *tally, const struct launch *launch, struct ordinal ordinal);
// Follows a pause that was due and could not be made.
void skip_pause(const struct tally *tally);
// Takes the time of a pause out of its kernel's budget.
void charge_pause(const struct tally *tally, double us);
void note_upload(address to, const void *data, size_t bytes);

// pause.c

// Between these, no launch pauses.
void begin_work(void);
void end_work(void);
// Between these, no other thread launches or copies. The first is false while a stream is being captured, which waiting for the GPU would spoil,
// and while another thread is in a call that does not end.
bool begin_pause(void);
void end_pause(void);

// A launch that sweep is looking at.
struct pause {
    struct launch launch;
    struct launch_attribute attributes[KEPT_ATTRIBUTES];  // of a graph's node
    const struct tally *tally;
    int connection;
    double held_us;
    bool issued;
    result status;  // of the launch

    // What a graph is to copy just before the launch, and the seconds that it may take.
    struct device_copy *copies;
    size_t copy_count;
    uint64_t patience;
};

// Answers requests until sweep hangs up. It is true if sweep asks for the graph to be run instead; resume_pause then follows.
bool hold_pause(struct pause *pause);
void resume_pause(struct pause *pause, result graph_status);

// requests.c

struct answer serve(struct pause *pause, struct request request, char *window);
result wait_until_idle(uint64_t seconds);

// peers.c

// Remembers that the current context may have work queued.
void note_context(void);
bool knows_contexts(void);
// Comes before contexts end. A device of -1 names none.
void forget_contexts(const void *context, int device);
// Waits for the work of all contexts but one, and leaves any of them current. They are those of one device, or with -1 of all.
void synchronize_peers(const void *own, int device);
// These are for memory that this process has exported or imported.
void note_ipc_address(address at);
void note_ipc_handle(unsigned long long handle);
// Reports whether any mapping in a range is such memory.
bool is_ipc_memory(address start, size_t bytes);

// timing.c

double host_us(void);
// Some calls are forbidden in every thread while one captures a stream, unless the thread says that it takes care. It returns the mode before.
unsigned swap_capture_mode(unsigned mode);
result issue_timed(const struct launch *launch, struct tally *tally, struct ordinal ordinal, uint64_t weight);
// Comes before a context ends, and reads its last samples.
void end_timer(const void *context);
// Does the same around a call that releases or resets a device's primary context.
result end_timers_with(result (*call)(int), int device, bool reset);

// busy.c

// Comes before a launch that has an order, and reports whether it is to be replaced.
bool take_turn(struct tally *tally);
// These surround each launch of a run that times the program. known_us is what the launches took in the ranking run.
void before_launches(void *stream);
void after_launches(uint64_t launches, double known_us, bool take_turns);
// Follows a thread's last launch before it does anything else with the GPU.
void end_stretch(void);
// Comes before a stream ends or is captured, after which no thread may record an event in it.
void forget_streams(void);
// The tally may be NULL.
double known_us(const struct tally *tally);

// readback.c

// Follows a copy to the host. With no stream, the copy has ended.
void note_read_back(const void *host, size_t bytes, void *const *stream);
// Looks at the copies that have ended since, before the program can.
void settle_read_backs(void);
// Comes before a context ends, and takes its pinned memory with it.
void forget_read_backs(void);

// calls.c

// Both return NULL for a function that calls.c does not take over.
void *passing_hook_for(const void *real);
void *passing_hook_named(const char *name);

// nodes.c

// Follows a launch into a stream that is being captured.
void note_captured(const struct launch *launch, const struct stack *stack);
