// Answers one case a line with NVIDIA's calculator: the blocks per SM, then the blocks that
// warps, block slots, registers, shared memory and barriers each allow. "unknown" if it does not know the GPU.
#include <cstdio>
#include <cuda_occupancy.h>

int main() {
    cudaOccDeviceProp gpu;
    cudaOccFuncAttributes kernel;
    cudaOccDeviceState state;
    gpu.warpSize = 32;
    gpu.numSms = 1;
    gpu.maxThreadsPerBlock = kernel.maxThreadsPerBlock = 1024;
    gpu.sharedMemPerBlock = 48 * 1024;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    int block;
    while (scanf("%d %d %d %d %d %zu %zu %zu %d %zu %zu %d %d", &gpu.computeMajor, &gpu.computeMinor,
                 &gpu.maxThreadsPerMultiprocessor, &gpu.regsPerMultiprocessor, &gpu.regsPerBlock,
                 &gpu.sharedMemPerMultiprocessor, &gpu.sharedMemPerBlockOptin, &gpu.reservedSharedMemPerBlock,
                 &kernel.numRegs, &kernel.sharedSizeBytes, &kernel.maxDynamicSharedSizeBytes,
                 &kernel.numBlockBarriers, &block) == 13) {
        cudaOccResult r;
        switch (cudaOccMaxActiveBlocksPerMultiprocessor(&r, &gpu, &kernel, &state, block, kernel.maxDynamicSharedSizeBytes)) {
        case CUDA_OCC_SUCCESS:
            printf("%d %d %d %d %d %d\n", r.activeBlocksPerMultiprocessor, r.blockLimitWarps, r.blockLimitBlocks,
                   r.blockLimitRegs, r.blockLimitSharedMem, r.blockLimitBarriers);
            break;
        case CUDA_OCC_ERROR_UNKNOWN_DEVICE:
            puts("unknown");
            break;
        default:
            puts("invalid");
        }
    }
}
