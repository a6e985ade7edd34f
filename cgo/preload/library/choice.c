// Chooses the launches at which the program pauses. To save, that is the one that sweep names. To check, it is all of them
// while they take little time. Otherwise it is the first of each kind, the last of each size, and a sample spread over the rest.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "preload.h"

// Each of a word's first few values makes a new kind of launch, since it may be a mode. After that only its magnitude does.
// Small copies to the GPU count as more arguments, since that is how constants are set.
enum { FEW_VALUES = 8, UPLOADS = 64, SMALL_UPLOAD_BYTES = 64 << 10, NEW_KINDS_SHARE = 3 };

struct checks {
    struct map seen;
    uint8_t values[ARGUMENT_WORDS + UPLOADS];
    uint64_t launches, pauses, ended_pauses;
    double spent_us;
};

static struct map checks_by_order;
static _Atomic uint64_t uploads[UPLOADS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void note_upload(address to, const void *data, size_t bytes) {
    if (bytes <= SMALL_UPLOAD_BYTES) uploads[mix(0, to) % UPLOADS] = hash(1, data, bytes);
}

static bool is_first(struct checks *c, uint64_t key) {
    if (map_get(&c->seen, key)) return false;
    map_put(&c->seen, key, c);
    return true;
}

static bool is_among_first_values(struct checks *c, size_t word, uint64_t value) {
    bool is_new = c->values[word] < FEW_VALUES && is_first(c, mix(mix(0, 2 * word), value));
    c->values[word] += is_new;
    return is_new;
}

static bool is_new_kind(struct checks *c, const struct launch *launch, uint64_t stack) {
    struct arguments packed = {0};
    size_t words = pack_arguments(&packed, launch);
    const struct launch_config *config = &launch->config;
    uint64_t shape = hash(hash(mix(stack, config->shared), &config->grid, sizeof config->grid), &config->block, sizeof config->block);
    bool is_new = false;
    for (size_t i = 0; i < words; i++) {
        uint32_t value = (uint32_t)packed.words[i];
        shape = mix(shape, value == 0);
        is_new |= is_among_first_values(c, i, value);
        is_new |= is_first(c, mix(mix(0, (2 * i) + 1), octave(value)));
    }
    for (size_t i = 0; i < UPLOADS; i++)
        if (uploads[i]) is_new |= is_among_first_values(c, ARGUMENT_WORDS + i, uploads[i]);
    return is_first(c, shape) || is_new;
}

// The first pause also loads code, so it tells nothing of the others.
static double spent_us(const struct checks *c) { return c->ended_pauses > 1 ? c->spent_us * (double)(c->pauses - 1) / (double)(c->ended_pauses - 1) : 0; }

static bool check_is_due(struct tally *tally, const struct launch *launch, struct ordinal ordinal) {
    const struct launch_order *order = tally->order;
    struct checks *c = map_get(&checks_by_order, (uintptr_t)order);
    if (!c) {
        c = calloc(1, sizeof *c);
        map_put(&checks_by_order, (uintptr_t)order, c);
    }
    if (!c) return true;
    bool is_new = is_new_kind(c, launch, tally->row->stack), is_last = tally->known && ordinal.in_key + 1 == tally->known->launches;
    double share = (double)++c->launches / (double)order->launches;
    bool is_due = is_last || spent_us(c) <= (is_new ? NEW_KINDS_SHARE : share) * order->budget_us;
    if (is_new && !is_due) tally->row->unchecked_kinds++;
    c->pauses += is_due;
    return is_due;
}

static bool save_is_due(struct tally *tally, const struct launch *launch, struct ordinal ordinal) {
    const struct launch_order *order = tally->order;
    if (memcmp(&launch->config.grid, &order->grid, sizeof order->grid) != 0) return false;
    if (launch->config.shared == order->shared) note_arguments(tally->first, launch);
    return ordinal.in_key >= order->ordinal && !tally->first->paused;
}

bool pause_is_due(struct tally *tally, const struct launch *launch, struct ordinal ordinal) {
    if (!tally->order) return false;
    pthread_mutex_lock(&lock);
    bool is_due = purpose() == SAVING_RUN ? save_is_due(tally, launch, ordinal) : check_is_due(tally, launch, ordinal);
    pthread_mutex_unlock(&lock);
    return is_due;
}

void skip_pause(const struct tally *tally) {
    pthread_mutex_lock(&lock);
    struct checks *c = map_get(&checks_by_order, (uintptr_t)tally->order);
    if (c) c->pauses--, tally->row->unchecked_kinds++;
    pthread_mutex_unlock(&lock);
}

void charge_pause(const struct tally *tally, double us) {
    pthread_mutex_lock(&lock);
    struct checks *c = map_get(&checks_by_order, (uintptr_t)tally->order);
    if (c && c->ended_pauses++) c->spent_us += us;
    pthread_mutex_unlock(&lock);
}
