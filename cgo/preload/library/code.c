// Follows a kernel's handle back to its name, and to the image that it was loaded from.
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "preload.h"

// A module or a library has only its image. A kernel or a function has a name too.
struct known {
    struct known *next;
    const void *handle;
    struct kernel kernel;
};

enum { BUCKETS = 1 << 12, HASHED_END_BYTES = 1 << 20 };
static const uint32_t WRAPPER_MAGIC = 0x466243b1;

// A kernel is also kept under its name's hash, for a graph's nodes, whose handles the program never asked for.
static struct known *buckets[BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct known **place_of(const void *handle) {
    struct known **place = &buckets[hash(0, (const void *)&handle, sizeof handle) % BUCKETS];
    while (*place && (*place)->handle != handle) place = &(*place)->next;
    return place;
}

static struct kernel recall(const void *handle) {
    pthread_mutex_lock(&lock);
    const struct known *found = *place_of(handle);
    struct kernel kernel = found ? found->kernel : (struct kernel){0};
    pthread_mutex_unlock(&lock);
    return kernel;
}

// The driver reuses the handles of what is unloaded, so the latest wins.
static void remember(const void *handle, struct kernel kernel) {
    pthread_mutex_lock(&lock);
    struct known **place = place_of(handle);
    if (!*place) *place = calloc(1, sizeof **place);
    if (*place) (*place)->handle = handle, (*place)->kernel = kernel;
    pthread_mutex_unlock(&lock);
}

static const void *name_key(uint64_t name_hash) { return (const void *)(uintptr_t)(name_hash | 1); }  // no handle is odd

// Of a cubin only what reaches the GPU counts, since the rest can name temporary files. Of a large fatbin, only the ends.
static uint64_t hash_content(const char *data, size_t bytes) {
    if (strncmp(data, ELFMAG, SELFMAG) != 0) {
        size_t end_bytes = bytes > HASHED_END_BYTES ? HASHED_END_BYTES : bytes;
        return hash(hash(bytes, data, end_bytes), data + bytes - end_bytes, end_bytes);
    }
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)data;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(data + header->e_shoff);
    uint64_t sum = 1;
    for (size_t i = 0; i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_PROGBITS && sections[i].sh_flags & SHF_ALLOC) sum = hash(sum, data + sections[i].sh_offset, sections[i].sh_size);
    return sum;
}

// The same PTX is other code under other options.
uint64_t image_hash(struct image *image) {
    size_t option_bytes = image->jit.given ? sizeof image->jit : 0;
    if (!image->content_hash) image->content_hash = hash(hash_content(image->origin, image->bytes), &image->jit, option_bytes) | 1;
    return image->content_hash;
}

static result loaded(result status, void *const *handle, const char *data, const struct jit_options *jit) {
    struct image *image = status ? NULL : calloc(1, sizeof *image);
    if (!image) return status;
    bool from_nvcc = strncmp(data, (const char *)&WRAPPER_MAGIC, sizeof WRAPPER_MAGIC) == 0;
    if (from_nvcc) data = ((const char *const *)data)[1];
    *image = (struct image){.bytes = image_bytes(data), .origin = data};
    if (jit) image->jit = *jit;
    Dl_info file;
    if (from_nvcc && dladdr(data, &file)) {  // a constant, which may be large and never used
        image->data = data;
    } else {  // the program may free it, or load the next through it
        image_hash(image);
        char *copy = pausing_run() ? malloc(image->bytes) : NULL;
        image->data = copy ? memcpy(copy, data, image->bytes) : NULL;
    }
    remember(*handle, (struct kernel){.image = image});
    return status;  // NOLINT(clang-analyzer-unix.Malloc): the image stays for good
}

static result loaded_file(result status, void *const *handle, const char *path, const struct jit_options *jit) {
    struct stat info;
    FILE *file = status || stat(path, &info) ? NULL : fopen(path, "rbe");
    if (!file) return status;
    char *data = calloc((size_t)info.st_size + 1, 1);
    if (data && fread(data, (size_t)info.st_size, 1, file) == 1) loaded(status, handle, data, jit);
    free(data);
    (void)fclose(file);
    return status;
}

// Read them before the call, since the driver answers in some of the values. A target is left out: a capture may move to another GPU.
static struct jit_options shaping_options(unsigned count, const unsigned *options, void *const *values) {
    static const unsigned shaping[] = {
        JIT_MAX_REGISTERS, JIT_THREADS_PER_BLOCK, JIT_OPTIMIZATION_LEVEL, JIT_FALLBACK_STRATEGY, JIT_GENERATE_DEBUG_INFO, JIT_CACHE_MODE,
        JIT_GLOBAL_SYMBOL_COUNT, JIT_POSITION_INDEPENDENT_CODE, JIT_MIN_CTA_PER_SM, JIT_MAX_THREADS_PER_BLOCK, JIT_OVERRIDE_DIRECTIVE_VALUES,
    };
    struct jit_options jit = {0};
    for (unsigned i = 0; options && values && i < count; i++)
        for (size_t k = 0; k < sizeof shaping / sizeof *shaping; k++)
            if (options[i] == shaping[k]) jit.given |= 1ULL << shaping[k], jit.values[shaping[k]] = (uint32_t)(uintptr_t)values[i];
    return jit;
}

result cuModuleLoad(void **module, const char *path) { return loaded_file(REAL(cuModuleLoad, module, path), module, path, NULL); }

result cuModuleLoadData(void **module, const void *image) { return loaded(REAL(cuModuleLoadData, module, image), module, image, NULL); }

result cuModuleLoadFatBinary(void **module, const void *image) {
    return loaded(REAL(cuModuleLoadFatBinary, module, image), module, image, NULL);
}

result cuModuleLoadDataEx(void **module, const void *image, unsigned count, void *options, void **values) {
    struct jit_options kept = shaping_options(count, options, values);
    return loaded(REAL(cuModuleLoadDataEx, module, image, count, options, values), module, image, &kept);
}

result cuLibraryLoadData(void **library, const void *image, void *jit, void **jit_values, unsigned jit_count, void *options, void **values,
                         unsigned count) {
    struct jit_options kept = shaping_options(jit_count, jit, jit_values);
    return loaded(REAL(cuLibraryLoadData, library, image, jit, jit_values, jit_count, options, values, count), library, image, &kept);
}

result cuLibraryLoadFromFile(void **library, const char *path, void *jit, void **jit_values, unsigned jit_count, void *options, void **values,
                             unsigned count) {
    struct jit_options kept = shaping_options(jit_count, jit, jit_values);
    result status = REAL(cuLibraryLoadFromFile, library, path, jit, jit_values, jit_count, options, values, count);
    return loaded_file(status, library, path, &kept);
}

static struct kernel named(const char *name, struct image *image, bool context_free) {
    return (struct kernel){name, hash(1, name, strlen(name)), image, context_free};
}

static result found(result status, void *const *handle, const void *parent, const char *name, bool context_free) {
    if (status) return status;
    struct kernel kernel = named(name, recall(parent).image, context_free);
    const char *kept = recall(name_key(kernel.name_hash)).name;  // a program may ask for a kernel at every launch
    kernel.name = kept ? kept : strdup(name);
    remember(*handle, kernel);
    remember(name_key(kernel.name_hash), kernel);
    return status;  // NOLINT(clang-analyzer-unix.Malloc): the name stays for good
}

result cuModuleGetFunction(void **function, void *module, const char *name) {
    return found(REAL(cuModuleGetFunction, function, module, name), function, module, name, false);
}

result cuLibraryGetKernel(void **kernel, void *library, const char *name) {
    return found(REAL(cuLibraryGetKernel, kernel, library, name), kernel, library, name, true);
}

result cuLibraryGetModule(void **module, void *library) {
    result status = REAL(cuLibraryGetModule, module, library);
    if (!status) remember(*module, recall(library));
    return status;
}

result cuKernelGetFunction(void **function, void *kernel) {
    result status = REAL(cuKernelGetFunction, function, kernel);
    if (status) return status;
    struct kernel same = kernel_of(kernel);
    same.context_free = false;
    remember(*function, same);
    return status;
}

struct kernel kernel_of(void *handle) {
    struct kernel kernel = recall(handle);
    if (kernel.name) return kernel;
    const char *name = NULL;
    void *parent = NULL;
    bool context_free = REAL(cuFuncGetName, &name, handle) != 0;
    if (context_free && REAL(cuKernelGetName, &name, handle)) return named("(a kernel that the driver does not name)", NULL, false);
    (void)(context_free ? REAL(cuKernelGetLibrary, &parent, handle) : REAL(cuFuncGetModule, &parent, handle));
    kernel = named(name, recall(parent).image, context_free);
    if (!kernel.image) kernel.image = recall(name_key(kernel.name_hash)).image;
    return kernel;
}

void *loaded_function(void *handle, const struct kernel *kernel) {
    void *function = handle;
    int registers = 0;
    if (kernel->context_free) (void)REAL(cuKernelGetFunction, &function, handle);
    (void)REAL(cuFuncGetAttribute, &registers, FUNC_ATTRIBUTE_NUM_REGS, function);  // which the driver must load the code to know
    return function;
}
