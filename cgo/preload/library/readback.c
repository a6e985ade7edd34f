// Notes what the program copies from the GPU, so that runs can be compared.
#include <pthread.h>
#include <string.h>

#include "preload.h"

// A sample is pieces from all over a copy. Once a process has used up its room for them, only the hashes are kept.
enum { PIECE_BYTES = 256, PIECES = 64, SAMPLE_ROOM = 32 << 20, SIZE_COUNTERS = 64, MOST_UNDER_WAY = 64 };

struct under_way {
    const char *host;
    size_t bytes;
    uint64_t key;
    void *ended;  // an event
};

static struct log read_backs = {.name = "read-XXXXXX"};
static struct under_way under_way[MOST_UNDER_WAY];
static _Atomic size_t under_way_count, sample_bytes;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Four sums go side by side, to keep up with the copy.
static uint64_t hash_content(const char *data, size_t bytes) {
    uint64_t sums[4] = {1, 2, 3, 4}, words[4];
    size_t at = 0;
    for (; at + sizeof words <= bytes; at += sizeof words) {
        memcpy(words, data + at, sizeof words);
        for (int i = 0; i < 4; i++) {
            uint64_t product = (sums[i] ^ words[i]) * 0x9e3779b97f4a7c15ULL;
            sums[i] = product ^ product >> 32;
        }
    }
    return hash(hash(bytes, sums, sizeof sums), data + at, bytes - at);
}

static void record(const char *host, size_t bytes, uint64_t key) {
    static struct {
        struct read_back head;
        char sample[PIECES * PIECE_BYTES];
    } r;
    size_t kept = bytes < sizeof r.sample ? bytes : sizeof r.sample, stride = bytes / PIECES / 8 * 8;
    if (sample_bytes > SAMPLE_ROOM) kept = 0;
    if (kept < sizeof r.sample) memcpy(r.sample, host, kept);
    else for (size_t i = 0; i < PIECES; i++) memcpy(r.sample + (i * PIECE_BYTES), host + (i * stride), PIECE_BYTES);
    sample_bytes += kept;
    r.head = (struct read_back){key, hash_content(host, bytes), bytes, kept};
    if (!append(&read_backs, &r, sizeof r.head + ((kept + 7) / 8 * 8))) count_unseen_copy();
    judge_read_back(key, r.head.hash);
}

static void drop(size_t i) {
    (void)REAL(cuEventDestroy_v2, under_way[i].ended);
    under_way[i] = under_way[--under_way_count];
}

// A copy counts as unseen until it is recorded. That never happens if a later one overwrites it first, though a callback may read it.
static void look_later(struct under_way copy, void *stream) {
    count_unseen_copy();
    for (size_t i = under_way_count; i-- > 0;)
        if (under_way[i].host < copy.host + copy.bytes && copy.host < under_way[i].host + under_way[i].bytes) drop(i);
    if (under_way_count == MOST_UNDER_WAY) return;
    struct context_switch entered = enter_context_of(stream);
    result status = REAL(cuEventCreate, &copy.ended, EVENT_DISABLE_TIMING);
    leave_context(entered);
    if (status) return;
    under_way[under_way_count++] = copy;
    if (REAL(cuEventRecord, copy.ended, stream)) drop(under_way_count - 1);
}

void note_read_back(const void *host, size_t bytes, void *const *stream) {
    static __thread uint64_t copies[SIZE_COUNTERS];
    uint64_t size_key = mix(0, bytes), key = mix(size_key, copies[size_key % SIZE_COUNTERS]++);
    pthread_mutex_lock(&lock);
    if (stream) look_later((struct under_way){host, bytes, key, NULL}, *stream);
    else record(host, bytes, key);
    pthread_mutex_unlock(&lock);
}

void settle_read_backs(void) {
    if (!under_way_count) return;
    unsigned mode = swap_capture_mode(STREAM_CAPTURE_MODE_RELAXED);
    pthread_mutex_lock(&lock);
    for (size_t i = under_way_count; i-- > 0;) {
        result status = REAL(cuEventQuery, under_way[i].ended);
        if (!status) uncount_unseen_copy(), record(under_way[i].host, under_way[i].bytes, under_way[i].key);
        if (status != ERROR_NOT_READY) drop(i);
    }
    pthread_mutex_unlock(&lock);
    swap_capture_mode(mode);
}

void forget_read_backs(void) {
    settle_read_backs();
    if (!under_way_count) return;
    pthread_mutex_lock(&lock);
    while (under_way_count) drop(0);
    pthread_mutex_unlock(&lock);
}
