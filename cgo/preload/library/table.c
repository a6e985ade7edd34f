// Counts launches in a table of fixed size, and chooses which to time.
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"

// A sample costs up to some tens of microseconds, so there is one for about this much of a row's time on the GPU.
static const double US_PER_SAMPLE = 5000;
// Until a row has many launches, about one in this many so far lies between two samples.
enum { EARLY_SHARE = 8, LONGEST_GAP = 512 };

static struct table *table;
static struct tally tallies[MOST_ROWS];
static struct map by_key_and_stack, first_by_key;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static char table_path[PATH_MAX];

bool reserve_in_table(const void *part, size_t bytes) { return reserve(table_path, (size_t)((const char *)part - (char *)table), bytes); }

// The program's name comes from its file. What it calls itself could hold its arguments.
static void make_table(void) {
    char program[PATH_MAX] = "";
    table = map_file_with_holes(table_path, "table-XXXXXX", sizeof *table, offsetof(struct table, rows));
    if (table) table->head.program_at = add_name(readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? basename(program) : "program");
}

struct table *own_table(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_table);
    return table;
}

uint32_t add_name(const char *name) {
    static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;
    size_t bytes = strlen(name) + 1;
    pthread_mutex_lock(&names_lock);
    bool fits = bytes <= NAME_BYTES - table->head.name_bytes && reserve_in_table(table->names + table->head.name_bytes, bytes);
    uint32_t at = fits ? (uint32_t)table->head.name_bytes : UINT32_MAX;
    if (at != UINT32_MAX) memcpy(table->names + at, name, bytes), table->head.name_bytes += bytes;
    pthread_mutex_unlock(&names_lock);
    return at;
}

// The image tells apart kernels of one name, such as Triton's for different constants.
static uint64_t kernel_key(const struct kernel *kernel) { return mix(kernel->name_hash, kernel->image ? image_hash(kernel->image) : 0); }

static uint64_t key_of(const struct kernel *kernel, const struct launch_config *config) {
    const struct dim3 grid = config->grid, block = config->block;
    uint64_t key = mix(kernel_key(kernel), block.x | (uint64_t)block.y << 16 | (uint64_t)block.z << 32);
    return mix(key, octave((uint64_t)grid.x * grid.y * grid.z) | octave(config->shared) << 8);
}

static struct tally *add_row(uint64_t key, const struct kernel *kernel, const struct launch_config *config, const struct stack *stack) {
    if (table->head.row_count == MOST_ROWS || !reserve_in_table(&table->rows[table->head.row_count], sizeof(struct launch_row))) return NULL;
    struct tally *tally = &tallies[table->head.row_count], *first = map_get(&first_by_key, key);
    uint32_t name_at = first ? first->row->name_at : add_name(kernel->name);
    if (name_at == UINT32_MAX) return NULL;
    struct launch_row *row = &table->rows[table->head.row_count];
    *row = (struct launch_row){.key = key, .kernel = kernel_key(kernel), .name_at = name_at, .stack = stack ? (uint32_t)(stack - table->stacks) + 1 : 0,
                        .grid = config->grid, .block = config->block};
    *tally = (struct tally){.row = row, .order = order_for(row, stack ? stack->key : 0), .known = known_row(key), .first = first ? first : tally};
    if (!first) map_put(&first_by_key, key, tally);
    table->head.row_count++;
    return tally;
}

static void lengthen(unsigned *side, unsigned to) {
    if (*side < to) *side = to;
}

struct tally *tally_of(const struct kernel *kernel, const struct launch_config *config, const struct stack *stack) {
    if (!own_table()) return NULL;
    uint64_t key = key_of(kernel, config), with_stack = mix(key, (uintptr_t)stack);
    pthread_mutex_lock(&lock);
    struct tally *tally = map_get(&by_key_and_stack, with_stack);
    if (!tally) {
        tally = add_row(key, kernel, config, stack);
        if (tally) map_put(&by_key_and_stack, with_stack, tally);
    }
    if (tally) {
        struct dim3 *longest = &tally->row->longest_grid;
        lengthen(&longest->x, config->grid.x), lengthen(&longest->y, config->grid.y), lengthen(&longest->z, config->grid.z);
    } else {
        table->head.lost_launches++;
    }
    pthread_mutex_unlock(&lock);
    return tally;
}

#define INCREMENT(counter) __atomic_fetch_add(&(counter), 1, __ATOMIC_RELAXED)

struct ordinal count_launch(struct tally *tally) { return (struct ordinal){INCREMENT(tally->row->launches), tally->first->launches++}; }
void uncount_launch(struct tally *tally) { __atomic_fetch_sub(&tally->row->launches, 1, __ATOMIC_RELAXED), tally->first->launches--; }
void count_paired(struct tally *tally) { INCREMENT(tally->row->paired); }

void count_untimed_graph(void) {
    if (own_table()) INCREMENT(table->head.untimed_graph_launches);
}

void count_unseen_copy(void) {
    if (purpose() != RANKING_RUN && own_table()) INCREMENT(table->head.unseen_copies);
}

void uncount_unseen_copy(void) {
    if (own_table()) __atomic_fetch_sub(&table->head.unseen_copies, 1, __ATOMIC_RELAXED);
}

result count_failure(result status) {
    if (!status || !own_table()) return status;
    uint64_t before = INCREMENT(table->head.failures);
    if (!before) table->head.first_failure = status;
    judge_failures(before + 1);
    return status;
}

// The gaps are irregular, so that the samples do not fall into step with a program's loop.
uint64_t sample_weight(struct tally *tally, uint64_t ordinal) {
    uint64_t weight = 0;
    pthread_mutex_lock(&lock);
    if (ordinal >= tally->next_sample) {
        const struct launch_row *row = tally->row;
        uint64_t gap = ordinal / EARLY_SHARE, allowed = row->weighted_us > 0 ? (uint64_t)(US_PER_SAMPLE * row->weight / row->weighted_us) : gap;
        if (gap > allowed) gap = allowed;
        if (gap > LONGEST_GAP) gap = LONGEST_GAP;
        weight = ordinal + 1 - tally->last_sample;
        tally->last_sample = ordinal + 1;
        tally->next_sample = ordinal + 1 + (mix(row->key, ordinal) % ((2 * gap) + 1));
    }
    pthread_mutex_unlock(&lock);
    return weight;
}

void add_sample(struct tally *tally, uint64_t ordinal, struct time_sample sample, uint64_t weight, bool late) {
    struct launch_row *row = tally->row;
    uint64_t kept = octave(ordinal);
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
