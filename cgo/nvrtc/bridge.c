#define _GNU_SOURCE
#include "bridge.h"

#include <dlfcn.h>
#include <link.h>

#define DEFINE_WRAPPER(name, parameters, arguments) \
    static unsigned(*bound_##name) parameters; \
    unsigned sw_##name parameters { return bound_##name arguments; }
SW_NVRTC_FUNCTIONS(DEFINE_WRAPPER)

const char *sw_nvrtc_open(const char *name) {
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map)) return NULL;
#define BIND(name, parameters, arguments) \
    if (!(bound_##name = dlsym(library, #name))) return NULL;
    SW_NVRTC_FUNCTIONS(BIND)
    return map->l_name;
}
