// What is opened with RTLD_DEEPBIND finds the driver before any preloaded library, so its launches would go unseen.
// Dropping the flag would change which other symbols it gets. So the driver's own table of symbols is made to name the hooks.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload.h"

static const ElfW(Phdr) *segment_at(const struct dl_phdr_info *module, const void *at) {
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && (uintptr_t)at - module->dlpi_addr - segment->p_vaddr < segment->p_memsz) return segment;
    return NULL;
}

// Returns NULL if the module has no such table. glibc has added the module's address to each, unless the section cannot be written.
static void *table_of(const struct dl_phdr_info *module, ElfW(Sxword) tag) {
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type != PT_DYNAMIC) continue;
        for (const ElfW(Dyn) *entry = (const void *)(module->dlpi_addr + segment->p_vaddr); entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag) return (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < module->dlpi_addr ? module->dlpi_addr : 0));
    }
    return NULL;
}

// Only a hash table tells. In GNU's, the last symbol ends the chain of the highest bucket, with its lowest bit set.
static size_t count_symbols(const struct dl_phdr_info *module) {
    const uint32_t *plain = table_of(module, DT_HASH), *gnu = table_of(module, DT_GNU_HASH);
    if (!gnu) return plain ? plain[1] : 0;
    uint32_t bucket_count = gnu[0], first_hashed = gnu[1], filter_words = gnu[2], last = 0;
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(gnu + 4) + filter_words), *chains = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++) last = buckets[i] > last ? buckets[i] : last;
    while (last && !(chains[last - first_hashed] & 1)) last++;
    return last + 1;
}

static bool rewrite_symbols(const struct dl_phdr_info *module) {
    ElfW(Sym) *symbols = table_of(module, DT_SYMTAB);
    const ElfW(Phdr) *segment = segment_at(module, symbols);
    size_t count = count_symbols(module);
    if (!segment || !count) return false;
    int access = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    char *start = (char *)symbols - ((uintptr_t)symbols % (uintptr_t)sysconf(_SC_PAGESIZE));
    size_t bytes = (size_t)((char *)(symbols + count) - start);
    // NOLINTBEGIN(clang-analyzer-security.MmapWriteExec): older linkers put code in these pages, and other threads may be running it
    if (mprotect(start, bytes, access | PROT_WRITE)) return false;
    for (ElfW(Sym) *symbol = symbols; symbol < symbols + count; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF) continue;
        symbol->st_value = (uintptr_t)hook_for((void *)(module->dlpi_addr + symbol->st_value)) - module->dlpi_addr;
    }
    (void)mprotect(start, bytes, access);
    // NOLINTEND(clang-analyzer-security.MmapWriteExec)
    return true;
}

// glibc lets one thread at a time in here. It returns 1 if the driver's symbols stay as they were.
static int redirect_driver(struct dl_phdr_info *module, size_t bytes, void *data) {
    (void)bytes, (void)data;
    return segment_at(module, (const void *)real_driver()->cuLaunchKernel) && !rewrite_symbols(module);
}

// The real functions are all found first, since no look-up gives them afterwards.
static void redirect_symbols(void) {
    static _Atomic bool is_done;
    if (is_done) return;
    real_driver(), passing_hook_for(NULL);
    if (dl_iterate_phdr(redirect_driver, NULL) && own_table()) own_table()->head.has_unhooked_plugin = true;
    is_done = true;
}

// The last call must be a tail call, since glibc searches its caller's paths.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
__attribute__((visibility("default"))) void *dlopen(const char *path, int flags) {
    if (flags & RTLD_DEEPBIND && can_open_driver()) redirect_symbols();
    return real_dlopen()(path, flags);
}
