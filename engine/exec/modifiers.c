/* Lane operations with modified sources, a rounding, flushing or saturation. */
#include "alu/selectors.h"
#include "exec/compute.h"

#include <fenv.h>

enum { LANE_SOURCES = 4, LEAST_NORMAL = 1 << 23 };

static void select_parts(uint32_t *copy, const uint32_t *words, enum modifier modifier) {
    memcpy(copy, words, sizeof(uint32_t[GROUP]));
    if (modifier > FROM_HIGH_U16)
        apply_selector(copy, GROUP, modifier);
    for (unsigned i = 0; i < GROUP && modifier <= FROM_HIGH_U16; i++)
        copy[i] = (uint32_t)part_of(copy[i], modifier == FROM_HIGH_U16, modifier <= FROM_U8 ? 1 : 2,
                                    modifier == FROM_S8 || modifier == FROM_S16);
}

static void modify(const struct lane_loops *loops, uint32_t *copy, const uint32_t *words,
                   const struct operand *operand) {
    enum modifier modifier = operand->modifier;
    uint32_t sign = 0x80000000U;
    uint32_t cleared = modifier == ABSOLUTE || modifier == NEGATED_ABSOLUTE ? sign : 0;
    uint32_t flipped = modifier >= INVERTED ? ~0U : modifier == ABSOLUTE ? 0 : sign;
    if (modifier > NEGATED_INTEGER || (modifier >= FROM_S8 && modifier <= FROM_HIGH_U16))
        select_parts(copy, words, modifier);
    else if (operand->wide)
        loops->alter_wide(copy, words, cleared, flipped);
    else
        loops->alter(copy, words, cleared, flipped, modifier == NEGATED_INTEGER);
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

static void prepare_source(const struct thread_warp *warp, const struct instruction *instruction,
                           unsigned index, unsigned first_lane, uint32_t *copy) {
    const struct operand *operand = &instruction->src[index];
    const struct lane_loops *loops = warp->grid->loops;
    if (operand->kind == OPERAND_PREDICATE || operand->kind == OPERAND_NONE) {
        loops->unpack(copy, (uint32_t)(predicate_get(warp, operand) >> first_lane));
        return;
    }
    const uint32_t *words = group_of(warp, operand, first_lane);
    if (operand->modifier != AS_IS) {
        modify(loops, copy, words, operand);
        words = copy;
    }
    if (index < instruction->flushed_sources)
        apply(loops->ops[LANE_FLUSH_F32], copy, words);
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

void compute_with_modifiers(const struct thread_warp *warp, const struct instruction *instruction,
                            unsigned first_lane, uint32_t *result) {
    static const int host_rounding[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    lane_function *const *ops = warp->grid->loops->ops;
    scratch copies[LANE_SOURCES];
    const uint32_t *sources[LANE_SOURCES];
    for (unsigned i = 0; i < LANE_SOURCES; i++)
        sources[i] = group_of(warp, &instruction->src[i], first_lane);
    EACH_BIT (i, instruction->prepared_sources) {
        prepare_source(warp, instruction, (unsigned)i, first_lane, copies[i].words);
        sources[i] = copies[i].words;
    }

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
