// Each kernel keeps another unit busy, with counts that are known.
__global__ void banks(float *y, int n) {
    __shared__ volatile float column[32 * 32];
    column[threadIdx.x % 32 * 32] = 1;
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < 16; k++) sum += column[threadIdx.x % 32 * 32];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = sum;
}

__global__ void one_address(float *y, int n) {
    if (blockIdx.x * blockDim.x + threadIdx.x < n) atomicAdd(y, 0.f);
}

__global__ void half_the_lanes(float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n || i % 2) return;
    float x = i;
    for (int k = 0; k < 512; k++) x = x * 0.5f + 1;
    y[i] = x;
}

// Each dozen of blocks makes its own number of loads, so a small sample of blocks misleads.
__global__ void ragged(const float *x, float *y, int n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, region = blockIdx.x / 12, side = region * region * 0xc2b2ae35u >> 29;
    if (i >= n) return;
    float sum = 0;
#pragma unroll 1
    for (unsigned k = 0; k < side * side; k++) sum += x[(i + 1024 * k) % n];
    y[i] = sum;
}
