// Uses of cooperative groups that read all three indices, whatever their grid is.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void no_sync(float *y) { atomicAdd(y + cg::this_grid().thread_rank(), 1); }

__global__ void grid_rank(float *y) {
    y[cg::this_grid().thread_rank()] = 1;
    cg::this_grid().sync();
}

__global__ void block_rank(float *y) {
    y[blockIdx.x * blockDim.x + cg::this_thread_block().thread_rank()] = 1;
    cg::this_grid().sync();
}

__global__ void rows(float *y) {
    y[(blockIdx.y * blockDim.y + threadIdx.y) * 64 + blockIdx.x * blockDim.x + threadIdx.x] = 1;
    cg::this_grid().sync();
}

__global__ void planes(float *y) {
    y[((blockIdx.z * blockDim.z + threadIdx.z) * 64 + blockIdx.y * blockDim.y + threadIdx.y) * 64 + blockIdx.x * blockDim.x + threadIdx.x] = 1;
    cg::this_grid().sync();
}
