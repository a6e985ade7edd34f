// A program to profile: launches JOB COUNT. It prints the seconds that its launches take, and its peak memory in KiB.
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

const int WIDTH = 8192, HEIGHT = 10176;  // three such arrays of floats are 1 GB

template <int MICROSECONDS>
__global__ void wait(int *out) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start <= 1000 * MICROSECONDS);
    *out = 1;
}

__global__ void triad(int n, const float *x, const float *y, float *z) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) z[i] = x[i] + 2 * y[i];
}

// It faults at any larger block, and with more blocks.
__global__ void rows(const float *x, const float *y, float *z) {
    __shared__ float row[256];
    size_t i = blockIdx.x * (size_t)256 + threadIdx.x;
    row[threadIdx.x] = x[i] + y[i];
    __syncthreads();
    z[i] = row[blockDim.x - 1 - threadIdx.x];
}

// It is swept, but traps if either side of the block is too long, so it takes the most faults that one set of arguments may.
__global__ void tiles(const float *x, const float *y, float *z) {
    if (blockDim.x > 32 || blockDim.y > 8) __trap();
    size_t i = (blockIdx.y * (size_t)blockDim.y + threadIdx.y) * WIDTH + blockIdx.x * blockDim.x + threadIdx.x;
    z[i] = x[i] + 2 * y[i];
}

__global__ void iterate(int n, int steps, const float *x, float *z) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float value = x[i];
    for (int step = 0; step < steps; step++) value = value * 0.9999f + 0.01f;
    z[i] = value + x[i];
}

__global__ void ramp(int n, float *x) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) x[i] = 1 + i % 1001 * 0.37f;
}

int main(int, char **argv) {
    std::string job = argv[1];
    const int count = atoi(argv[2]), perGraph = 20;
    const int n = job == "triad" || job == "rows" || job == "tiles" ? WIDTH * HEIGHT : job == "huge" ? 4 * WIDTH * HEIGHT : job == "long" || job == "tiny" ? 1 << 22 : 256;
    float *x, *y, *z;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    for (float **array : {&x, &y, &z}) cudaMalloc(array, n * sizeof *x), ramp<<<1024, 256, 0, stream>>>(n, *array);
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < perGraph; i++) wait<19><<<1, 32, 0, stream>>>((int *)z);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&exec, graph, 0);
    cudaDeviceSynchronize();

    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++) {
        if (job == "queued" || job == "waited" || job == "mixed") wait<19><<<1, 32, 0, stream>>>((int *)z);
        if (job == "mixed") wait<5><<<1, 32, 0, stream>>>((int *)z), wait<100><<<1 + i % 3, 32, 0, stream>>>((int *)z);
        if (job == "waited" || job == "mixed") cudaStreamSynchronize(stream);
        if (job == "graph" && i % perGraph == 0) cudaGraphLaunch(exec, stream);
        if (job == "short") wait<0><<<1 + i % 1000, 32, 0, stream>>>((int *)z);
        if (job == "long") iterate<<<n / 256, 256, 0, stream>>>(n, 3500000, x, z);
        if (job == "triad" || job == "huge" || job == "tiny") triad<<<n / 256, 256, 0, stream>>>(n, x, y, z);
        if (job == "rows") rows<<<n / 256, 256, 0, stream>>>(x, y, z);
        if (job == "tiles") tiles<<<dim3(WIDTH / 32, HEIGHT / 8), dim3(32, 8), 0, stream>>>(x, y, z);
    }
    cudaError_t error = cudaDeviceSynchronize();
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("launched %f %ld\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), usage.ru_maxrss);
    return error;
}
