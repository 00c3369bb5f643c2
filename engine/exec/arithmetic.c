/* Lane operations whose results are values, and sums with carries. */
#include "exec/compute.h"

static ALWAYS_INLINE void apply_to_group(struct thread_warp *warp,
                                         const struct instruction *instruction, uint64_t enabled,
                                         unsigned first_lane) {
    uint32_t lanes = (uint32_t)(enabled >> first_lane);
    uint32_t *result = group_of(warp, &instruction->dst[0], first_lane);
    if (!lanes)
        return;
    if (lanes == (uint32_t)(warp->live >> first_lane)) {
        compute(warp, instruction, first_lane, result);
        return;
    }
    scratch values;
    compute(warp, instruction, first_lane, values.words);
    write_group(warp, &instruction->dst[0], first_lane, values.words, enabled);
}

static NEVER_INLINE void apply_to_groups(struct thread_warp *warp,
                                         const struct instruction *instruction, uint64_t enabled) {
    apply_to_group(warp, instruction, enabled, 0);
    apply_to_group(warp, instruction, enabled, GROUP);
}

void exec_lanes(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled) {
    if (enabled == warp->live && !(enabled >> GROUP)) { /* by far the commonest */
        compute(warp, instruction, 0, warp->registers + (size_t)instruction->dst[0].index * GROUP);
        return;
    }
    apply_to_groups(warp, instruction, enabled);
}

/* A negation is an inversion and a carry, so that subtracting 0 borrows nothing. */
static ALWAYS_INLINE void find_terms(const struct thread_warp *warp,
                                     const struct instruction *instruction, unsigned first,
                                     uint32_t *room, struct sum *sum) {
    unsigned form = instruction->variant.sum_form;
    bool is_moved = instruction->lane_op == LANE_MOVE_32;
    if (!is_moved)
        compute(warp, instruction, first, room);
    sum->terms[0] = is_moved ? group_of(warp, &instruction->src[0], first) : room;
    sum->masks[0] = form & (SUM_INVERTS | SUM_NEGATES) ? ~0U : 0;
    sum->ones = (form & SUM_NEGATES) != 0;
    sum->carries_wanted = instruction->dst[2].kind != OPERAND_NONE
                              ? 2
                              : instruction->dst[1].kind != OPERAND_NONE || (form & SUM_WIDE);
    for (unsigned i = 0; i < 2; i++) {
        const struct operand *addend = &instruction->src[ADDENDS + i];
        sum->terms[1 + i] = group_of(warp, addend, first);
        sum->masks[1 + i] = addend->modifier == AS_IS ? 0 : ~0U;
        sum->ones += addend->modifier == NEGATED_INTEGER;
        sum->carries[i] = (uint32_t)(predicate_get(warp, &instruction->src[CARRIES + i]) >> first);
    }
}

/* A wide sum with a narrow result keeps its upper word. */
void exec_sum(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled) {
    const struct lane_loops *loops = warp->grid->loops;
    const struct operand *result = &instruction->dst[0];
    bool is_wide = instruction->variant.sum_form & SUM_WIDE;
    uint64_t carries[2] = {0};
    EACH_GROUP (first, enabled) {
        scratch values;
        struct sum sum;
        find_terms(warp, instruction, first, values.words, &sum);
        bool is_whole = !is_wide && !(uint32_t)((enabled ^ warp->live) >> first);
        loops->add(is_whole ? group_of(warp, result, first) : values.words, &sum);
        if (is_wide) {
            sum.terms[0] += GROUP;
            sum.terms[1] += GROUP;
            sum.ones = 0;
            loops->add(values.words + GROUP, &sum);
        }
        if (!is_whole)
            write_group(warp, result, first, values.words + (is_wide && !result->wide ? GROUP : 0),
                        enabled);
        for (unsigned i = 0; i < 2; i++)
            carries[i] |= (uint64_t)sum.carries[i] << first;
    }
    predicate_set(warp, &instruction->dst[1], enabled, carries[0]);
    predicate_set(warp, &instruction->dst[2], enabled, carries[1]);
}
