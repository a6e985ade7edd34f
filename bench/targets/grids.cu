// Ten kernels that stride over their grids, each launched as a first draft might be.
//   grids NAME              launches it 20 times, to be profiled
//   grids NAME GRID BLOCK   searches all blocks and about 50 grids for each, and prints the best launch's time beside that one's
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

__device__ unsigned scrambled(unsigned h) {
    h *= 2654435761u;
    return (h ^ h >> 15) * 2246822519u;
}

template <class T> __device__ T warp_sum(T own) {
    for (int lanes = 16; lanes; lanes /= 2) own += __shfl_xor_sync(~0u, own, lanes);
    return own;
}

__global__ void triad(int n, float *y, const float *x) { EACH(i, n) y[i] = 0.5f * y[i] + x[i]; }
__global__ void copy4(int n, float4 *y, const float4 *x) { EACH(i, n) y[i] = x[i]; }
__global__ void smooth(int n, float *y, const float *x) { EACH(i, n) y[i] = x[max(i - 1, 0)] + x[i] + x[min(i + 1, n - 1)]; }
__global__ void gather(int n, float *y, const float *x) { EACH(i, n) y[i] = x[scrambled(i) % n]; }
__global__ void waves(int n, float *y, const float *x) { EACH(i, n) y[i] = sinf(x[i]) * expf(-x[i]) + powf(x[i], 1.7f); }

__global__ void dot(int n, float *sum, const float *x, const float *y) {
    float own = 0;
    EACH(i, n) own += x[i] * y[i];
    if (own = warp_sum(own); threadIdx.x % 32 == 0) atomicAdd(sum, own);
}

__global__ void largest(int n, int *most, const float *x) {
    __shared__ int of_block;
    if (threadIdx.x == 0) of_block = 0;
    __syncthreads();
    float own = 0;
    EACH(i, n) own = fmaxf(own, x[i]);
    atomicMax(&of_block, __float_as_int(own));
    __syncthreads();
    if (threadIdx.x == 0) atomicMax(most, of_block);
}

__global__ void histogram(int n, int *bins, const float *x) {
    __shared__ int own[256];
    for (int b = threadIdx.x; b < 256; b += blockDim.x) own[b] = 0;
    __syncthreads();
    EACH(i, n) atomicAdd(&own[(int)(256 * x[i]) & 255], 1);
    __syncthreads();
    for (int b = threadIdx.x; b < 256; b += blockDim.x) atomicAdd(&bins[b], own[b]);
}

__global__ void escapes(int n, float *y, const float *x) {
    EACH(i, n) {
        float z = 0;
        int steps = 0;
        for (; steps < 64 && z < 2; steps++) z = z * z + 0.2f + 0.1f * x[i];
        y[i] = steps;
    }
}

__global__ void row_sums(int rows, float *y, const float *x) {
    for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32; row < rows; row += gridDim.x * blockDim.x / 32) {
        float own = 0;
        for (int i = threadIdx.x % 32; i < 256; i += 32) own += x[row * 256 + i];
        if (own = warp_sum(own); threadIdx.x % 32 == 0) y[row] = own;
    }
}

struct Launch { int grid, block; float us; };
using Kernel = std::function<void(int grid, int block)>;

static float median_us(const Kernel &kernel, Launch l, int repeats) {
    cudaEvent_t start, end;
    cudaEventCreate(&start), cudaEventCreate(&end);
    std::vector<float> ms(repeats);
    for (float &each : ms) {
        kernel(l.grid, l.block);  // keeps the GPU busy while the timed one is queued
        cudaEventRecord(start), kernel(l.grid, l.block), cudaEventRecord(end);
        cudaEventSynchronize(end), cudaEventElapsedTime(&each, start, end);
    }
    cudaEventDestroy(start), cudaEventDestroy(end);
    std::sort(ms.begin(), ms.end());
    return 1000 * ms[repeats / 2];
}

static Launch fastest(const Kernel &kernel, int n) {
    int sms;
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
    std::vector<Launch> all;
    auto sort = [&] { std::sort(all.begin(), all.end(), [](Launch a, Launch b) { return a.us < b.us; }); };
    for (int block = 32; block <= 1024; block += 32) {
        std::vector<int> grids;
        for (int each = 1; each * sms < n / block; each += std::max(1, each / 4)) grids.push_back(each * sms);
        for (int elements = 1; elements <= 32; elements *= 2) grids.push_back((n - 1) / (elements * block) + 1);
        for (int grid : grids) all.push_back({grid, block, median_us(kernel, {grid, block}, 1)});
    }
    sort(), all.resize(16);
    for (Launch &l : all) l.us = median_us(kernel, l, 11);
    sort();
    return all[0];
}

int main(int count, char **words) {
    const int n = 1 << 24;
    std::vector<float> values(n);
    for (int i = 0; i < n; i++) values[i] = (i * 2654435761u >> 8) / 16777216.f;
    float *x, *y;
    int *small;
    cudaMalloc(&x, n * sizeof *x), cudaMalloc(&y, n * sizeof *y), cudaMalloc(&small, 1024);
    for (float *to : {x, y}) cudaMemcpy(to, values.data(), n * sizeof *x, cudaMemcpyHostToDevice);
    struct Draft { int grid, block; Kernel kernel; };
    const Draft draft = std::map<std::string, Draft>{
        {"triad", {256, 256, [&](int g, int b) { triad<<<g, b>>>(n, y, x); }}},
        {"copy4", {128, 128, [&](int g, int b) { copy4<<<g, b>>>(n / 4, (float4 *)y, (float4 *)x); }}},
        {"smooth", {65535, 32, [&](int g, int b) { smooth<<<g, b>>>(n, y, x); }}},
        {"gather", {64, 512, [&](int g, int b) { gather<<<g, b>>>(n, y, x); }}},
        {"waves", {512, 64, [&](int g, int b) { waves<<<g, b>>>(n, y, x); }}},
        {"dot", {n / 256, 256, [&](int g, int b) { dot<<<g, b>>>(n, (float *)small, x, y); }}},
        {"largest", {32, 1024, [&](int g, int b) { largest<<<g, b>>>(n, small, x); }}},
        {"histogram", {16384, 128, [&](int g, int b) { histogram<<<g, b>>>(n, small, x); }}},
        {"escapes", {1024, 96, [&](int g, int b) { escapes<<<g, b>>>(n, y, x); }}},
        {"row_sums", {120, 256, [&](int g, int b) { row_sums<<<g, b>>>(n / 256, y, x); }}},
    }.at(words[1]);
    if (count == 4) {
        Launch best = fastest(draft.kernel, n), given = {atoi(words[2]), atoi(words[3])};
        printf("%d %d %f %f\n", best.grid, best.block, median_us(draft.kernel, best, 51), median_us(draft.kernel, given, 51));
    }
    for (int i = 0; i < 20; i++) cudaMemset(small, 0, 1024), draft.kernel(draft.grid, draft.block);
    return cudaDeviceSynchronize();
}
