/* Applies a lane operation to a warp, a group at a time. */
#include "alu/scalar.h"
#include "alu/selectors.h"
#include "exec/internal.h"

#include <fenv.h>

enum { LANE_SOURCES = 4, LEAST_NORMAL = 1 << 23 };

typedef struct {
    _Alignas(32) uint32_t words[2 * GROUP];
} scratch;

static inline void apply(lane_function *unary, uint32_t *result, const uint32_t *source) {
    unary(result, source, source, source, source);
}

/* As with `neg` and `abs`, an f64 NaN keeps its sign. */
static void sign_wide(uint32_t *restrict high, const uint32_t *restrict low, uint32_t cleared,
                      uint32_t flipped) {
    for (unsigned i = 0; i < GROUP; i++) {
        int32_t size = (int32_t)(high[i] & INT32_MAX) | (low[i] != 0);
        high[i] = size <= 0x7FF00000 ? (high[i] & ~cleared) ^ flipped : high[i];
    }
}

static void modify(uint32_t *words, const struct operand *operand) {
    enum modifier modifier = operand->modifier;
    uint32_t sign = 0x80000000U, is_negated = modifier == NEGATED_INTEGER;
    uint32_t cleared = modifier == ABSOLUTE || modifier == NEGATED_ABSOLUTE ? sign : 0;
    uint32_t flipped = modifier >= INVERTED ? ~0U : modifier == ABSOLUTE ? 0 : sign;
    unsigned bytes = modifier <= FROM_U8 ? 1 : 2;
    if (operand->modifier & (SELECTS_PART | SELECTS_PAIR))
        apply_selector(words, GROUP, operand->modifier);
    else if (modifier >= FROM_S8 && modifier <= FROM_HIGH_U16)
        for (unsigned i = 0; i < GROUP; i++)
            words[i] = (uint32_t)part_of(words[i], modifier == FROM_HIGH_U16, bytes,
                                         modifier == FROM_S8 || modifier == FROM_S16);
    else if (modifier != AS_IS && operand->wide)
        sign_wide(words + GROUP, words, cleared, flipped);
    else if (modifier != AS_IS)
        for (unsigned i = 0; i < GROUP; i++)
            words[i] = ((words[i] & ~cleared) ^ flipped) + is_negated;
}

static void saturate(uint32_t *words) {
    for (unsigned i = 0; i < GROUP; i++) {
        float value = f32_from_bits(words[i]);
        words[i] = value > 1 ? f32_bits(1) : value > 0 ? words[i] : 0;
    }
}

static void saturate_wide(uint32_t *words) {
    for (unsigned i = 0; i < GROUP; i++) {
        double value = f64_from_bits((uint64_t)words[GROUP + i] << 32 | words[i]);
        uint64_t bits = f64_bits(value > 1 ? 1 : value > 0 ? value : 0);
        words[i] = (uint32_t)bits;
        words[GROUP + i] = (uint32_t)(bits >> 32);
    }
}

static const uint32_t *prepared_source(const struct thread_warp *warp,
                                       const struct instruction *instruction, unsigned index,
                                       unsigned first_lane, uint32_t *copy) {
    const struct operand *operand = &instruction->src[index];
    bool is_select =
        instruction->lane_op == LANE_SELECT_32 || instruction->lane_op == LANE_SELECT_64;
    if (operand->kind == OPERAND_PREDICATE ||
        (operand->kind == OPERAND_NONE && is_select && index == 2)) {
        warp->grid->loops->unpack(copy, (uint32_t)(predicate_get(warp, operand) >> first_lane));
        return copy;
    }
    const uint32_t *words = group_of(warp, operand, first_lane);
    bool flushes = index < instruction->flushed_sources;
    if (operand->modifier == AS_IS && !flushes)
        return words;
    memcpy(copy, words, sizeof *words * GROUP * (operand->wide ? 2 : 1));
    modify(copy, operand);
    if (flushes)
        apply(warp->grid->loops->ops[LANE_FLUSH_F32], copy, copy);
    return copy;
}

static bool has_least_normal(const uint32_t *values) {
    uint32_t any = 0;
    for (unsigned i = 0; i < GROUP; i++)
        any |= (values[i] & INT32_MAX) == LEAST_NORMAL;
    return any;
}

/* Twice the result, rounded once. False if a result so near to 0 is exact anyway. */
static bool compute_doubled(lane_function *const *ops, enum lane_op op, const uint32_t *const *from,
                            uint32_t *result) {
    scratch a, c;
    if (op == LANE_RCP_F32) {
        for (unsigned i = 0; i < GROUP; i++)
            a.words[i] = f32_bits(2);
        ops[LANE_DIV_F32](result, a.words, from[0], from[2], from[3]);
        return true;
    }
    if (op != LANE_MUL_F32 && op != LANE_FMA_F32 && op != LANE_DIV_F32 &&
        op != LANE_MUL_SCALED_F32 && op != LANE_DIV_APPROX_F32 && op != LANE_DIV_FULL_F32 &&
        op != LANE_F64_TO_F32)
        return false;
    ops[op == LANE_F64_TO_F32 ? LANE_ADD_F64 : LANE_ADD_F32](a.words, from[0], from[0], from[2],
                                                             from[3]);
    ops[LANE_ADD_F32](c.words, from[2], from[2], from[2], from[3]);
    ops[op](result, a.words, from[1], op == LANE_FMA_F32 ? c.words : from[2], from[3]);
    return true;
}

/* A result is flushed if it is below the least normal number when rounded to all 24 bits. The host
 * rounds it as a subnormal, so it may reach that number, but twice the result is normal. */
static void compute_flushed(lane_function *const *ops, enum lane_op op, const uint32_t *const *from,
                            uint32_t *result) {
    scratch values, doubled;
    ops[op](values.words, from[0], from[1], from[2], from[3]);
    if (has_least_normal(values.words) && compute_doubled(ops, op, from, doubled.words))
        for (unsigned i = 0; i < GROUP; i++)
            values.words[i] -= (values.words[i] & INT32_MAX) == LEAST_NORMAL &&
                               (doubled.words[i] & INT32_MAX) < 2 * LEAST_NORMAL;
    apply(ops[LANE_FLUSH_F32], result, values.words);
}

static void compute_with_modifiers(const struct thread_warp *warp,
                                   const struct instruction *instruction, unsigned first_lane,
                                   uint32_t *result) {
    static const int host_rounding[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    lane_function *const *ops = warp->grid->loops->ops;
    scratch copies[LANE_SOURCES];
    const uint32_t *sources[LANE_SOURCES];
    for (unsigned i = 0; i < LANE_SOURCES; i++)
        sources[i] = prepared_source(warp, instruction, i, first_lane, copies[i].words);

    if (instruction->rounding != ROUND_NEAREST)
        fesetround(host_rounding[instruction->rounding]);
    if (instruction->flushes_result)
        compute_flushed(ops, instruction->lane_op, sources, result);
    else
        ops[instruction->lane_op](result, sources[0], sources[1], sources[2], sources[3]);
    if (instruction->rounding != ROUND_NEAREST)
        fesetround(FE_TONEAREST);
    if (instruction->saturates)
        (instruction->dst[0].wide ? saturate_wide : saturate)(result);
}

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

#define EACH_GROUP(first, lanes)                          \
    for (unsigned(first) = (uint32_t)(lanes) ? 0 : GROUP; \
         (first) < MAX_LANES && (lanes) >> (first); (first) += GROUP)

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

/* A negation is an inversion and a carry, so that subtracting 0 borrows nothing. */
static ALWAYS_INLINE struct sum terms_of(const struct thread_warp *warp,
                                         const struct instruction *instruction, unsigned first,
                                         uint32_t *room) {
    unsigned form = instruction->variant.sum_form;
    struct sum sum = {.terms = {room},
                      .masks = {form & (SUM_INVERTS | SUM_NEGATES) ? ~0U : 0},
                      .ones = (form & SUM_NEGATES) != 0};
    if (instruction->lane_op == LANE_MOVE_32)
        sum.terms[0] = group_of(warp, &instruction->src[0], first);
    else
        compute(warp, instruction, first, room);
    for (unsigned i = 0; i < 2; i++) {
        const struct operand *addend = &instruction->src[ADDENDS + i];
        sum.terms[1 + i] = group_of(warp, addend, first);
        sum.masks[1 + i] = addend->modifier == AS_IS ? 0 : ~0U;
        sum.ones += addend->modifier == NEGATED_INTEGER;
        sum.carries[i] = (uint32_t)(predicate_get(warp, &instruction->src[CARRIES + i]) >> first);
    }
    return sum;
}

/* A wide sum with a narrow result keeps its upper word. */
void exec_sum(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled) {
    const struct lane_loops *loops = warp->grid->loops;
    const struct operand *result = &instruction->dst[0];
    bool is_wide = instruction->variant.sum_form & SUM_WIDE;
    uint64_t carries[2] = {0};
    EACH_GROUP (first, enabled) {
        scratch values;
        struct sum sum = terms_of(warp, instruction, first, values.words);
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
