// What the library and sweep exchange, through the folder that SWEEP_PROFILE_FOLDER names.
// internal/program has the same structs. None has padding.
#pragma once
#include "driver.h"

enum { MOST_ROWS = 1 << 14, NAME_BYTES = 8 << 20, KEPT_SAMPLES = 16, WINDOW_BYTES = 16 << 20, MOST_FRAMES = 64 };

struct sample {
    uint64_t ordinal;  // among its row's launches in this process, from 0
    struct dim3 grid;
    uint32_t shared;
    double us;  // 0 for none
};

// A row is one kernel's launches with one block, and with a grid and shared memory of about one size.
struct row {
    uint64_t key;  // the same in every process and run
    uint64_t launches, replaced;
    double weighted_us, weight;  // of the samples; each stands for the launches since the one before
    double late_us;              // the least of the samples that include a wait for the host
    uint32_t name_at, name_bytes;
    struct dim3 grid, block;              // of the first launch
    struct sample samples[KEPT_SAMPLES];  // the first from each power of two of launches on
};

// Each process maps a file "table-*" of its own, so that what it has gathered outlasts a crash.
struct table {
    uint64_t row_count, lost_launches, untimed_graph_launches;
    struct row rows[MOST_ROWS];
    char names[NAME_BYTES];
};

enum { ARGUMENT_WORDS = 1024, MOST_RANGES = 64 };

// Each argument starts at a multiple of 8 bytes. What does not fit is left out.
struct arguments {
    int32_t words[ARGUMENT_WORDS];
};

// The launches in which one word was least and greatest.
struct range {
    uint64_t word;
    struct arguments least, greatest;
};

// Each process maps a file "arguments-*" for each row that is to pause, with a range for each word that has varied.
struct argument_ranges {
    uint64_t key, count;
    struct arguments first;
    struct range ranges[MOST_RANGES];
};

enum action { PAUSE = 1, REPLACE };

// The file "orders" says what to do at the launches of some rows.
struct order {
    uint64_t key, ordinal;
    uint32_t action;
    uint32_t threads_fixed;  // along each side, so that other grids of the row can be replaced too
    struct dim3 grid, new_grid, new_block;
    uint32_t shared, new_shared, unused;
};

// At a launch that is to pause, the library connects to "socket", and answers requests until sweep hangs up.
// Their data goes through the file "window", which both map.
enum verb { DESCRIBE = 1, WAIT_UNTIL_IDLE, READ_CODE, READ_ARGUMENT, FIND_VARIABLE, FIND_ALLOCATION, READ_MEMORY, LAUNCH };

struct request {
    uint64_t verb, at, bytes, window_at;
};

enum memory_kind { NO_MEMORY, DEVICE_MEMORY, HOST_MEMORY, MANAGED_MEMORY, PEER_MEMORY };

struct answer {
    uint64_t status, at, bytes, kind;
};

struct description {
    uint64_t key, code_bytes, stack_bytes, heap_bytes;
    uint64_t code_address, loader_address;  // in the process, to tell whose kernel it is
    uint64_t frames[MOST_FRAMES];           // return addresses; 0 after the last
    uint8_t uuid[16];
    struct dim3 grid, block, cluster;
    uint32_t shared, cooperative, in_graph, made_textures, knows_parameters;
};
