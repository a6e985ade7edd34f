// Go cannot call a C function pointer, so each symbol gets a wrapper, sw_<symbol>.
#pragma once
#include <stdlib.h>

#include "abi.h"

#define SW_DECLARE_WRAPPER(name, parameters, arguments) unsigned sw_##name parameters;
SW_NVRTC_FUNCTIONS(SW_DECLARE_WRAPPER)

// Opens a library and looks up every symbol. Returns the file that was loaded, or NULL.
const char *sw_nvrtc_open(const char *name);
