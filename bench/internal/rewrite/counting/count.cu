// The functions that a counting copy calls. plan.go lays out the same plan and tallies in Go.
typedef unsigned long long u64;

enum {
    INSTRUCTIONS, FP32, FP64, INTEGER, SPECIAL, ROUND_TRIPS, BARRIERS, SHARED_WAVEFRONTS, FLOPS, LANE_INSTRUCTIONS,
    ACCESSES, REQUESTS, SECTORS, LINES, WRITTEN_SECTORS, L1_WAVEFRONTS, SHARED_CONFLICTS, ATOMIC_SECTORS, LOCAL_LINES, LOCAL_SECTORS, TALLIES
};
enum { CLOCK, L1_MISSES, DRAM_READS, DRAM_WRITES, L2_REQUESTS, WAITS, L2_WAITS, DRAM_WAITS, CACHE_TALLIES };
// The low byte of an access's `how` is the logarithm of its bytes. RUNS is clear in a lane that the instruction's guard leaves out.
// The upper half is a load's share of the round trip that it is part of.
enum { STORE = 1 << 8, ATOMIC = 1 << 9, PAST_L1 = 1 << 10, COMBINED = 1 << 11, RUNS = 1 << 12, WAIT_SHIFT = 16 };
enum { HOT_BITS = 12, LINES_A_PASS = 4 };

struct Cache {
    u64 *lines;  // each has when it was last used, its tag, and which sectors are dirty and which are there
    unsigned index_bits, capacity;
};

struct Plan {
    unsigned stride, first;  // the blocks that count
    unsigned simulated_below, sms;  // the lines that the caches hold, by their hash; 0 for none
    unsigned *tallies, *hot, *cache_tallies;
    Cache l1, l2;
};

__device__ Plan sweep_counting;

#define PLAN sweep_counting
#define INLINE static __device__ __forceinline__
#define CALLED extern "C" __device__ __noinline__ __attribute__((used))

// These are assembly so that the file compiles for the same old target as the others.
INLINE unsigned alike(unsigned lanes, unsigned value) {
    unsigned found;
    asm volatile("match.any.sync.b32 %0, %1, %2;" : "=r"(found) : "r"(value), "r"(lanes));
    return found;
}

INLINE bool leads(unsigned lanes) {
    unsigned lower;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower));
    return !(lanes & lower);
}

INLINE unsigned distinct(unsigned lanes, unsigned value) { return __popc(__ballot_sync(lanes, leads(alike(lanes, value)))); }

INLINE unsigned most(unsigned lanes, unsigned up_to_32) {
    unsigned found = 0;
#pragma unroll 1
    for (unsigned bit = 32; bit; bit >>= 1)
        if (__any_sync(lanes, up_to_32 >= found + bit)) found += bit;
    return found;
}

// A pass serves one word of each of 32 banks. Lanes that share a word share the pass, unless they take turns.
INLINE unsigned wavefronts(unsigned lanes, unsigned address, unsigned log_bytes, bool take_turns) {
    unsigned shift = max(log_bytes, 2u), word = address >> shift;
    unsigned served = __ballot_sync(lanes, take_turns | leads(alike(lanes, word)));
    return most(lanes, __popc(served & alike(lanes, word & ((128 >> shift) - 1))));
}

INLINE unsigned *own_tallies() {
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    unsigned warps = (blockDim.x * blockDim.y * blockDim.z + 31) / 32;
    return PLAN.tallies + (block / PLAN.stride * warps + thread / 32) * TALLIES;
}

INLINE void add(unsigned *to, unsigned amount) {
    if (amount) asm volatile("red.global.add.u32 [%0], %1;" ::"l"(__cvta_generic_to_global(to)), "r"(amount));
}

// The mix has a byte for each of the first tallies.
INLINE void count_run(unsigned lanes, u64 mix, unsigned flops) {
    if (!leads(lanes)) return;
    unsigned *tallies = own_tallies();
    add(tallies + LANE_INSTRUCTIONS, (mix & 255) * __popc(lanes));
    add(tallies + FLOPS, flops * __popc(lanes));
#pragma unroll 1
    for (; mix; mix >>= 8) add(tallies++, mix & 255);
}

// This stands for several accesses at fixed distances. Where they are aligned, the assembler joins them into fewer of 16 bytes.
INLINE void count_shared(unsigned lanes, unsigned address, unsigned how, unsigned accesses, unsigned joined) {
    unsigned log_bytes = how & 255;
    if (__all_sync(lanes, joined && address % 16 == 0)) log_bytes = 4, accesses = joined;
    unsigned passes = wavefronts(lanes, address, log_bytes, (how & (ATOMIC | COMBINED)) == ATOMIC);
    unsigned least = ((distinct(lanes, address >> log_bytes) << log_bytes) + 127) / 128;
    if (!leads(lanes)) return;
    unsigned *tallies = own_tallies();
    add(tallies + ACCESSES, accesses);
    add(tallies + SHARED_WAVEFRONTS, accesses * passes);
    add(tallies + SHARED_CONFLICTS, accesses * (passes - least));
}

// Local memory is interleaved, so the lanes' words at one offset make one line.
INLINE void count_local(unsigned lanes, unsigned address, unsigned how) {
    unsigned words = max(1u, (1u << (how & 255)) / 4), lines = distinct(lanes, address >> 2), lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    unsigned sectors = distinct(lanes, (address & ~3u) | lane / 8);
    if (!leads(lanes)) return;
    unsigned *tallies = own_tallies();
    add(tallies + L1_WAVEFRONTS, words * ((lines + LINES_A_PASS - 1) / LINES_A_PASS));
    add(tallies + LOCAL_LINES, how & STORE ? words * lines : 0);
    add(tallies + LOCAL_SECTORS, how & STORE ? words * sectors : 0);
}

INLINE void count_global(unsigned lanes, u64 address, unsigned how) {
    unsigned sector = address >> 5, in_sector = alike(lanes, sector), turns = 0;
    unsigned sectors = __popc(__ballot_sync(lanes, leads(in_sector))), lines = distinct(lanes, address >> 7);
    unsigned passes = max(wavefronts(lanes, address, how & 255, false), (lines + LINES_A_PASS - 1) / LINES_A_PASS);
    if (how & ATOMIC) turns = how & COMBINED ? 1 : most(lanes, __popc(alike(lanes, address)));
    if (leads(in_sector)) add(PLAN.hot + (sector * 0x9e3779b1u >> (32 - HOT_BITS)), turns);
    if (!leads(lanes)) return;
    unsigned *tallies = own_tallies();
    add(tallies + ACCESSES, 1);
    add(tallies + REQUESTS, 1);
    add(tallies + SECTORS, sectors);
    add(tallies + LINES, lines);
    add(tallies + L1_WAVEFRONTS, passes);
    add(tallies + WRITTEN_SECTORS, how & (STORE | ATOMIC) ? sectors : 0);
    add(tallies + ATOMIC_SECTORS, sectors * turns);
}

// A line stays until `capacity` others have come in since it was last used. This sets some of its bits, and returns those that were clear.
INLINE unsigned touch(u64 *lines, const Cache &cache, unsigned *clock, unsigned line, unsigned bits) {
    unsigned mixed = (line ^ line >> 15) * 0x85ebca6bu, tag = line & 0xffffff;
    mixed = (mixed ^ mixed >> 13) * 0xc2b2ae35u;
    // A real cache's sets fill unevenly, so it starts to miss before it is full.
    unsigned capacity = (u64)cache.capacity * (192 + (mixed & 127)) >> 8;
    u64 *entry = lines + (mixed >> (32 - cache.index_bits)), seen = __ldcg(entry);
    unsigned now = __ldcg(clock), *halves = (unsigned *)entry;
    bool there = (unsigned)seen >> 8 == tag && (int)(now - (unsigned)(seen >> 32)) < (int)capacity;
    // Of warps that miss at the same time, one brings the line in, and the others find it there.
    if (!there && atomicCAS(entry, seen, (u64)now << 32 | tag << 8 | bits) == seen) {
        add(clock, 1);
        return bits;
    }
    atomicMax(halves + 1, now);
    return bits & ~atomicOr(halves, bits);
}

INLINE void simulate(unsigned lanes, u64 address, unsigned how) {
    unsigned line = address >> 7, in_line = alike(lanes, line), sectors = 0, sm;
#pragma unroll 1
    for (unsigned i = 0; i < 4; i++) sectors |= (in_line & __ballot_sync(lanes, (address >> 5 & 3) == i) ? 1 : 0) << i;
    if (!leads(in_line)) return;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    sm %= PLAN.sms;
    unsigned *tallies = PLAN.cache_tallies + (sm + 1) * CACHE_TALLIES, missed = sectors;
    if (!(how & (PAST_L1 | ATOMIC))) missed = touch(PLAN.l1.lines + ((u64)sm << PLAN.l1.index_bits), PLAN.l1, tallies + CLOCK, line, sectors);
    // L1 writes through.
    if (how & (STORE | ATOMIC)) missed = sectors | sectors << 4;
    else add(tallies + L1_MISSES, __popc(missed));
    unsigned wait = how >> WAIT_SHIFT;
    add(tallies + WAITS, wait);
    if (!missed) return;
    add(tallies + L2_WAITS, wait);
    add(tallies + L2_REQUESTS, 1);
    missed = touch(PLAN.l2.lines, PLAN.l2, PLAN.cache_tallies + CLOCK, line, missed);
    add(tallies + DRAM_WAITS, missed & 15 ? wait : 0);
    add(tallies + DRAM_READS, how & STORE ? 0 : __popc(missed & 15));
    add(tallies + DRAM_WRITES, __popc(missed >> 4));
}

// A warp enters and leaves these whole. Lanes that went ahead would not wait for the rest again, and so would make requests of their own.
#define FOR_PICKED(picked, count)                                          \
    unsigned warp = __activemask(), lanes = __ballot_sync(warp, picked);   \
    if (picked) count;                                                     \
    __syncwarp(warp)

// The warp has begun a run of instructions with no branch.
CALLED void sweep_count_run(u64 mix, unsigned flops) { FOR_PICKED(true, count_run(lanes, mix, flops)); }

CALLED void sweep_count_shared(unsigned address, unsigned how, unsigned accesses, unsigned joined) {
    FOR_PICKED(how & RUNS, count_shared(lanes, address, how, accesses, joined));
}

CALLED void sweep_count_local(unsigned address, unsigned how) { FOR_PICKED(how & RUNS, count_local(lanes, address, how)); }

CALLED void sweep_count_global(u64 address, unsigned how) { FOR_PICKED(how & RUNS, count_global(lanes, address, how)); }

// This has a launch and a function of its own. Where an atomic's result is read, the assembler lets lanes that wait
// at the end of a branch go on without those that are still inside, and that would raise the counts.
CALLED void sweep_simulate(u64 address, unsigned how) {
    bool picked = how & RUNS && (unsigned)(address >> 7) * 0x9e3779b1u < PLAN.simulated_below;
    FOR_PICKED(picked, simulate(lanes, address, how));
}
