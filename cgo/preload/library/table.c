// Counts launches in a table of fixed size, and chooses which to time.
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload.h"

// A sample costs up to some tens of microseconds, so there is one for about this much of a row's time on the GPU.
static const double US_PER_SAMPLE = 5000;
// Until a row has many launches, about one in this many so far lies between two samples.
enum { EARLY_SHARE = 8, LONGEST_GAP = 512, SLOTS = 2 * MOST_ROWS };

static struct table *table;
static struct tally tallies[MOST_ROWS];
static uint16_t slots[SLOTS];  // by key: 1 more than the index of a row, or 0
static uint32_t names_used;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const struct order *orders;
static size_t order_count;

static void read_orders(void) {
    size_t bytes = 0;
    orders = map_from_folder("orders", &bytes);
    order_count = bytes / sizeof *orders;
}

bool pausing_run(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_orders);
    return order_count > 0 && orders[0].action == PAUSE;
}

void *map_new_file(const char *name, size_t bytes) {
    char path[PATH_MAX];
    int file = path_in_folder(path, sizeof path, name) ? mkostemp(path, O_CLOEXEC) : -1;
    if (file < 0) return NULL;
    // With holes in the file, a full disk would kill the program.
    void *data = posix_fallocate(file, 0, (off_t)bytes) ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return data == MAP_FAILED ? NULL : data;
}

static void make_table(void) {
    table = map_new_file("table-XXXXXX", sizeof *table);
    pausing_run();
}

static bool has_table(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_table);
    return table != NULL;
}

static uint64_t octave(uint64_t n) { return n ? 64 - (uint64_t)__builtin_clzll(n) : 0; }

// The image tells apart kernels of one name, such as Triton's for different constants.
static uint64_t key_of(const struct kernel *kernel, const struct launch_config *config) {
    const struct dim3 grid = config->grid, block = config->block;
    const uint64_t parts[] = {kernel->image ? image_hash(kernel->image) : 0, block.x | (uint64_t)block.y << 16 | (uint64_t)block.z << 32,
                              octave((uint64_t)grid.x * grid.y * grid.z) | octave(config->shared) << 8};
    return hash(kernel->name_hash, parts, sizeof parts);
}

static struct tally *add_row(uint64_t key, const struct kernel *kernel, const struct launch_config *config) {
    uint32_t bytes = (uint32_t)strlen(kernel->name);
    if (table->row_count == MOST_ROWS || bytes > NAME_BYTES - names_used) return NULL;
    struct tally *tally = &tallies[table->row_count];
    tally->row = &table->rows[table->row_count];
    *tally->row = (struct row){.key = key, .name_at = names_used, .name_bytes = bytes, .grid = config->grid, .block = config->block};
    memcpy(table->names + names_used, kernel->name, bytes);
    names_used += bytes;
    for (size_t i = 0; i < order_count; i++)
        if (orders[i].key == key) tally->order = &orders[i];
    table->row_count++;
    return tally;
}

struct tally *tally_of(const struct kernel *kernel, const struct launch_config *config) {
    if (!has_table()) return NULL;
    uint64_t key = key_of(kernel, config), slot = key % SLOTS;
    pthread_mutex_lock(&lock);
    while (slots[slot] && table->rows[slots[slot] - 1].key != key) slot = (slot + 1) % SLOTS;
    struct tally *tally = slots[slot] ? &tallies[slots[slot] - 1] : add_row(key, kernel, config);
    if (tally) slots[slot] = (uint16_t)(tally - tallies + 1);
    else table->lost_launches++;
    pthread_mutex_unlock(&lock);
    return tally;
}

uint64_t count_launch(struct tally *tally) { return __atomic_fetch_add(&tally->row->launches, 1, __ATOMIC_RELAXED); }
void uncount_launch(struct tally *tally) { __atomic_fetch_sub(&tally->row->launches, 1, __ATOMIC_RELAXED); }
void count_replacement(struct tally *tally) { __atomic_fetch_add(&tally->row->replaced, 1, __ATOMIC_RELAXED); }

void count_untimed_graph(void) {
    if (has_table()) __atomic_fetch_add(&table->untimed_graph_launches, 1, __ATOMIC_RELAXED);
}

// The gaps are irregular, so that the samples do not fall into step with a program's loop.
uint64_t sample_weight(struct tally *tally, uint64_t ordinal) {
    uint64_t weight = 0;
    pthread_mutex_lock(&lock);
    if (ordinal >= tally->next_sample) {
        const struct row *row = tally->row;
        uint64_t gap = ordinal / EARLY_SHARE, allowed = row->weighted_us > 0 ? (uint64_t)(US_PER_SAMPLE * row->weight / row->weighted_us) : gap;
        if (gap > allowed) gap = allowed;
        if (gap > LONGEST_GAP) gap = LONGEST_GAP;
        weight = ordinal + 1 - tally->last_sample;
        tally->last_sample = ordinal + 1;
        tally->next_sample = ordinal + 1 + ((hash(row->key, &ordinal, sizeof ordinal) >> 32) % ((2 * gap) + 1));
    }
    pthread_mutex_unlock(&lock);
    return weight;
}

void add_sample(struct tally *tally, struct sample sample, uint64_t weight, bool late) {
    struct row *row = tally->row;
    uint64_t kept = octave(sample.ordinal);
    pthread_mutex_lock(&lock);
    if (late) {
        if (row->late_us == 0 || sample.us < row->late_us) row->late_us = sample.us;
    } else {
        row->weighted_us += sample.us * (double)weight;
        row->weight += (double)weight;
    }
    if (kept < KEPT_SAMPLES && row->samples[kept].us == 0) row->samples[kept] = sample;
    pthread_mutex_unlock(&lock);
}
