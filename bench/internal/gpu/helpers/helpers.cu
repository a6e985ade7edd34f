// The kernels that prepare, check and surround a timed launch.
typedef unsigned long long u64;

#define FIRST_INDEX ((u64)blockIdx.x * blockDim.x + threadIdx.x)
#define STRIDE ((u64)gridDim.x * blockDim.x)

// The values of element.Scalar and workload.FillKind in Go.
enum { I8 = 1, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64 };
enum { RAMP = 1, UNIFORM, NORMAL, INDICES };

#define HELPER static __device__ __forceinline__

HELPER u64 load(const void *data, u64 i, int bytes) {
    if (bytes == 4) return ((const unsigned *)data)[i];
    if (bytes == 8) return ((const u64 *)data)[i];
    return bytes == 2 ? ((const unsigned short *)data)[i] : ((const unsigned char *)data)[i];
}

HELPER void store(void *data, u64 i, int bytes, u64 bits) {
    if (bytes == 4) ((unsigned *)data)[i] = bits;
    else if (bytes == 8) ((u64 *)data)[i] = bits;
    else if (bytes == 2) ((unsigned short *)data)[i] = bits;
    else ((unsigned char *)data)[i] = bits;
}

// The 16-bit floats are converted by hand, because the oldest GPUs have no instructions for bf16.
HELPER double decode(u64 bits, int type, int bytes) {
    if (type == F32) return __uint_as_float(bits);
    if (type == F64) return __longlong_as_double(bits);
    if (type == BF16) return __uint_as_float(bits << 16);
    if (type == F16) {
        unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
        float size = exponent ? __uint_as_float((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13) : fraction / 16777216.f;
        return bits >> 15 ? -size : size;
    }
    int spare = 64 - 8 * bytes;
    return type % 2 ? (double)((long long)(bits << spare) >> spare) : (double)bits;
}

HELPER u64 encode(double value, int type) {
    if (type < F16) return (long long)floor(value);
    if (type == F64) return __double_as_longlong(value);
    unsigned bits = __float_as_uint(value), sign = bits >> 31 << 15, size = bits & 0x7fffffff;
    if (type == F32) return bits;
    if (type == BF16) return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    if (size >= 0x477ff000) return sign | 0x7c00;
    if (size < 0x38800000) return sign | (unsigned)rintf(__uint_as_float(size) * 16777216.f);
    return sign | (((size + 0xfff + (size >> 13 & 1)) >> 13) - (112 << 10));
}

HELPER u64 random_bits(u64 stream, u64 i) {
    u64 z = stream + (i + 1) * 0x9e3779b97f4a7c15ULL;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
    return z ^ (z >> 31);
}

// The upper half of a double's size. Such words are in the order of the sizes, and close to their logarithms.
HELPER unsigned size_word(double value) { return __double_as_longlong(fabs(value)) >> 32; }
HELPER double size_of(unsigned word) { return __longlong_as_double((long long)word << 32); }
#define RESIDUE 0x80000000u  // a mark, in the bit that a size does not need
HELPER int is_finite(double value) { return size_word(value) < 0x7ff00000; }

// Uniform f32 values are the same as those of seeded.Uniform in Go.
extern "C" __global__ void fill(void *out, u64 n, int type, int bytes, int kind, u64 stream, double a, double b) {
    for (u64 i = FIRST_INDEX; i < n; i += STRIDE) {
        u64 z = random_bits(stream, i);
        float unit = ((unsigned)(z >> 41) + 0.5f) / (1 << 23);
        double value;
        if (kind == RAMP) value = a + i * b;
        else if (kind == INDICES) value = a + z % (u64)(b - a);
        else if (kind == NORMAL) value = a + b * sqrtf(fabsf(2 * __logf(unit))) * __cosf((unsigned)z * (6.2831853f / 4294967296.f));
        else if (type == F64) value = a + (b - a) * (((z >> 12) + 0.5) / (1ULL << 52));
        else value = fmaf(unit, (float)b - (float)a, a);
        store(out, i, bytes, encode(value, type));
    }
}

// Evicts L2 by reading. Writing would leave dirty lines, to be written back during the timed kernel.
// The buffer never holds the value sought; the store only keeps the loads from being optimised away.
extern "C" __global__ void flush_l2(uint4 *data, u64 n) {
    unsigned seen = 0;
    for (u64 i = FIRST_INDEX; i < n; i += STRIDE) {
        uint4 v = data[i];
        seen |= v.x | v.y | v.z | v.w;
    }
    if (seen == 0xffffffffu) data->x = seen;
}

// Compares an output with the kept one. `before` is the content before the launch, or null if that was all poison.
// A negative tolerance asks for equal bits. An element's scale is its size word in `scales`, if given, but at least `scale`,
// and at most `most` unless the word is marked as a residue's.
// With `last_place`, the tolerance is of the element's change if that is less than its value, and that share of the value is allowed too.
// For each kind of difference, `report` gets the count, the complement of the first index, and the last index; so it starts as zeros.
// The kinds: unwritten here, unwritten in the kept output, written differently. Its last word counts the values that differ and yet agree.
extern "C" __global__ void compare(const void *got, const void *kept, const void *before, u64 n, int type, int bytes,
                                   u64 poison, double tolerance, double scale, const unsigned *scales, double most, double last_place, u64 *report) {
    u64 count[3] = {0, 0, 0}, first[3] = {0, 0, 0}, last[3] = {0, 0, 0}, rounded = 0;
    for (u64 i = FIRST_INDEX; i < n; i += STRIDE) {
        u64 a = load(got, i, bytes), b = load(kept, i, bytes);
        if (a == b) continue;
        double x = decode(a, type, bytes), y = decode(b, type, bytes);
        unsigned word = scales ? scales[i] : 0;
        double own = word & RESIDUE ? size_of(word - RESIDUE) : fmin(size_of(word), most);
        double value = fmin(fabs(x), fabs(y)), size = last_place ? fmin(value, fabs(y - decode(load(before, i, bytes), type, bytes))) : value;
        double allowed = tolerance * (size + fmax(scale, own)) + last_place * value;
        int near = (x != x && y != y) || (is_finite(x - y) && fabs(x - y) <= allowed);
        if (near && tolerance >= 0 && (before || (a != poison && b != poison))) {
            rounded++;
            continue;
        }
        u64 untouched = before ? load(before, i, bytes) : poison;
        int kind = a == untouched ? 0 : b == untouched ? 1 : 2;
        for (int k = 0; k < 3; k++) {  // constant indices keep the arrays in registers
            if (k != kind) continue;
            if (count[k]++ == 0) first[k] = i;
            last[k] = i;
        }
    }
    for (int k = 0; k < 3; k++) {
        if (count[k] == 0) continue;
        atomicAdd(report + 3 * k, count[k]);
        atomicMax(report + 3 * k + 1, ~first[k]);
        atomicMax(report + 3 * k + 2, last[k]);
    }
    if (rounded) atomicAdd(report + 9, rounded);
}

// Copies floats, each moved by up to 2^-shift of the way to the nearest power of two. The same stream with `mirror` moves it the other way.
// Whole numbers stay, since they may be counts or indices. Of an integer type, half the values have their last bit turned.
extern "C" __global__ void disturb(void *to, const void *from, u64 n, int type, int bytes, u64 fraction_mask, int shift, u64 stream, int mirror) {
    for (u64 i = FIRST_INDEX; i < n; i += STRIDE) {
        u64 bits = load(from, i, bytes), z = random_bits(stream, i), fraction = bits & fraction_mask;
        u64 room = 2 * fraction < fraction_mask ? fraction : fraction_mask - fraction;
        int up = (int)(z >> 63) == mirror;
        if (room == 0) room = fraction_mask / 2, up = fraction == 0;  // at an end there is only one way
        u64 step = z % ((room >> shift) + (room >> shift ? 1 : 2));
        double value = decode(bits, type, bytes);
        if (type < F16) bits ^= (int)(z >> 63) == mirror;
        else if (is_finite(value) && (value != floor(value) || fabs(value) > 16777216)) bits = up ? bits + step : bits - step;
        store(to, i, bytes, bits);
    }
}

// Raises each size word in `scales` to how far the element has moved, times the gain, but not beyond the word in `limits`, if given.
extern "C" __global__ void note_movement(const void *got, const void *undisturbed, u64 n, int type, int bytes, double gain,
                                         const unsigned *limits, unsigned *scales) {
    for (u64 i = FIRST_INDEX; i < n; i += STRIDE) {
        double moved = gain * (decode(load(got, i, bytes), type, bytes) - decode(load(undisturbed, i, bytes), type, bytes));
        unsigned word = limits && limits[i] < size_word(moved) ? limits[i] : size_word(moved);
        if (is_finite(moved) && word > scales[i]) scales[i] = word;
    }
}

// Marks an element as a residue, and gives it `scale`, if its word in `slight` is at least `ratio` times its word in `scales`.
// One that no slight disturbance moved is marked only with `still_too`.
extern "C" __global__ void widen_scales(const unsigned *slight, u64 n, double ratio, int still_too, double scale, unsigned *scales) {
    for (u64 i = FIRST_INDEX; i < n; i += STRIDE)
        if (scales[i] < RESIDUE && (slight[i] || still_too) && size_of(slight[i]) >= ratio * size_of(scales[i])) scales[i] = RESIDUE | size_word(scale);
}

// Of the elements that were written, `report` gets the count, how many are NaN or infinite, how many of the rest are not zero,
// the sum of those ones' size words without their last 4 bits, and a checksum. With `of_change`, a size is at most the element's change.
extern "C" __global__ void survey(const void *got, const void *before, u64 n, int type, int bytes, u64 poison, int of_change, u64 *report) {
    u64 sums[5] = {0, 0, 0, 0, 0};
    for (u64 i = FIRST_INDEX; i < n; i += STRIDE) {
        u64 bits = load(got, i, bytes);
        if (bits == (before ? load(before, i, bytes) : poison)) continue;
        double value = decode(bits, type, bytes);
        sums[0]++, sums[1] += !is_finite(value), sums[4] += random_bits(bits, i);
        if (of_change && is_finite(value)) value = fmin(fabs(value), fabs(value - decode(load(before, i, bytes), type, bytes)));
        if (is_finite(value) && value != 0) sums[2]++, sums[3] += size_word(value) >> 4;
    }
    for (int k = 0; k < 5; k++)
        if (sums[k]) atomicAdd(report + k, sums[k]);
}

// A change to any one word changes the sum, since its factor is odd.
extern "C" __global__ void checksum(const unsigned *words, u64 n, unsigned *report) {
    unsigned sum = 0;
    for (u64 i = FIRST_INDEX; i < n; i += STRIDE) sum += (words[i] ^ words[i] >> 15) * (2 * (unsigned)i + 1);
    atomicAdd(report, sum);
}

// `report` gets two sums over the 32-bit halves of the words: one that depends on their places, and one that does not.
extern "C" __global__ void digest(const u64 *words, u64 n, u64 *report) {
    u64 placed = 0, unplaced = 0;
    for (u64 i = FIRST_INDEX; i < n; i += STRIDE) {
        u64 word = words[i];
        placed += random_bits(word, i), unplaced += random_bits((unsigned)word, 0) + random_bits(word >> 32, 0);
    }
    atomicAdd(report, placed);
    atomicAdd(report + 1, unplaced);
}

// Copies words with other values, of a kind that a kernel is likely to survive. Addresses between `low` and `high` stay.
// A float shrinks by up to half, or from zero becomes a fraction, and with `signs` one in eight changes its sign.
// With no type, a word's last two bits change, which moves an index of 32 or 64 bits by at most three.
extern "C" __global__ void scramble(u64 *to, const u64 *from, u64 n, int type, int bytes, int signs, u64 stream, u64 low, u64 high) {
    for (u64 i = FIRST_INDEX; i < n; i += STRIDE) {
        u64 word = from[i], z = random_bits(stream, i);
        if (word >= low && word <= high) {
        } else if (!type) {
            word ^= n <= 8 ? 1 + z % 3 : z & 3;
        } else {
            for (int shift = 0; shift < 64; shift += 8 * bytes, z >>= 16) {
                u64 mask = ~0ULL >> (64 - 8 * bytes);
                double value = decode(word >> shift & mask, type, bytes), share = 0.5 + (z & 0x1fff) / 16384.0;
                if (value != 0 && !(fabs(value) > 1e-37 && is_finite(value))) continue;  // most likely an integer
                value = (value == 0 ? 0.75 : value) * (signs && (z >> 13 & 7) == 0 ? -share : share);
                word = (word & ~(mask << shift)) | encode(value, type) << shift;
            }
        }
        to[i] = word;
    }
}

extern "C" __global__ void empty(void) {}

#ifdef __CUDACC__
extern "C" __global__ void spin(long long cycles) {
    for (long long end = clock64() + cycles; clock64() < end;) {}
}

static __device__ u64 nanoseconds() {
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
    return now;
}

// Spins until the global timer ticks to `target` or beyond. Gives up with 0 if the timer stands still.
static __device__ u64 tick_after(u64 target) {
#pragma unroll 1
    for (int tries = 0; tries < 100000; tries++) {
        u64 now = nanoseconds();
        if (now >= target) return now;
    }
    return 0;
}

// One thread counts SM cycles over about 8 us. The timer moves in steps of up to 1 us, so both ends wait for a step.
// The first pass only brings the code into the instruction cache.
static __device__ float count_mhz() {
    u64 time = nanoseconds(), elapsed = 0;
    long long cycle = 0, cycles = 0;
#pragma unroll 1
    for (int pass = 0; pass < 3 && time; pass++) {
        u64 now = tick_after(pass < 2 ? nanoseconds() + 1 : time + 8000);
        long long count = clock64();
        elapsed = now - time, cycles = count - cycle;
        time = now, cycle = count;
    }
    return time ? 1000.0f * cycles / elapsed : 0;
}

// A sudden load makes the clock dip by a few percent for some tens of microseconds. Every such launch meets that,
// and no rest cures it, whereas a throttled clock stays low for milliseconds. So a low reading is taken again.
extern "C" __global__ void read_clock(float *mhz, float *highest) {
    float reading = 0;
#pragma unroll 1
    for (int tries = 0; tries < 24; tries++) {
        reading = fmaxf(reading, count_mhz());
        if (reading == 0 || reading >= 0.99f * *highest) break;
    }
    *mhz = reading;
    *highest = fmaxf(*highest, reading);
}
#endif
