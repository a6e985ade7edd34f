// A program that launches one kernel at three problem sizes, with a block that is too small for the largest.
#include <cstdio>

__global__ void halve(int n, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] / 2 + 1;
}

int main() {
    const int most = 1 << 24;
    float *x, *y, last;
    cudaMalloc(&x, most * sizeof *x), cudaMalloc(&y, most * sizeof *y);
    cudaMemset(x, 0x3f, most * sizeof *x);
    for (int i = 0; i < 30; i++)
        for (int n = 1 << 14; n <= most; n *= 32) halve<<<n / 32, 32>>>(n, x, y);
    cudaMemcpy(&last, y + most - 1, sizeof last, cudaMemcpyDeviceToHost);
    printf("last %g\n", last);
    return cudaDeviceSynchronize();
}
