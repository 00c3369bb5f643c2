/* How machine code reads parts of a register. A selector is an operand's modifier, beyond those
 * of enum modifier. */
#pragma once

#include <stdint.h>

/* A narrow integer. The two lowest bits give the byte at which it begins. */
enum part_selector { SELECTS_PART = 0x40, PART_IS_16_BITS = 4, PART_IS_SIGNED = 8 };

/* Two 16-bit floats, or with a widening the lower of them as an f32. */
enum pair_selector {
    SELECTS_PAIR = 0x80,
    PAIR_H1_H0 = 0,
    PAIR_H0_H0,
    PAIR_H1_H1,
    PAIR_H0_NH1,
    PAIR_SWIZZLE = 3,
    PAIR_ABSOLUTE = 4,
    PAIR_NEGATED = 8,
    PAIR_WIDENS_F16 = 0x10,
    PAIR_WIDENS_BF16 = 0x20,
    PAIR_NARROWS_F32 = 0x40 /* the register holds an f32, which is first truncated to f16 */
};

void apply_selector(uint32_t *words, unsigned count, unsigned selector);
