// A program whose kernel has a tile, and flaws to plant: 1 skips half of the work, and 2 leaves its buffer.
#ifndef TILE
#define TILE 2
#endif
#ifndef FLAW
#define FLAW 0
#endif

template <int STEPS> __device__ float iterate(float v) {
    for (int step = 0; step < STEPS; step++) v = fmaf(v, 0.99f, 0.25f);
    return v;
}

__global__ void __launch_bounds__(512) tuned(int n, const float *x, float *y) {
#ifdef SHARED
    __shared__ volatile float room[SHARED];
    room[SHARED - 1 - threadIdx.x] = n;
#endif
    float held[TILE];
    int first = blockIdx.x * blockDim.x * TILE + threadIdx.x;
    for (int t = 0; t < TILE; t++) held[t] = x[min(first + t * blockDim.x, n - 1)];
    for (int t = 0; t < TILE; t++)
        if (first + t * blockDim.x < n) y[first + t * blockDim.x + (FLAW == 2 ? 1ll << 40 : 0)] = iterate<FLAW == 1 ? 100 : 200>(held[t]);
}

__global__ void fill(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = threadIdx.x + blockIdx.x % 7; }

#ifndef __CUDACC_RTC__
int main() {
    const int n = 1 << 23;
    float *x, *y;
    cudaMalloc(&x, n * sizeof *x), cudaMalloc(&y, n * sizeof *y);
    fill<<<n / 256, 256>>>(x);
    for (int i = 0; i < 20; i++) tuned<<<n / 32 / TILE, 32>>>(n, x, y);
    return cudaDeviceSynchronize();
}
#endif
