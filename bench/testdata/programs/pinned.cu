// The kernel reads its factor from registered host memory, and counts in pinned memory the values that pass a limit.
// It prefers L1, or with an argument shared memory, and its stream has an access policy.
// Right: it gets a larger block, and its capture has the carve-out and the policy.
#include "program.h"

__global__ void scale(float *y, const float *x, const float *factor, unsigned *passed, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    y[i] = x[i] * (i == 0 ? *factor : 2);
    if (i == 5) *passed += x[i] > 0;
}

int main(int argc, char **) {
    const int n = 1 << 22;
    const Launch l = launch_of("scale", n / 32, 32);
    float *x = filled<float>(n, noise), *y = filled<float>(n, noise), *factor = (float *)aligned_alloc(4096, 4096), *mapped_factor;
    unsigned *passed;
    *factor = 3;
    OK(cudaHostRegister(factor, 4096, cudaHostRegisterMapped));
    OK(cudaHostGetDevicePointer(&mapped_factor, factor, 0));
    OK(cudaMallocHost(&passed, sizeof *passed));
    *passed = 0;

    cudaStream_t stream;
    cudaStreamAttrValue policy = {};
    policy.accessPolicyWindow = {x, 1 << 20, 1, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &policy));
    if (argc > 1) OK(cudaFuncSetCacheConfig(scale, cudaFuncCachePreferShared));
    else OK(cudaFuncSetAttribute(scale, cudaFuncAttributePreferredSharedMemoryCarveout, 10));

    double start = ms();
    for (int step = 0; step < 50; step++) scale<<<l.grid, l.block, 0, stream>>>(y, x, mapped_factor, passed, n);
    double took = ms() - start;
    printf("checksum %08x %u time %.2f ms\n", checksum(y, n), *passed, took);
}
