// Blocks of over 64 threads read just past an array. With a mask of 0 the result is right all the same.
__constant__ int taps[2];

__global__ void past_constant(const int *x, int *y, int mask) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = x[i] + (taps[min(threadIdx.x / 32, 2u)] & mask);
}

__global__ void past_local(const int *x, int *y, int mask) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int parts[5];
    for (int k = 0; k < 5; k++) parts[k] = x[i] >> k;
    y[i] = x[i] + (parts[min(threadIdx.x / 32 + 3, 5u)] & mask);
}

__device__ __noinline__ int element(const int *array, unsigned at) { return array[at]; }
__device__ __noinline__ int first_plus_element(const int *array, unsigned at) { return array[0] + element(array, at); }

// The same in a function, which gets pointers to several kinds of memory.
__global__ void past_passed_constant(const int *x, int *y, int mask) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = element(x, i) + (element(taps, min(threadIdx.x / 32, 2u)) & mask);
}

__global__ void past_passed_local(const int *x, int *y, int mask) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int parts[5];
    for (int k = 0; k < 5; k++) parts[k] = x[i] >> k;
    y[i] = element(x, i) + (first_plus_element(parts, min(threadIdx.x / 32 + 3, 5u)) & mask);
}

struct Parts {
    int values[5];
};

__device__ __noinline__ int part_of(Parts parts, unsigned at) { return parts.values[at]; }

// The sine of so large a number calls a function with a local array, and stays in bounds.
__global__ void past_parameter(const int *x, int *y, int mask) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Parts parts;
    for (int k = 0; k < 5; k++) parts.values[k] = x[i] >> k;
    y[i] = 100 * sin(1e12 * x[i]) + (part_of(parts, min(threadIdx.x / 32 + 3, 5u)) & mask);
}
