// Finds the call stack of a launch. Unwinding takes longer than a launch does, so it is done once for each stack.
// A later launch has that stack if the same return addresses lie in the same places.
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

#include "preload.h"

// The library's own frames come first. A return address lies at most this many words from its frame's edge.
enum { MOST_UNWOUND = MOST_FRAMES + 8, FARTHEST_WORD = 1024, MOST_TRACES = 1 << 16 };

struct trace {
    struct trace *next;  // with the same depth
    const struct stack *stack;
    const uintptr_t *bottom;  // no place lies below
    int count;
    uintptr_t returns[MOST_UNWOUND];
    const uintptr_t *places[MOST_UNWOUND];  // NULL for one that is not on the stack
};

static struct map traces_by_depth, stacks_by_key, names_by_hash;
static int trace_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// The unwinder's CFA for a caller is where its callee's frame ends, and that frame holds the return address.
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data) {
    struct trace *t = data;
    uintptr_t returns = _Unwind_GetIP(context);
    const uintptr_t *edge = (const uintptr_t *)_Unwind_GetCFA(context), *place = NULL;
    if (!returns || t->count == MOST_UNWOUND) return _URC_END_OF_STACK;
    for (int i = 1; !place && i <= FARTHEST_WORD && edge - i >= t->bottom; i++)
        if (edge[-i] == returns) place = edge - i;
    t->returns[t->count] = returns, t->places[t->count++] = place;
    return _URC_NO_REASON;
}

struct module {
    uintptr_t wanted, base;
    const char *path;  // NULL for code that no file holds; empty for the program's own
};

static int find_module(struct dl_phdr_info *info, size_t bytes, void *data) {
    (void)bytes;
    struct module *m = data;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && m->wanted - info->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            m->base = info->dlpi_addr, m->path = info->dlpi_name;
            return 1;
        }
    return 0;
}

static struct module module_at(uintptr_t wanted) {
    struct module m = {.wanted = wanted};
    dl_iterate_phdr(find_module, &m);
    return m;
}

static uint32_t name_of(const char *path) {
    char real[PATH_MAX];
    uint64_t key = hash(1, path, strlen(path));
    uintptr_t known = (uintptr_t)map_get(&names_by_hash, key);
    if (known) return (uint32_t)(known - 1);
    uint32_t at = add_name(realpath(*path ? path : "/proc/self/exe", real) ? real : path);
    map_put(&names_by_hash, key, (void *)((uintptr_t)at + 1));
    return at;
}

// Its key leaves out the modules' folders, which may be temporary.
static const struct stack *stack_of(const struct trace *t, struct table *table) {
    struct stack s = {.key = 1};
    uintptr_t own_base = module_at((uintptr_t)&traces_by_depth).base;
    for (int i = 0, count = 0; i < t->count && count < MOST_FRAMES; i++) {
        struct module m = module_at(t->returns[i] - 1);
        if (!m.path || m.base == own_base) continue;
        struct frame frame = {name_of(m.path), (uint32_t)(t->returns[i] - m.base)};
        if (frame.module_at == UINT32_MAX) return NULL;
        const char *file = basename(table->names + frame.module_at);
        s.frames[count++] = frame, s.key = mix(hash(s.key, file, strlen(file)), frame.address);
    }
    struct stack *known = map_get(&stacks_by_key, s.key);
    if (known || table->head.stack_count == MOST_STACKS) return known;
    known = &table->stacks[table->head.stack_count];
    if (!reserve_in_table(known, sizeof *known)) return NULL;
    *known = s;
    table->head.stack_count++;
    map_put(&stacks_by_key, s.key, known);
    return known;
}

// From the inside out, since each return address that is the same shows where the next frame lies.
static bool is_on_stack(const struct trace *t) {
    for (int i = 0; i < t->count; i++)
        if (t->places[i] && *t->places[i] != t->returns[i]) return false;
    return true;
}

__attribute__((noinline)) const struct stack *call_stack(void) {
    struct table *table = own_table();
    const uintptr_t *depth = __builtin_frame_address(0);
    struct trace *first = map_get(&traces_by_depth, (uintptr_t)depth);
    for (const struct trace *t = first; t; t = t->next)
        if (is_on_stack(t)) return t->stack;
    struct trace *t = table ? malloc(sizeof *t) : NULL;
    if (!t) return NULL;
    *t = (struct trace){.next = first, .bottom = depth};
    _Unwind_Backtrace(add_frame, t);
    bool is_placed = t->count > 1;  // return addresses that the processor signs are not found
    for (int i = 1; i < t->count; i++) is_placed = is_placed && t->places[i];
    pthread_mutex_lock(&lock);
    const struct stack *stack = t->stack = stack_of(t, table);
    bool is_kept = is_placed && trace_count++ < MOST_TRACES;
    pthread_mutex_unlock(&lock);
    if (is_kept) map_put(&traces_by_depth, (uintptr_t)depth, t);
    else free(t);
    return stack;
}
