// Runs the kernels' CUDA source on the CPU, one thread after another.
#include <math.h>
#include <string.h>

#define __global__
typedef struct { float x, y, z, w; } float4;
typedef struct { unsigned x, y, z, w; } uint4;
static struct { unsigned x; } blockIdx, blockDim, threadIdx, gridDim;

static float __uint_as_float(unsigned bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
static void atomicAdd(unsigned long long *to, unsigned long long value) { *to += value; }
static void atomicMax(unsigned long long *to, unsigned long long value) { if (value > *to) *to = value; }

#include "kernels.inc"

#define INT(i) (*(int *)p[i])
#define U64(i) (*(u64 *)p[i])
#define FLOAT(i) (*(float *)p[i])
#define POINTER(i) (*(void **)p[i])
#define MOVEOUT_ARGUMENTS INT(0), INT(1), INT(2), INT(3), INT(4), INT(5), POINTER(6), POINTER(7), POINTER(8), POINTER(9)

static void run_saxpy(void **p) { saxpy(INT(0), FLOAT(1), POINTER(2), POINTER(3)); }
static void run_saxpy_vec4(void **p) { saxpy_vec4(U64(0), FLOAT(1), POINTER(2), POINTER(3)); }
static void run_moveout(void **p) { moveout(MOVEOUT_ARGUMENTS); }
static void run_moveout_shifts(void **p) { moveout_shifts(MOVEOUT_ARGUMENTS); }
static void run_fill(void **p) { fill_uniform(POINTER(0), U64(1), U64(2), FLOAT(3), FLOAT(4)); }
static void run_flush(void **p) { flush_l2(POINTER(0), U64(1)); }
static void run_compare(void **p) { compare(POINTER(0), POINTER(1), POINTER(2), U64(3), INT(4), FLOAT(5), POINTER(6)); }
static void run_empty(void **p) { empty(); }
static void run_clock(void **p);

static struct CUfunc_st {
    const char *name;
    void (*run)(void **);
    int output;  // a workload's last output parameter; 0 for a helper
} functions[] = {
    {"saxpy", run_saxpy, 3}, {"saxpy_vec4", run_saxpy_vec4, 3}, {"moveout", run_moveout, 9},
    {"moveout_shifts", run_moveout_shifts}, {"fill_uniform", run_fill}, {"flush_l2", run_flush},
    {"compare", run_compare}, {"empty", run_empty}, {"read_clock", run_clock},
};

static void run_grid(struct CUfunc_st *function, unsigned grid, unsigned block, void **p) {
    gridDim.x = grid, blockDim.x = block;
    for (blockIdx.x = 0; blockIdx.x < grid; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < block; threadIdx.x++) function->run(p);
}
