// The calls between a program's launches: waits, copies and the like. They go to the driver as they are.
#include <pthread.h>
#include <string.h>

#include "preload.h"

enum kind {
    QUEUES = 0,
    WAITS = 1 << 0,    // the host may read results afterwards
    CHANGES = 1 << 1,  // the GPU's memory
    // A copy's first arguments are where to, where from and how many bytes, and then a stream unless it waits.
    TO_HOST = 1 << 2,
    FROM_HOST = 1 << 3,
    EITHER_WAY = 1 << 4,
    UNSEEN = 1 << 5,  // a copy of another form
    ENDS_STREAM = 1 << 6,
    FREES_PINNED = 1 << 7,
    PER_THREAD = 1 << 8,
    // These share memory with another process, by its address or else by its handle.
    EXPORTS = 1 << 9,   // which is the second argument
    IMPORTS = 1 << 10,  // which is stored through the first
    BY_HANDLE = 1 << 11,
};

#define WORDS uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h, uint64_t i
typedef result function(WORDS);

// NOLINTBEGIN(bugprone-macro-parentheses): a name cannot be put in parentheses
#define NUMBER(name, kind) name##_number,
enum { PASSING(NUMBER) PASSING_COUNT };

// The label keeps the hook's words apart from the prototype that the library calls the driver with.
#define DECLARE(name, kind) __attribute__((visibility("default"))) result name##_hook(WORDS) __asm__(#name);
PASSING(DECLARE)

#define LIST(name, kind) {#name, name##_hook, NULL},
static struct {
    const char *name;
    function *hook, *real;
} calls[] = {PASSING(LIST)};
// NOLINTEND(bugprone-macro-parentheses)

static void find_real_calls(void) {
    for (size_t i = 0; i < PASSING_COUNT; i++) calls[i].real = (function *)driver_function(calls[i].name);
}

static function *real_call(size_t number) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_real_calls);
    return calls[number].real;
}

void *passing_hook_for(const void *real) {
    for (size_t i = 0; i < PASSING_COUNT; i++)
        if ((void *)real_call(i) == real) return (void *)calls[i].hook;
    return NULL;
}

void *passing_hook_named(const char *name) {
    for (size_t i = 0; i < PASSING_COUNT; i++)
        if (strcmp(calls[i].name, name) == 0) return (void *)calls[i].hook;
    return NULL;
}

// It is 0 for the host's ordinary memory.
static unsigned memory_type(address at) {
    unsigned type = 0, attribute = POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *value = &type;
    return REAL(cuPointerGetAttributes, 1, &attribute, &value, at) ? 0 : type;
}

// The driver mostly waits for a copy to ordinary memory, but need not. The program could free that memory before a later look.
static void finish_copy(void *stream) {
    unsigned mode = swap_capture_mode(STREAM_CAPTURE_MODE_RELAXED);
    (void)REAL(cuStreamSynchronize, stream);
    swap_capture_mode(mode);
}

static void note_copy(unsigned kind, address to, address from, size_t bytes, void *stream) {
    if (kind & PER_THREAD) stream = per_thread(stream);
    if (!bytes || (!(kind & WAITS) && !runs_now(stream))) return;
    unsigned to_type = memory_type(to);
    bool from_gpu = kind & TO_HOST || (kind & EITHER_WAY && memory_type(from) == MEMORYTYPE_DEVICE);
    if (from_gpu && !to_type && !(kind & WAITS)) finish_copy(stream);
    if (from_gpu && to_type != MEMORYTYPE_DEVICE) note_read_back((const void *)to, bytes, to_type && !(kind & WAITS) ? &stream : NULL);
    else if (!from_gpu && purpose() == CHECKING_RUN) note_upload(to, (const void *)from, bytes);
}

static result pass(size_t number, unsigned kind, WORDS) {
    function *real = real_call(number);
    if (!real) return ERROR_NOT_FOUND;
    if (purpose() == RANKING_RUN) return real(a, b, c, d, e, f, g, h, i);
    end_stretch();
    if (kind & ENDS_STREAM) forget_streams();
    if (kind & FREES_PINNED) forget_read_backs();
    if (kind & (TO_HOST | EITHER_WAY)) settle_read_backs();  // this copy may overwrite one
    bool touches_memory = kind & (CHANGES | TO_HOST);
    if (touches_memory) begin_work();
    result status = real(a, b, c, d, e, f, g, h, i);
    if (touches_memory) end_work();
    if (status >= FIRST_FAULT && status <= LAST_FAULT && kind & WAITS) count_failure(status);
    if (kind & WAITS) settle_read_backs();
    if (kind & UNSEEN) count_unseen_copy();
    if (!status && kind & (EXPORTS | IMPORTS)) (kind & BY_HANDLE ? note_ipc_handle : note_ipc_address)(kind & EXPORTS ? b : *(const address *)a);
    if (!status && kind & (TO_HOST | FROM_HOST | EITHER_WAY)) note_copy(kind, a, b, c, (void *)d);
    return status;
}

#define DEFINE(name, kind) \
    result name##_hook(WORDS) { return pass(name##_number, kind, a, b, c, d, e, f, g, h, i); }
PASSING(DEFINE)
