// One line launches eight instances of a template, none of which has a line of its own.
// Right: one edit of that line, for them all.
#include "program.h"

template <int POWER> __global__ void raise_to(float *y, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float product = 1;
    for (int k = 0; k < POWER; k++) product *= x[i];
    y[i] += product;
}

int main() {
    const int n = 1 << 21;
    float *x = filled<float>(n, noise), *y = filled<float>(n, noise);
    double start = ms();
    for (int step = 0; step < 10; step++)
        for (auto kernel : {raise_to<1>, raise_to<2>, raise_to<3>, raise_to<4>, raise_to<5>, raise_to<6>, raise_to<7>, raise_to<8>})
            kernel<<<n / 32, 32>>>(y, x, n);
    double took = ms() - start;
    printf("checksum %08x time %.2f ms\n", checksum(y, n), took);
}
