// The stand-in's modules, functions and occupancy. Of the PTX it reads only the names, a register cap, and whether it is instrumented.
// A cubin or fatbin is taken to have every kernel. Any code may have the marks of the kernel `tiled` among its names.
struct CUfunc_st {
    struct kernel *kernel;
    sw_module module;
    int registers, spills, probe, counting, bounds, launched, allowed_shared, carve_out, any_cluster;
};

#define ASSEMBLED_COPY "sweep_probe in a cubin"
#define ASSEMBLED_COUNTING "sweep_counting in a cubin"
#define ASSEMBLED_BOUNDS "sweep_bounds in a cubin"
static int is_binary(const char *text) { return !*text || !strcmp(text, ASSEMBLED_BOUNDS) || !strcmp(text, ASSEMBLED_COPY) || !strcmp(text, ASSEMBLED_COUNTING); }

static struct { u64 records; unsigned edge, middle, shift, mask, unrecorded, warps; } sweep_probe;
static struct { unsigned stride, first, simulated_below, sms, *tallies, *hot, *cache_tallies; u64 caches[4]; } sweep_counting;

// The count of allocations, and then for each target its range and its counts of reads and of writes.
static struct { u64 head[2]; struct { u64 start, bytes; unsigned reads, writes, unused[2]; } targets[8192]; } sweep_bounds;

// The modules that were loaded with CU_JIT_MAX_THREADS_PER_BLOCK, and that value.
enum { JIT_MAX_THREADS_PER_BLOCK = 32, MOST_BOUNDED = 256 };
static struct { sw_module module; int threads; } bounded[MOST_BOUNDED];
static size_t bounded_count;

static int largest_block(sw_module module) {
    for (size_t i = 0; i < bounded_count; i++)
        if (bounded[i].module == module) return bounded[i].threads;
    return setting("largest_block", 1024);
}

static int mark(const char *image, size_t bytes, const char *prefix) {
    const char *at = memmem(image, bytes, prefix, strlen(prefix));
    return at ? atoi(at + strlen(prefix)) : 0;
}

sw_result cuModuleLoadDataEx(sw_module *module, const void *image, unsigned count, unsigned *options, void **values) {
    for (unsigned i = 0; i < count; i++)
        if (options[i] == SW_CU_JIT_ERROR_LOG_BUFFER && lookup("STANDIN_FAIL", __func__, 0)) strcpy(values[i], "ptxas line 7: the stand-in's log");
    ENTER_CONTEXT
    int binary = !strncmp(image, "\177ELF", 4) || !strncmp(image, "\x50\xed\x55\xba", 4) || !strcmp(image, "\177TileIR");
    // A cubin's names lie before its section headers.
    int copy = !strncmp(image, "\177ELF", 4) && memmem(image, ((Elf64_Ehdr *)image)->e_shoff, "sweep_probe", 11);
    int counting = !strncmp(image, "\177ELF", 4) && memmem(image, ((Elf64_Ehdr *)image)->e_shoff, "sweep_counting", 14);
    int bounds = !strncmp(image, "\177ELF", 4) && memmem(image, ((Elf64_Ehdr *)image)->e_shoff, "sweep_bounds", 12);
    note("load %s\n", bounds ? "assembled bounds" : counting ? "assembled counting" : copy ? "assembled copy" : binary ? "binary" : "ptx");
    if (binary && setting("cubin_error", 0)) return setting("cubin_error", 0);
    const char *text = bounds ? ASSEMBLED_BOUNDS : counting ? ASSEMBLED_COUNTING : copy ? ASSEMBLED_COPY : binary ? "" : image;
    size_t named = !binary ? strlen(image) : !strncmp(image, "\177ELF", 4) ? ((Elf64_Ehdr *)image)->e_shoff : 0;
    *module = (sw_module)strcpy(malloc(strlen(text) + 1 + sizeof marks), text);
    for (unsigned i = 0; i < count && bounded_count < MOST_BOUNDED; i++)
        if (options[i] == JIT_MAX_THREADS_PER_BLOCK) bounded[bounded_count].module = *module, bounded[bounded_count++].threads = (intptr_t)values[i];
    struct marks own = {mark(image, named, "standin_tile_"), mark(image, named, "standin_cost_"), mark(image, named, "standin_flaw_")};
    memcpy((char *)*module + strlen(text) + 1, &own, sizeof own);
    if (bounds || strstr(image, "sweep_bounds")) return setting("bounds_error", 0);
    if (counting || strstr(image, "sweep_counting")) return setting("counting_error", 0);
    if (copy) return setting("probe_error", 0);
    return strstr(image, "sweep_probe") ? setting("probe_error", 0) : 0;
}

static sw_module owner_of_variables;

sw_result cuModuleUnload(sw_module module) {
    ENTER_CONTEXT
    note("unload\n");
    if (module == owner_of_variables) owner_of_variables = NULL;
    free(module);
    return 0;
}

sw_result cuModuleGetGlobal_v2(sw_address *address, size_t *bytes, sw_module module, const char *name) {
    ENTER_CONTEXT
    // All modules share one copy of each variable, so a new module's starts afresh here.
    if (module != owner_of_variables) owner_of_variables = module, next_element = 0;
    *address = (sw_address)&sweep_probe, *bytes = 0;
#define VARIABLE(variable) if (!strcmp(name, #variable)) *address = (sw_address)&variable, *bytes = sizeof variable;
    VARIABLE(weights) VARIABLE(stride) VARIABLE(next_element) VARIABLE(factor) VARIABLE(launches_so_far) VARIABLE(sweep_counting) VARIABLE(sweep_bounds)
    return is_binary((char *)module) || strstr((char *)module, name) ? 0 : SW_CUDA_ERROR_NOT_FOUND;
}

sw_result cuModuleGetFunction(sw_function *function, sw_module module, const char *name) {
    ENTER_CONTEXT
    const char *text = (char *)module, *cap = strstr(text, ".maxnreg");
    int probe = strstr(text, "sweep_probe") != NULL, own = setting("registers", 16), wanted = probe ? setting("probe_registers", own) : own;
    int registers = cap ? fmin(wanted, atoi(cap + strlen(".maxnreg"))) : wanted;
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        if (strcmp(kernels[i].name, name) || (!is_binary(text) && !strstr(text, name))) continue;
        *function = malloc(sizeof **function);
        **function = (struct CUfunc_st){&kernels[i], module, registers, registers < own, probe, strstr(text, "sweep_counting") != NULL,
                                        strstr(text, "sweep_bounds") != NULL, .allowed_shared = 48 << 10, .carve_out = -1};
        return 0;
    }
    return SW_CUDA_ERROR_NOT_FOUND;
}

sw_result cuFuncGetAttribute(int *value, unsigned attribute, sw_function function) {
    ENTER_CONTEXT
    *value = attribute == SW_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? largest_block(function->module)
           : attribute == SW_CU_FUNC_ATTRIBUTE_NUM_REGS              ? function->registers
           : attribute == SW_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? function->allowed_shared
           : attribute == SW_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT ? function->carve_out
           : attribute == SW_CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES      ? 16 * function->spills : 0;
    return 0;
}

sw_result cuFuncSetAttribute(sw_function function, unsigned attribute, int value) {
    ENTER_CONTEXT
    if (attribute == SW_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= this_gpu()->block_shared_kb << 10) return function->allowed_shared = value, 0;
    if (attribute == SW_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) return function->any_cluster = value, 0;
    if (attribute == SW_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value <= 100) return note("carve-out %d\n", value), function->carve_out = value, 0;
    return INVALID_VALUE;
}

static int by_warps(int block) { return for_block("STANDIN_BLOCKS_PER_SM", block, fmin(this_gpu()->blocks, this_gpu()->warps / ((block + 31) / 32))); }

// A carve-out is rounded up to 32 KB, and to one block's needs. Pascal has none.
static int fitting(sw_function function, int block, int shared, int carve_out) {
    int pascal = this_gpu()->arch < 70, unit = pascal ? 256 : 128, all = this_gpu()->shared_kb << 10;
    int taken = fmax(1, (shared + this_gpu()->reserved_bytes + unit - 1) / unit * unit);
    int room = carve_out < 0 || pascal ? all : fmin(all, ceil(fmax(all * carve_out / 100, taken) / 32768) * 32768);
    int by_registers = 16384 / ((function->registers + 7) / 8 * 256) * 4 / ((block + 31) / 32);
    return shared > function->allowed_shared ? 0 : fmin(by_warps(block), fmin(by_registers, room / taken));
}

static int granted(sw_function function, int block, int shared) {
    return fitting(function, block, shared, setting("ignore_carve_out", 0) ? -1 : function->carve_out);
}

sw_result cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, sw_function function, int block, size_t shared) {
    ENTER_CONTEXT
    *blocks = fitting(function, block, shared, function->carve_out);
    return 0;
}

sw_result cuOccupancyMaxPotentialBlockSize(int *grid, int *block, sw_function function, sw_shared_for_block shared_for, size_t shared, int limit) {
    ENTER_CONTEXT
    *grid = 4, *block = setting("largest_block", 1024);
    note("suggested with %zu bytes\n", shared_for(*block));
    return 0;
}

// Each wave lasts 1000 cycles, and its warps the first 900.
static void run_probe(sw_function function, unsigned grid, unsigned block, unsigned shared) {
    struct { u64 start; unsigned sm, waited; u64 end, stored; } *record = (void *)sweep_probe.records;
    unsigned wave = SMS * granted(function, block, shared);
    for (unsigned slot = 0; slot < grid - sweep_probe.unrecorded; slot++) {
        unsigned past_edge = slot - sweep_probe.edge;
        unsigned index = slot < sweep_probe.edge ? slot : slot + fmin(past_edge * (double)sweep_probe.mask, sweep_probe.unrecorded);
        for (unsigned warp = 0; warp < sweep_probe.warps; warp++, record++) {
            record->sm = slot % SMS, record->start = 1000 * (1 + index / wave);
            record->end = record->stored = record->start + 900;
        }
    }
    if (setting("probe_fault", 0) || block == setting("probe_fault_at", 0)) sticky = SW_CUDA_ERROR_ILLEGAL_ADDRESS;
}

// Each warp does what one of SAXPY does, and nothing hits in a cache. The tallies are in the order of count.cu.
static void run_counting(unsigned grid, unsigned block) {
    const unsigned each[20] = {12, 1, 0, 1, 0, 1, 0, 0, 64, 12 * 32, 3, 3, 12, 3, 4, 3}, warps = (block + 31) / 32, sampled_sectors = grid * warps * 4 / 64;
    unsigned *tallies = sweep_counting.tallies, *first_sm = sweep_counting.cache_tallies + 8, uneven = setting("uneven_sectors", 0);
    if (sweep_counting.simulated_below) first_sm[1] = first_sm[2] = 2 * sampled_sectors, first_sm[3] = sampled_sectors;
    for (unsigned b = sweep_counting.first; b < grid && !sweep_counting.simulated_below; b += sweep_counting.stride)
        for (unsigned warp = 0; warp < warps; warp++, tallies += 20) {
            memcpy(tallies, each, sizeof each);
            if (uneven) tallies[12] += b * b % 97;
        }
    if (block == setting("counting_fault_at", 0)) sticky = SW_CUDA_ERROR_ILLEGAL_ADDRESS;
}
