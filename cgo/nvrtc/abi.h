// The part of NVRTC's binary interface that the bridge uses, so that building needs no toolkit.
// testdata/abi_check.c holds every line against NVIDIA's nvrtc.h.
#pragma once
#include <stddef.h>

typedef struct _nvrtcProgram *sw_program;

// X(symbol, parameters, arguments). Each returns an nvrtcResult.
#define SW_NVRTC_FUNCTIONS(X) \
    X(nvrtcVersion, (int *major, int *minor), (major, minor)) \
    X(nvrtcCreateProgram, \
      (sw_program *program, const char *source, const char *name, int count, const char *const *headers, const char *const *names), \
      (program, source, name, count, headers, names)) \
    X(nvrtcDestroyProgram, (sw_program *program), (program)) \
    X(nvrtcAddNameExpression, (sw_program program, const char *expression), (program, expression)) \
    X(nvrtcGetLoweredName, (sw_program program, const char *expression, const char **symbol), (program, expression, symbol)) \
    X(nvrtcCompileProgram, (sw_program program, int count, const char *const *options), (program, count, options)) \
    X(nvrtcGetProgramLogSize, (sw_program program, size_t *bytes), (program, bytes)) \
    X(nvrtcGetProgramLog, (sw_program program, char *to), (program, to)) \
    X(nvrtcGetPTXSize, (sw_program program, size_t *bytes), (program, bytes)) \
    X(nvrtcGetPTX, (sw_program program, char *to), (program, to)) \
    X(nvrtcGetCUBINSize, (sw_program program, size_t *bytes), (program, bytes)) \
    X(nvrtcGetCUBIN, (sw_program program, char *to), (program, to))

enum { SW_NVRTC_ERROR_INVALID_OPTION = 5, SW_NVRTC_ERROR_COMPILATION = 6 };
