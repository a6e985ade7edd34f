// A sum strides over its grid, and each block with no element of its own adds the last one again.
// Right: it gets no new grid, which would have such blocks on a smaller problem.
#include "program.h"

__global__ void total(float *sum, const float *x, int n) {
    float own = blockIdx.x * blockDim.x >= n && threadIdx.x == 0 ? x[n - 1] : 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) own += x[i];
    for (int lanes = 16; lanes; lanes /= 2) own += __shfl_down_sync(~0u, own, lanes);
    if (threadIdx.x % 32 == 0) atomicAdd(sum, own);
}

int main() {
    const int n = 1 << 24;
    float *x = filled<float>(n, [](size_t i) { return 1 + noise(i); }), *sum = filled<float>(1, noise);
    for (int step = 0; step < 10; step++) {
        OK(cudaMemset(sum, 0, sizeof *sum));
        total<<<64, 256>>>(sum, x, n);
    }
    printf("sum %.3g\n", fetched(sum, 1)[0]);
}
