// Each of these kernels keeps one unit of the GPU as busy as it can be. A thread does `rounds` times CHAINS operations.
typedef unsigned long long u64;

#define CHAINS 8
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define CEILING(name) extern "C" __global__ void __launch_bounds__(256) ceiling_##name(float *data, unsigned n, unsigned rounds)

// The chains do not wait for each other. n is never 0; the store only keeps the work from being optimised away.
#define ARITHMETIC(name, type, step)                                   \
    CEILING(name) {                                                    \
        type x[CHAINS], sum = 0;                                       \
        for (int i = 0; i < CHAINS; i++) x[i] = THREAD + i;            \
        _Pragma("unroll 16") for (unsigned r = 0; r < rounds; r++)     \
            for (int i = 0; i < CHAINS; i++) step;                     \
        for (int i = 0; i < CHAINS; i++) sum += x[i];                  \
        if (sum == 12345 && n == 0) *data = sum;                       \
    }

ARITHMETIC(fp32, float, x[i] = x[i] * 0.5f + 0.5f)
ARITHMETIC(fp64, double, x[i] = x[i] * 0.5 + 0.5)
ARITHMETIC(integer, unsigned, asm volatile("shf.l.wrap.b32 %0, %0, %1, 3;" : "+r"(x[i]) : "r"(x[(i + 4) % CHAINS])))
ARITHMETIC(special, float, asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(x[i])))

// Each load takes two wavefronts.
CEILING(wavefronts) {
    __shared__ volatile u64 words[256 + CHAINS * 32];
    u64 seen = 0;
#pragma unroll 4
    for (unsigned r = 0; r < rounds; r++)
        for (int i = 0; i < CHAINS; i++) seen |= words[threadIdx.x + 32 * i];
    if (seen == 12345 && n == 0) *data = 1;
}

// n, a power of two, is how many vectors of 16 bytes there are to go round. Their size decides between L2 and DRAM.
CEILING(reads) {
    unsigned seen = 0, at = THREAD;
    for (unsigned r = 0; r < rounds; r++)
        for (int i = 0; i < CHAINS; i++, at += gridDim.x * blockDim.x) {
            uint4 v = __ldcg((uint4 *)data + (at & (n - 1)));
            seen |= v.x | v.y | v.z | v.w;
        }
    if (seen == 12345) *data = 1;
}

// From here on n, a power of two, is how many floats there are to go round. Here each lane asks for another line.
CEILING(requests) {
    float seen = 0;
    for (unsigned r = 0, at = THREAD; r < rounds; r++)
        for (int i = 0; i < CHAINS; i++, at += gridDim.x * blockDim.x) seen += __ldcg(data + (at * 40 & (n - 1)));
    if (seen == -1) *data = 1;
}

CEILING(writes) {
    for (unsigned i = 0, at = THREAD; i < rounds * CHAINS; i++, at += gridDim.x * blockDim.x) __stcg(data + (at & (n - 1)), 1.f);
}

CEILING(atomics) {
    for (unsigned i = 0, at = THREAD; i < rounds * CHAINS; i++, at += gridDim.x * blockDim.x) atomicAdd(data + (at & (n - 1)), 0.f);
}

// One lane of each block adds to the same address.
CEILING(hottest) {
    for (unsigned i = 0; i < rounds * CHAINS && threadIdx.x == 0; i++) atomicAdd(data, 0.f);
}
