// The GPUs that the stand-in libraries can pass for, and the energy counter that they share.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const struct model {
    const char *name;
    int arch, warps, blocks, shared_kb, block_shared_kb, reserved_bytes;
    const char *habits;  // as in STANDIN_SET
} models[] = {
    {"GPU", 90, 64, 32, 228, 227, 1024, ""},
    {"pascal", 61, 64, 32, 96, 48, 0, "tick:1.024"},
    {"geforce", 89, 48, 24, 100, 99, 1024, "tick:1.024,locked_phase:1,second_us:1,wander:1,preempt_every:500"},
    {"integrated", 87, 48, 16, 164, 163, 1024, "tick:0.032,integrated:1,free_bytes:65536"},
};

static const struct model *this_gpu(void) {
    const char *name = getenv("STANDIN_GPU");
    for (size_t i = 0; name && i < sizeof models / sizeof *models; i++)
        if (!strcmp(name, models[i].name)) return &models[i];
    return models;
}

static double wall_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

enum { IDLE_WATTS = 50 };

// The driver runs in the worker and NVML in its parent, so they meet in a file beside STANDIN_LOG.
static volatile double *power(void) {
    static double unshared, *watts;
    char path[4096];
    if (watts) return watts;
    snprintf(path, sizeof path, "%s.power", getenv("STANDIN_LOG") ?: "/dev/null/");
    int file = open(path, O_RDWR | O_CREAT, 0600);
    return watts = file < 0 || ftruncate(file, sizeof *watts) ? &unshared : mmap(NULL, sizeof *watts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}
