#include "alu/selectors.h"

#include "alu/half.h"
#include "alu/half_fma.h"

static void select_part(uint32_t *words, unsigned count, unsigned selector) {
    unsigned bytes = selector & PART_IS_16_BITS ? 2 : 1;
    for (unsigned i = 0; i < count; i++)
        words[i] =
            (uint32_t)part_of(words[i] >> 8 * (selector & 3), 0, bytes, selector & PART_IS_SIGNED);
}

static void select_pair(uint32_t *words, unsigned count, unsigned selector) {
    unsigned swizzle = selector & PAIR_SWIZZLE;
    unsigned lower = swizzle == PAIR_H1_H1 || swizzle == PAIR_H0_NH1 ? 16 : 0;
    unsigned upper = swizzle == PAIR_H0_H0 || swizzle == PAIR_H0_NH1 ? 0 : 16;
    uint32_t kept = selector & PAIR_ABSOLUTE ? 0x7FFF7FFFU : ~0U;
    uint32_t flipped =
        (selector & PAIR_NEGATED ? 0x80008000U : 0) ^ (swizzle == PAIR_H0_NH1 ? 0x8000U : 0);
    for (unsigned i = 0; i < count; i++)
        words[i] = ((words[i] >> upper << 16 | (words[i] >> lower & 0xFFFF)) & kept) ^ flipped;
}

void apply_selector(uint32_t *words, unsigned count, unsigned selector) {
    if (!(selector & SELECTS_PAIR)) {
        select_part(words, count, selector);
        return;
    }
    if (selector & PAIR_NARROWS_F32)
        for (unsigned i = 0; i < count; i++)
            words[i] = half_convert(f32_from_bits(words[i]), 0, ROUND_ZERO);
    select_pair(words, count, selector);
    if (selector & PAIR_WIDENS_F16)
        for (unsigned i = 0; i < count; i++)
            words[i] = f16_widened(words[i]);
    if (selector & PAIR_WIDENS_BF16)
        for (unsigned i = 0; i < count; i++)
            words[i] <<= 16;
}
