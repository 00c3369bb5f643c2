/* Applies an instruction's lane operation to one group. */
#pragma once

#include "exec/internal.h"

typedef struct {
    _Alignas(32) uint32_t words[2 * GROUP];
} scratch;

static inline void apply(lane_function *unary, uint32_t *result, const uint32_t *source) {
    unary(result, source, source, source, source);
}

/* modifiers.c */
void compute_with_modifiers(const struct thread_warp *warp, const struct instruction *instruction,
                            unsigned first_lane, uint32_t *result);

static ALWAYS_INLINE void compute(const struct thread_warp *warp,
                                  const struct instruction *instruction, unsigned first_lane,
                                  uint32_t *result) {
    const struct operand *src = instruction->src;
    if (!instruction->is_plain) {
        compute_with_modifiers(warp, instruction, first_lane, result);
        return;
    }
    warp->grid->loops->ops[instruction->lane_op](
        result, group_of(warp, &src[0], first_lane), group_of(warp, &src[1], first_lane),
        group_of(warp, &src[2], first_lane), group_of(warp, &src[3], first_lane));
}

static ALWAYS_INLINE void write_group(struct thread_warp *warp, const struct operand *operand,
                                      unsigned first_lane, const uint32_t *values,
                                      uint64_t enabled) {
    uint32_t *result = group_of(warp, operand, first_lane),
             lanes = (uint32_t)(enabled >> first_lane);
    warp->grid->loops->blend(result, values, lanes);
    if (operand->wide)
        warp->grid->loops->blend(result + GROUP, values + GROUP, lanes);
}

/* Loops with `first` at the first lane of each group that has any of the lanes. */
#define EACH_GROUP(first, lanes)                          \
    for (unsigned(first) = (uint32_t)(lanes) ? 0 : GROUP; \
         (first) < MAX_LANES && (lanes) >> (first); (first) += GROUP)
