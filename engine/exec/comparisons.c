/* Lane operations that set predicates. */
#include "exec/compute.h"

/* Leaves each lane's first bit, and gives the second ones. */
static uint32_t take_second_flags(const struct lane_loops *loops, uint32_t *flags) {
    uint32_t second[GROUP];
    for (unsigned i = 0; i < GROUP; i++) {
        second[i] = flags[i] >> 1;
        flags[i] &= 1;
    }
    return loops->pack(second);
}

static void write_truth(struct thread_warp *warp, const struct instruction *instruction,
                        uint64_t enabled, uint64_t holds) {
    EACH_GROUP (first, enabled) {
        scratch values = {{0}};
        warp->grid->loops->blend(values.words, group_of(warp, &instruction->src[3], first),
                                 (uint32_t)(holds >> first));
        write_group(warp, &instruction->dst[0], first, values.words, enabled);
    }
}

void exec_compare(struct thread_warp *warp, const struct instruction *instruction,
                  uint64_t enabled) {
    enum logic logic = instruction->variant.logic;
    uint64_t holds = 0, second = 0, other = predicate_get(warp, &instruction->src[2]);
    EACH_GROUP (first, enabled) {
        scratch flags;
        compute(warp, instruction, first, flags.words);
        if (instruction->comparison_form == COMPARE_TWICE)
            second |= (uint64_t)take_second_flags(warp->grid->loops, flags.words) << first;
        holds |= (uint64_t)warp->grid->loops->pack(flags.words) << first;
    }
    if (instruction->inverts)
        holds = ~holds;
    if (instruction->comparison_form == COMPARE_TO_VALUE)
        write_truth(warp, instruction, enabled, combine_lanes(logic, holds, other));
    predicate_set(warp, &instruction->dst[0], enabled, combine_lanes(logic, holds, other));
    predicate_set(warp, &instruction->dst[1], enabled,
                  combine_lanes(logic,
                                instruction->comparison_form == COMPARE_TWICE ? second : ~holds,
                                other));
}

static void test_twice(struct thread_warp *warp, const struct instruction *instruction,
                       uint64_t enabled) {
    const struct lane_loops *loops = warp->grid->loops;
    uint64_t holds = 0, second = 0;
    EACH_GROUP (first, enabled) {
        scratch values;
        compute(warp, instruction, first, values.words);
        write_group(warp, &instruction->dst[0], first, values.words, enabled);
        second |= (uint64_t)take_second_flags(loops, values.words + GROUP) << first;
        holds |= (uint64_t)loops->pack(values.words + GROUP) << first;
    }
    predicate_set(warp, &instruction->dst[1], enabled, holds);
    predicate_set(warp, &instruction->dst[2], enabled, second);
}

void exec_test(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled) {
    if (instruction->comparison_form == COMPARE_TWICE) {
        test_twice(warp, instruction, enabled);
        return;
    }
    const struct lane_loops *loops = warp->grid->loops;
    uint64_t is_zero = 0;
    EACH_GROUP (first, enabled) {
        scratch values;
        compute(warp, instruction, first, values.words);
        write_group(warp, &instruction->dst[0], first, values.words, enabled);
        apply(loops->ops[LANE_IS_ZERO_32], values.words, values.words);
        is_zero |= (uint64_t)loops->pack(values.words) << first;
    }
    predicate_set(warp, &instruction->dst[1], enabled,
                  combine_lanes(instruction->variant.logic, ~is_zero,
                                predicate_get(warp, &instruction->src[CARRIES])));
}
