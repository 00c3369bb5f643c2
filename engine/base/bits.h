/* Integer helpers. */
#pragma once

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NEVER_INLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))

enum { HOST_LINE = 64 }; /* bytes in a line of the host's caches */

/* A cycle later than any run reaches, with room above it for tag bits. */
#define NEVER ((uint64_t)1 << 60)

__extension__ typedef unsigned __int128 uint128;
__extension__ typedef __int128 int128;

static inline unsigned count_bits(uint64_t bits) {
    return (unsigned)__builtin_popcountll(bits);
}

static inline unsigned lowest_bit(uint64_t bits) {
    return (unsigned)__builtin_ctzll(bits);
}

static inline unsigned highest_bit(uint64_t bits) {
    return 63 - (unsigned)__builtin_clzll(bits);
}

static inline uint64_t bit(unsigned index) {
    return (uint64_t)1 << index;
}

static inline uint64_t low_bits(unsigned count) {
    return count >= 64 ? UINT64_MAX : bit(count) - 1;
}

/* Loops with `index` at each set bit, lowest first. */
#define EACH_BIT(index, bits)                                     \
    for (uint64_t index##_left = (bits), (index) = 0;             \
         index##_left && ((index) = lowest_bit(index##_left), 1); \
         index##_left &= index##_left - 1)

static inline uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t value, uint64_t unit) {
    return (value + unit - 1) / unit;
}

static inline uint64_t round_up(uint64_t value, uint64_t unit) {
    return divide_up(value, unit) * unit;
}

/* Of a grid, a block or a cluster. */
static inline uint128 volume(const uint32_t *dim) {
    return (uint128)dim[0] * dim[1] * dim[2];
}

/* value * numerator / denominator, to the nearest integer. */
static inline uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator) {
    return (uint64_t)(((uint128)value * numerator + denominator / 2) / denominator);
}

/* Has the host fetch them into its cache. The address need not be valid. */
static inline void host_prefetch_lines(uintptr_t address) {
    /* NOLINTBEGIN(performance-no-int-to-ptr) */
    __builtin_prefetch((const void *)address);
    __builtin_prefetch((const void *)(address + HOST_LINE));
    /* NOLINTEND(performance-no-int-to-ptr) */
}

/* Well-mixed high bits, and 0 for 0. */
static inline uint64_t scramble(uint64_t value) {
    value *= 0x9E3779B97F4A7C15U;
    return (value ^ (value >> 32)) * 0xD6E8FEB86659FD93U;
}

/* The hash of a sequence, with one more value. */
static inline uint64_t hash_on(uint64_t hash, uint64_t value) {
    hash = scramble(hash ^ value) + 1;
    return hash ^ hash >> 29;
}
