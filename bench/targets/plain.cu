// What a plain CUDA program measures, to hold sweep's batches and energy against. It prints one number.
//   plain graph warm|cold EXPONENT BLOCK   microseconds a launch of saxpy, in a graph
//   plain energy KERNEL BLOCK              joules a launch over five seconds, at the built-in's default size
#include <nvml.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "../../kernels/moveout/moveout.cu"
#include "../../kernels/saxpy/saxpy.cu"

static cudaStream_t stream;

static void check(int status) {
    if (status) fprintf(stderr, "a call failed with %d\n", status), exit(1);
}

static float *random_floats(size_t n) {
    std::vector<float> host(std::min<size_t>(n, 1 << 22));
    std::minstd_rand random;
    for (float &value : host) value = std::uniform_real_distribution<float>(-1, 1)(random);
    float *device;
    check(cudaMalloc(&device, n * sizeof *device));
    for (size_t at = 0; at < n; at += host.size())
        check(cudaMemcpy(device + at, host.data(), std::min(host.size(), n - at) * sizeof *device, cudaMemcpyHostToDevice));
    return device;
}

static cudaGraphExec_t graph_of(int launches, std::function<void(int)> launch) {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < launches; i++) launch(i);
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&exec, graph, 0));
    return exec;
}

// A cold launch goes round four times the size of L2.
static double graph_us(bool cold, int n, int block) {
    int l2_bytes, repeats = 10;
    check(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, 0));
    size_t copies = cold ? l2_bytes / (2 * n) + 1 : 1, launches = (200 + copies - 1) / copies * copies;
    float *x = random_floats(copies * n), *y = random_floats(copies * n);
    auto graph = graph_of(launches, [&](int i) { saxpy<<<n / block, block, 0, stream>>>(n, 2, x + i % copies * n, y + i % copies * n); });
    cudaEvent_t start, end;
    check(cudaEventCreate(&start) | cudaEventCreate(&end));
    for (int i = -repeats; i < repeats; i++) {
        if (i == 0) check(cudaEventRecord(start, stream));
        check(cudaGraphLaunch(graph, stream));
    }
    float ms;
    check(cudaEventRecord(end, stream));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&ms, start, end));
    return 1000.0 * ms / repeats / launches;
}

static std::function<void(int)> launcher(std::string kernel, int block) {
    if (kernel == "saxpy") {
        int n = 1 << 26;
        float *x = random_floats(n), *y = random_floats(n);
        return [=](int) { saxpy<<<(n + block - 1) / block, block, 0, stream>>>(n, 2, x, y); };
    }
    int jobs = 5000, width = 5120, offset = 64, fold = 64, samples = offset + width + 448, threads = jobs * width;
    float *traces = random_floats(fold * samples), *stack = random_floats(jobs * samples), *power = random_floats(jobs * samples);
    int *shift = (int *)random_floats(jobs * fold);
    moveout_shifts<<<jobs, fold, 0, stream>>>(threads, jobs, width, offset, samples, fold, traces, shift, stack, power);
    return [=](int) { moveout<<<(threads + block - 1) / block, block, 0, stream>>>(threads, jobs, width, offset, samples, fold, traces, shift, stack, power); };
}

// The run starts and ends within one short graph of a step of the counter.
static double joules(std::string kernel, int block) {
    const int launches = 8;
    auto graph = graph_of(launches, launcher(kernel, block));
    char bus[32];
    nvmlDevice_t gpu;
    check(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
    check(nvmlInit());
    check(nvmlDeviceGetHandleByPciBusId(bus, &gpu));
    auto millijoules = [&] {
        unsigned long long value;
        check(nvmlDeviceGetTotalEnergyConsumption(gpu, &value));
        return value;
    };
    std::atomic<long long> done{0};
    auto work = [&] {
        check(cudaGraphLaunch(graph, stream));
        check(cudaStreamSynchronize(stream));
        done += launches;
    };
    double result = 0;
    std::atomic<bool> finished{false};
    std::thread meter([&] {
        auto next_step = [&] {
            unsigned long long before = millijoules(), after;
            while ((after = millijoules()) == before) {}
            return std::pair(after, done.load());
        };
        next_step();  // which covers the time before the run
        auto first = next_step();
        std::this_thread::sleep_for(std::chrono::seconds(5));
        auto last = next_step();
        result = (last.first - first.first) / 1000.0 / (last.second - first.second);
        finished = true;
    });
    while (!finished) work();
    meter.join();
    return result;
}

int main(int, char **argv) {
    check(cudaStreamCreate(&stream));
    std::string job = argv[1], kind = argv[2];
    printf("%g\n", job == "graph" ? graph_us(kind == "cold", 1 << atoi(argv[3]), atoi(argv[4])) : joules(kind, atoi(argv[3])));
}
