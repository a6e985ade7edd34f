// A stand-in for an old NVML: it has the throttle call's former name.
// STANDIN_NVML is "broken" (init fails), "mig" (UUIDs start with MIG-, and queries are not supported)
// "shared" (another process is on the GPU), "535" (a driver whose list of processes overruns its buffer),
// "stuck" (the energy counter never moves), "lossy" (it misses 40% of the energy) or "capped" (it tells a power limit, of 300 W).
// STANDIN_NVML_MAJOR is the compute capability, which is otherwise not supported.
#include "gpus.h"

enum { NOT_SUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7, DRIVER_NOT_LOADED = 9 };

static int is(const char *mode) { return getenv("STANDIN_NVML") && !strcmp(getenv("STANDIN_NVML"), mode); }

// In the opposite order to the CUDA stand-in's, so that matching by index would read the wrong one.
static struct gpu { const char *uuid; unsigned celsius; } gpus[] = {
    {"bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb", 61}, {"aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa", 40},
};

int nvmlInit_v2(void) { return is("broken") || !strcmp(this_gpu()->name, "integrated") ? DRIVER_NOT_LOADED : 0; }
const char *nvmlErrorString(int code) { return "as the stand-in was told"; }
int nvmlSystemGetDriverVersion(char *version, unsigned size) { strcpy(version, is("535") ? "535.86.10" : "550.0"); return 0; }

int nvmlDeviceGetHandleByUUID(const char *uuid, struct gpu **gpu) {
    for (int i = 0; i < 2; i++)
        if (!strncmp(uuid, is("mig") ? "MIG-" : "GPU-", 4) && !strcmp(uuid + 4, gpus[i].uuid)) return *gpu = &gpus[i], 0;
    return NOT_FOUND;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **gpu) { return *gpu = &gpus[index], 0; }

int nvmlDeviceGetCudaComputeCapability(struct gpu *gpu, int *major, int *minor) {
    const char *told = getenv("STANDIN_NVML_MAJOR");
    return told ? (*major = atoi(told), *minor = 0) : NOT_SUPPORTED;
}

#define ANSWER(value) { if (is("mig")) return NOT_SUPPORTED; *answer = value; return 0; }
int nvmlDeviceGetClockInfo(struct gpu *gpu, int kind, unsigned *answer) ANSWER(kind == 1 ? 2000 : 1000)
int nvmlDeviceGetPowerUsage(struct gpu *gpu, unsigned *answer) ANSWER(1000 * (*power() ?: 123.5))
int nvmlDeviceGetEnforcedPowerLimit(struct gpu *gpu, unsigned *answer) { return is("capped") ? *answer = 300000, 0 : NOT_SUPPORTED; }
int nvmlDeviceGetTemperature(struct gpu *gpu, int sensor, unsigned *answer) ANSWER(gpu->celsius)
int nvmlDeviceGetCurrentClocksThrottleReasons(struct gpu *gpu, unsigned long long *answer) ANSWER(1 | 4)

// The counter moves every 100 ms, to what had been used by then.
int nvmlDeviceGetTotalEnergyConsumption(struct gpu *gpu, unsigned long long *answer) {
    static double joules = 1000, shown, since;
    double now = wall_seconds(), step = (long)(10 * now) / 10.0, watts = (*power() ?: IDLE_WATTS) * (is("lossy") ? 0.6 : 1);
    if (this_gpu()->arch < 70) return NOT_SUPPORTED;
    if (since && since < step && !is("stuck")) shown = joules + watts * (step - since);
    joules += since ? watts * (now - since) : 0, since = now;
    ANSWER(1000 * shown)
}

static int list_processes(unsigned *count, unsigned running) {
    if (is("mig")) return NOT_SUPPORTED;
    if (is("535")) abort();
    unsigned room = *count;
    *count = running;
    return room < *count ? TOO_SMALL : 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(struct gpu *gpu, unsigned *count, void *processes) { return list_processes(count, is("shared") ? 2 : 1); }

int nvmlDeviceGetGraphicsRunningProcesses_v3(struct gpu *gpu, unsigned *count, void *processes) {
    return list_processes(count, !strcmp(this_gpu()->name, "geforce") ? 2 : 0);
}
