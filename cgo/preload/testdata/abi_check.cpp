// Compiles only if driver.h agrees with NVIDIA's cuda.h. The library's handles are void pointers,
// so a prototype is held to the number and the sizes of its parameters.
#define __CUDA_API_VERSION_INTERNAL  // which declares every version of a call under its own name
#include <cuda.h>

#include <type_traits>
#include <utility>

#define _Alignas alignas
namespace ours {
#include "driver.h"

template <class... P>
constexpr auto sizes(result (*)(P...)) { return std::index_sequence<sizeof(P)...>{}; }
template <class... P>
constexpr auto sizes(CUresult (*)(P...)) { return std::index_sequence<sizeof(P)...>{}; }

#define CHECK_FUNCTION(name, parameters) \
    static_assert(std::is_same_v<decltype(sizes(&::name)), decltype(sizes((result(*) parameters) nullptr))>, "prototype of " #name);
HOOKS(CHECK_FUNCTION)
CALLS(CHECK_FUNCTION)

template <class... P>
constexpr bool fits_words(CUresult (*)(P...)) { return sizeof...(P) <= 9 && ((std::is_scalar_v<P> && !std::is_floating_point_v<P>) && ...); }

#define CHECK_PASSING(name, kind) static_assert(fits_words(&::name), "parameters of " #name);
PASSING(CHECK_PASSING)

#define CHECK_CONSTANT(name, value) static_assert(CU_##name == value, "value of " #name);
CONSTANTS(CHECK_CONSTANT)
#if CUDA_VERSION >= 13020
LATER_CONSTANTS(CHECK_CONSTANT)
#endif
static_assert(+ERROR_NOT_FOUND == +CUDA_ERROR_NOT_FOUND && +ERROR_NOT_READY == +CUDA_ERROR_NOT_READY);
static_assert(+ERROR_INVALID_VALUE == +CUDA_ERROR_INVALID_VALUE);
static_assert(+FIRST_FAULT == +CUDA_ERROR_ILLEGAL_ADDRESS && +LAST_FAULT == +CUDA_ERROR_LAUNCH_FAILED);
static_assert(+GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH == +CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);

#define SAME_FIELD(ours, our_field, theirs, their_field) \
    static_assert(sizeof(ours) == sizeof(theirs) && offsetof(ours, our_field) == offsetof(theirs, their_field), #theirs "." #their_field)
SAME_FIELD(launch_attribute, value, CUlaunchAttribute, value);
SAME_FIELD(access_window, on_miss, CUaccessPolicyWindow, missProp);
SAME_FIELD(launch_config, attribute_count, CUlaunchConfig, numAttrs);
SAME_FIELD(kernel_node, kernel, CUDA_KERNEL_NODE_PARAMS_v2, kern);
SAME_FIELD(node_parameters, kernel, CUgraphNodeParams, kernel);
SAME_FIELD(copy_node, to.device, CUDA_MEMCPY3D, dstDevice);
SAME_FIELD(copy_node, from.memory_type, CUDA_MEMCPY3D, srcMemoryType);
static_assert(offsetof(CUDA_GRAPH_INSTANTIATE_PARAMS, flags) == 0);
}  // namespace ours
