// Finds the driver's own functions, past the library's hooks.
#include <dlfcn.h>
#include <pthread.h>

#include "preload.h"

dlsym_function *real_dlsym(void) {
    static dlsym_function *_Atomic found;
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"};
    for (size_t i = 0; !found && i < sizeof versions / sizeof *versions; i++) found = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return found;
}

static struct driver driver;
static void *library;

dlopen_function *real_dlopen(void) {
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

bool can_open_driver(void) { return !is_opening_driver && open_driver(); }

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
