#include "exec/lanes.h"

#include "alu/approximate.h"
#include "alu/fp8.h"
#include "alu/half.h"
#include "alu/half_fma.h"
#include "alu/machine.h"
#include "alu/packed.h"
#include "alu/scalar.h"
#include "exec/multiply_floats.h"

#include <tgmath.h>

typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;
typedef float f32;
typedef double f64;
typedef int none;

#define SIGN_OF(u) (~(~(u)0 >> 1))

/* Lanes are independent, even where the result overlaps a source. */
#define EACH_LANE _Pragma("omp simd") for (size_t i = 0; i < GROUP; i++)

// clang-format off
#define get_none(p) ((void)(p), 0)
#define get_u32(p) (p)[i]
#define get_s32(p) (s32)(p)[i]
#define get_u64(p) ((u64)(p)[GROUP + i] << 32 | (p)[i])
#define get_s64(p) (s64)get_u64(p)
#define get_f32(p) f32_from_bits((p)[i])
#define get_f64(p) f64_from_bits(get_u64(p))
static inline void put_u32(u32 *p, u32 value) { p[0] = value; }
static inline void put_u64(u32 *p, u64 value) { p[0] = (u32)value; p[GROUP] = (u32)(value >> 32); }
static inline void put_f32(u32 *p, f32 value) { put_u32(p, f32_result(value)); }
static inline void put_f64(u32 *p, f64 value) { put_u64(p, f64_bits(value)); }

#define result_f32(value, ...) f32_result(value)
#define result_f64 f64_result
#define widened_f32(value, ...) f32_result((f32)(value))
static inline u64 widened_f64(f64 value, u32 held, unsigned bits, unsigned fraction) { return value == value ? f64_bits(value) : widened_nan(held, bits, fraction); }
static inline u32 narrowed_f32(f64 a) { return a == a ? f32_bits((f32)a) : narrowed_nan(f64_bits(a), 32, 23); }
#define narrowed_f64 f64_bits

static inline u32 high_u32(u32 a, u32 b) { return (u32)((u64)a * b >> 32); }
static inline u32 high_s32(s32 a, s32 b) { return (u32)((u64)((s64)a * b) >> 32); }
static inline u64 high_u64(u64 a, u64 b) { return (u64)((uint128)a * b >> 64); }
static inline u64 high_s64(s64 a, s64 b) { return (u64)((uint128)((int128)a * b) >> 64); }
static inline u64 product_u24(u32 a, u32 b) { return (u64)(a & 0xFFFFFF) * (b & 0xFFFFFF); }
static inline u64 product_s24(u32 a, u32 b) { return (u64)((s64)((s32)(a << 8) >> 8) * ((s32)(b << 8) >> 8)); }
static inline s32 at_least_0(s32 a) { return a < 0 ? 0 : a; }
// clang-format on

#define DEFINE_LOOP(id, Result, A, B, C, expression)                                \
    static void loop_##id(u32 *result, const u32 *as, const u32 *bs, const u32 *cs, \
                          const u32 *es) {                                          \
        EACH_LANE {                                                                 \
            A a = get_##A(as);                                                      \
            B b = get_##B(bs);                                                      \
            C c = get_##C(cs);                                                      \
            u32 e = es[i];                                                          \
            (void)b, (void)c, (void)e;                                              \
            put_##Result(result + i, (Result)(expression));                         \
        }                                                                           \
    }
LANE_OPS(DEFINE_LOOP)

static void blend(u32 *result, const u32 *values, u32 lanes) {
    EACH_LANE {
        result[i] ^= (result[i] ^ values[i]) & ones_if_active(lanes, i);
    }
}

static u32 pack(const u32 *flags) {
    u32 lanes = 0;
    for (size_t i = 0; i < GROUP; i++)
        lanes |= (0 - flags[i]) & lane_bits[i];
    return lanes;
}

static void unpack(u32 *flags, u32 lanes) {
    EACH_LANE {
        flags[i] = lanes & lane_bits[i];
    }
}

static void alter(u32 *result, const u32 *words, u32 cleared, u32 flipped, u32 added) {
    EACH_LANE {
        result[i] = ((words[i] & ~cleared) ^ flipped) + added;
    }
}

static void alter_wide(u32 *result, const u32 *words, u32 cleared, u32 flipped) {
    EACH_LANE {
        u32 low = words[i], high = words[GROUP + i];
        s32 size = (s32)(high & INT32_MAX) | (low != 0);
        result[i] = low;
        result[GROUP + i] = size <= 0x7FF00000 ? (high & ~cleared) ^ flipped : high;
    }
}

static ALWAYS_INLINE void add_with(u32 *result, struct sum *sum, bool has_carries,
                                   unsigned wanted) {
    const struct sum in = {{sum->terms[0], sum->terms[1], sum->terms[2]},
                           {sum->masks[0], sum->masks[1], sum->masks[2]},
                           sum->ones,
                           {has_carries ? sum->carries[0] : 0, has_carries ? sum->carries[1] : 0},
                           wanted};
    u32 first = 0, second = 0;
#pragma omp simd reduction(| : first, second)
    for (size_t i = 0; i < GROUP; i++) {
        u32 a = in.terms[0][i] ^ in.masks[0], ab = a + (in.terms[1][i] ^ in.masks[1]);
        u32 abc = ab + (in.terms[2][i] ^ in.masks[2]);
        u32 all =
            abc + in.ones - ones_if_active(in.carries[0], i) - ones_if_active(in.carries[1], i);
        u32 carried = (u32)(ab < a) + (abc < ab) + (all < abc);
        first |= carried > 0 ? lane_bits[i] : 0;
        second |= carried > 1 ? lane_bits[i] : 0;
        result[i] = all;
    }
    sum->carries[0] = wanted > 0 ? first : 0;
    sum->carries[1] = wanted > 1 ? second : 0;
}

/* Nearly all are the upper or the lower word of a 64-bit sum. */
static void add(u32 *result, struct sum *sum) {
    if (!sum->carries_wanted)
        add_with(result, sum, true, 0);
    else if (sum->carries_wanted == 1 && !(sum->carries[0] | sum->carries[1]))
        add_with(result, sum, false, 1);
    else
        add_with(result, sum, true, 2);
}

/* Every lane is active, which leaves less to do. */
static void summarise_all(struct address_summary *summary, const u32 *low, const u32 *high,
                          u32 stride) {
    u32 least = summary->least, most = summary->most, ored = summary->ored, differs = 0;
    u32 first = summary->next_in_line, top = summary->high;
    bool may_be_in_line = low[0] == first && low[GROUP - 1] == first + (GROUP - 1) * stride;
    if (high != low) {
        u32 high_differs = 0;
        for (u32 i = 0; i < GROUP; i++)
            high_differs |= high[i] ^ top;
        summary->high_differs |= high_differs;
    }
    if (may_be_in_line)
        for (u32 i = 0; i < GROUP; i++)
            differs |= low[i] ^ (first + i * stride);
    summary->stride_differs |= differs | !may_be_in_line;
    if (may_be_in_line && !differs && low[0] < low[GROUP - 1]) {
        summary->least = low[0] < least ? low[0] : least;
        summary->most = low[GROUP - 1] > most ? low[GROUP - 1] : most;
        summary->ored |= low[0] | low[1];
        return;
    }
    for (u32 i = 0; i < GROUP; i++) {
        least = low[i] < least ? low[i] : least;
        most = low[i] > most ? low[i] : most;
        ored |= low[i];
    }
    summary->least = least;
    summary->most = most;
    summary->ored = ored;
}

static void summarise(struct address_summary *summary, const u32 *low, const u32 *high, u32 lanes,
                      u32 stride) {
    if (lanes == UINT32_MAX) {
        summarise_all(summary, low, high, stride);
        return;
    }
    struct address_summary s = *summary;
    for (u32 i = 0; i < GROUP; i++) {
        u32 active = ones_if_active(lanes, i);
        u32 or_top = low[i] | ~active, or_zero = low[i] & active;
        s.least = or_top < s.least ? or_top : s.least;
        s.most = or_zero > s.most ? or_zero : s.most;
        s.ored |= or_zero;
        s.high_differs |= (high[i] ^ s.high) & active;
        s.stride_differs |= (low[i] ^ (s.next_in_line + i * stride)) & active;
    }
    *summary = s;
}

static void measure(u32 *restrict distances, u64 *restrict addresses, const u32 *low, u32 least,
                    u32 lanes, u64 start) {
    EACH_LANE {
        distances[i] = (low[i] - least) & ones_if_active(lanes, i);
        addresses[i] = start + distances[i];
    }
}

static ALWAYS_INLINE void gather_words(u32 *const *rows, const uint8_t *memory,
                                       const u32 *distances, unsigned words) {
    u32 by_lane[GROUP * 4], by_word[4][GROUP];
    u32 *restrict target = words == 1 ? rows[0] : by_lane;
#pragma GCC unroll 32
    for (size_t i = 0; i < GROUP; i++)
        memcpy(target + i * words, memory + distances[i], words * sizeof(u32));
    if (words == 1)
        return;
    for (size_t i = 0; i < GROUP; i++)
        for (size_t word = 0; word < words; word++)
            by_word[word][i] = by_lane[i * words + word];
    for (size_t word = 0; word < words; word++) {
        u32 *row = rows[word];
        EACH_LANE {
            row[i] = by_word[word][i];
        }
    }
}

static void gather(u32 *const *rows, const uint8_t *memory, const u32 *distances, unsigned words) {
    if (words == 1)
        gather_words(rows, memory, distances, 1);
    else if (words == 2)
        gather_words(rows, memory, distances, 2);
    else
        gather_words(rows, memory, distances, 4);
}

#define LOOP_NAME(id, ...) loop_##id,
const struct lane_loops LANE_LOOPS = {{LANE_OPS(LOOP_NAME)},
                                      blend,
                                      pack,
                                      unpack,
                                      alter,
                                      alter_wide,
                                      add,
                                      summarise,
                                      measure,
                                      gather,
                                      multiply};
