// Go cannot call a C function pointer, so each driver symbol gets a wrapper, sw_<symbol>.
#pragma once
#include <stdlib.h>

#include "abi.h"

#define SW_DECLARE_WRAPPER(name, parameters, arguments) sw_result sw_##name parameters;
SW_FUNCTIONS(SW_DECLARE_WRAPPER)

// Opens the driver. Returns NULL, or the loader's message.
const char *sw_open(void);
// Looks up every symbol. Returns NULL, or the first that is missing.
const char *sw_bind(void);
// The file that sw_open found.
const char *sw_path(void);

// Takes `count` JIT options, each followed by its value.
sw_result sw_load_module(sw_module *module, const char *image, const uint32_t *given, unsigned count, char *log, size_t log_size);

// cuOccupancyMaxPotentialBlockSize, for a kernel that takes shared_by_block[n] dynamic bytes at n threads a block.
sw_result sw_suggest_block(int *block, sw_function function, const int *shared_by_block, int count);

// Launches with `count` arguments, argument i at packed + offsets[i]. A cluster or a window of zeros is none.
sw_result sw_launch(sw_function function, sw_dim grid, sw_dim block, unsigned shared, sw_dim cluster, int cooperative, sw_window window,
                    sw_stream stream, const void *packed, size_t size, const uint32_t *offsets, size_t count);
