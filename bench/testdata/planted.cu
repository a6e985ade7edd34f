// SAXPY with a different fault planted at each of several block sizes.
static __device__ void spin(unsigned long long nanoseconds) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < nanoseconds);
}

extern "C" __global__ void __launch_bounds__(512) planted(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float result = a * x[i] + y[i];
    if (blockDim.x == 64 && i == n / 3) result += 0.001f;           // one wrong element
    if (blockDim.x == 96 && i == n / 2) return;                     // one element left unwritten
    if (blockDim.x == 160 && i == 0) *(volatile float *)8 = 0;      // an illegal address
    if (blockDim.x == 192 && i == 0) spin(4000000000ULL);           // a hang, which ends by itself
    if (blockDim.x == 224 && i == 0) spin(1000000000ULL);           // right, but takes a second
    y[i] = result;
}
