// Kernels for program.c to launch under sweep profile. Each is written for a block of 256, or of 16x16.
#define KERNEL(name) extern "C" __global__ void name(int n, float *x, float *y)
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
// It reads blockDim, so only a trial shows that the size is fixed.
#define THREAD_OF_256 (blockIdx.x * 256 + threadIdx.x % blockDim.x)

KERNEL(scale) {
    if (THREAD < n) y[THREAD] = 2 * x[THREAD];
}

KERNEL(scale_in_strides) {
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) y[i] = 2 * x[i];
}

// Its block size is compiled in, and its grid is free.
KERNEL(strides_for_256) {
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) y[i] = 2 * x[i];
}

// It reads gridDim, and takes two elements a thread and no more.
KERNEL(two_steps) {
    for (int i = THREAD, step = 0; i < n && step < 2; i += gridDim.x * blockDim.x, step++) y[i] = 2 * x[i];
}

// A surplus thread adds the last element again.
KERNEL(strides_from_a_clamped_start) {
    for (int i = THREAD < n ? THREAD : n - 1; i < n; i += gridDim.x * blockDim.x) atomicAdd(y, x[i]);
}

KERNEL(sums_for_each_block) {
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) atomicAdd(&y[blockIdx.x % 4096], x[i]);
}

KERNEL(scale_a_row_a_block) {
    for (int i = threadIdx.x; i < 256; i += blockDim.x) y[blockIdx.x * 256 + i] = 2 * x[blockIdx.x * 256 + i];
}

KERNEL(scale_in_one_block) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = 2 * x[i];
}

KERNEL(scale_a_tile) {
    int column = THREAD, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column < 64 && row < n / 64) y[row * 64 + column] = 2 * x[row * 64 + column];
}

KERNEL(scale_for_256) {
    if (blockIdx.x * 256 + threadIdx.x < n) y[blockIdx.x * 256 + threadIdx.x] = 2 * x[blockIdx.x * 256 + threadIdx.x];
}

KERNEL(scale_unchecked) { y[THREAD] = 2 * x[THREAD]; }

// These two write what the program has put there already.
KERNEL(fill_with_ones) {
    if (THREAD < n) y[THREAD] = 1;
}

KERNEL(fill_for_256) {
    if (THREAD_OF_256 < n) y[THREAD_OF_256] = 1;
}

// The program's x is zero but for its start, so a size that leaves out the rest gives the same result.
KERNEL(add_for_256) {
    if (THREAD_OF_256 < n) y[THREAD_OF_256] += x[THREAD_OF_256];
}

// These two are searches that seldom write, so a launch that leaves threads out gives the same result.
KERNEL(finds_in_last_block) {
    if ((THREAD < n && blockIdx.x == 15 && threadIdx.x == 0) || x[THREAD % n] > 100) y[0] = 7;
}

KERNEL(finds_in_a_2d_grid) {
    int i = blockIdx.y * gridDim.x * blockDim.x + THREAD;
    if (i == 0 || (i < n && x[i] > 100)) y[i] = 7;
}

// Each row of n elements must lie within a block.
KERNEL(first_of_row) {
    if (THREAD < 4096) y[THREAD] = x[THREAD - threadIdx.x % n];
}

KERNEL(through_pointers) {
    if (THREAD < n) y[THREAD] = 2 * (**(float ***)x)[THREAD];
}

__constant__ float factor;
__device__ int launches_so_far;

KERNEL(with_variables) {
    if (THREAD < n) y[THREAD] = factor * x[THREAD];
    if (THREAD == 0) launches_so_far++;
}

KERNEL(sum_of_all) {
    int i = threadIdx.x * gridDim.x + blockIdx.x;
    if (i < n && blockDim.x) atomicAdd(y, x[i] / (1 + blockDim.x / 2048));
}

// Each sum has terms of both signs, in an order that follows the block.
static __device__ float signed_sum(int n, const float *x) {
    float sum = 0;
    for (int k = 0; k < 32; k++) {
        unsigned term = THREAD * 32 + (k + blockDim.x / 32) % 32, hash = term * 2654435761u;
        sum += x[(hash >> 8) % 16 % n] * (int)((hash ^ hash >> 15) * 2246822519u) * 1e-9f;
    }
    return sum;
}

KERNEL(sums_that_cancel) {
    if (THREAD < n) y[THREAD] = signed_sum(n, x);
}

KERNEL(sums_and_a_small_one) {
    if (THREAD < n) y[THREAD] = THREAD != 77 ? signed_sum(n, x) : x[0] * (blockDim.x == 64 ? 2e-5f : 1e-5f);
}

// The error comes only after with_variables has run often.
KERNEL(sums_and_a_late_small_one) {
    if (THREAD < n) y[THREAD] = THREAD != 77 ? signed_sum(n, x) : x[0] * (blockDim.x == 64 && launches_so_far > 50 ? 2e-5f : 1e-5f);
}

// The error comes only where x[0] is not 1, as in the second input.
KERNEL(sums_and_a_hidden_small_one) {
    if (THREAD < n) y[THREAD] = THREAD != 77 ? signed_sum(n, x) : x[0] * (blockDim.x == 64 && x[0] != 1 ? 2e-5f : 1e-5f);
}

KERNEL(reverse_in_shared) {
    extern __shared__ float partial[];
    int other = blockDim.x - 1 - threadIdx.x, i = blockIdx.x * blockDim.x + other;
    partial[other] = i < n ? x[i] : 0;
    __syncthreads();
    if (THREAD < n) y[THREAD] = 2 * partial[threadIdx.x];
}

KERNEL(by_the_clock) {
    if (THREAD < n) ((int *)y)[THREAD] = clock64();
}

KERNEL(traps_above_256) {
    if (blockDim.x > 256) __trap();
    if (THREAD < n) y[THREAD] = 2 * x[THREAD];
}

KERNEL(does_nothing) {
    if (THREAD == n + 5000) y[0] = 0;
}

// A thread takes one element of its block's row. The rows grow with each launch of with_variables.
KERNEL(up_to_a_length) {
    if (threadIdx.x < 8 + launches_so_far && blockDim.x) y[blockIdx.x * 256 + threadIdx.x] += x[threadIdx.x];
}

// Each block takes another step, which is tiny beside the value.
KERNEL(small_step) {
    if (THREAD < n) y[THREAD] += 1e-5f * (1 + blockIdx.x % 2);
}

// It is written for a block of 1x256.
KERNEL(only_along_y) {
    int i = blockIdx.x * blockDim.y + threadIdx.y;
    if (i < n) y[i] = 2 * x[i];
}

// The order of its sum depends on the block, and it overwrites nearly the same value.
KERNEL(adds_in_another_order) {
    float sum = 0;
    for (int k = 0; k < 256; k++) sum += x[(k + blockDim.x + THREAD) % 256];
    if (THREAD < n) y[THREAD] = 0.1634f * sum;
}
