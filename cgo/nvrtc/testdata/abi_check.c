// Compiles only if abi.h agrees with NVIDIA's nvrtc.h.
#include <nvrtc.h>

#include "../abi.h"

#define CHECK(name, parameters, arguments) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(&name), unsigned(*) parameters), "prototype of " #name);
SW_NVRTC_FUNCTIONS(CHECK)

_Static_assert(+SW_NVRTC_ERROR_INVALID_OPTION == NVRTC_ERROR_INVALID_OPTION && +SW_NVRTC_ERROR_COMPILATION == NVRTC_ERROR_COMPILATION, "codes");
