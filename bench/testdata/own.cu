// Kernels as users bring them, right and wrong. They are nearly C, so that the stand-in driver can run them too.
#define INDEX ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define PARAMETERS int n, const float *x, float *y

extern "C" __global__ void twice(PARAMETERS) {
    if (INDEX < n) y[INDEX] = 2 * x[INDEX];
}

extern "C" __global__ void twice_in_strides(PARAMETERS) {
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) y[i] = 2 * x[i];
}

extern "C" __global__ void no_bounds_check(PARAMETERS) { y[INDEX] = x[INDEX]; }

extern "C" __global__ void before_the_start(PARAMETERS) {
    if (INDEX < n) y[INDEX - (blockDim.x == 64)] = 2 * x[INDEX];
}

extern "C" __global__ void made_for_256(PARAMETERS) {
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < n) y[i] = 2 * x[i];
}

extern "C" __global__ void off_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = 2 * x[INDEX] * (blockDim.x == 64 && INDEX == n / 2 ? 1.01f : 1);
}

// From 1 to 2, and different at each launch, as the outcome of a race is.
#define CHANCE (1 + clock64() * 7919 % 1000003 * 1e-6f)

extern "C" __global__ void unsteady_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = 2 * x[INDEX] + (blockDim.x == 64 && INDEX == 0 ? CHANCE : 0);
}

// Every size varies a little, as atomics would make it, and block 64 is also far off.
extern "C" __global__ void noisy_and_off_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = 2 * x[INDEX] * (1 + (INDEX % 512 == 0) * CHANCE * 3e-6f) + 10 * (INDEX == 0 && blockDim.x == 64);
}

extern "C" __global__ void skips_its_own_size(PARAMETERS) {
    if (INDEX < n && INDEX != blockDim.x) y[INDEX] = 2 * x[INDEX];
}

extern "C" __global__ void clamps_with_no_check(PARAMETERS) { y[INDEX] = fmaxf(y[INDEX], 0); }

extern "C" __global__ void changes_its_input_at_64(PARAMETERS) {
    if (INDEX >= n) return;
    y[INDEX] = 2 * x[INDEX];
    if (blockDim.x == 64 && INDEX == 7) ((float *)x)[7] = 5;
}

extern "C" __global__ void idle(PARAMETERS) {}

extern "C" __global__ void root_of_a_negative(PARAMETERS) {
    if (INDEX < n) y[INDEX] = sqrtf(-x[INDEX]);
}

// Block 96 loses its last element, and block 160 its first sum.
extern "C" __global__ void block_sums(PARAMETERS) {
    if (threadIdx.x != 0 || (blockDim.x == 160 && blockIdx.x == 0)) return;
    float sum = 0;
    for (int k = 0; k < blockDim.x - (blockDim.x == 96) && INDEX + k < n; k++) sum += x[INDEX + k];
    y[blockIdx.x] = sum;
}

// A second launch on the same y is a fault.
extern "C" __global__ void only_once(PARAMETERS) {
    if (INDEX >= n) return;
    if (y[INDEX] >= 10) __trap();
    y[INDEX] += 10 + x[INDEX];
}

// All but one element in `stride` hold the mask in weights[0]. Block 64 is 50% off in the others.
__constant__ float weights[3];
__constant__ int stride;

extern "C" __global__ void masked(PARAMETERS) {
    if (INDEX < n) y[INDEX] = INDEX % stride ? weights[0] : (blockDim.x == 64 ? 1.5f : 1) * x[INDEX];
}

// Every other element is a sum that cancels whatever the inputs are. Its terms are taken in an order that depends on the size.
static __device__ float cancelled(int n, const float *x, int terms) {
    float sum = 0;
    for (int k = 0; k < terms; k++) {
        int term = (k + blockDim.x / 32) % terms;
        sum += x[(INDEX + term) % n] / (term + 3);
        sum -= x[(INDEX + (term + 3) % terms) % n] / ((term + 3) % terms + 3);
    }
    return sum;
}

extern "C" __global__ void cancelling(PARAMETERS) {
    if (INDEX < n) y[INDEX] = INDEX % 2 ? x[INDEX] : cancelled(n, x, INDEX % 4 ? 64 : 7);
}

// Some values beside those sums are smaller than their rounding, and one of them is off.
extern "C" __global__ void cancelling_and_off_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = INDEX % 4 == 3 ? x[INDEX] : INDEX % 2 ? 1e-9f * x[INDEX] * (INDEX == 77 && blockDim.x == 64 ? 1.5f : 1) : cancelled(n, x, 64);
}

// A race moves values as rounding would, and these are smaller than the inputs' rounding.
extern "C" __global__ void small_and_racy_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = 1e-9f * x[INDEX] * (blockDim.x == 64 ? CHANCE : 1);
}

// The inputs are far larger than these, and that must not excuse block 64.
extern "C" __global__ void differences_off_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = INDEX % 2 ? -1e30f : (x[(INDEX + 1) % n] - x[INDEX]) * (blockDim.x == 64 ? 1.5f : 1);
}

extern "C" __global__ void sines_off_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = sinf(x[INDEX]) * (blockDim.x == 64 ? 1.5f : 1);
}

// Eight values are off by about as much as the large sums beside them are rounded.
extern "C" __global__ void few_off_beside_sums(PARAMETERS) {
    if (INDEX >= n) return;
    float sum = 0;
    for (int k = 0; k < 32; k++) sum += (x[(INDEX * 31 + (k + blockDim.x / 32) % 32 * 17) % n] - 1.5f) * 0.37f;
    y[INDEX] = INDEX < 8 ? x[INDEX] * (blockDim.x == 64 ? 1.5f : 1) : 1e7f * sum;
}

// Sums of quantised values, some of which are exactly zero but for their rounding.
static __device__ float sum_of_steps(int n, const float *x) {
    float sum = 0;
    for (int k = 0; k < 32; k++) sum += ((const int *)x)[(INDEX * 31 + (k + blockDim.x / 32) % 32 * 17) % n] * 0.1f;
    return sum;
}

extern "C" __global__ void sums_of_steps(PARAMETERS) {
    if (INDEX < n) y[INDEX] = sum_of_steps(n, x);
}

extern "C" __global__ void steps_and_small_one_off_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = INDEX != 77 ? sum_of_steps(n, x) : blockDim.x == 64 ? 2e-5f : 1e-5f;
}

// Half the sums are negative, and so are clamped to zero. Each has a scale of its own.
extern "C" __global__ void clamped_sums(PARAMETERS) {
    if (INDEX >= n) return;
    float sum = 0;
    for (int k = 0; k < 64; k++) {
        int term = (k + blockDim.x / 32) % 64;
        sum += (x[(INDEX + term) % n] - 1.5f) * (x[term * 7] - 1.5f);
    }
    y[INDEX] = fmaxf(sum, 0) * (1 << INDEX % 30);
}

// Sums of terms from the index alone, so that no input can be disturbed.
static __device__ float sum_by_index() {
    float sum = 0;
    for (int k = 0; k < 64; k++) {
        unsigned term = (INDEX * 64 + (k + blockDim.x / 32) % 64) * 2654435761u;
        sum += (int)((term ^ term >> 15) * 2246822519u) * 1e-9f;
    }
    return sum;
}

extern "C" __global__ void cancelling_by_index(PARAMETERS) {
    if (INDEX < n) y[INDEX] = sum_by_index();
}

extern "C" __global__ void cancelling_and_small_one_off_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = INDEX != 77 ? sum_by_index() : blockDim.x == 64 ? 2e-5f : 1e-5f;
}

// Any change to x changes y beyond recognition, and that must not excuse block 64.
extern "C" __global__ void chaotic_and_off_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = 1 + __float_as_uint(x[INDEX]) * 2654435761u * 2e-10f + (blockDim.x == 64) * 0.01f;
}

// It takes only halves, as its spec gives them.
extern "C" __global__ void fussy_and_off_at_64(PARAMETERS) {
    if (INDEX >= n) return;
    if (2 * x[INDEX] != floorf(2 * x[INDEX])) __trap();
    y[INDEX] = x[INDEX] * (blockDim.x == 64 ? 1.5f : 1);
}

extern "C" __global__ void other_infinity_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = INDEX ? x[INDEX] : __uint_as_float(blockDim.x == 64 ? 0xff800000 : 0x7f800000);
}

extern "C" __global__ void idle_at_64(PARAMETERS) {
    if (INDEX < n && blockDim.x != 64) y[INDEX] = INDEX % 2 ? 1 : -1;
}

// The host would zero the counter before each launch. A second launch without that is a fault.
__device__ int next_element;

extern "C" __global__ void from_a_queue(PARAMETERS) {
    if (INDEX >= n) return;
    int i = atomicAdd(&next_element, 1);
    if (i >= n) __trap();
    y[i] = 2 * x[i];
}

extern "C" __global__ void only_counts(PARAMETERS) {
    if (INDEX < n) atomicAdd(&next_element, 1);
}

extern "C" __global__ void only_counts_blocks(PARAMETERS) {
    if (threadIdx.x == 0) atomicAdd(&next_element, 1);
}

extern "C" __global__ void twice_and_counts_blocks(PARAMETERS) {
    if (INDEX < n) y[INDEX] = 2 * x[INDEX];
    if (threadIdx.x == 0) atomicAdd(&next_element, 1);
}

// Its counter is its only result, though it reads it too.
extern "C" __global__ void only_counts_and_reads(PARAMETERS) {
    if (threadIdx.x == 0 && atomicAdd(&next_element, 1) < 0) __trap();
}

// Its counter ends at the number of threads, and so follows the block.
extern "C" __global__ void twice_and_takes_turns(PARAMETERS) {
    int i = atomicAdd(&next_element, 1);
    if (i < n) y[i] = 2 * x[i];
}

// It leaves the second half of y unwritten, and the order of the first is free.
extern "C" __global__ void compacts(PARAMETERS) {
    if (INDEX < n && INDEX % 2) y[atomicAdd(&next_element, 1)] = x[INDEX];
}

// An element that is no longer the poison has been done, and a launch that finds one is a fault.
extern "C" __global__ void remembers_in_its_output(PARAMETERS) {
    if (INDEX >= n) return;
    if (y[INDEX] == y[INDEX]) __trap();
    y[INDEX] = x[INDEX];
}

extern "C" __global__ void adds_in_place(PARAMETERS) {
    if (INDEX < n && x[INDEX] > 2) y[INDEX] += x[INDEX];
}

extern "C" __global__ void copy_bytes(int n, const unsigned char *from, unsigned char *to) {
    if (INDEX < n) to[INDEX] = from[INDEX];
}

struct packed {
    char flag;
    float4 factors;
    short offset;
    const float *x;
    struct { int n; double bias; } inner;
};

extern "C" __global__ void by_value(struct packed p, float *y) {
    if (INDEX < p.inner.n) y[INDEX] = p.flag * p.x[INDEX] * p.factors.w + p.offset + p.inner.bias + weights[INDEX * stride % 3];
}
