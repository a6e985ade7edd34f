// A program whose block of 32 is far too small. All the while a second process adds to a counter at the end of the same allocation.
#include <sys/wait.h>
#include <unistd.h>

#include "../programs/program.h"

const int N = 1 << 23, ADDITIONS = 50;

__global__ void relax(float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = 0.5f * x[i] + 1;
}

__global__ void add(float *counter) { *counter += 1; }

int main() {
    int channel[2];
    cudaIpcMemHandle_t handle;
    float *x, counter;
    if (pipe(channel)) return 1;
    if (!fork()) {
        if (read(channel[0], &handle, sizeof handle) != sizeof handle || cudaIpcOpenMemHandle((void **)&x, handle, cudaIpcMemLazyEnablePeerAccess)) return 1;
        for (int i = 0; i < ADDITIONS; i++) add<<<1, 1>>>(x + N);
        return cudaDeviceSynchronize();
    }
    x = filled<float>(N + 1, [](size_t i) { return i < N ? noise(i) : 0; });
    if (cudaIpcGetMemHandle(&handle, x) || write(channel[1], &handle, sizeof handle) != sizeof handle) return 1;
    for (int step = 0; step < 40; step++) relax<<<N / 32, 32>>>(x, N);
    wait(NULL);
    cudaMemcpy(&counter, x + N, sizeof counter, cudaMemcpyDeviceToHost);
    printf("lost %.0f additions\n", ADDITIONS - counter);
}
