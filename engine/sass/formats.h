/* Sources that are narrower than a word, or hold two 16-bit floats. */
#pragma once

#include "alu/half.h"
#include "alu/selectors.h"
#include "sass/decoder.h"

/* An integer of 1, 2, 4 or 8 bytes, extended to a word if it is narrower. */
struct operand take_integer(struct sass_decoder *d, unsigned bytes, bool is_signed);

/* In each of these, `form` says whether the format is HALF_BRAIN. */
struct operand take_pair(struct sass_decoder *d, uint32_t form);

/* One value, in the lower half of the operand. */
struct operand take_half(struct sass_decoder *d, uint32_t form);

/* The lower half of either, as an f32. */
struct operand widened(struct sass_decoder *d, struct operand halves, uint32_t form);

static inline uint32_t take_flag(struct sass_decoder *d, const char *names, uint32_t flag) {
    return take(d, names) ? flag : 0;
}
