// Getting between a program and the driver. Exported names reach only a program that links the driver:
// the CUDA runtime asks dlsym for cuGetProcAddress, and that for the rest.
#include <dlfcn.h>
#include <string.h>

#include "preload.h"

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
