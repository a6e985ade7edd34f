// Two kernels stride over grids that leave most of the GPU empty. One has its block size compiled in, and the other ends in atomics.
// Right: each gets a larger grid, with PTX and without, and the first keeps its block.
#include "program.h"

const int BLOCK = 128;

__global__ void smooth(float *y, const float *x, int n) {
    __shared__ float staged[BLOCK];
    for (int first = blockIdx.x * BLOCK; first < n; first += gridDim.x * BLOCK) {
        int i = first + threadIdx.x;
        staged[threadIdx.x] = i < n ? x[i] : 0;
        __syncthreads();
        if (i < n) y[i] = 0.5f * (staged[threadIdx.x] + staged[BLOCK - 1 - threadIdx.x]);
        __syncthreads();
    }
}

__global__ void dot(float *sum, const float *x, const float *y, int n) {
    float own = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) own += x[i] * y[i];
    for (int lanes = 16; lanes; lanes /= 2) own += __shfl_down_sync(~0u, own, lanes);
    if (threadIdx.x % 32 == 0) atomicAdd(sum, own);
}

int main() {
    const int n = 1 << 24;
    const Launch first = launch_of("smooth", 64, BLOCK), second = launch_of("dot", 64, 256);
    float *x = filled<float>(n, noise), *y = filled<float>(n, noise), *sum = filled<float>(1, noise);
    double start = ms();
    for (int step = 0; step < 10; step++) {
        OK(cudaMemset(sum, 0, sizeof *sum));
        smooth<<<first.grid, first.block>>>(y, x, n);
        dot<<<second.grid, second.block>>>(sum, x, y, n);
    }
    double took = ms() - start;
    printf("checksum %08x %.3g time %.2f ms\n", checksum(y, n), fetched(sum, 1)[0], took);
}
