// A program to profile, on a GPU or on the stand-in. It finds the driver as the CUDA runtime does.
//
// The first argument is captured.ptx. Each other is a kernel to launch, as NAME, NAME:COUNT or NAME:COUNT:N:LAST_N,
// or a word that changes what follows:
//   gpu1, managed, pinned   where the buffers lie; these come first. pinned_output does that for the output
//   few                     two blocks
//   caching                 the kernels prefer L1, and the stream has an access policy; prefers_shared uses the older call
//   ex, cooperative, ptsz   the call that launches; threads launches from two
//   small                   one block, for 32 elements
//   narrower                the last launch of each kernel has half the block and twice the grid; narrowest, an eighth
//   large                   32 KB of shared memory
//   fitted                  as many blocks as N needs
//   graph, edited, opaque   the next two kernels are one graph. The second word edits it, and the third in a way that sweep cannot follow
//   batch                   opaque edits it in another such way
//   together                one line launches all kernels; otherwise the first three have a caller each
//   seeded                  the data differs from run to run
//   text=WORD               the data starts with these letters
//   async, unread           the output is copied to pinned memory in the stream; it is not copied at all
//   log                     the sum is appended to the file "log" too
//   echo, exit:N, abort, forever   copy stdin; end in two ways; wait for a signal
// These are steps too, for the stand-in alone:
//   empty, empty=NAME       a launch of scale or of that kernel with no blocks, whose error is ignored
//   frame                   copies the output to one pinned buffer, and does not wait
//   share=HOW               the output is one that other processes can open; share() has the ways
//   capturing               another thread opens a capture and leaves it open
//   copying, copied         another thread starts a copy; this one waits for its end
//   workers, both_gpus      launch scale: from many short threads; on two GPUs in turns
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

static sw_address pin(const void *data) {
    void *host;
    CALL(cuMemHostAlloc, &host, (size_t)BYTES, SW_CU_MEMHOSTALLOC_DEVICEMAP);
    return (sw_address)memcpy(host, data, BYTES);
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
    if (!strcmp(name, "only_along_y")) c.block = (sw_dim){1, 256, 1};
    if (given("few")) c.grid.x = 2;
    if (given("caching")) CALL(cuFuncSetAttribute, function, SW_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 0);
    if (given("prefers_shared")) CALL(cuFuncSetCacheConfig, function, 1);
    if (given("fitted")) c.grid.x = (n + 255) / 256;
    if (given("small")) c.grid.x = 1, n = 32;
    if (!strcmp(name, "reverse_in_shared")) c.shared = given("large") ? 32 << 10 : 256 * sizeof(float);
    void *parameters[] = {&n, strcmp(name, "through_pointers") ? &x : &outer, &y};
    unsigned (*plain)() = find("cuLaunchKernel", given("ptsz") ? PER_THREAD_STREAM : 0), (*extended)() = find("cuLaunchKernelEx", 0);
    int is_extended = given("ex") || given("cooperative");
    while (count--) {
        if (!count && last_n >= 0) n = last_n;
        if (!count && given("narrower")) c.block.x /= 2, c.grid.x *= 2;
        if (!count && given("narrowest")) c.block.x /= 8, c.grid.x *= 8;
        check(name, is_extended ? extended(&c, function, parameters, NULL)
                                : plain(function, c.grid.x, c.grid.y, 1, c.block.x, c.block.y, 1, c.shared, stream, parameters, NULL));
    }
    return NULL;
}

static volatile int last_caller;

static void launch_from_a_line(char *text) {
    static char names[3][64];
    int i = 0, length = strcspn(text, ":");
    while (i < 2 && !given("together") && *names[i] && (strncmp(names[i], text, length) || names[i][length])) i++;
    strncpy(names[i], text, length);
    if (i == 0) launch(text), last_caller = 0;  // the first caller
    if (i == 1) launch(text), last_caller = 1;
    if (i == 2) launch(text), last_caller = 2;
}

static void *capture(char **kernels) {
    void *graph;
    CALL(cuStreamBeginCapture, stream, 0);
    launch_from_a_line(kernels[0]), launch_from_a_line(kernels[1]);
    CALL(cuStreamEndCapture, stream, &graph);
    return graph;
}

// An edited graph is updated at each step, and has its last kernel set again and its first switched off half-way. The stand-in lists the last first.
static void launch_graph(char **kernels, const char *how) {
    void *graph = capture(kernels), *exec, *nodes[2], *update[4], *parameters[16];
    size_t count = 2;
    CALL(cuGraphInstantiateWithFlags, &exec, graph, 0ULL);
    CALL(cuGraphGetNodes, graph, nodes, &count);
    if (given("batch")) CALL(cuGraphExecBatchMemOpNodeSetParams, exec, nodes[0], NULL);
    else if (*how == 'o') CALL(cuGraphExecChildGraphNodeSetParams, exec, nodes[0], graph);
    if (*how != 'e') CALL(cuGraphDestroy, graph);
    for (int i = 0; i < 100; i++) {
        if (*how == 'e') CALL(cuGraphExecUpdate, exec, capture(kernels), update);
        if (*how == 'e' && i == 50) {
            CALL(cuGraphKernelNodeGetParams, nodes[0], parameters);
            CALL(cuGraphExecKernelNodeSetParams, exec, nodes[0], parameters);
            CALL(cuGraphNodeSetEnabled, exec, nodes[1], 0);
        }
        CALL(cuGraphLaunch, exec, stream);
    }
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
    int seed = given("seeded") ? getpid() : 0;
    for (int i = 0; i < N; i++) values[i] = given("add_for_256") && i >= 32 ? 0 : 1.0f / (1 + (i + seed) % 977), ones[i] = 1;
    for (char **word = arguments; *word; word++)
        if (!strncmp(*word, "text=", 5)) memcpy(values, *word + 5, strlen(*word + 5));
    x = upload(values, BYTES), y = upload(ones, BYTES);
    sw_address inner = upload(&x, sizeof x), variable;
    outer = upload(&inner, sizeof inner);
    if (given("managed")) CALL(cuMemAllocManaged, &x, (size_t)BYTES, 1);
    if (given("pinned")) x = pin(values), CALL(cuMemcpyHtoD, inner, &x, sizeof x);
    if (given("pinned_output")) y = pin(ones);
    if (given("caching")) {
        enum { NORMAL, STREAMING, PERSISTING };
        sw_attribute policy = {.value.window = {x, BYTES, 1, PERSISTING, STREAMING}};
        CALL(cuCtxSetLimit, SW_CU_LIMIT_PERSISTING_L2_CACHE_SIZE, (size_t)1 << 20);
        CALL(cuStreamSetAttribute, stream, SW_CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, &policy.value);
    }
    size_t bytes;
    CALL(cuModuleGetGlobal, &variable, &bytes, module, "factor");
    CALL(cuMemcpyHtoD, variable, &(float){3}, sizeof(float));
}

static void launch_scale(unsigned blocks, sw_address *from, sw_address *to) {
    static void *function;
    if (!function) CALL(cuModuleGetFunction, &function, module, "scale");
    ((unsigned (*)())find("cuLaunchKernel", 0))(function, blocks, 1, 1, 256, 1, 1, 0, NULL, (void *[]){&(int){N}, from, to}, NULL);
}

static void *in_a_thread(void *word) {
    float value;
    CALL(cuCtxSetCurrent, context);
    if (!strcmp(word, "capturing")) CALL(cuStreamBeginCapture, stream, 1);
    if (!strcmp(word, "copying")) CALL(cuMemcpyDtoH, &value, x, sizeof value);
    if (!strcmp(word, "workers")) launch_scale(N / 256, &x, &y);
    return NULL;
}

static pthread_t copier;

static void launch_on_both_gpus(void) {
    static float zeros[N];
    void *contexts[2] = {context};
    CALL(cuDevicePrimaryCtxRetain, &contexts[1], 1);
    CALL(cuCtxSetCurrent, contexts[1]);
    sw_address from[] = {x, upload(zeros, BYTES)}, to[] = {y, upload(zeros, BYTES)};
    for (int i = 0; i < 30; i++) {
        for (int gpu = 0; gpu < 2; gpu++) CALL(cuCtxSetCurrent, contexts[gpu]), launch_scale(N / 256, &from[gpu], &to[gpu]);
        CALL(cuCtxSetCurrent, context);
        CALL(cuStreamSynchronize, NULL);
    }
}

static void share(const char *how) {
    struct { sw_address words[8]; } opened = {{y}};
    sw_address result[8];
    if (!strcmp(how, "ipc_export")) CALL(cuIpcGetMemHandle, result, y);
    if (!strcmp(how, "ipc_import")) CALL(cuIpcOpenMemHandle, result, opened, 1);
    if (!strcmp(how, "pool_export")) CALL(cuMemPoolExportPointer, result, y);
    if (!strcmp(how, "pool_import")) CALL(cuMemPoolImportPointer, result, NULL, &opened);
    if (!strcmp(how, "external")) CALL(cuExternalMemoryGetMappedBuffer, result, &opened, NULL);
    if (!strcmp(how, "handle_export")) CALL(cuMemExportToShareableHandle, result, y + 1, 1, 0ULL);
    if (!strcmp(how, "handle_import")) CALL(cuMemImportFromShareableHandle, result, &opened, 1);
    if (!strcmp(how, "another_handle")) CALL(cuMemExportToShareableHandle, result, outer + 1, 1, 0ULL);
}

// It is 0 for a word that is none of these steps.
static int take_step(char *word) {
    static void *frame;
    pthread_t other;
    if (!strcmp(word, "empty")) {
        launch_scale(0, &x, &y);
    } else if (!strncmp(word, "empty=", 6)) {
        void *function;
        CALL(cuModuleGetFunction, &function, module, word + 6);
        ((unsigned (*)())find("cuLaunchKernel", 0))(function, 0, 1, 1, 256, 1, 1, 0, NULL, (void *[]){&(int){0}, &x, &y}, NULL);
    } else if (!strcmp(word, "frame")) {
        if (!frame) CALL(cuMemHostAlloc, &frame, (size_t)BYTES, 0);
        CALL(cuMemcpyDtoHAsync, frame, y, (size_t)BYTES, stream);
    } else if (!strncmp(word, "share=", 6)) {
        share(word + 6);
    } else if (!strcmp(word, "copying")) {
        pthread_create(&copier, NULL, in_a_thread, word), usleep(200000);
    } else if (!strcmp(word, "copied")) {
        pthread_join(copier, NULL);
    } else if (!strcmp(word, "capturing") || !strcmp(word, "workers")) {
        for (int i = 0; i < (*word == 'w' ? 30 : 1); i++) pthread_create(&other, NULL, in_a_thread, word), pthread_join(other, NULL);
    } else if (!strcmp(word, "both_gpus")) {
        launch_on_both_gpus();
    } else {
        return 0;
    }
    return 1;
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
        } else if (!strcmp(*word, "graph") || !strcmp(*word, "edited") || !strcmp(*word, "opaque")) {
            launch_graph(word + 1, *word), word += 2;
        } else if (strstr(" gpu1 managed pinned pinned_output few caching prefers_shared ex cooperative ptsz threads small narrower narrowest large batch fitted together seeded async unread log ", *word)) {
        } else if (!strncmp(*word, "text=", 5) || take_step(*word)) {
        } else if (given("threads")) {
            pthread_create(&other, NULL, launch, *word), launch(*word), pthread_join(other, NULL);
        } else {
            launch_from_a_line(*word);
        }
    }
    static float pageable[N];
    float *output = pageable;
    double sum = 0;
    if (given("async")) {
        CALL(cuMemHostAlloc, &output, (size_t)BYTES, 0);
        CALL(cuMemcpyDtoHAsync, output, y, (size_t)BYTES, stream);
    }
    CALL(cuCtxSynchronize);
    if (!given("async") && !given("unread")) CALL(cuMemcpyDtoH, output, y, (size_t)BYTES);
    for (int i = 0; i < N; i++) sum += output[i];
    printf("sum %.1f\n", sum);
    if (given("log")) fprintf(fopen("log", "a"), "sum %.1f\n", sum);
    return 0;
}
