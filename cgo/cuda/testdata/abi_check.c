// Compiles only if every prototype and constant in abi.h agrees with NVIDIA's cuda.h.
#include <cuda.h>

#include "abi.h"

#define EXPANDED(name) #name

#define CHECK_FUNCTION(name, parameters, arguments) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(&name), sw_result(*) parameters), "prototype of " #name); \
    _Static_assert(sizeof(#name) == sizeof(EXPANDED(name)), "cuda.h has a newer symbol for " #name);
#if CUDA_VERSION < 13000 // which renames calls, and keeps the old symbols
SW_FUNCTIONS(CHECK_FUNCTION)
#endif

#define CHECK_CONSTANT(name, value) _Static_assert(name == value, "value of " #name);
SW_CONSTANTS(CHECK_CONSTANT)
#if CUDA_VERSION >= 13000
SW_LATER_CONSTANTS(CHECK_CONSTANT)
#endif

_Static_assert(sizeof(CUuuid) == 16, "size of CUuuid");

#define SAME_FIELD(ours, our_field, theirs, their_field) \
    _Static_assert(sizeof(ours) == sizeof(theirs) && offsetof(ours, our_field) == offsetof(theirs, their_field), #theirs "." #their_field)
SAME_FIELD(sw_allocation, device, CUmemAllocationProp, location.id);
SAME_FIELD(sw_access, flags, CUmemAccessDesc, flags);
SAME_FIELD(sw_attribute, value, CUlaunchAttribute, value);
SAME_FIELD(sw_window, on_miss, CUaccessPolicyWindow, missProp);
SAME_FIELD(sw_config, count, CUlaunchConfig, numAttrs);
