// The stand-in's memory. As on a GPU, it lies at addresses of its own, which another process can reserve.
#include <sys/mman.h>

enum { HOST_MEMORY = 1, DEVICE_MEMORY, MANAGED_MEMORY, MOST_ALLOCATIONS = 1 << 15 };

static struct allocation { sw_address start; size_t bytes; int kind, device; } allocations[MOST_ALLOCATIONS];
static size_t allocation_count;

static void *map_at(sw_address at, size_t bytes, int access, int flags) {
    return mmap((void *)at, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

// A profiled program's addresses are not those of sweep's worker.
static sw_address allocate(size_t bytes, int kind) {
    static sw_address next;
    if (!next) next = getenv("LD_PRELOAD") ? 0x500000000000 : 0x600000000000;
    sw_address start = (sw_address)memset(map_at(next, bytes, PROT_READ | PROT_WRITE, MAP_FIXED_NOREPLACE), 0xcd, bytes);
    next += (bytes + 4095) / 4096 * 4096;
    allocations[allocation_count++] = (struct allocation){start, bytes, kind, current->device};
    return start;
}

static struct allocation *allocation_at(sw_address at) {
    for (size_t i = 0; i < allocation_count; i++)
        if (at - allocations[i].start < allocations[i].bytes) return &allocations[i];
    return NULL;
}

static void release(sw_address start) {
    struct allocation *a = allocation_at(start);
    munmap((void *)start, a->bytes);
    *a = allocations[--allocation_count];
}

sw_result cuMemAlloc_v2(sw_address *address, size_t bytes) { ENTER_CONTEXT note("allocate\n"); *address = allocate(bytes, DEVICE_MEMORY); return 0; }
sw_result cuMemAllocManaged(sw_address *address, size_t bytes, unsigned flags) { ENTER_CONTEXT *address = allocate(bytes, MANAGED_MEMORY); return 0; }
sw_result cuMemFree_v2(sw_address address) { ENTER_CONTEXT note("free\n"); release(address); return 0; }

// With a context, the addresses are taken.
sw_result cuMemAddressReserve(sw_address *address, size_t bytes, size_t alignment, sw_address wanted, unsigned long long flags) {
    ENTER
    if (setting("no_virtual_memory", 0)) return 801;  // not supported
    note("reserve\n");
    *address = (sw_address)map_at(current || setting("taken", 0) ? 0 : wanted, bytes, PROT_NONE, 0);
    return 0;
}

sw_result cuMemCreate(unsigned long long *memory, size_t bytes, const struct CUmemAllocationProp_st *kind, unsigned long long flags) {
    ENTER_CONTEXT
    int on_host = ((sw_allocation *)kind)->location_type == SW_CU_MEM_LOCATION_TYPE_HOST_NUMA;
    if (on_host) note("map host memory\n");
    return bytes % (2 << 20) || ((sw_allocation *)kind)->device != (on_host ? 0 : current->device) ? INVALID_VALUE : 0;
}

sw_result cuMemRelease(unsigned long long memory) { ENTER return 0; }
sw_result cuMemUnmap(sw_address address, size_t bytes) { ENTER_CONTEXT map_at(address, bytes, PROT_NONE, MAP_FIXED); return 0; }

sw_result cuMemMap(sw_address address, size_t bytes, size_t offset, unsigned long long memory, unsigned long long flags) { ENTER_CONTEXT return 0; }

sw_result cuMemSetAccess(sw_address address, size_t bytes, const struct CUmemAccessDesc_st *access, size_t count) {
    ENTER_CONTEXT
    if (mprotect((void *)address, bytes, PROT_READ | PROT_WRITE)) return INVALID_VALUE;
    memset((void *)address, 0xcd, bytes);
    return 0;
}

sw_result cuMemGetAddressRange_v2(sw_address *start, size_t *bytes, sw_address at) {
    struct allocation *a = allocation_at(at);
    if (!a) return SW_CUDA_ERROR_NOT_FOUND;
    *start = a->start, *bytes = a->bytes;
    return 0;
}

// It answers the questions that sweep's library asks, in their order.
sw_result cuPointerGetAttributes(unsigned count, unsigned *attributes, void **values, sw_address at) {
    struct allocation *a = allocation_at(at);
    if (!a) return 0;
    *(unsigned *)values[0] = a->kind == HOST_MEMORY ? HOST_MEMORY : DEVICE_MEMORY;
    if (count == 1) return 0;
    *(unsigned *)values[1] = a->kind == MANAGED_MEMORY;
    *(int *)values[2] = a->device, *(sw_address *)values[3] = a->start, *(size_t *)values[4] = a->bytes;
    return 0;
}
