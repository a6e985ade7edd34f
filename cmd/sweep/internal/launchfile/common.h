#ifndef SWEEP_LAUNCH_COMMON_1
#define SWEEP_LAUNCH_COMMON_1

#include <math.h>
#include <string.h>

/* A GPU's name and its SMs, as in cudaDeviceProp. */
typedef struct sweep_gpu {
    char name[256];
    int sms;
} sweep_gpu;

#if defined(__CUDACC__) || defined(CUDART_VERSION)
typedef dim3 sweep_dim;

/* It asks the driver, so call it once. If that fails, the name is empty. */
static inline sweep_gpu sweep_current_gpu(void) {
    struct cudaDeviceProp properties;
    sweep_gpu gpu = {"", 1};
    int device;
    if (cudaGetDevice(&device) == cudaSuccess && cudaGetDeviceProperties(&properties, device) == cudaSuccess) {
        memcpy(gpu.name, properties.name, sizeof gpu.name);
        gpu.sms = properties.multiProcessorCount;
    }
    return gpu;
}
#else
typedef struct sweep_dim {
    unsigned x, y, z;
} sweep_dim;
#endif

/* The functions of a spec's formulas. Only sqrt, log2 and a power that is not whole need the math library. */
static inline double sweep_abs(double x) { return x < 0 ? -x : x; }
static inline double sweep_min(double a, double b) { return a < b ? a : b; }
static inline double sweep_max(double a, double b) { return a > b ? a : b; }
static inline double sweep_truncate(double x) { return sweep_abs(x) < 4e18 ? (double)(long long)x : x; }
static inline double sweep_floor(double x) { return sweep_truncate(x) - (sweep_truncate(x) > x); }
static inline double sweep_ceil(double x) { return sweep_truncate(x) + (sweep_truncate(x) < x); }
static inline double sweep_round(double x) { return sweep_truncate(x < 0 ? x - 0.5 : x + 0.5); }
static inline double sweep_remainder(double a, double b) { return a - b * sweep_truncate(a / b); }

static inline double sweep_power_of_two(double x) {
    while (x > 1 && x < 1e300) x /= 2;
    return x == 1;
}

static inline double sweep_whole_power(double x, double exponent) {
    double power = 1;
    for (double left = sweep_min(sweep_abs(exponent), 1100); left > 0; left--) power *= x;
    return exponent < 0 ? 1 / power : power;
}

/* Each returns 0 for a value beyond its limit. */
static inline int sweep_set_dim(sweep_dim *dim, double x, double y, double z) {
    if (!(x > 0 && y > 0 && z > 0 && x <= 2147483647.0 && y <= 65535 && z <= 65535)) return 0;
    dim->x = (unsigned)sweep_ceil(x), dim->y = (unsigned)sweep_ceil(y), dim->z = (unsigned)sweep_ceil(z);
    return 1;
}

static inline int sweep_set_bytes(unsigned *bytes, double value, double most) {
    if (!(value >= 0 && value <= most)) return 0;
    *bytes = (unsigned)sweep_ceil(value);
    return 1;
}

/* Keeps a value that has commas, such as k<half, 2>, as one argument of a macro. */
#define SWEEP_WHOLE(...) __VA_ARGS__

#if defined(__CUDACC__) && defined(__cplusplus)
template <class Launch, class... Parameters, class... Arguments>
static inline cudaError_t sweep_run(void (*kernel)(Parameters...), const Launch &launch, dim3 cluster, bool cooperative, cudaStream_t stream, Arguments... arguments) {
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t config = {};
    config.gridDim = launch.grid, config.blockDim = launch.block, config.dynamicSmemBytes = launch.shared_bytes, config.stream = stream, config.attrs = attributes;
    if (cluster.x * cluster.y * cluster.z > 1) {
        cudaLaunchAttribute &size = attributes[config.numAttrs++];
        size.id = cudaLaunchAttributeClusterDimension, size.val.clusterDim.x = cluster.x, size.val.clusterDim.y = cluster.y, size.val.clusterDim.z = cluster.z;
        if (cluster.x * cluster.y * cluster.z > 8) cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    }
    if (cooperative) attributes[config.numAttrs].id = cudaLaunchAttributeCooperative, attributes[config.numAttrs++].val.cooperative = 1;
    /* Static and dynamic shared memory over 48 KB together must be asked for. */
    cudaFuncAttributes has;
    if (launch.shared_bytes > 0 && cudaFuncGetAttributes(&has, kernel) == cudaSuccess && (unsigned)has.maxDynamicSharedSizeBytes < launch.shared_bytes)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)launch.shared_bytes);
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}
#endif

#endif
