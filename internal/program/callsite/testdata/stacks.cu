// Stands in for the runtime's launch, and prints each launch's return addresses as the file counts them.
#include <dlfcn.h>
#include <execinfo.h>

#include <cstdio>

extern "C" cudaError_t __wrap_cudaLaunchKernel(const void *, dim3, dim3, void **, size_t, cudaStream_t) {
    void *stack[32];
    Dl_info own, other;
    dladdr((void *)__wrap_cudaLaunchKernel, &own);
    for (int i = 1, depth = backtrace(stack, 32); i < depth; i++)
        if (dladdr(stack[i], &other) && other.dli_fbase == own.dli_fbase) printf("%td ", (char *)stack[i] - (char *)own.dli_fbase);
    puts("");
    return cudaSuccess;
}
extern "C" unsigned __wrap___cudaPushCallConfiguration(dim3, dim3, size_t, cudaStream_t) { return 0; }
extern "C" cudaError_t __wrap___cudaPopCallConfiguration(dim3 *, dim3 *, size_t *, void *) { return cudaSuccess; }

__global__ void step(int) {}

__attribute__((noinline)) void last_statement(int n) {
    step<<<n, 32>>>(n);  // tail
}

template <class Kernel> static inline void for_each(Kernel kernel, int n) {
    kernel<<<n, 32>>>(n);  // wrapper
}

namespace host {
__attribute__((noinline)) int step(int n) {
    ::step<<<n, 32>>>(n);  // namesake
    return n;
}
}

__attribute__((noinline)) void step(int n, int block) {
    step<<<n, block>>>(n);  // overload
}

int main(int n, char **) {
    step<<<n, 32>>>(n);  // plain
    last_statement(n);  // calls the tail
    for_each((void (*)(int))step, n);  // calls the wrapper
    host::step(n);  // calls the namesake
    step(n, 32);  // calls the overload
    return 0;
}
