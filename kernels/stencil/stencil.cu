// A five-point average over an image, one pixel a thread. At the edges the nearest pixel stands in.
extern "C" __global__ void stencil(int width, int height, const float *__restrict__ in, float *__restrict__ out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int i = y * width + x;
    float across = in[i - (x > 0)] + in[i + (x < width - 1)];
    float down = in[y > 0 ? i - width : i] + in[y < height - 1 ? i + width : i];
    out[i] = 0.2f * (in[i] + across + down);
}
