// Measures when the GPU is busy with kernels, while the program's streams run as they always do.
// Events around each short launch would take about as long as it does. So one pair surrounds a stretch of a thread's launches in one stream.
#include <pthread.h>
#include <stdatomic.h>

#include "timer.h"

// A stretch ends once it holds this much work, or the host has launched nothing for the other time and the stream has run dry.
static const double LONGEST_US = 300, PAUSE_US = 100;
enum { UNREAD = 32 };

static atomic_uint stream_changes;
static _Atomic uint64_t turn, launches_in_turns;

static __thread struct {
    bool is_open;
    void *context, *stream, *start;
    uint64_t timer;
    unsigned stream_changes;
    double last_launch_us;
    struct busy_interval stretch;
} own;

static bool is_unchanged(const struct launch_order *order, uint64_t number) {
    return number < CHAR_BIT * sizeof order->unchanged_turns && (order->unchanged_turns >> number & 1);
}

// Turns 1 and 2 are a pair, and so on.
bool take_turn(struct tally *tally) {
    const struct launch_order *order = tally->order;
    if (!order->launches_per_turn) return true;
    uint64_t number = launches_in_turns++ / order->launches_per_turn;
    turn = number;
    if (is_unchanged(order, number % 2 ? number + 1 : number - 1)) count_paired(tally);
    return !is_unchanged(order, number);
}

double known_us(const struct tally *tally) { return tally && tally->known && tally->known->mean_us > 0 ? tally->known->mean_us : LONGEST_US; }

static bool host_has_paused(void) { return host_us() - own.last_launch_us > PAUSE_US; }

static bool stream_is_idle(void) {
    unsigned mode = swap_capture_mode(STREAM_CAPTURE_MODE_RELAXED);
    bool is_idle = !REAL(cuStreamQuery, own.stream);
    swap_capture_mode(mode);
    return is_idle;
}

// A stretch that ended unseen did not hold up the host. It counts with its time in the ranking run, and so shows no gain.
static void end_unseen(void *unused) {
    (void)unused;
    own.stretch.us = own.stretch.ranked_us;
    if (own.is_open) append(&stretches, &own.stretch, sizeof own.stretch);
    own.is_open = false;
}

static void record_end(struct timer *timer) {
    bool can_end = own.stream_changes == stream_changes && !(host_has_paused() && stream_is_idle());
    struct pending *p = can_end ? next_pending(timer, 0) : NULL;
    if (p && !REAL(cuEventRecord, p->end, own.stream)) {
        swap(&p->start, &own.start);
        p->stretch = own.stretch, timer->queued++, own.is_open = false;
    }
    if (timer->spare) (void)REAL(cuEventDestroy_v2, own.start);
    else timer->spare = own.start;
}

// The thread may have gone on to another GPU, whose default stream has the same handle.
void end_stretch(void) {
    if (!own.is_open) return;
    struct timer *timer = lock_timer_numbered(own.timer);
    if (timer) {
        void *current = current_context();
        if (current == own.context) record_end(timer);
        else if (!REAL(cuCtxSetCurrent, own.context)) record_end(timer), (void)REAL(cuCtxSetCurrent, current);
        unlock_timer();
    }
    end_unseen(NULL);
}

// By the time that its thread ends, the driver may have let go of it.
static pthread_key_t at_thread_end;
static void make_key(void) { pthread_key_create(&at_thread_end, end_unseen); }

void before_launches(void *stream) {
    if (own.is_open && (stream != own.stream || turn != own.stretch.turn || current_context() != own.context || host_has_paused())) end_stretch();
    struct timer *timer = own.is_open ? NULL : lock_timer();
    if (!timer) return;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    pthread_setspecific(at_thread_end, &own);
    if (timer->queued - timer->read >= UNREAD) read_samples(timer);
    own.timer = timer->number, own.context = timer->context, own.start = timer->spare, timer->spare = NULL;
    own.stream = stream, own.stream_changes = stream_changes;
    own.stretch = (struct busy_interval){.gpu = timer->gpu, .start_us = host_us(), .turn = turn};
    own.is_open = (own.start || !REAL(cuEventCreate, &own.start, 0)) && !REAL(cuEventRecord, own.start, stream);
    timer->has_new_stretch = true;
    unlock_timer();
}

void after_launches(uint64_t launches, double us, bool take_turns) {
    own.stretch.launches += launches, own.stretch.ranked_us += us, own.last_launch_us = host_us();
    if (take_turns) own.stretch.edit_ranked_us += us;
    if (own.stretch.ranked_us >= LONGEST_US) end_stretch();
}

void forget_streams(void) {
    if (purpose() != TIMING_RUN) return;
    end_stretch();
    struct timer *timer = lock_timer();  // so that no other thread is between its look at the count and its event
    stream_changes++;
    if (timer) unlock_timer();
}
