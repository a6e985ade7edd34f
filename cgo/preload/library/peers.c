// Other GPUs and processes can write to the memory that sweep tries launches on. Putting that memory back would undo their writes.
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "preload.h"

enum { MOST_CONTEXTS = 64 };

static struct context {
    void *handle;
    int device;
} contexts[MOST_CONTEXTS];
static size_t context_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void note_context(void) {
    struct context current = {0};
    if (REAL(cuCtxGetCurrent, &current.handle) || !current.handle) return;
    pthread_mutex_lock(&lock);
    size_t i = 0;
    while (i < context_count && contexts[i].handle != current.handle) i++;
    if (i == context_count && i < MOST_CONTEXTS && !REAL(cuCtxGetDevice, &current.device)) contexts[context_count++] = current;
    pthread_mutex_unlock(&lock);
}

bool knows_contexts(void) { return context_count > 0; }

void forget_contexts(const void *context, int device) {
    pthread_mutex_lock(&lock);
    for (size_t i = context_count; i-- > 0;)
        if (contexts[i].handle == context || contexts[i].device == device) contexts[i] = contexts[--context_count];
    pthread_mutex_unlock(&lock);
}

void synchronize_peers(const void *own, int device) {
    struct context known[MOST_CONTEXTS];
    pthread_mutex_lock(&lock);
    size_t count = context_count;
    memcpy(known, contexts, sizeof known);
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < count; i++)
        if (known[i].handle != own && (device < 0 || known[i].device == device) && !REAL(cuCtxSetCurrent, known[i].handle))
            (void)REAL(cuCtxSynchronize);
}

static struct map ipc_addresses, ipc_handles;
static atomic_bool uses_ipc;

void note_ipc_address(address at) {
    address start = 0;
    size_t bytes = 0;
    map_put(&ipc_addresses, REAL(cuMemGetAddressRange_v2, &start, &bytes, at) ? at : start, &ipc_addresses);
    uses_ipc = true;
}

void note_ipc_handle(unsigned long long handle) {
    map_put(&ipc_handles, handle, &ipc_handles);
    uses_ipc = true;
}

// These take a structure by value, so calls.c cannot pass them on.
static result opened(result status, const address *at) {
    if (!status) note_ipc_address(*at);
    return status;
}

result cuIpcOpenMemHandle(address *at, struct ipc_handle handle, unsigned flags) { return opened(REAL(cuIpcOpenMemHandle, at, handle, flags), at); }
result cuIpcOpenMemHandle_v2(address *at, struct ipc_handle handle, unsigned flags) { return opened(REAL(cuIpcOpenMemHandle_v2, at, handle, flags), at); }

static bool has_ipc_handle(address at) {
    unsigned long long handle = 0;
    if (REAL(cuMemRetainAllocationHandle, &handle, (void *)at)) return false;
    (void)REAL(cuMemRelease, handle);
    return map_get(&ipc_handles, handle) != NULL;
}

bool is_ipc_memory(address start, size_t bytes) {
    address mapping = 0;
    size_t mapped = 0;
    for (address at = start; uses_ipc && at < start + bytes && !REAL(cuMemGetAddressRange_v2, &mapping, &mapped, at); at = mapping + mapped)
        if (map_get(&ipc_addresses, mapping) || has_ipc_handle(mapping)) return true;
    return false;
}
