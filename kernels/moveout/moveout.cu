// Seismic moveout and stack. Each job tries one velocity: it shifts every trace of a gather
// by that velocity's moveout, and sums the traces and their squares at each sample.
// A row has `samples` values, of which `width`, from `offset` on, are stacked; the rest is room for the shifts.
extern "C" __global__ void moveout(int threads, int jobs, int width, int offset, int samples, int fold,
                                   const float *__restrict__ traces, const int *__restrict__ shift,
                                   float *__restrict__ stack, float *__restrict__ power) {
    unsigned g = blockIdx.x * blockDim.x + threadIdx.x;
    if (g >= (unsigned)threads) return;
    int j = g / width, t = g % width + offset;
    float sum = 0, squares = 0;
    for (int k = 0; k < fold; k++) {
        float v = traces[k * samples + t + shift[j * fold + k]];
        sum += v;
        squares += v * v;
    }
    long long out = (long long)j * samples + t;
    stack[out] = sum;
    power[out] = squares;
}

// Fills `shift` with the hyperbola sqrt(t0^2 + (distance / velocity)^2) - t0, in samples of 2 ms.
// The reflector is at t0 = 2 s, the furthest receiver at 3 km, and the jobs try 1500 to 4500 m/s,
// so no shift exceeds 414. Whole numbers under the root let the CPU reference get the same shifts.
extern "C" __global__ void moveout_shifts(int threads, int jobs, int width, int offset, int samples, int fold,
                                          const float *traces, int *shift, float *stack, float *power) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= (long long)jobs * fold) return;
    long long t0 = 1000, metres = 3000 * (i % fold + 1) / fold, velocity = 1500 + 3000 * (i / fold) / jobs;
    long long travel = 500 * metres / velocity;
    shift[i] = (int)sqrt((double)(t0 * t0 + travel * travel)) - (int)t0;
}
