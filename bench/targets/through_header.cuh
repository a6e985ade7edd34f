// The main function of a program that launches through a header of `sweep choose`, with a timer of its own.
//
// Each argument is a problem: the header's arguments, separated by commas. For each it prints the median microseconds
// of a launch with a cold cache, and the sum of the output. The program defines prepare.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

struct Prepared {
    std::function<cudaError_t()> launch;
    float *output;
    size_t length;
};

static Prepared prepare(const std::vector<double> &problem);

static void check(cudaError_t status) {
    if (status != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(status)), exit(1);
}

static __global__ void fill(float *x, size_t n, float scale) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) x[i] = scale * (1 + (unsigned)(i * 2654435761u) % 1009) / 1009;
}

static __global__ void add_up(const float *x, size_t n, double *total) {
    double sum = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += fabsf(x[i]);
    if (sum != 0) atomicAdd(total, sum);
}

static std::vector<float *> buffers;

// Its values are above 0 and up to the scale. It is freed after the problem.
static float *floats(size_t n, float scale) {
    buffers.push_back(nullptr);
    check(cudaMalloc(&buffers.back(), n * sizeof(float)));
    fill<<<1024, 256>>>(buffers.back(), n, scale);
    return buffers.back();
}

static float median_us(const Prepared &p, const float *zeros, size_t length, double *total) {
    const int samples = 41;
    cudaEvent_t start[samples], stop[samples];
    for (int i = 0; i < samples; i++) check(cudaEventCreate(&start[i])), check(cudaEventCreate(&stop[i]));
    for (int i = 0; i < samples; i++) {
        add_up<<<1024, 256>>>(zeros, length, total);  // flushes L2, and lets the host queue the rest meanwhile
        check(cudaEventRecord(start[i])), check(p.launch()), check(cudaEventRecord(stop[i]));
    }
    check(cudaDeviceSynchronize());
    std::vector<float> ms(samples);
    for (int i = 0; i < samples; i++) check(cudaEventElapsedTime(&ms[i], start[i], stop[i]));
    std::sort(ms.begin(), ms.end());
    return 1000 * ms[samples / 2];
}

int main(int argc, char **argv) {
    int l2_bytes;
    check(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0));
    for (int i = 1; i < argc; i++) {
        std::vector<double> problem;
        for (char *at = argv[i]; *at; at += *at == ',') problem.push_back(strtod(at, &at));
        double *total = (double *)floats(2, 0), sum;
        const float *zeros = floats(l2_bytes, 0);
        Prepared p = prepare(problem);
        check(p.launch());
        add_up<<<1024, 256>>>(p.output, p.length, total);
        check(cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost));
        printf("%.3f %.10g\n", median_us(p, zeros, l2_bytes, total), sum);
        for (; !buffers.empty(); buffers.pop_back()) check(cudaFree(buffers.back()));
    }
}
