#include "sample/origins.h"

#include "exec/internal.h"
#include "exec/lane_ops.h"

#include <string.h>

/* What an operation does to a value that is affine in the block's coordinates. */
enum shape {
    SCRAMBLES,
    ADDS,
    MULTIPLIES,
    SHIFTS_LEFT,
    DIVIDES,
    DIVIDES_AND_ADDS,
    CLAMPS,
    COMPARES,
    SELECTS
};

#define BOTH_WIDTHS(name) \
    case LANE_##name##32: \
    case LANE_##name##64

static enum shape shape_of(const struct instruction *instruction) {
    // clang-format off
    switch (instruction->lane_op) {
    BOTH_WIDTHS(MOVE_): BOTH_WIDTHS(ADD_): BOTH_WIDTHS(SUB_): BOTH_WIDTHS(NEG_): BOTH_WIDTHS(NOT_):
    case LANE_ADD_3: case LANE_ADD_WIDE_U32: case LANE_ADD_WIDE_S32:
    case LANE_WIDEN_U32: case LANE_WIDEN_S32: return ADDS;
    BOTH_WIDTHS(MUL_): BOTH_WIDTHS(MAD_): case LANE_MUL_WIDE_U32: case LANE_MUL_WIDE_S32:
    case LANE_MSUB_32: case LANE_MAD_64_BY_U32:
    case LANE_MAD_WIDE_U32: case LANE_MAD_WIDE_S32: return MULTIPLIES;
    BOTH_WIDTHS(SHL_): return SHIFTS_LEFT;
    case LANE_HIGH_SHIFT_ADD: case LANE_SIGN_SHIFT_ADD: return DIVIDES_AND_ADDS;
    case LANE_FUNNEL_RIGHT_64:
    BOTH_WIDTHS(SHR_U): BOTH_WIDTHS(SHR_S): BOTH_WIDTHS(DIV_U): BOTH_WIDTHS(DIV_S): return DIVIDES;
    BOTH_WIDTHS(MIN_U): BOTH_WIDTHS(MIN_S): BOTH_WIDTHS(MAX_U): BOTH_WIDTHS(MAX_S): return CLAMPS;
    BOTH_WIDTHS(EQ_): BOTH_WIDTHS(LT_U): BOTH_WIDTHS(LT_S): BOTH_WIDTHS(LE_U): BOTH_WIDTHS(LE_S):
        return COMPARES;
    BOTH_WIDTHS(SELECT_): return SELECTS;
    default: return SCRAMBLES;
    }
    // clang-format on
}

void origins_init(struct origins *origins, const struct grid *grid, struct arena *arena) {
    origins->of_warp = (size_t)grid->program->registers + grid->program->predicates;
    origins->registers = NEW(arena, struct origin_lanes, origins->of_warp * grid->block_warps);
}

void origins_start_block(struct origins *origins, const struct grid *grid) {
    memset(origins->registers, 0,
           origins->of_warp * grid->block_warps * sizeof(struct origin_lanes));
    origins->on_chip = FROM_MEMORY;
    origins->sides = 0;
}

/* NULL for a constant, or no operand. A wide one has a second lineage, after this. */
static struct origin_lanes *lanes_of(const struct origins *origins, const struct thread_warp *warp,
                                     const struct operand *operand) {
    struct origin_lanes *place =
        origins->registers + warp->index * origins->of_warp + operand->index;
    if (operand->kind == OPERAND_PREDICATE)
        return place + warp->grid->program->registers;
    return operand->kind == OPERAND_REGISTER ? place : NULL;
}

static bool has_two_words(const struct operand *operand) {
    return operand->kind == OPERAND_REGISTER && operand->wide;
}

static enum origin origin_of(const struct origins *origins, const struct thread_warp *warp,
                             const struct operand *operand, uint64_t lanes) {
    const struct origin_lanes *low = lanes_of(origins, warp, operand);
    if (!low)
        return FROM_LAUNCH;
    enum origin origin = FROM_SKIPPED;
    while (origin && !((low->lanes[origin] | low[has_two_words(operand)].lanes[origin]) & lanes))
        origin--;
    bool is_narrowed = operand->kind == OPERAND_REGISTER && operand->modifier != AS_IS;
    return origin && is_narrowed ? worse_origin(origin, FROM_BLOCK) : origin;
}

static int64_t signed_value(const struct thread_warp *warp, const struct operand *operand,
                            uint64_t lane) {
    uint64_t bits = view_get(view_of(warp, operand), lane);
    return operand->wide ? (int64_t)bits : (int32_t)bits;
}

/* The sign counts too, as an unsigned comparison of a negative number is not monotone. */
static void note_sides(struct origins *origins, const struct thread_warp *warp, uint64_t lanes,
                       bool compares) {
    const struct operand *src = warp->next->src;
    uint64_t below = 0, above = 0, a_negative = 0, b_negative = 0;
    EACH_BIT (lane, lanes) {
        int64_t a = signed_value(warp, &src[0], lane), b = signed_value(warp, &src[1], lane);
        below |= (uint64_t)(compares && a < b) << lane;
        above |= (uint64_t)(compares && a > b) << lane;
        a_negative |= (uint64_t)(a < 0) << lane;
        b_negative |= (uint64_t)(b < 0) << lane;
    }
    origins->sides =
        hash_on(hash_on(hash_on(hash_on(origins->sides, below), above), a_negative), b_negative);
}

/* A product that wraps round, as a hash's does, is not affine. */
static bool wraps(const struct thread_warp *warp, uint64_t lanes, bool is_shift) {
    const struct operand *src = warp->next->src;
    int128 limit = (int128)1 << (warp->next->dst[0].wide ? 63 : 31);
    EACH_BIT (lane, lanes) {
        int64_t b = signed_value(warp, &src[1], lane);
        int128 product = signed_value(warp, &src[0], lane) * (is_shift ? (int128)1 << (b & 63) : b);
        if (product >= limit || product < -limit)
            return true;
    }
    return false;
}

static enum origin origin_of_sum(enum origin a, enum origin b) {
    enum origin worse = worse_origin(a, b);
    return worse == FROM_MONOTONE && a && b ? FROM_BLOCK : worse;
}

/* An unforeseeable choice between pointers could lead to any array. */
static enum origin origin_of_choice(enum origin condition, const struct operand *result) {
    return condition && result->wide ? worse_origin(condition, FROM_MEMORY) : condition;
}

static enum origin origin_of_arithmetic(struct origins *origins, const struct thread_warp *warp,
                                        uint64_t lanes, const enum origin *of, enum origin worst) {
    enum shape shape = shape_of(warp->next);
    enum origin sum = origin_of_sum(of[0], of[1]);
    if (shape == SELECTS)
        return worse_origin(worst, origin_of_choice(of[2], &warp->next->dst[0]));
    if (worst == FROM_LAUNCH || worst >= FROM_BLOCK)
        return worst;
    switch (shape) {
    case ADDS: return origin_of_sum(sum, of[2]);
    case MULTIPLIES:
    case SHIFTS_LEFT:
        if ((of[1] && (of[0] || shape == SHIFTS_LEFT)) ||
            (sum && wraps(warp, lanes, shape == SHIFTS_LEFT)))
            return FROM_BLOCK;
        return origin_of_sum(sum, of[2]);
    case DIVIDES:
        note_sides(origins, warp, lanes, false);
        return of[1] ? FROM_BLOCK : FROM_MONOTONE;
    case DIVIDES_AND_ADDS:
        note_sides(origins, warp, lanes, false);
        return of[2] || of[3] ? FROM_BLOCK
                              : origin_of_sum(of[0] ? FROM_MONOTONE : FROM_LAUNCH, of[1]);
    case CLAMPS: note_sides(origins, warp, lanes, true); return sum;
    case COMPARES:
        note_sides(origins, warp, lanes, true);
        return sum == FROM_BLOCK ? FROM_BLOCK : FROM_LAUNCH;
    default: return FROM_BLOCK;
    }
}

static enum origin origin_of_special(enum special special) {
    if (special >= SPECIAL_BLOCK && special < SPECIAL_LANE)
        return FROM_AFFINE;
    if (special >= SPECIAL_SM && special < SPECIAL_ACTIVE)
        return FROM_RACE;
    return special >= SPECIAL_CLUSTER && special < SPECIAL_CLUSTERS ? FROM_BLOCK : FROM_LAUNCH;
}

static bool only_computes(const struct instruction *instruction) {
    return instruction->op == OP_LANES || instruction->op == OP_COMPARE ||
           instruction->op == OP_LOGIC || instruction->op == OP_STEP ||
           instruction->op == OP_SPECIAL;
}

/* Lanes that fail a guard keep their old values, so each lane may have either. */
static void add_guard(struct origins *origins, const struct thread_warp *warp,
                      struct influence *influence) {
    const struct instruction *instruction = warp->next;
    enum origin guard = origin_of(origins, warp, &instruction->src[GUARD], warp->lanes);
    if (!only_computes(instruction)) {
        influence->path = worse_origin(influence->path, guard);
        return;
    }
    if (!guard)
        return;
    origins->lanes_vary = true;
    influence->lanes = warp->lanes;
    influence->value = worse_origin(influence->value, origin_of_choice(guard, instruction->dst));
    for (unsigned i = 0; i < MAX_SOURCES; i++)
        influence->value = worse_origin(
            influence->value, origin_of(origins, warp, &instruction->src[i], warp->lanes));
    for (unsigned i = 0; i < MAX_RESULTS && !instruction->defines; i++)
        influence->value = worse_origin(
            influence->value, origin_of(origins, warp, &instruction->dst[i], warp->lanes));
}

struct influence origins_of_sources(struct origins *origins, const struct thread_warp *warp,
                                    uint64_t enabled) {
    const struct instruction *instruction = warp->next;
    enum origin of[MAX_SOURCES], rest = FROM_LAUNCH;
    for (unsigned i = 0; i < MAX_SOURCES; i++) {
        bool is_value = i != GUARD && i != PREVIOUS_STEP;
        of[i] = is_value ? origin_of(origins, warp, &instruction->src[i], enabled) : FROM_LAUNCH;
        rest = i ? worse_origin(rest, of[i]) : rest;
    }
    enum origin worst = worse_origin(of[0], rest);
    struct influence influence = {.lanes = enabled};
    switch (instruction->op) {
    case OP_LANES:
    case OP_COMPARE:
        influence.value = origin_of_arithmetic(origins, warp, enabled, of, worst);
        break;
    case OP_SPECIAL: influence.value = origin_of_special(instruction->variant.special); break;
    case OP_COPY: influence.address = worst; break;
    case OP_LOAD:
    case OP_STORE:
    case OP_ATOMIC:
    case OP_LOAD_TILE:
    case OP_STORE_TILE:
        influence.address = of[0];
        influence.value = of[0] ? worse_origin(rest, FROM_MEMORY) : rest;
        break;
    case OP_BARRIER: /* its vote comes from other warps */
        influence.path = worse_origin(of[0], of[1]);
        influence.value = origins->on_chip = worse_origin(origins->on_chip, of[2]);
        break;
    case OP_CALL:
    case OP_JUMP:
    case OP_RETURN: influence.path = of[0]; break;
    default: influence.value = worst ? worse_origin(worst, FROM_BLOCK) : FROM_LAUNCH;
    }
    if (is_guarded(instruction))
        add_guard(origins, warp, &influence);
    return influence;
}

void origins_assign(struct origins *origins, const struct thread_warp *warp,
                    const struct instruction *instruction, struct influence influence) {
    for (unsigned i = 0; i < MAX_RESULTS; i++) {
        struct origin_lanes *origin_lanes = lanes_of(origins, warp, &instruction->dst[i]);
        for (int word = 0; origin_lanes && word <= has_two_words(&instruction->dst[i]); word++) {
            for (unsigned origin = 0; origin < ORIGINS; origin++)
                origin_lanes[word].lanes[origin] &= ~influence.lanes;
            origin_lanes[word].lanes[influence.value] |= influence.lanes;
        }
    }
}
