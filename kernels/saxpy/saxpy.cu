// y = a*x + y, one element a thread, as the textbooks write it.
extern "C" __global__ void saxpy(int n, float a, const float *x, float *y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < (unsigned)n) y[i] = a * x[i] + y[i];
}
