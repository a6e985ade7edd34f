// A context takes its events and its pinned memory with it, so the library lets go of them first.
#include "preload.h"

// It waits for a pause, which may be using the contexts.
static void let_go(const void *context, int device) {
    end_stretch(), forget_read_backs();
    if (knows_contexts()) begin_work(), forget_contexts(context, device), end_work();
}

result cuCtxDestroy_v2(void *context) {
    let_go(context, -1), end_timer(context);
    return REAL(cuCtxDestroy_v2, context);
}

result cuGreenCtxDestroy(void *green) {
    void *context = NULL;
    if (!REAL(cuCtxFromGreenCtx, &context, green)) let_go(context, -1), end_timer(context);
    return REAL(cuGreenCtxDestroy, green);
}

static result end_primary_context(result (*call)(int), int device, bool reset) {
    if (!call) return ERROR_NOT_FOUND;
    let_go(NULL, device);
    return end_timers_with(call, device, reset);
}

result cuDevicePrimaryCtxRelease(int device) { return end_primary_context(real_driver()->cuDevicePrimaryCtxRelease, device, false); }
result cuDevicePrimaryCtxRelease_v2(int device) { return end_primary_context(real_driver()->cuDevicePrimaryCtxRelease_v2, device, false); }
result cuDevicePrimaryCtxReset(int device) { return end_primary_context(real_driver()->cuDevicePrimaryCtxReset, device, true); }
result cuDevicePrimaryCtxReset_v2(int device) { return end_primary_context(real_driver()->cuDevicePrimaryCtxReset_v2, device, true); }
