// Getting between a program and the driver. Exported names reach only a program that links the driver:
// the CUDA runtime asks dlsym for cuGetProcAddress, and that for the rest.
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "preload.h"

typedef void *dlsym_function(void *, const char *);

static dlsym_function *real_dlsym(void) {
    static dlsym_function *_Atomic found;
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"};
    for (size_t i = 0; !found && i < sizeof versions / sizeof *versions; i++) found = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return found;
}

static struct driver driver;
static void *library;

typedef void *dlopen_function(const char *, int);

static dlopen_function *real_dlopen(void) {
    static dlopen_function *_Atomic found;
    if (!found) found = real_dlsym()(RTLD_NEXT, "dlopen");
    return found;
}

// While the driver loads, it may open libraries of its own.
static __thread bool is_opening_driver;

static void *open_driver(void) {
    is_opening_driver = true;
    void *opened = real_dlopen()("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    is_opening_driver = false;
    return opened;
}

static void bind_driver(void) {
    library = open_driver();
    if (!library) return;
#define BIND(name, parameters) driver.name = real_dlsym()(library, #name);
    HOOKS(BIND)
    CALLS(BIND)
    dlerror();  // a name that an old driver lacks is no error of the program's
}

const struct driver *real_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_driver);
    return &driver;
}

void *driver_function(const char *name) {
    real_driver();
    void *function = library ? real_dlsym()(library, name) : NULL;
    if (!function) dlerror();
    return function;
}

// Goes by the address, because cuGetProcAddress takes one name for several versions of a call.
void *hook_for(void *function) {
    const struct driver *real = real_driver();
#define MATCH(name, parameters) \
    if (function && function == (void *)real->name) return (void *)(name);
    HOOKS(MATCH)
    void *passing = function ? passing_hook_for(function) : NULL;
    return passing ? passing : function;
}

static bool is_hooked(const char *symbol) {
    if (strncmp(symbol, "cu", 2) != 0) return false;
#define COMPARE(name, parameters) \
    if (strcmp(symbol, #name) == 0) return true;
    HOOKS(COMPARE)
    return passing_hook_named(symbol) != NULL;
}

// The last call must be a tail call, since glibc takes RTLD_NEXT and RTLD_DEFAULT from its caller's address.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
__attribute__((visibility("default"))) void *dlsym(void *handle, const char *symbol) {
    if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && is_hooked(symbol)) {
        real_driver();  // first, so that dlerror tells of the program's own call
        return hook_for(real_dlsym()(handle, symbol));
    }
    return real_dlsym()(handle, symbol);
}

// The last call must be a tail call here too, since glibc searches its caller's paths.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
__attribute__((visibility("default"))) void *dlopen(const char *path, int flags) {
    if (flags & RTLD_DEEPBIND && !is_opening_driver && open_driver()) redirect_symbols();
    return real_dlopen()(path, flags);
}

result cuGetProcAddress(const char *symbol, void **function, int version, uint64_t flags) {
    result status = REAL(cuGetProcAddress, symbol, function, version, flags);
    if (!status) *function = hook_for(*function);
    return status;
}

result cuGetProcAddress_v2(const char *symbol, void **function, int version, uint64_t flags, unsigned *status) {
    result outcome = REAL(cuGetProcAddress_v2, symbol, function, version, flags, status);
    if (!outcome) *function = hook_for(*function);
    return outcome;
}
