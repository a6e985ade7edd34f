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

__device__ int launches_so_far;

extern "C" __global__ void unsteady_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = 2 * x[INDEX] + (blockDim.x == 64 && INDEX == 0 ? ++launches_so_far : 0);
}

// Every size varies a little, as atomics would make it, and block 64 is also far off.
extern "C" __global__ void noisy_and_off_at_64(PARAMETERS) {
    if (INDEX < n) y[INDEX] = 2 * x[INDEX] + (INDEX == 0 ? ++launches_so_far * 1e-6f + 10 * (blockDim.x == 64) : 0);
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

// Block 96 loses its last element.
extern "C" __global__ void block_sums(PARAMETERS) {
    if (threadIdx.x != 0) return;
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

__constant__ float weights[3];
__constant__ int stride;

extern "C" __global__ void by_value(struct packed p, float *y) {
    if (INDEX < p.inner.n) y[INDEX] = p.flag * p.x[INDEX] * p.factors.w + p.offset + p.inner.bias + weights[INDEX * stride % 3];
}
