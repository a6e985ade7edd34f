// A program to profile that loads and launches `scale` in the less usual ways, on a GPU or on the stand-in.
// Built with -shared -DPLUGIN it is a plugin, and with -DLINKED it links the driver.
//
// The first argument is captured.ptx, or another image with that kernel. The others are:
//   plugin=PATH   this comes next: all the rest happens in that build, which is opened with RTLD_DEEPBIND
//   green         the stream is a green context's, and the thread keeps the primary context
//   graph         the launches are a graph's
//   jit           the driver compiles with no optimisation, for at most 256 threads; with symbols, it is given a host's variable too
//   cluster       clusters of 16 blocks, which only the launch's own attribute allows
//   updatable     the graph's node is one that kernels may edit
//   one_thread    the block is 1, as a tile kernel's is
// It prints the kernel's registers and largest block, and a sum of the output.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi.h"

enum { N = 4096, BYTES = N * sizeof(float), LAUNCHES = 40 };

static void check(const char *name, unsigned result) {
    if (result) fprintf(stderr, "%s: error %u\n", name, result), exit(91);
}

#ifdef LINKED
#define CALL(name, ...) ({ extern unsigned name(); check(#name, name(__VA_ARGS__)); })
#else
#define CALL(name, ...) check(#name, ((unsigned (*)())dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))(__VA_ARGS__))
#endif

static char **words;

static int given(const char *word) {
    for (char **w = words; *w; w++)
        if (!strcmp(*w, word)) return 1;
    return 0;
}

static void *load(const char *path) {
    enum { OPTIMIZATION_LEVEL = 7, GLOBAL_SYMBOL_COUNT = 19, MAX_THREADS_PER_BLOCK = 32 };
    static char image[1 << 20];
    FILE *file = fopen(path, "r");
    if (!file || !fread(image, 1, sizeof image - 1, file)) exit(92);
    unsigned options[] = {OPTIMIZATION_LEVEL, MAX_THREADS_PER_BLOCK, GLOBAL_SYMBOL_COUNT};
    void *module, *function, *values[] = {(void *)0, (void *)256, (void *)1};
    CALL(cuModuleLoadDataEx, &module, image, 2 * given("jit") + given("symbols"), options, values);
    CALL(cuModuleGetFunction, &function, module, "scale");
    return function;
}

static void *make_green_context(void) {
    enum { SM_RESOURCE = 1, DEFAULT_STREAM = 1, SMS = 16 };
    static long long all[128], group[128];
    void *description, *green;
    CALL(cuDeviceGetDevResource, 0, all, SM_RESOURCE);
    CALL(cuDevSmResourceSplitByCount, group, &(unsigned){1}, all, NULL, 0, SMS);
    CALL(cuDevResourceGenerateDesc, &description, group, 1);
    CALL(cuGreenCtxCreate, &green, description, 0, DEFAULT_STREAM);
    return green;
}

static void launch(void *function, void *stream, void **parameters) {
    enum { DEVICE_UPDATABLE = 13, PORTABLE_CLUSTER_SIZE_MODE = 17, ALLOW_NON_PORTABLE = 2 };
    sw_attribute attributes[] = {
        {SW_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {.cluster = {16, 1, 1}}}, {PORTABLE_CLUSTER_SIZE_MODE, {.cooperative = ALLOW_NON_PORTABLE}},
    };
    sw_config config = {{N / 256, 1, 1}, {given("one_thread") ? 1 : 256, 1, 1}, 0, stream, attributes, 2 * given("cluster")};
    if (given("updatable")) attributes[0] = (sw_attribute){DEVICE_UPDATABLE, {.cooperative = 1}}, config.count = 1;
    void *graph, *exec = NULL;
    if (given("graph")) {
        CALL(cuStreamBeginCapture_v2, stream, 0);
        CALL(cuLaunchKernelEx, &config, function, parameters, NULL);
        CALL(cuStreamEndCapture, stream, &graph);
        CALL(cuGraphInstantiateWithFlags, &exec, graph, 0ULL);
    }
    for (int i = 0; i < LAUNCHES; i++) {
        if (exec) CALL(cuGraphLaunch, exec, stream);
        else CALL(cuLaunchKernelEx, &config, function, parameters, NULL);
    }
}

int run(const char *path, char **rest) {
    enum { NON_BLOCKING = 1 };
    void *context, *current, *stream;
    words = rest;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    void *function = load(path), *green = given("green") ? make_green_context() : NULL;
    if (green) CALL(cuGreenCtxStreamCreate, &stream, green, NON_BLOCKING, 0);
    else CALL(cuStreamCreate, &stream, NON_BLOCKING);

    float *values;
    sw_address x, y;
    CALL(cuMemHostAlloc, &values, (size_t)BYTES, 0);
    for (int i = 0; i < N; i++) values[i] = 1.0f / (1 + i % 977);
    CALL(cuMemAlloc_v2, &x, (size_t)BYTES);
    CALL(cuMemAlloc_v2, &y, (size_t)BYTES);
    CALL(cuMemcpyHtoD_v2, x, values, (size_t)BYTES);
    CALL(cuMemcpyHtoD_v2, y, values, (size_t)BYTES);
    launch(function, stream, (void *[]){&(int){N}, &x, &y});
    CALL(cuMemcpyDtoHAsync_v2, values, y, (size_t)BYTES, stream);
    CALL(cuStreamSynchronize, stream);
    if (green) CALL(cuGreenCtxDestroy, green);

    int registers, largest;
    double sum = 0;
    CALL(cuFuncGetAttribute, &registers, SW_CU_FUNC_ATTRIBUTE_NUM_REGS, function);
    CALL(cuFuncGetAttribute, &largest, SW_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
    for (int i = 0; i < N; i++) sum += values[i];
    printf("%d registers, at most %d threads, sum %.1f\n", registers, largest, sum);
    CALL(cuCtxGetCurrent, &current);
    return current == context ? 0 : 93;
}

// A plugin that is opened with RTLD_DEEPBIND gets its own of these, and not the program's.
int is_plugin(void) {
#ifdef PLUGIN
    return 1;
#else
    return 0;
#endif
}

int run_as_plugin(const char *path, char **rest) { return is_plugin() ? run(path, rest) : 94; }

int main(int argc, char **argv) {
    if (argc < 3 || strncmp(argv[2], "plugin=", 7)) return run(argv[1], argv + 2);
    void *plugin = dlopen(argv[2] + 7, RTLD_NOW | RTLD_DEEPBIND);
    if (!plugin) return fprintf(stderr, "%s\n", dlerror()), 90;
    return ((int (*)(const char *, char **))dlsym(plugin, "run_as_plugin"))(argv[1], argv + 3);
}
