// A stand-in for the CUDA driver, with two GPUs. Work runs at once, on the CPU; events read a made-up clock.
//
// Each variable is a list of KEY:VALUE, separated by commas. A block size is the key unless it says otherwise.
//   STANDIN_FAIL         symbol:code, that the call returns
//   STANDIN_FAIL_ONCE    symbol:n, whose nth call in a process returns STANDIN_SET's code, and with 700 every later call too
//   STANDIN_TIME         microseconds that a launch takes; otherwise 100 + |block - 256| / 8. Fewer resident blocks
//                        lengthen it in proportion, and a register cap by a quarter
//   STANDIN_SMALL_TIME   the same, for launches of at most STANDIN_SET's small_threads
//   STANDIN_WRONG        index of an output element to spoil
//   STANDIN_VARY         index of an output element that gets another value from each launch
//   STANDIN_LEAVE        index of an output element to leave unwritten
//   STANDIN_OVERREAD     threads that the copy that checks addresses finds reading outside the first array
//   STANDIN_FAULT        which unpadded launch of that size, and each later one in the process, hits an illegal address
//   STANDIN_HANG, STANDIN_CRASH    likewise: it hangs for 20 s, or kills the process
//   STANDIN_BLOCKS_PER_SM    the occupancy call's answer
//   STANDIN_SET          version, registers, largest_block, free_bytes, l2_bytes, integrated: what the driver reports
//                        blocking:1 makes each launch wait for the stream, as a profiler does
//                        sag_from, sag_to: the launches of the workload, by number, that run at 1500 MHz, not 2000
//                        dispatch_us: the time to start a block; waves:1 makes a launch's time that of one wave
//                        idle_grid, wrong_grid: launches of this many blocks write nothing, or spoil the first element
//                        best_grid: the fastest count of blocks, as for a kernel that strides; half as many take twice as long
//                        narrow: the factor on the time of a 2D block that is less than a warp wide
//                        fault_resident: launches with this many blocks an SM hit an illegal address
//                        ignore_carve_out:1 gives launches all the shared memory, whatever the occupancy call said
//                        probe_registers: the instrumented copy's, unless capped; probe_error: its code from the compiler
//                        probe_fault:1 makes it hit an illegal address, and probe_fault_at only at this block size
//                        counting_error, counting_fault_at: likewise for the counting copy
//                        bounds_error: likewise for the copy that checks addresses; unguarded:1 makes it count each thread beyond the first argument
//                        uneven_sectors:1 makes the counting copy's warps in block b touch b * b % 97 more sectors
//                        ceiling_us: the time of one round of a kernel that measures a ceiling; ceiling_gate_error: the gate's code from then on
//                        stack_bytes: the stack that a launch of the workload leaves each thread with
//                        taken:1 puts every reservation elsewhere than it is asked for
//                        no_virtual_memory:1 makes it a GPU that cannot reserve addresses
//                        tick: the step of the events, in microseconds. Each pair meets it at a random phase,
//                        or with locked_phase:1 at the one that follows from a clock reading's ending on a tick
//                        second_us: how much longer the second sample behind a gate takes
//                        wander:1 moves the clock between 1925 and 2000 MHz as time passes; preempt_every: one launch in so many waits 300 us
//                        copy_waits:1 holds each copy to the host until the first launch, as a collective would
//                        cubin_error: what loading a cubin returns
//                        trace:1 logs every call
//   STANDIN_WATTS        the power drawn, for the stand-in NVML's energy counter; otherwise 200, and 50 with no workload
// STANDIN_GPU is pascal, geforce or integrated, for the limits and habits in gpus.h. Otherwise they are Hopper's.
// STANDIN_AWAIT names a file that cuInit waits for, up to a minute.
// STANDIN_LOG names a file that gets a line for each launch, gate, event, context, module and allocation, and for the end of a hang.
#define _GNU_SOURCE
#include <elf.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "abi.h"
#include "device.h"
#include "gpus.h"

#define DECLARE(name, parameters, arguments) sw_result name parameters;
SW_FUNCTIONS(DECLARE)

enum { INVALID_VALUE = 1, INVALID_CONTEXT = 201, INVALID_HANDLE = 400, SMS = 2, FLOOR_US = 2, EVENTS_US = 1, HOST_LATENCY_US = 7 };

struct CUctx_st { int device, is_green; };
struct CUstream_st { sw_context context; sw_window window; };
struct CUevent_st { double us, since_reading_us; sw_context context; };

static __thread sw_context current;
static double now_us, reading_us;
static int gate_error;
static long launches, launches_of[1025];
static int hung, gated, events_behind_gate;
static size_t limits[] = {[SW_CU_LIMIT_STACK_SIZE] = 1024, [SW_CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20, [SW_CU_LIMIT_PERSISTING_L2_CACHE_SIZE] = 0};
static volatile uint32_t *gate;
static uint32_t gate_value;

static double find(const char *list, const char *key, double otherwise) {
    size_t length = strlen(key);
    for (const char *at = list; at; at = strchr(at, ',')) {
        at += *at == ',';
        if (!strncmp(at, key, length) && at[length] == ':') return atof(at + length + 1);
    }
    return otherwise;
}

static double lookup(const char *variable, const char *key, double otherwise) { return find(getenv(variable), key, otherwise); }

static double for_block(const char *variable, unsigned block, double otherwise) {
    char key[16];
    sprintf(key, "%u", block);
    return lookup(variable, key, otherwise);
}

static double setting(const char *key, double otherwise) { return lookup("STANDIN_SET", key, find(this_gpu()->habits, key, otherwise)); }

static void note(const char *format, ...) {
    static FILE *file;
    if (!file) {
        const char *log = getenv("STANDIN_LOG");
        if (!log || !(file = fopen(log, "a"))) return;
    }
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fflush(file);
}

static double clock_mhz(void) {
    if (launches >= setting("sag_from", 1e18) && launches < setting("sag_to", 1e18)) return 1500;
    double s = wall_seconds();
    return setting("wander", 0) ? 2000 - 15 * round(2.5 + 1.5 * sin(s / 0.37) + sin(s / 0.031)) : 2000;
}

static void run_clock(void **p) { *(float *)POINTER(0) = clock_mhz(), reading_us = now_us; }
static void run_spin(void **p) { now_us += U64(0) / clock_mhz(); }

static double random_share(void) {
    static int seeded;
    if (!seeded++) srand48(wall_seconds() * 1e9);
    return drand48();
}

static sw_result enter(const char *symbol, long nth) {
    static pid_t thread;
    if (thread != gettid()) note("thread %d\n", thread = gettid());
    if (setting("trace", 0)) note("call %s %ld\n", symbol, nth);
    if (nth != lookup("STANDIN_FAIL_ONCE", symbol, 0)) return lookup("STANDIN_FAIL", symbol, 0);
    note("failed %s\n", symbol);
    sw_result code = setting("code", SW_CUDA_ERROR_UNKNOWN);
    return code == SW_CUDA_ERROR_ILLEGAL_ADDRESS ? sticky = code : code;
}

// The real driver keeps these names for their 32-bit forms.
void cuMemAlloc(void) { abort(); }
void cuMemGetInfo(void) { abort(); }
void cuDeviceTotalMem(void) { abort(); }

#define ENTER { static long calls; sw_result code = enter(__func__, ++calls); if (code) return code; }
#define ENTER_CONTEXT ENTER if (!current) return INVALID_CONTEXT; if (sticky) return sticky;

sw_result cuDriverGetVersion(int *version) { ENTER *version = setting("version", 12040); return 0; }
sw_result cuInit(unsigned flags) {
    ENTER
    const char *awaited = getenv("STANDIN_AWAIT");
    for (int ms = 0; awaited && access(awaited, F_OK); ms++)
        if (usleep(1000), ms == 60000) return INVALID_VALUE;
    return 0;
}

sw_result cuGetErrorName(sw_result code, const char **name) {
#define NAME(constant, value) if (code == value && !strncmp(#constant, "CUDA_ERROR", 10)) return *name = #constant, 0;
    SW_CONSTANTS(NAME)
    return INVALID_VALUE;
}
sw_result cuGetErrorString(sw_result code, const char **text) { *text = "as the stand-in was told"; return 0; }

sw_result cuDeviceGetCount(int *count) { ENTER *count = 2; return 0; }
sw_result cuDeviceGet(int *device, int index) { ENTER *device = index; return 0; }
sw_result cuDeviceGetName(char *name, int size, int device) { ENTER snprintf(name, size, "Stand-in %s %d", this_gpu()->name, device); return 0; }
sw_result cuDeviceGetUuid_v2(sw_uuid uuid, int device) { ENTER memset(uuid, device ? 0xbb : 0xaa, 16); return 0; }
sw_result cuDeviceTotalMem_v2(size_t *bytes, int device) { ENTER *bytes = 1 << 30; return 0; }

sw_result cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
    ENTER
#define ATTRIBUTE(name, answer) if (attribute == SW_CU_DEVICE_ATTRIBUTE_##name) return *value = answer, 0;
    ATTRIBUTE(MAX_THREADS_PER_BLOCK, 1024)
    ATTRIBUTE(MAX_REGISTERS_PER_BLOCK, 65536)
    ATTRIBUTE(MULTIPROCESSOR_COUNT, SMS)
    ATTRIBUTE(INTEGRATED, setting("integrated", 0))
    ATTRIBUTE(HOST_NUMA_ID, -1)
    ATTRIBUTE(MEMORY_CLOCK_RATE, 1000000)
    ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH, 32)
    ATTRIBUTE(L2_CACHE_SIZE, setting("l2_bytes", 4096))
    ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR, 32 * this_gpu()->warps)
    ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR, this_gpu()->arch / 10)
    ATTRIBUTE(COMPUTE_CAPABILITY_MINOR, this_gpu()->arch % 10)
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, this_gpu()->shared_kb << 10)
    ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR, 65536)
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, this_gpu()->block_shared_kb << 10)
    ATTRIBUTE(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, !setting("no_virtual_memory", 0))
    ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR, this_gpu()->blocks)
    ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK, this_gpu()->reserved_bytes)
    return INVALID_VALUE;
}

sw_result cuDevicePrimaryCtxRetain(sw_context *context, int device) {
    ENTER
    note("context %d %d\n", device, getpid());
    static struct CUctx_st contexts[] = {{0}, {1}};
    *context = &contexts[device];
    return 0;
}
sw_result cuDevicePrimaryCtxRelease_v2(int device) { ENTER note("release\n"); return 0; }
sw_result cuCtxSetCurrent(sw_context context) { ENTER current = context; return 0; }

sw_result cuCtxGetLimit(size_t *value, unsigned limit) { ENTER_CONTEXT *value = limits[limit]; return 0; }

sw_result cuCtxSetLimit(unsigned limit, size_t value) { ENTER_CONTEXT note("limit %u %zu\n", limit, value); limits[limit] = value; return 0; }

#include "modules.h"

sw_result cuMemGetInfo_v2(size_t *available, size_t *total) { ENTER_CONTEXT *available = *total = setting("free_bytes", 1 << 30); return 0; }
#include "memory.h"

sw_result cuMemHostAlloc(void **host, size_t bytes, unsigned flags) { ENTER_CONTEXT *host = (void *)allocate(bytes, HOST_MEMORY); return 0; }
sw_result cuMemHostGetDevicePointer_v2(sw_address *address, void *host, unsigned flags) { ENTER_CONTEXT *address = (sw_address)host; return 0; }
sw_result cuMemFreeHost(void *host) { ENTER_CONTEXT release((sw_address)host); return 0; }
sw_result cuMemcpyHtoD_v2(sw_address to, const void *from, size_t bytes) { ENTER_CONTEXT memcpy((void *)to, from, bytes); return 0; }
sw_result cuMemcpyDtoH_v2(void *to, sw_address from, size_t bytes) {
    ENTER_CONTEXT
    while (!launches && setting("copy_waits", 0)) usleep(1000);
    memcpy(to, (void *)from, bytes);
    return 0;
}

sw_result cuMemcpyDtoDAsync_v2(sw_address to, sw_address from, size_t bytes, sw_stream stream) {
    ENTER_CONTEXT
    memcpy((void *)to, (void *)from, bytes);
    return 0;
}

sw_result cuMemsetD32Async(sw_address to, unsigned value, size_t words, sw_stream stream) {
    ENTER_CONTEXT
    while (words--) ((unsigned *)to)[words] = value;
    return 0;
}

static int gate_is_shut(void) { return gated && (int32_t)(*gate - gate_value) < 0; }
// A sustained run queues its work ahead.
static int queued_ahead;
static double host_latency_us(void) { return gate_is_shut() || queued_ahead ? 0 : HOST_LATENCY_US; }
static void wait_for_gate(void) { while (gate_is_shut()) usleep(100); }

sw_result cuStreamCreate(sw_stream *stream, unsigned flags) { ENTER_CONTEXT (*stream = calloc(1, sizeof **stream))->context = current; return 0; }
// The handles up to 2 are the default streams.
static sw_context context_of(sw_stream stream) { return (uintptr_t)stream > 2 ? stream->context : current; }

sw_result cuStreamSynchronize(sw_stream stream) {
    ENTER_CONTEXT
    wait_for_gate();
    gated = queued_ahead = 0;
    for (int i = 0; hung && i < 2000; i++) usleep(10000);
    if (hung) note("recovered\n");
    return 0;
}

sw_result cuStreamWaitValue32_v2(sw_stream stream, sw_address address, uint32_t value, unsigned flags) {
    ENTER_CONTEXT
    if (gate_error) return gate_error;
    note("gate\n");
    gate = (uint32_t *)address, gate_value = value, gated = 1, events_behind_gate = 0;
    return 0;
}

sw_result cuEventCreate(sw_event *event, unsigned flags) { ENTER_CONTEXT (*event = calloc(1, sizeof **event))->context = current; return 0; }

sw_result cuEventRecord(sw_event event, sw_stream stream) {
    ENTER_CONTEXT
    if (event->context != context_of(stream)) return INVALID_HANDLE;
    note("event\n");
    if (gated && ++events_behind_gate == 4) now_us += setting("second_us", 0);
    *event = (struct CUevent_st){now_us, now_us - reading_us, event->context};
    return 0;
}

sw_result cuEventElapsedTime(float *ms, sw_event start, sw_event end) {
    ENTER
    double us = end->us - start->us, tick = setting("tick", 0);
    if (tick) us = tick * floor((us + (setting("locked_phase", 0) ? fmod(start->since_reading_us, tick) : tick * random_share())) / tick);
    *ms = us / 1000;
    return 0;
}

// Only a sustained run waits for an event. The GPU then draws the mean power of the work since the last wait.
static double microjoules, power_since_us;

sw_result cuEventSynchronize(sw_event event) {
    ENTER_CONTEXT
    if (now_us > power_since_us) *power() = IDLE_WATTS + microjoules / (now_us - power_since_us);
    microjoules = 0, power_since_us = now_us, queued_ahead = 1;
    usleep(200);
    return 0;
}

static int in_graph;

static void run_workload(sw_function function, unsigned grid, unsigned block, unsigned shared, void **p) {
    float *output = POINTER(function->kernel->output);
    long wrong = for_block("STANDIN_WRONG", block, -1), left = for_block("STANDIN_LEAVE", block, -1), nth = function->carve_out < 0 ? ++launches_of[block] : 0;
    memcpy(&marks, strchr((char *)function->module, 0) + 1, sizeof marks);
    if (marks.flaw == 2) sticky = SW_CUDA_ERROR_ILLEGAL_ADDRESS;
    float before = left < 0 ? 0 : output[left];
    if (grid != setting("idle_grid", 0)) run_grid(function->kernel, p);
    if (grid == setting("wrong_grid", 0)) wrong = 0;
    if (wrong >= 0) output[wrong] = isnan(output[wrong]) ? 1 : output[wrong] + 1;
    if (left >= 0) output[left] = before;
    if (getenv("STANDIN_VARY")) output[atoi(getenv("STANDIN_VARY"))] += 1000 * launches;
    if (nth >= for_block("STANDIN_FAULT", block, 1e18)) sticky = SW_CUDA_ERROR_ILLEGAL_ADDRESS;
    if (nth >= for_block("STANDIN_HANG", block, 1e18)) hung = 1;
    if (nth >= for_block("STANDIN_CRASH", block, 1e18)) raise(SIGKILL);
    if (granted(function, block, shared) == setting("fault_resident", 0)) sticky = SW_CUDA_ERROR_ILLEGAL_ADDRESS;
    launches++;
    limits[SW_CU_LIMIT_STACK_SIZE] = setting("stack_bytes", limits[SW_CU_LIMIT_STACK_SIZE]);

    double us = for_block("STANDIN_TIME", block, 100 + fabs(block - 256.0) / 8), resident = granted(function, block, shared);
    if ((double)grid * block <= setting("small_threads", 0)) us = for_block("STANDIN_SMALL_TIME", block, us);
    us *= setting("waves", 0) ? ceil(grid / (SMS * resident)) : by_warps(block) / resident;
    double best_grid = setting("best_grid", 0);
    if (best_grid) us *= grid < best_grid ? best_grid / grid : 1 + log2(grid / best_grid) / 10;
    // A tile is fastest with 512 elements a block, and otherwise the larger the better.
    if (marks.tile) us *= (1 + fabs(log2(marks.tile * block / 512.0)) / 2) * (1 + 1.0 / marks.tile) * (1 + marks.cost / 10.0) / (marks.flaw ? 2 : 1);
    if (blockDim.y > 1 && blockDim.x < 32) us *= setting("narrow", 1);
    us = fmax(us * (function->spills ? 1.25 : 1) * 2000 / clock_mhz(), FLOOR_US + grid * setting("dispatch_us", 0));
    microjoules += (for_block("STANDIN_WATTS", block, 200) - IDLE_WATTS) * (us - in_graph * EVENTS_US);
    now_us += us + (random_share() * setting("preempt_every", 1e18) < 1 ? 300 : 0);
}

static sw_result launch(sw_function function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                        unsigned shared, void **parameters) {
    gridDim = (struct dim3){gx, gy, gz}, blockDim = (struct dim3){bx, by, bz};
    gx *= gy * gz, bx *= by * bz;
    if (gx == 0 || bx == 0 || bx > 1024 || shared > function->allowed_shared) return INVALID_VALUE;
    // Go's collector may move or free what is in its own memory.
    if (parameters && !in_graph && !getenv("LD_PRELOAD") && (labs((char *)parameters - (char *)&gx) > 1 << 20 || labs((char *)parameters[0] - (char *)&gx) > 1 << 20)) note("parameters off the C stack\n");
    // As with lazy loading, a function's first launch waits for the stream too.
    if (setting("blocking", 0) || !function->launched) wait_for_gate();
    function->launched = 1;

    note("%s %s %u %u\n", function->probe ? "probe" : function->counting ? "count" : function->bounds ? "bounds" : "launch", function->kernel->name, gx, bx);
    now_us += in_graph ? -EVENTS_US : host_latency_us();
    if (function->probe) {
        run_probe(function, gx, bx, shared);
    } else if (function->counting) {
        run_counting(gx, bx);
    } else if (function->bounds) {
        sweep_bounds.targets[1].reads = for_block("STANDIN_OVERREAD", bx, setting("unguarded", 0) ? fmax(0, (double)gx * bx - *(int *)parameters[0]) : 0);
    } else if (!strncmp(function->kernel->name, "ceiling_", 8)) {
        now_us += *(unsigned *)parameters[2] * setting("ceiling_us", 1);
        gate_error = setting("ceiling_gate_error", 0);
    } else if (function->kernel->output) {
        run_workload(function, gx, bx, shared, parameters);
    } else {
        run_grid(function->kernel, parameters);
        now_us += FLOOR_US + (gx > 1) * gx * setting("dispatch_us", 0);
    }
    return 0;
}

#include "programs.h"
