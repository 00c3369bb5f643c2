/* Loops over one group of 32 lanes. lanes.c is compiled once for any host and once for AVX2; both
 * give the same bits. */
#pragma once

#include "exec/lane_ops.h"
#include "exec/program.h"

/* A table, because loops vectorise over it and not over a shift. */
#define FOUR_BITS(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
static const uint32_t lane_bits[GROUP] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),
                                          FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),
                                          FOUR_BITS(24), FOUR_BITS(28)};

static inline uint32_t ones_if_active(uint32_t lanes, size_t lane) {
    return lanes & lane_bits[lane] ? ~0U : 0;
}

/* The result may be one of the sources. */
typedef void lane_function(uint32_t *result, const uint32_t *a, const uint32_t *b,
                           const uint32_t *c, const uint32_t *e);

/* What the active lanes' addresses have in common. Start it from the first active lane. */
struct address_summary {
    uint32_t least, most, ored; /* of the low words */
    uint32_t high;
    uint32_t next_in_line; /* the low word that this group's lane 0 would have at unit stride */
    uint32_t high_differs, stride_differs;
};

/* One group's registers for D = A * B + C. */
struct fragments {
    const uint32_t *a[4], *b[2], *c[4];
    uint32_t *d[4];
};

/* One group's terms. Each is xored with its mask, and `ones` is added to them. */
struct sum {
    const uint32_t *terms[3];
    uint32_t masks[3], ones;
    uint32_t carries[2]; /* a bit for each lane: first what comes in, and then what goes out */
    unsigned carries_wanted;
};

struct lane_loops {
    lane_function *ops[LANE_OP_COUNT];
    void (*blend)(uint32_t *result, const uint32_t *values, uint32_t lanes);
    uint32_t (*pack)(const uint32_t *flags);
    void (*unpack)(uint32_t *flags, uint32_t lanes);

    /* Clears and then flips those bits of each word, and adds the last. */
    void (*alter)(uint32_t *result, const uint32_t *words, uint32_t cleared, uint32_t flipped,
                  uint32_t added);

    /* The first two, in the upper words of f64s. As with `neg` and `abs`, a NaN keeps its sign. */
    void (*alter_wide)(uint32_t *result, const uint32_t *words, uint32_t cleared, uint32_t flipped);
    void (*add)(uint32_t *result, struct sum *sum);
    void (*summarise)(struct address_summary *summary, const uint32_t *low, const uint32_t *high,
                      uint32_t lanes, uint32_t stride);

    /* Each active lane's distance from the lowest address, and 0 for the rest; and that plus
     * `start`. */
    void (*measure)(uint32_t *distances, uint64_t *addresses, const uint32_t *low, uint32_t least,
                    uint32_t lanes, uint64_t start);

    /* Reads 1, 2 or 4 words at each lane's distance, into as many registers. */
    void (*gather)(uint32_t *const *rows, const uint8_t *memory, const uint32_t *distances,
                   unsigned words);
    void (*multiply)(const struct fragments *fragments, const struct product *product,
                     enum tensor_type type);
};

extern const struct lane_loops portable_loops, avx2_loops;
