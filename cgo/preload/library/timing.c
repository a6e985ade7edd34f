// Times a launch with two events. A gate holds the stream until all three are queued, or an idle GPU would time the host.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "timer.h"

enum { TICK_US = 5000, LOCK_PATIENCE_NS = 100 * 1000 * 1000, DRAIN_TICKS = 2000, TEARDOWN_TRIES = 120, ANCHOR_MS = 1000 };

struct log stretches = {.name = "busy-XXXXXX"};

static struct timer *timers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t owner;
static _Atomic bool exiting;

// No driver call is made under gate_lock, so the gate can be opened while the driver blocks.
static pthread_mutex_t gate_lock = PTHREAD_MUTEX_INITIALIZER;
static struct timer *gated;
static unsigned ticks_shut;

double host_us(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (1e6 * (double)now.tv_sec) + (1e-3 * (double)now.tv_nsec);
}

void shut_gate(struct timer *timer, void *stream) {
    if (!timer->flag) return;
    pthread_mutex_lock(&gate_lock);
    gated = timer, ticks_shut = 0, timer->ticket++;
    pthread_mutex_unlock(&gate_lock);
    (void)REAL(cuStreamWaitValue32_v2, stream, timer->flag_address, timer->ticket, STREAM_WAIT_VALUE_GEQ);  // some virtual GPUs lack it
}

// Opens it if it has been shut for this many ticks. It is false if the gate was not shut.
static bool open_gate(unsigned after_ticks) {
    pthread_mutex_lock(&gate_lock);
    bool was_shut = gated != NULL;
    if (was_shut && ticks_shut++ >= after_ticks) *gated->flag = gated->ticket, gated = NULL;
    pthread_mutex_unlock(&gate_lock);
    return was_shut;
}

// A launch can wait for the GPU, which waits for the gate: when local memory must grow, or the queue is full.
static void *open_stuck_gates(void *unused) {
    for (;; usleep(TICK_US)) open_gate(1);
    return unused;
}

unsigned swap_capture_mode(unsigned mode) {
    (void)REAL(cuThreadExchangeStreamCaptureMode, &mode);
    return mode;
}

void swap(void **a, void **b) {
    void *was = *a;
    *a = *b, *b = was;
}

// The driver gives times as floats, so the anchor must stay near.
static void add_stretch(struct timer *timer, struct pending *p) {
    float ms = 0;
    bool is_placed = timer->anchor && !REAL(cuEventElapsedTime, &ms, timer->anchor, p->start);
    if (is_placed) p->stretch.start_us = timer->anchor_us + (1000.0 * ms);
    if (!is_placed || ms > ANCHOR_MS) swap(&timer->anchor, &p->start), timer->anchor_us = p->stretch.start_us;
    p->stretch.us = p->sample.us;
    append(&stretches, &p->stretch, sizeof p->stretch);
}

bool read_samples(struct timer *timer) {
    unsigned mode = swap_capture_mode(STREAM_CAPTURE_MODE_RELAXED);
    for (; timer->read < timer->queued; timer->read++) {
        struct pending *p = &timer->ring[timer->read % PENDING];
        float ms = 0;
        result status = REAL(cuEventQuery, p->end);
        if (status == ERROR_NOT_READY) break;
        if (status || REAL(cuEventElapsedTime, &ms, p->start, p->end)) continue;
        p->sample.us = 1000.0 * ms;
        if (p->tally) add_sample(p->tally, p->ordinal, p->sample, p->weight, p->late);
        else add_stretch(timer, p);
    }
    swap_capture_mode(mode);
    return timer->read < timer->queued;
}

// The wait is bounded, since a program may end with a kernel that does not.
static void drain(struct timer *timer) {
    for (int tick = 0; read_samples(timer) && tick < DRAIN_TICKS; tick++) usleep(TICK_US);
}

// With this thread, a program that is killed loses only its last moments. It keeps out of the way of a stretch, which it would lengthen.
static void *keep_reading(void *unused) {
    for (;; usleep(4 * TICK_US)) {
        pthread_mutex_lock(&lock);
        for (struct timer *timer = timers; timer && !exiting; timer = timer->next) {
            if (timer->read < timer->queued && !timer->has_new_stretch) read_samples(timer);
            timer->has_new_stretch = false;
        }
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static bool lock_soon(void) {
    struct timespec deadline;
    (void)clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += LOCK_PATIENCE_NS;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    return pthread_mutex_timedlock(&lock, &deadline) == 0;
}

// It is registered after the CUDA runtime's own, so it runs while the contexts live.
static void drain_at_exit(void) {
    bool locked = getpid() == owner && lock_soon();
    for (struct timer *timer = locked && !exiting ? timers : NULL; timer; timer = timer->next) drain(timer);
    exiting = true;
    if (locked) pthread_mutex_unlock(&lock);
}

// The threads take no signal, so the program's handlers run where it expects them.
static bool start_threads(void) {
    sigset_t all, before;
    pthread_t opener, reader;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = !pthread_create(&opener, NULL, open_stuck_gates, NULL) && !pthread_create(&reader, NULL, keep_reading, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started && !atexit(drain_at_exit)) owner = getpid();
    return owner != 0;
}

static struct timer *current_timer(void) {
    void *context = NULL, *flag = NULL;
    if (exiting || REAL(cuCtxGetCurrent, &context) || !context || (!owner && !start_threads())) return NULL;
    struct timer *timer = timers;
    while (timer && timer->context != context) timer = timer->next;
    if (timer) return timer;
    timer = calloc(1, sizeof *timer);
    if (!timer) return NULL;
    static uint64_t made;
    uint64_t uuid[2] = {0};
    timer->next = timers, timer->context = context, timer->number = ++made, timers = timer;
    unsigned mode = swap_capture_mode(STREAM_CAPTURE_MODE_RELAXED);
    (void)REAL(cuCtxGetDevice, &timer->device);
    (void)REAL(cuDeviceGetUuid_v2, uuid, timer->device);
    timer->gpu = uuid[0];
    if (!REAL(cuMemHostAlloc, &flag, sizeof *timer->flag, MEMHOSTALLOC_DEVICEMAP) && !REAL(cuMemHostGetDevicePointer_v2, &timer->flag_address, flag, 0))
        timer->flag = flag, *timer->flag = 0;
    swap_capture_mode(mode);
    return timer;
}

struct timer *lock_timer(void) {
    if (!lock_soon()) return NULL;
    struct timer *timer = current_timer();
    if (!timer) unlock_timer();
    return timer;
}

struct timer *lock_timer_numbered(uint64_t number) {
    if (!lock_soon()) return NULL;
    struct timer *timer = exiting ? NULL : timers;
    while (timer && timer->number != number) timer = timer->next;
    if (!timer) unlock_timer();
    return timer;
}

void unlock_timer(void) { pthread_mutex_unlock(&lock); }

struct pending *next_pending(struct timer *timer, uint64_t ahead) {
    if (timer->read == timer->queued) timer->read = timer->queued = 0;  // which reuses the first events
    if (timer->queued + ahead - timer->read >= PENDING) return NULL;
    struct pending *p = &timer->ring[(timer->queued + ahead) % PENDING];
    if ((!p->start && REAL(cuEventCreate, &p->start, 0)) || (!p->end && REAL(cuEventCreate, &p->end, 0))) return NULL;
    *p = (struct pending){.start = p->start, .end = p->end};
    return p;
}

bool release_gate(const struct timer *timer, void *start) {
    if (!timer->flag || open_gate(0)) return false;
    unsigned mode = swap_capture_mode(STREAM_CAPTURE_MODE_RELAXED);
    bool late = !REAL(cuEventQuery, start);
    swap_capture_mode(mode);
    return late;
}

void describe_sample(struct pending *p, struct tally *tally, struct ordinal ordinal, const struct launch_config *config, uint64_t weight) {
    p->tally = tally, p->ordinal = ordinal.in_row, p->weight = weight;
    p->sample = (struct time_sample){.ordinal = ordinal.in_key, .grid = config->grid, .shared = config->shared};
}

static result issue_between_events(const struct launch *launch, struct timer *timer, struct pending *p) {
    void *stream = launch->config.stream;
    shut_gate(timer, stream);
    bool started = !REAL(cuEventRecord, p->start, stream);
    result status = issue(launch);
    if (started && !status && !REAL(cuEventRecord, p->end, stream)) timer->queued++;
    p->late = release_gate(timer, p->start);
    return status;
}

result issue_timed(const struct launch *launch, struct tally *tally, struct ordinal ordinal, uint64_t weight) {
    struct timer *timer = weight ? lock_timer() : NULL;
    struct pending *p = timer ? next_pending(timer, 0) : NULL;
    if (!p) {
        if (timer) unlock_timer();
        return issue(launch);
    }
    describe_sample(p, tally, ordinal, &launch->config, weight);
    result status = issue_between_events(launch, timer, p);
    unlock_timer();
    return status;
}

// A context takes its events with it. A device of -1 names none.
static void forget_timers(const void *context, int device) {
    for (struct timer **place = &timers; *place;) {
        struct timer *timer = *place;
        if (timer->context == context || timer->device == device) *place = timer->next, free(timer);
        else place = &timer->next;
    }
}

// A signal's handler may end a context while its own thread holds the lock. The timers are then given up.
static bool lock_for_teardown(void) {
    for (int tries = 0; tries < TEARDOWN_TRIES && !exiting; tries++)
        if (lock_soon()) return true;
    exiting = true;
    return false;
}

void end_timer(const void *context) {
    if (!lock_for_teardown()) return;
    for (struct timer *timer = timers; timer && !exiting; timer = timer->next)
        if (timer->context == context) drain(timer);
    forget_timers(context, -1);
    pthread_mutex_unlock(&lock);
}

// A release ends the primary context only if it is the last, so it must not wait for the GPU.
result end_timers_with(result (*call)(int), int device, bool reset) {
    unsigned flags = 0;
    int active = 0;
    if (getpid() != owner || !lock_for_teardown()) return call(device);
    for (struct timer *timer = timers; timer && !exiting; timer = timer->next) {
        if (reset && timer->device == device) drain(timer);
        else read_samples(timer);
    }
    result status = call(device);
    if (reset || REAL(cuDevicePrimaryCtxGetState, device, &flags, &active) || !active) forget_timers(NULL, device);
    pthread_mutex_unlock(&lock);
    return status;
}
