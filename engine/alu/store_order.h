/* Which lane's value stays when several store to one address. An H100 takes 128 bytes of a warp's
 * values in a wavefront, and keeps the lowest lane's of the last wavefront. At 64 lanes, the lower
 * 32 win. */
#pragma once

#include "arch/arch.h"

/* The lanes store in rising order of `lane ^ flip`. */
struct store_order {
    uint64_t keys; /* bit `lane ^ flip` for each lane */
    unsigned flip;
};

static inline struct store_order rising_order(uint64_t lanes) {
    return (struct store_order){lanes, 0};
}

static inline struct store_order store_order_of(uint64_t lanes, size_t bytes_a_lane) {
    static const uint64_t lower[] = {0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F,
                                     0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF};
    unsigned in_wavefront = bytes_a_lane <= 4   ? USUAL_LANES
                            : bytes_a_lane == 8 ? USUAL_LANES / 2
                                                : USUAL_LANES / 4;
    unsigned flip = (in_wavefront - 1) | (lanes >> USUAL_LANES ? USUAL_LANES : 0);
    if (lanes != UINT32_MAX)
        EACH_BIT (i, flip)
            lanes = (lanes & lower[i]) << (1U << i) | (lanes >> (1U << i) & lower[i]);
    return (struct store_order){lanes, flip};
}
