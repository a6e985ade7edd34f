// Launches tuned.cu through the header that `sweep choose` made of it, at each size that is named, and checks every element.
#include <cstdio>
#include <cstdlib>
#include <vector>

#define SWEEP_TUNED_SOURCE "tuned.cu"
#include "launch.h"

int main(int argc, char **argv) {
    sweep_gpu gpu = sweep_current_gpu();
    for (int i = 1; i < argc; i++) {
        int n = atoi(argv[i]);
        std::vector<float> values(n, 1);
        float *x, *y, right = 1;
        cudaMalloc(&x, n * sizeof *x), cudaMalloc(&y, n * sizeof *y);
        cudaMemcpy(x, values.data(), n * sizeof *x, cudaMemcpyHostToDevice), cudaMemset(y, 0, n * sizeof *y);
        sweep_tuned_launch_t launch = sweep_tuned_launch(&gpu, n);
        if (sweep_tuned_run(launch, 0, n, x, y) || cudaMemcpy(values.data(), y, n * sizeof *y, cudaMemcpyDeviceToHost)) return 1;
        for (int step = 0; step < 200; step++) right = fmaf(right, 0.99f, 0.25f);
        for (float value : values)
            if (value != right) return 2;
        printf("%s: %d takes %u TILE=%lld\n", gpu.name, n, launch.block.x, launch.tune_TILE);
    }
}
