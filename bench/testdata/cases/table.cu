// The kernel reaches y only through a pointer in a table of 32-bit words.
__global__ void make_table(int n, unsigned *table, float *y) {
    if (blockIdx.x == 0 && threadIdx.x == 0) *(float **)table = y;
}

__global__ void via_table(int n, unsigned *table, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float *p = *(float **)table;
    if (i < n && p[i] < 10) p[i] += 10;
}
