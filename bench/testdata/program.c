// A program to profile, on a GPU or on the stand-in. It finds the driver as the CUDA runtime does.
//
// The first argument is captured.ptx. Each other is a kernel to launch, as NAME, NAME:COUNT or NAME:COUNT:N:LAST_N,
// or a word that changes what follows:
//   gpu1, managed, pinned   where the buffers lie; these come first
//   ex, cooperative, ptsz   the call that launches; threads launches from two
//   small                   one block, for 32 elements
//   fitted                  as many blocks as N needs
//   graph, edited           the next two kernels are one graph, which "edited" changes in a way that sweep cannot follow
//   echo, exit:N, abort, forever   copy stdin; end in two ways; wait for a signal
// It ends by printing a sum of the output.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi.h"

enum { N = 4096, BYTES = N * sizeof(float), PER_THREAD_STREAM = 2 };

static unsigned (*get_proc)(const char *, void **, int, unsigned long long, void *);

static void *find(const char *name, int flags) {
    void *function = NULL;
    if (get_proc(name, &function, 12000, flags, NULL) || !function) fprintf(stderr, "no %s\n", name), exit(90);
    return function;
}

static void check(const char *name, unsigned result) {
    if (result) fprintf(stderr, "%s: error %u\n", name, result), exit(91);
}

#define CALL_WITH(flags, name, ...) check(#name, ((unsigned (*)())find(#name, flags))(__VA_ARGS__))
#define CALL(name, ...) CALL_WITH(0, name, __VA_ARGS__)

static int argument_count;
static char **arguments;
static void *context, *module, *stream;
static sw_address x, y, outer;

static int given(const char *word) {
    for (int i = 2; i < argument_count; i++)
        if (!strcmp(arguments[i], word)) return 1;
    return 0;
}

static sw_address upload(const void *data, size_t bytes) {
    sw_address at;
    CALL(cuMemAlloc, &at, bytes);
    CALL(cuMemcpyHtoD, at, data, bytes);
    return at;
}

static void *launch(void *text) {
    char name[64];
    int count = 1, n = N, last_n = -1;
    void *function;
    sscanf(text, "%63[^:]:%d:%d:%d", name, &count, &n, &last_n);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleGetFunction, &function, module, name);
    sw_attribute cooperative = {SW_CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = 1}};
    sw_config c = {{N / 256, 1, 1}, {256, 1, 1}, 0, stream, &cooperative, given("cooperative")};
    if (!strcmp(name, "scale_a_tile")) c.grid = (sw_dim){4, 4, 1}, c.block = (sw_dim){16, 16, 1};
    if (given("fitted")) c.grid.x = (n + 255) / 256;
    if (given("small")) c.grid.x = 1, n = 32;
    if (!strcmp(name, "reverse_in_shared")) c.shared = 256 * sizeof(float);
    void *parameters[] = {&n, strcmp(name, "through_pointers") ? &x : &outer, &y};
    unsigned (*plain)() = find("cuLaunchKernel", given("ptsz") ? PER_THREAD_STREAM : 0), (*extended)() = find("cuLaunchKernelEx", 0);
    int is_extended = given("ex") || given("cooperative");
    while (count--) {
        if (!count && last_n >= 0) n = last_n;
        check(name, is_extended ? extended(&c, function, parameters, NULL)
                                : plain(function, c.grid.x, c.grid.y, 1, c.block.x, c.block.y, 1, c.shared, stream, parameters, NULL));
    }
    return NULL;
}

static void launch_graph(char **kernels, int edited) {
    void *graph, *exec, *nodes[2];
    size_t count = 2;
    CALL(cuStreamBeginCapture, stream, 0);
    launch(kernels[0]), launch(kernels[1]);
    CALL(cuStreamEndCapture, stream, &graph);
    CALL(cuGraphInstantiateWithFlags, &exec, graph, 0ULL);
    CALL(cuGraphGetNodes, graph, nodes, &count);
    if (edited) CALL(cuGraphNodeSetEnabled, exec, nodes[0], 1);
    CALL(cuGraphDestroy, graph);
    for (int i = 0; i < 100; i++) CALL(cuGraphLaunch, exec, stream);
}

static void set_up(void) {
    static char ptx[1 << 20];
    static float values[N], ones[N];
    FILE *file = fopen(arguments[1], "r");
    if (!file || !fread(ptx, 1, sizeof ptx - 1, file)) exit(92);
    get_proc = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    get_proc = find("cuGetProcAddress", 0);
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, given("gpu1"));
    CALL(cuCtxSetCurrent, context);
    CALL(cuStreamCreate, &stream, 0);
    CALL(cuModuleLoadData, &module, ptx);
    memset(ptx, 0, sizeof ptx);
    for (int i = 0; i < N; i++) values[i] = given("add_for_256") && i >= 32 ? 0 : 1.0f / (1 + i % 977), ones[i] = 1;
    x = upload(values, BYTES), y = upload(ones, BYTES);
    sw_address inner = upload(&x, sizeof x), variable;
    outer = upload(&inner, sizeof inner);
    if (given("managed")) CALL(cuMemAllocManaged, &x, (size_t)BYTES, 1);
    if (given("pinned")) CALL(cuMemHostAlloc, &x, (size_t)BYTES, SW_CU_MEMHOSTALLOC_DEVICEMAP);
    size_t bytes;
    CALL(cuModuleGetGlobal, &variable, &bytes, module, "factor");
    CALL(cuMemcpyHtoD, variable, &(float){3}, sizeof(float));
}

int main(int argc, char **argv) {
    argument_count = argc, arguments = argv;
    if (dlsym(RTLD_NEXT, "dlsym") != dlsym(RTLD_DEFAULT, "dlsym")) return 93;  // RTLD_NEXT must go by this program, not by a preloaded library
    set_up();
    for (char **word = argv + 2; *word; word++) {
        pthread_t other;
        if (!strcmp(*word, "echo")) {
            for (int c; (c = getchar()) != EOF;) putchar(c);
        } else if (!strncmp(*word, "exit:", 5)) {
            return atoi(*word + 5);
        } else if (!strcmp(*word, "abort")) {
            usleep(500000), abort();
        } else if (!strcmp(*word, "forever")) {
            puts("waiting"), fflush(stdout), pause();
        } else if (!strcmp(*word, "graph") || !strcmp(*word, "edited")) {
            launch_graph(word + 1, **word == 'e'), word += 2;
        } else if (strstr(" gpu1 managed pinned ex cooperative ptsz threads small fitted ", *word)) {
        } else if (given("threads")) {
            pthread_create(&other, NULL, launch, *word), launch(*word), pthread_join(other, NULL);
        } else {
            launch(*word);
        }
    }
    static float output[N];
    double sum = 0;
    CALL(cuCtxSynchronize);
    CALL(cuMemcpyDtoH, output, y, (size_t)BYTES);
    for (int i = 0; i < N; i++) sum += output[i];
    printf("sum %.1f\n", sum);
    return 0;
}
