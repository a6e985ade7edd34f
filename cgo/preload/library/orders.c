// What sweep asks of this run.
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"

static struct run_plan plan;
static const struct launch_order *orders;
static const struct ranked_row *known;
static const struct expected_read_back *expected;
static size_t order_count, known_count, expected_count;

static const void *read_list(const char *name, size_t each, size_t *count) {
    const void *list = map_from_folder(name, count);
    *count /= each;
    return list;
}

static void read_plan(void) {
    size_t count = 0;
    const struct run_plan *found = read_list("plan", sizeof plan, &count);
    if (count) plan = *found;
    orders = read_list("orders", sizeof *orders, &order_count);
    known = read_list("known", sizeof *known, &known_count);
    expected = read_list("expected", sizeof *expected, &expected_count);
}

enum purpose purpose(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_plan);
    return (enum purpose)plan.purpose;
}

bool pausing_run(void) { return purpose() == SAVING_RUN || purpose() == CHECKING_RUN; }

// An edit changes its kernel's launches with the old block, and whatever else comes from the same lines.
const struct launch_order *order_for(const struct launch_row *row, uint64_t stack_key) {
    const struct launch_order *first = NULL;
    uint64_t key = purpose() == SAVING_RUN ? row->key : row->kernel;
    for (const struct launch_order *o = orders; o < orders + order_count; o++) {
        if (o->key != key) continue;
        if (!first) first = o;
        if (memcmp(&o->block, &row->block, sizeof o->block) == 0 || (o->stack && o->stack == stack_key)) return first;
    }
    return NULL;
}

// Both lists' entries start with their key.
static int by_key(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

const struct ranked_row *known_row(uint64_t key) { return purpose() != RANKING_RUN && known ? bsearch(&key, known, known_count, sizeof *known, by_key) : NULL; }

static bool replaces(void) { return purpose() == TIMING_RUN && order_count > 0; }

// sweep kills all of the run's processes, so that no script goes on either. The wait is for that.
static void stop_wrong_run(void) {
    char path[PATH_MAX];
    if (path_in_folder(path, sizeof path, "wrong")) close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    sleep(10);
    _exit(1);
}

void judge_failures(uint64_t failures) {
    if (replaces() && failures > plan.usual_failures) stop_wrong_run();
}

void judge_read_back(uint64_t key, uint64_t content_hash) {
    const struct expected_read_back *e = replaces() && expected ? bsearch(&key, expected, expected_count, sizeof *expected, by_key) : NULL;
    if (!e) return;
    while (e > expected && e[-1].key == key) e--;
    for (; e < expected + expected_count && e->key == key; e++)
        if (e->hash == content_hash) return;
    stop_wrong_run();
}
