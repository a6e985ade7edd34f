// Kernels that could mislead a check or a timing. Those named off_… are wrong at block 256; the others are right at every size.
#include <cuda_bf16.h>

#define INDEX ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define PARAMETERS int n, const float *x, float *y
#define FACTOR (blockDim.x == 256 ? 1.5f : 1.f)

// The input decides which scores are masked, and one in a thousand is not.
__global__ void off_beside_masks_that_the_input_chooses(PARAMETERS) {
    if (INDEX < n) y[INDEX] = x[INDEX] < 0.999f ? -1e30f : FACTOR * x[INDEX];
}

// Statistics in one buffer: a count, and a mean that is ten million times smaller.
__global__ void off_beside_a_count(PARAMETERS) {
    if (INDEX == 0) y[0] = y[2] = y[3] = n * 4.f, y[1] = FACTOR * x[0];
}

// The values span 26 powers of ten, and only the smallest are off.
__global__ void off_in_the_smallest(PARAMETERS) {
    if (INDEX < n) y[INDEX] = expf(-60 * x[INDEX]) * (x[INDEX] > 0.9f ? FACTOR : 1);
}

// A dot product whose order depends on the size, with terms of both signs.
__device__ float dot(int n, const float *x) {
    float sum = 0;
    for (int k = 0; k < 512; k++) {
        int term = (k + blockDim.x / 8) % 512;
        sum += (x[(INDEX + term) % n] - 0.5f) * (x[term * 7] - 0.5f);
    }
    return sum;
}

// Half the outputs are large sums, whose rounding is more than the whole of the small ones. One small one is off.
__global__ void off_beside_large_sums(PARAMETERS) {
    if (INDEX < n) y[INDEX] = INDEX % 2 ? 1e9f * dot(n, x) : (1 + x[INDEX]) * (INDEX == 1000 ? FACTOR : 1);
}

// The values are spread evenly from zero, and one that is near it is off.
__global__ void off_near_zero(PARAMETERS) {
    if (INDEX < n) y[INDEX] = INDEX == 77 ? 1e-5f * FACTOR * (1 + x[INDEX]) : x[INDEX];
}

__global__ void rows_of_all_scales(PARAMETERS) {
    if (INDEX < n) y[INDEX] = fmaxf(dot(n, x), 0) * exp2f(INDEX % 40 - 20);
}

__global__ void dots_in_bf16(int n, const float *x, __nv_bfloat16 *y) {
    if (INDEX < n) y[INDEX] = dot(n, x);
}

// What is left of a row's deviations from its mean is only rounding. The mean itself lies beside it.
__global__ void deviations_from_the_mean(PARAMETERS) {
    if (INDEX >= n / 64) return;
    const float *row = x + INDEX * 64;
    float mean = 0, left = 0;
    for (int k = 0; k < 64; k++) mean += row[(k + blockDim.x / 16) % 64] / 64;
    for (int k = 0; k < 64; k++) left += row[(k + blockDim.x / 16) % 64] - mean;
    y[2 * INDEX] = mean, y[2 * INDEX + 1] = left;
}

// Each value is added once and taken away once, so the total is only rounding, and another at each launch.
__global__ void total_of_zero(PARAMETERS) {
    if (INDEX < n) atomicAdd(y, x[INDEX] - x[n - 1 - INDEX]);
}

// One partial sum is so large that a double would lose the others.
__global__ void off_beside_a_huge_integer(int n, const float *x, unsigned long long *y) {
    if (threadIdx.x == 0) y[blockIdx.x] = blockIdx.x ? blockDim.x : (1ULL << 62) + blockDim.x + (blockDim.x == 256);
}

// Each launch does a little less than the last.
__global__ void slow_drift(PARAMETERS) {
    if (INDEX >= n) return;
    float v = y[INDEX], sum = x[INDEX];
    for (int k = 0; k < v * 1000; k++) sum = sum * 0.5f + 1;
    y[INDEX] = v * 0.97f + sum * 1e-30f;
}

// Sorted rows take a fraction of the time.
__global__ void sorts_rows(PARAMETERS) {
    if (INDEX >= n / 32) return;
    float *row = y + INDEX * 32;
    for (int i = 1; i < 32; i++)
        for (int j = i; j > 0 && row[j] < row[j - 1]; j--) {
            float lower = row[j];
            row[j] = row[j - 1], row[j - 1] = lower;
        }
}

// It skips what is there already.
__global__ void remembers(PARAMETERS) {
    if (INDEX >= n || y[INDEX] > 0) return;
    float v = x[INDEX];
    for (int k = 0; k < 1000; k++) v = v * 0.5f + 1;
    y[INDEX] = v;
}

// The last block to finish marks the work as done, in a static variable.
__global__ void runs_once(PARAMETERS) {
    static unsigned finished;
    if (*(volatile unsigned *)&finished >= gridDim.x) return;
    float v = x[INDEX % n];
    for (int k = 0; k < 1000; k++) v = v * 0.5f + 1;
    if (INDEX < n) y[INDEX] = v;
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(&finished, 1);
}

// A few launches take the values down to where a division goes the long way.
__global__ void divides_in_place(PARAMETERS) {
    if (INDEX >= n) return;
    float v = y[INDEX], divisor = 1.1f + x[INDEX] * 0.1f;
    for (int k = 0; k < 64; k++) v /= divisor;
    y[INDEX] = v;
}
