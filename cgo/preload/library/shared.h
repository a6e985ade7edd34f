// What the library and sweep exchange, through the folder "run" beside the library.
// `make shared` writes the same for Go, as internal/program/shared.go. No struct has padding.
#pragma once
#include "driver.h"

enum { MOST_ROWS = 1 << 14, MOST_STACKS = 1 << 13, NAME_BYTES = 8 << 20, KEPT_SAMPLES = 16, WINDOW_BYTES = 16 << 20, MOST_FRAMES = 32 };

struct time_sample {
    uint64_t ordinal;  // among the launches with its row's key in this process, from 0
    struct dim3 grid;
    uint32_t shared;
    double us;  // 0 for none
};

struct frame {
    uint32_t module_at;  // its path, among the table's names
    uint32_t address;    // a return address, as the module's file counts it; 0 after the last
};

struct stack {
    uint64_t key;
    struct frame frames[MOST_FRAMES];  // innermost first
};

// A row is one kernel's launches from one call stack, with one block, and with a grid and shared memory of about one size.
// Keys are the same in every process and run.
struct launch_row {
    uint64_t key, kernel;  // the first leaves out only the stack
    uint64_t launches;
    uint64_t paired;             // launches that were replaced in one turn of a pair
    uint64_t unchecked_kinds;    // launches that a checking run should have paused at, and did not
    double weighted_us, weight;  // of the samples; each stands for the launches since the one before
    double late_us;              // the least of the samples that include a wait for the host
    uint32_t name_at, stack;     // the second is 1 more than an index, or 0
    struct dim3 grid, block;     // of the first launch
    struct dim3 longest_grid;    // along each side
    uint32_t in_graph;
    struct time_sample samples[KEPT_SAMPLES];  // the first from each power of two of launches on
};

struct table_head {
    uint64_t row_count, stack_count, name_bytes, lost_launches, untimed_graph_launches;
    uint64_t failures, first_failure;  // launches that the driver refused, and faults
    uint64_t unseen_copies;            // which may have gone to the host, and are not among the read-backs
    uint64_t has_unhooked_plugin;      // opened with RTLD_DEEPBIND, where symbols could not be made to name the hooks
    uint64_t program_at;               // the name of its file, among the names
};

// Each process maps a file "table-*" of its own, so that what it has gathered outlasts a crash. Only the parts in use take room.
struct table {
    struct table_head head;
    struct launch_row rows[MOST_ROWS];
    struct stack stacks[MOST_STACKS];
    char names[NAME_BYTES];  // each ends in a zero
};

enum { ARGUMENT_WORDS = 1024, MOST_RANGES = 64 };

// Each argument starts at a multiple of 8 bytes. What does not fit is left out.
struct arguments {
    int32_t words[ARGUMENT_WORDS];
};

// The launches in which one word was least and greatest.
struct argument_range {
    uint64_t word;
    struct arguments least, greatest;
};

// Each process maps a file "arguments-*" for each row that is to be saved, with a range for each word that has varied.
struct argument_ranges {
    uint64_t key, count;
    struct arguments first;
    struct argument_range ranges[MOST_RANGES];
};

// A log is files of this size. Each starts with the count of its bytes that are in use, as a uint64_t.
enum { LOG_BYTES = 1 << 20 };

// In the log "busy-*": launches in one stream, and the time that the GPU spent on them.
struct busy_interval {
    uint64_t gpu, launches;
    double start_us, us;  // the first is on the host's monotonic clock
    // What they took in the ranking run: all of them, and those of an edit that takes turns.
    double ranked_us, edit_ranked_us;
    uint64_t turn;
};

// In the log "read-*": a copy to the host. A sample of its data follows, padded to 8 bytes.
struct read_back {
    uint64_t key, hash;  // the first tells its size, and its place among its thread's copies of that size
    uint64_t bytes, sample_bytes;
};

enum purpose { RANKING_RUN, SAVING_RUN, CHECKING_RUN, TIMING_RUN };

// The file "plan" says what a run is for.
struct run_plan {
    uint64_t purpose;
    uint64_t usual_failures;  // with more, a run that replaces launches is wrong
    uint64_t lacked_room;     // set by a process that cannot record what it does, which here needs no more room
};

// The file "known" has one for each row's key in the ranking run, by key.
struct ranked_row {
    uint64_t key, launches;
    double mean_us;
};

// The file "expected" has each hash that a read-back may have, by key. A run that replaces launches is wrong with another.
struct expected_read_back {
    uint64_t key, hash;
};

enum grid_rule { THREADS_FIXED, TOTAL_FIXED, GRID_FIXED };

// Another block, and how the rest of a launch follows it.
struct block_change {
    struct dim3 block;
    uint32_t grid_rule, shared_grows, least_shared;
    // A kernel that strides may get another grid along x: so many blocks, or one for so many of the elements that an argument counts.
    uint32_t blocks, size_argument, elements_per_block, most_blocks;  // the first argument is 1
};

// The file "orders" says which launches to save, check or replace.
struct launch_order {
    uint64_t key;      // a row's, to save; otherwise a kernel's
    uint64_t stack;    // launches from it are checked or replaced whatever their block; 0 for none
    uint64_t ordinal;  // of the launch to save
    double budget_us;  // for checks, all told
    uint64_t launches;
    struct dim3 grid, block;
    uint32_t shared;
    // Unless this is 0, the launches take turns of so many, and are not replaced in the turns whose bits are set. One edit at most does that.
    uint32_t launches_per_turn;
    uint64_t unchanged_turns;
    struct block_change change;
};

// A process that finds its run wrong makes the file "wrong", and waits to be killed.

// At a launch that is to pause, the library connects to "socket", and answers requests until sweep hangs up.
// Their data goes through the file "window", which both map.
enum verb {
    DESCRIBE = 1, WAIT_UNTIL_IDLE, READ_CODE, READ_ARGUMENT, FIND_VARIABLE, FIND_ALLOCATION, READ_MEMORY, LAUNCH,
    WRITE_MEMORY, COPY_MEMORY, ALLOCATE, FREE, LOAD_MODULE, FIND_FUNCTION, TRY_LAUNCH, LAUNCH_HELPER, RUN_GRAPH,
};

struct request {
    uint64_t verb, at, bytes, window_at;
};

enum memory_kind { NO_MEMORY, DEVICE_MEMORY, HOST_MEMORY, MANAGED_MEMORY, PEER_MEMORY, IPC_MEMORY };

struct answer {
    uint64_t status, at, bytes, kind;
};

// Each argument follows, as its length in 8 bytes and then its value, padded to 8 bytes.
struct trial_launch {
    struct block_change change;
    uint64_t argument_count;
};

struct device_copy {
    uint64_t to, from, bytes;
};

enum { MOST_JIT_OPTIONS = 64 };

// The options that shape the code which the driver compiles from PTX, by their CUjit_option.
struct jit_options {
    uint64_t given;  // a bit for each
    uint32_t values[MOST_JIT_OPTIONS];
};

struct cache_policy {
    uint64_t window_at, window_bytes, persisting_bytes;  // of the access policy; all 0 for none
    double hit_ratio;
    int32_t carve_out_pct;  // negative for the driver's choice
    uint32_t on_hit, on_miss, unused;
};

struct launch_description {
    uint64_t key, code_bytes, stack_bytes, heap_bytes;
    uint64_t context;  // no other in the process has the same number
    struct cache_policy caches;
    struct jit_options jit;
    uint8_t uuid[16];
    struct dim3 grid, block, cluster;
    uint32_t shared, cooperative, in_graph, made_textures, knows_parameters, registers, shared_limit;
};
