// Kernels that are hard on the GPU's limits, or on the model.
#define INDEX ((int)(blockIdx.x * blockDim.x + threadIdx.x))

extern "C" __global__ void many_registers(int n, const float *x, float *y) {
    if (INDEX >= n) return;
    float held[96], sum = 0;
#pragma unroll
    for (int k = 0; k < 96; k++) held[k] = x[(INDEX + k) % n];
#pragma unroll 1
    for (int round = 0; round < n % 7 + 2; round++)
#pragma unroll
        for (int k = 0; k < 96; k++) sum += held[k] = __sinf(held[k] + sum);
    y[INDEX] = sum;
}

// One warp in sixteen, at random, takes sixteen times as many steps as the others.
extern "C" __global__ void uneven_warps(int n, int steps, const float *x, float *y) {
    if (INDEX >= n) return;
    unsigned hash = INDEX / 32 * 0x9e3779b9u;
    hash = (hash ^ hash >> 15) * 0x85ebca6bu;
    if ((hash ^ hash >> 13) % 16 == 0) steps *= 16;
    float v = x[INDEX], sum = 0;
    for (int k = 0; k < steps; k++) sum += __expf(-v * k / steps) * __cosf(v * k);
    y[INDEX] = sum;
}

// The escape time of a point of the Mandelbrot set: from one step to all of them, alike in neighbouring warps.
extern "C" __global__ void escape_time(int width, int height, int steps, int *counts) {
    if (INDEX >= width * height) return;
    float cx = 3.f * (INDEX % width) / width - 2.1f, cy = 2.4f * (INDEX / width) / height - 1.2f, x = 0, y = 0;
    int k = 0;
    for (; k < steps && x * x + y * y < 4; k++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy, x = next;
    }
    counts[INDEX] = k;
}
