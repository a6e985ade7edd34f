// Runs the kernels' CUDA source on the CPU, one thread after another.
#include <math.h>
#include <string.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __constant__
#define __forceinline__ inline
#define __logf logf
#define __cosf cosf
#define __shared__ static
#define __launch_bounds__(...)
#define __align__(bytes)
typedef struct { _Alignas(16) float x; float y, z, w; } float4;
typedef struct { unsigned x, y, z, w; } uint4;
static struct dim3 { unsigned x, y, z; } blockIdx, blockDim, threadIdx, gridDim;
static sw_result sticky;

#define REINTERPRET(name, from, to) static to name(from value) { return (union { from in; to out; }){value}.out; }
REINTERPRET(__uint_as_float, unsigned, float)
REINTERPRET(__float_as_uint, float, unsigned)
REINTERPRET(__longlong_as_double, long long, double)
REINTERPRET(__double_as_longlong, double, long long)
#define __trap() (sticky = SW_CUDA_ERROR_LAUNCH_FAILED)
#define atomicAdd(to, value) ({ __auto_type place = (to); __auto_type old = *place; *place += (value); old; })
static long long clock64(void) { static long long cycles; return cycles += 31; }
static void atomicMax(unsigned long long *to, unsigned long long value) { if (value > *to) *to = value; }

static float dynamic_shared[1024];
static ucontext_t scheduler, threads[1024];
static void __syncthreads(void) { swapcontext(&threads[threadIdx.x], &scheduler); }

#include "kernels.inc"

#define INT(i) (*(int *)p[i])
#define U64(i) (*(u64 *)p[i])
#define FLOAT(i) (*(float *)p[i])
#define DOUBLE(i) (*(double *)p[i])
#define POINTER(i) (*(void **)p[i])
#define MOVEOUT_ARGUMENTS INT(0), INT(1), INT(2), INT(3), INT(4), INT(5), POINTER(6), POINTER(7), POINTER(8), POINTER(9)

static void run_saxpy(void **p) { saxpy(INT(0), FLOAT(1), POINTER(2), POINTER(3)); }
static void run_saxpy_vec4(void **p) { saxpy_vec4(U64(0), FLOAT(1), POINTER(2), POINTER(3)); }
static void run_moveout(void **p) { moveout(MOVEOUT_ARGUMENTS); }
static void run_moveout_shifts(void **p) { moveout_shifts(MOVEOUT_ARGUMENTS); }
static void run_integrate(void **p) { integrate(INT(0), INT(1), POINTER(2), POINTER(3)); }
static void run_latency(void **p) { latency(INT(0), INT(1), INT(2), POINTER(3), POINTER(4)); }
static void run_polynomial(void **p) { polynomial(INT(0), INT(1), POINTER(2), POINTER(3), POINTER(4)); }
static void run_polynomial_shared(void **p) { polynomial_shared(INT(0), INT(1), POINTER(2), POINTER(3), POINTER(4)); }
static void run_reduce(void **p) { reduce(INT(0), INT(1), POINTER(2), POINTER(3)); }
static void run_stencil(void **p) { stencil(INT(0), INT(1), POINTER(2), POINTER(3)); }
static void run_by_value(void **p) { by_value(*(struct packed *)p[0], POINTER(1)); }
static void run_fill(void **p) { fill(POINTER(0), U64(1), INT(2), INT(3), INT(4), U64(5), DOUBLE(6), DOUBLE(7)); }
static void run_flush(void **p) { flush_l2(POINTER(0), U64(1)); }
static void run_compare(void **p) { compare(POINTER(0), POINTER(1), POINTER(2), U64(3), INT(4), INT(5), U64(6), DOUBLE(7), DOUBLE(8), POINTER(9), DOUBLE(10), DOUBLE(11), POINTER(12)); }
static void run_disturb(void **p) { disturb(POINTER(0), POINTER(1), U64(2), INT(3), INT(4), U64(5), INT(6), U64(7), INT(8)); }
static void run_widen_scales(void **p) { widen_scales(POINTER(0), U64(1), DOUBLE(2), INT(3), DOUBLE(4), POINTER(5)); }
static void run_note_movement(void **p) { note_movement(POINTER(0), POINTER(1), U64(2), INT(3), INT(4), DOUBLE(5), POINTER(6), POINTER(7)); }
static void run_survey(void **p) { survey(POINTER(0), POINTER(1), U64(2), INT(3), INT(4), U64(5), INT(6), POINTER(7)); }
static void run_checksum(void **p) { checksum(POINTER(0), U64(1), POINTER(2)); }
static void run_digest(void **p) { digest(POINTER(0), U64(1), POINTER(2)); }
static void run_scramble(void **p) { scramble(POINTER(0), POINTER(1), U64(2), INT(3), INT(4), INT(5), U64(6), U64(7), U64(8)); }
static void run_empty(void **p) { empty(); }
static void run_clock(void **p), run_spin(void **p);

// What a tuned kernel was compiled with: it names variables such as standin_tile_4. Each cost adds a tenth to its time.
// The flaw 1 makes it wrong and twice as fast, and 2 makes it hit an illegal address.
static struct marks { int tile, cost, flaw; } marks;

static void tiled(int n, const float *x, float *y) {
    for (int i = INDEX * marks.tile; i < n && i < (INDEX + 1) * marks.tile; i++) y[i] = 2 * x[i] + (marks.flaw == 1 && i == n / 2);
}

#define OWN_KERNELS(X) \
    X(twice) X(twice_in_strides) X(no_bounds_check) X(before_the_start) X(made_for_256) X(off_at_64) X(unsteady_at_64) \
    X(changes_its_input_at_64) X(idle) X(root_of_a_negative) X(block_sums) X(only_once) X(copy_bytes) \
    X(noisy_and_off_at_64) X(skips_its_own_size) X(clamps_with_no_check) X(masked) X(cancelling) X(cancelling_by_index) \
    X(cancelling_and_small_one_off_at_64) X(only_counts_blocks) X(twice_and_counts_blocks) X(twice_and_takes_turns) X(only_counts_and_reads) X(steps_and_small_one_off_at_64) \
    X(chaotic_and_off_at_64) X(fussy_and_off_at_64) X(other_infinity_at_64) X(idle_at_64) X(from_a_queue) X(only_counts) X(compacts) \
    X(remembers_in_its_output) X(adds_in_place) X(cancelling_and_off_at_64) X(clamped_sums) X(small_and_racy_at_64) \
    X(differences_off_at_64) X(sines_off_at_64) X(few_off_beside_sums) X(sums_of_steps) \
    X(strides_for_256) X(two_steps) X(strides_from_a_clamped_start) X(sums_for_each_block) \
    X(scale) X(scale_in_strides) X(scale_a_row_a_block) X(scale_a_tile) X(scale_for_256) X(scale_unchecked) X(fill_for_256) X(fill_with_ones) \
    X(add_for_256) X(scale_in_one_block) X(finds_in_last_block) X(finds_in_a_2d_grid) X(first_of_row) \
    X(through_pointers) X(with_variables) X(sum_of_all) X(by_the_clock) X(traps_above_256) X(does_nothing) X(tiled) \
    X(sums_that_cancel) X(sums_and_a_small_one) X(sums_and_a_late_small_one) X(sums_and_a_hidden_small_one) \
    X(up_to_a_length) X(small_step) X(only_along_y) X(adds_in_another_order)
#define DEFINE_OWN(name) static void run_##name(void **p) { name(INT(0), POINTER(1), POINTER(2)); }
#define LIST_OWN(name) {#name, run_##name, 2},
OWN_KERNELS(DEFINE_OWN) DEFINE_OWN(reverse_in_shared)

static struct kernel {
    const char *name;
    void (*run)(void **);
    int output;    // a workload's last output parameter; 0 for a helper
    int barriers;  // whether its threads must take turns
} kernels[] = {
    {"saxpy", run_saxpy, 3}, {"saxpy_vec4", run_saxpy_vec4, 3}, {"moveout", run_moveout, 9},
    {"integrate", run_integrate, 3}, {"latency", run_latency, 4}, {"polynomial", run_polynomial, 4},
    {"polynomial_shared", run_polynomial_shared, 4, 1}, {"reduce", run_reduce, 3, 1},
    {"stencil", run_stencil, 3}, {"by_value", run_by_value, 1}, {"_Z5twiceiPfS_", run_twice, 2}, {"reverse_in_shared", run_reverse_in_shared, 2, 1}, OWN_KERNELS(LIST_OWN)
    {"survey", run_survey}, {"checksum", run_checksum}, {"moveout_shifts", run_moveout_shifts}, {"fill", run_fill}, {"flush_l2", run_flush},
    {"compare", run_compare}, {"disturb", run_disturb}, {"note_movement", run_note_movement}, {"widen_scales", run_widen_scales},
    {"digest", run_digest}, {"scramble", run_scramble}, {"empty", run_empty}, {"read_clock", run_clock}, {"spin", run_spin},
    {"ceiling_fp32"}, {"ceiling_fp64"}, {"ceiling_integer"}, {"ceiling_special"}, {"ceiling_wavefronts"}, {"ceiling_reads"}, {"ceiling_requests"}, {"ceiling_writes"},
    {"ceiling_atomics"}, {"ceiling_hottest"},
};

static void (*body)(void **);
static void **body_arguments;
static char finished[1024];
static void thread_main(void) { body(body_arguments), finished[threadIdx.x] = 1; }

// Each thread runs on a stack of its own, up to its next barrier.
static void run_block_in_turns(struct kernel *kernel, void **p) {
    static char stacks[1024][1 << 14];
    body = kernel->run, body_arguments = p;
    for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) {
        getcontext(&threads[threadIdx.x]);
        threads[threadIdx.x].uc_stack = (stack_t){.ss_sp = stacks[threadIdx.x], .ss_size = sizeof *stacks};
        threads[threadIdx.x].uc_link = &scheduler, finished[threadIdx.x] = 0;
        makecontext(&threads[threadIdx.x], thread_main, 0);
    }
    while (memchr(finished, 0, blockDim.x))
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++)
            if (!finished[threadIdx.x]) swapcontext(&scheduler, &threads[threadIdx.x]);
}

#define EACH(index, extent) \
    for (index.z = 0; index.z < extent.z; index.z++) for (index.y = 0; index.y < extent.y; index.y++) for (index.x = 0; index.x < extent.x; index.x++)

// A helper strides, so one thread does all its work, and in the order of memory.
static void run_grid(struct kernel *kernel, void **p) {
    if (!kernel->output && kernel->run != run_moveout_shifts) gridDim = blockDim = (struct dim3){1, 1, 1};
    EACH(blockIdx, gridDim)
        if (kernel->barriers) run_block_in_turns(kernel, p);
        else EACH(threadIdx, blockDim) kernel->run(p);
}
