// A launch or a copy belongs to its stream's context. The thread's differs from that for a green context's stream, or another GPU's.
#include "preload.h"

void *current_context(void) {
    void *context = NULL;
    return REAL(cuCtxGetCurrent, &context) ? NULL : context;
}

// A driver that does not tell the context of a green context's stream is asked for the green context.
static void *context_of(void *stream) {
    void *context = NULL, *green = NULL;
    if (!REAL(cuStreamGetCtx, stream, &context)) return context;
    return REAL(cuStreamGetGreenCtx, stream, &green) || !green || REAL(cuCtxFromGreenCtx, &context, green) ? NULL : context;
}

struct context_switch enter_context_of(void *stream) {
    if ((uintptr_t)stream <= STREAM_PER_THREAD) return (struct context_switch){0};  // the default streams are the current context's
    void *before = current_context(), *own = context_of(stream);
    return (struct context_switch){own && own != before && !REAL(cuCtxSetCurrent, own), before};
}

void leave_context(struct context_switch made) {
    if (made.is_made) (void)REAL(cuCtxSetCurrent, made.before);
}
