/* Address interleaving over any count of places: lines to sets and slices, rows to banks.
 *
 * Each round of `count` consecutive numbers visits every place once, so a linear stream spreads
 * perfectly. Each round starts at a hashed place, so no stride piles up in one. */
#pragma once

#include "base/bits.h"

struct interleave {
    uint64_t count, reciprocal;
};

struct interleaved {
    uint64_t place;
    uint64_t round; /* the number's position among those of its place */
};

static inline struct interleave interleave_over(uint64_t count) {
    return (struct interleave){count, count ? UINT64_MAX / count : 0};
}

/* Any place, so that some get more than their share. */
static inline uint64_t scatter(struct interleave places, uint64_t number) {
    return (scramble(number) >> 32) * places.count >> 32;
}

static inline struct interleaved interleave(struct interleave places, uint64_t number) {
    /* The reciprocal gives the quotient or one less, far faster than a division. */
    uint64_t round = (uint64_t)((uint128)number * places.reciprocal >> 64);
    round += number - round * places.count >= places.count;
    uint64_t place = number - round * places.count + scatter(places, round);
    return (struct interleaved){place >= places.count ? place - places.count : place, round};
}
