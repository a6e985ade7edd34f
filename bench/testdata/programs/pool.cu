// The arrays lie in one allocation of 1 GiB, and the kernel also reads before its pointer.
// Right: a capture of 256 MiB is enough for a larger block.
#include "program.h"

__global__ void blend(float *y, const float *x, int n, int back) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += x[i] + x[i - back];
}

int main() {
    const int n = 1 << 22, back = 1 << 20;
    const Launch l = launch_of("blend", n / 32, 32);
    float *pool, *values = filled<float>(n + back, noise);
    OK(cudaMalloc(&pool, 1 << 30));
    OK(cudaMemset(pool, 0, 1 << 30));
    float *x = pool + 5 * n + 64, *y = pool + 20 * n;
    OK(cudaMemcpy(x - back, values, (n + back) * sizeof(float), cudaMemcpyDeviceToDevice));
    double start = ms();
    for (int step = 0; step < 20; step++) blend<<<l.grid, l.block>>>(y, x, n, back);
    double took = ms() - start;
    printf("checksum %08x time %.2f ms\n", checksum(y, n), took);
}
