/* Lane operations with modified sources, a rounding, flushing or saturation. */
#include "alu/selectors.h"
#include "exec/compute.h"

#include <fenv.h>

enum { LANE_SOURCES = 4, LEAST_NORMAL = 1 << 23 };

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

void compute_with_modifiers(const struct thread_warp *warp, const struct instruction *instruction,
                            unsigned first_lane, uint32_t *result) {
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
