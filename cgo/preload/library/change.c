// Gives a launch another block and grid. It is GeometryRule.Apply of internal/kernel/workload and Formula.Blocks of internal/grid,
// for launches that sweep has not seen.
#include <limits.h>
#include <string.h>

#include "preload.h"

static uint64_t divide_up(uint64_t a, uint64_t b) { return b ? (a + b - 1) / b : 0; }

static bool regrid(unsigned *grid, uint64_t threads_each, uint64_t new_threads_each) {
    uint64_t blocks = divide_up(*grid * threads_each, new_threads_each);
    *grid = (unsigned)blocks;
    return blocks <= UINT_MAX;
}

// An argument that cannot be read gives an empty grid, which the driver refuses.
static uint64_t blocks_for_argument(const struct launch *launch, const struct block_change *change) {
    struct kernel kernel = kernel_of(launch->handle);
    size_t bytes = 0;
    int64_t elements = 0;
    const char *value = argument_of(launch, loaded_function(launch->handle, &kernel), change->size_argument - 1, &bytes);
    if (!value || bytes > sizeof elements) return 0;
    memcpy(&elements, value, bytes);
    if (bytes == sizeof(int32_t)) elements = (int32_t)elements;
    int64_t blocks = (elements / change->elements_per_block) + 1;
    return (uint64_t)(blocks < change->most_blocks ? blocks : change->most_blocks);
}

bool apply_change(struct launch *launch, const struct block_change *change) {
    struct launch_config *config = &launch->config;
    const struct dim3 from = config->block, to = change->block;
    uint64_t threads = (uint64_t)from.x * from.y * from.z, new_threads = (uint64_t)to.x * to.y * to.z, shared = config->shared;
    if (!threads) return false;
    config->block = to;
    if (change->shared_grows) {
        uint64_t each = shared / threads, least = shared < change->least_shared ? shared : change->least_shared;
        shared = each ? (each * new_threads) + (shared % threads) : 4 * divide_up(shared * new_threads, 4 * threads);
        config->shared = (unsigned)(shared > least ? shared : least);
    }
    bool fits = true;
    if (change->grid_rule == TOTAL_FIXED) fits = regrid(&config->grid.x, threads, new_threads);
    if (change->grid_rule == THREADS_FIXED) fits = regrid(&config->grid.x, from.x, to.x) && regrid(&config->grid.y, from.y, to.y) && regrid(&config->grid.z, from.z, to.z);
    if (!change->blocks && !change->size_argument) return fits;
    uint64_t blocks = change->blocks ? change->blocks : blocks_for_argument(launch, change);
    config->grid.x = (unsigned)blocks;
    return fits && blocks <= UINT_MAX;
}
