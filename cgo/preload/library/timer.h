// Pairs of events, which are read once the GPU has passed them.
#pragma once
#include "preload.h"

enum { PENDING = 1 << 15 };

struct pending {
    void *start, *end;
    struct time_sample sample;

    struct tally *tally;  // NULL for a stretch
    uint64_t ordinal, weight;
    bool late;

    struct busy_interval stretch;  // its start is still when the host queued its first launch
};

// Each context has one.
struct timer {
    struct timer *next;
    void *context;
    uint64_t number, gpu;
    int device;
    volatile uint32_t *flag;
    address flag_address;
    uint32_t ticket;

    void *anchor;  // an event whose time on the host's clock is known
    double anchor_us;
    bool has_new_stretch;
    void *spare;  // an event for the start of the next stretch, or NULL

    uint64_t queued, read;
    struct pending ring[PENDING];
};

// Returns the current context's timer, or NULL with nothing locked. The functions below need the lock.
struct timer *lock_timer(void);
// It is NULL once that timer's context has ended.
struct timer *lock_timer_numbered(uint64_t number);
void unlock_timer(void);
// Returns the pair that is this many after the next to be queued, or NULL if there is no room.
struct pending *next_pending(struct timer *timer, uint64_t ahead);
void describe_sample(struct pending *p, struct tally *tally, struct ordinal ordinal, const struct launch_config *config, uint64_t weight);
// Reads the pairs that have ended, and reports whether any is left.
bool read_samples(struct timer *timer);
void shut_gate(struct timer *timer, void *stream);
// Reports whether the gate had been opened already, and the GPU has passed this event. The sample then includes a wait for the host.
bool release_gate(const struct timer *timer, void *start);
void swap(void **a, void **b);

extern struct log stretches;
