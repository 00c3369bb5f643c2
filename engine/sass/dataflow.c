/* What each register may hold at each point: the upper word of which pointer argument, and whether
 * it depends on time. Machine code reuses its registers, so unlike the passes over PTX's variables
 * this has to follow the control flow. */
#include "passes/passes.h"
#include "sass/decoder.h"

/* Beside ANY_BASE and a bit for each of the first argument words. */
enum { ARGUMENT_WORDS = 62 };
#define IS_TIMED bit(ARGUMENT_WORDS)

struct state {
    uint64_t of[MACHINE_VARIABLES];
};

struct analysis {
    struct lowering *l;
    struct state *entries;  /* by block */
    struct state unknown;   /* as a function finds the registers */
    struct state clobbered; /* what a call may leave in them */
    uint64_t timed_targets;
};

static bool is_timed_special(const struct ir_instruction *instruction) {
    unsigned special =
        instruction->op == OP_SPECIAL ? instruction->variant.special : SPECIAL_THREAD;
    return (special >= SPECIAL_SM && special < SPECIAL_ACTIVE) || special == SPECIAL_VIRTUAL_WARP ||
           special == SPECIAL_VIRTUAL_SLOTS;
}

static uint64_t of_constant(const struct constant *constant, bool wide) {
    uint64_t offset = constant->value + (wide ? 4 : 0);
    switch (constant->kind) {
    case CONSTANT_ARGUMENT:
        return constant->size < 4 || offset % 8 != 4 ? 0
               : offset / 8 < ARGUMENT_WORDS         ? bit((unsigned)offset / 8)
                                                     : ANY_BASE;
    case CONSTANT_VARIABLE: return wide ? ANY_BASE : 0;
    case CONSTANT_SPECIAL:
        return constant->value == SPECIAL_SMS || constant->value == SPECIAL_GRID ? IS_TIMED
                                                                                 : ANY_BASE;
    case CONSTANT_VARIABLE_HIGH:
    case CONSTANT_MEMORY:
    case CONSTANT_PAIR: return ANY_BASE;
    default: return 0;
    }
}

/* The bases are those of a pair's upper word. */
static uint64_t of_operand(const struct analysis *a, const struct state *state,
                           const struct operand *operand) {
    if (operand->kind == OPERAND_CONSTANT)
        return of_constant(&a->l->constants.items[operand->index / 2], operand->wide);
    uint64_t marks = 0;
    for (uint32_t i = 0; i < operand_entries(operand); i++)
        marks = (marks & IS_TIMED) | state->of[operand->index + i];
    return operand->kind == OPERAND_REGISTER ? marks : marks & IS_TIMED;
}

/* An index, which is multiplied or shifted, leads to no other array. */
static bool is_index(const struct ir_instruction *instruction, unsigned source) {
    switch (instruction->lane_op) {
    case LANE_MUL_32:
    case LANE_MAD_32:
    case LANE_MSUB_32:
    case LANE_MUL_WIDE_U32:
    case LANE_MUL_WIDE_S32:
    case LANE_MAD_WIDE_U32:
    case LANE_MAD_WIDE_S32:
    case LANE_MAD_WIDE_HIGH_U32:
    case LANE_MAD_WIDE_HIGH_S32: return source < 2;
    case LANE_SHIFT_ADD:
    case LANE_HIGH_SHIFT_ADD:
    case LANE_SIGN_SHIFT_ADD: return source != 1 && source < MEMBERS;
    case LANE_SHL_32:
    case LANE_SHR_U32:
    case LANE_SHR_S32:
    case LANE_SHIFT_PAIR: return true;
    default: return false;
    }
}

static uint64_t of_results(const struct analysis *a, const struct state *state,
                           const struct ir_instruction *instruction) {
    bool computes =
        instruction->op == OP_LANES || instruction->op == OP_SUM || instruction->op == OP_TEST;
    uint64_t marks = is_timed_special(instruction) ? IS_TIMED : 0, literal;
    for (unsigned i = 0; i < MAX_SOURCES; i++) {
        const struct operand *source = &instruction->src[i];
        marks |= of_operand(a, state, source) &
                 (computes && !is_index(instruction, i) ? UINT64_MAX : IS_TIMED);
        if (i < 2 &&
            (is_lane_op(instruction, LANE_SELECT_32) || is_lane_op(instruction, LANE_MOVE_32)) &&
            literal_of(a->l, *source, &literal) &&
            (int32_t)literal >= (int32_t)(SHARED_WINDOW >> 32))
            marks |= ANY_BASE; /* it may be an address */
    }
    return marks | (computes || instruction->op == OP_SPECIAL ? 0 : ANY_BASE);
}

static bool merge(struct state *into, const struct state *other) {
    uint64_t added = 0;
    for (unsigned i = 0; i < MACHINE_VARIABLES; i++) {
        added |= other->of[i] & ~into->of[i];
        into->of[i] |= other->of[i];
    }
    return added != 0;
}

static void set_results(struct state *state, const struct ir_instruction *instruction,
                        uint64_t marks, bool overwrites) {
    EACH_OPERAND (result, instruction->dst) {
        for (uint32_t i = 0; i < operand_entries(result); i++) {
            uint64_t *word = &state->of[result->index + i];
            *word = (overwrites ? 0 : *word) |
                    (i + 1 == operand_entries(result) ? marks : marks & (IS_TIMED | ANY_BASE));
        }
    }
}

static void note_access(struct analysis *a, const struct state *state,
                        struct ir_instruction *access) {
    uint64_t bases = of_operand(a, state, &access->src[0]), all = 0;
    bases |= access->lane_op == LANE_ADD_64 ? of_operand(a, state, &access->src[INDEX]) : 0;
    access->bases |= bases & ~IS_TIMED;
    for (unsigned i = 0; i < MAX_SOURCES; i++)
        all |= of_operand(a, state, &access->src[i]);
    bool stores = access->op == OP_STORE ||
                  (access->op == OP_ATOMIC && access->variant.atomic != ATOMIC_LOAD &&
                   access->variant.atomic != ATOMIC_MBARRIER);
    bool is_global = access->space == SPACE_GLOBAL || access->space == SPACE_GENERIC;
    if (stores && (all & IS_TIMED))
        a->timed_targets |= is_global && access->bases ? access->bases : ANY_BASE;
}

static struct state follow_block(struct analysis *a, uint32_t b) {
    const struct block *block = &a->l->blocks.items[b];
    struct state state = a->entries[b];
    count_work(a->l, (uint64_t)(block->end - block->first) * MAX_SOURCES +
                         block->successors.count * MACHINE_VARIABLES / 4);
    for (struct ir_instruction *each = a->l->code.items + block->first;
         each < a->l->code.items + block->end; each++) {
        if (each->op >= OP_LOAD && each->op <= OP_COPY)
            note_access(a, &state, each);
        set_results(&state, each, of_results(a, &state, each), !has_guard(each));
        if (each->op == OP_JUMP)
            merge(&state, &a->clobbered);
    }
    return state;
}

/* The code from the first function on is taken to be that of functions. */
static void assume_the_worst_of_calls(struct analysis *a) {
    const struct lowering *l = a->l;
    uint64_t anything = ANY_BASE;
    uint32_t first_function = l->blocks.count;
    for (const struct ir_instruction *each = l->code.items; each < l->code.items + l->code.count;
         each++)
        anything |= is_timed_special(each) ? IS_TIMED : 0;
    for (unsigned i = 0; i < MACHINE_VARIABLES; i++)
        a->unknown.of[i] = anything;
    for (uint32_t b = l->blocks.count; b-- > 1;) {
        if (!l->blocks.items[b].predecessors.count) {
            first_function = b;
            a->entries[b] = a->unknown;
        }
    }
    for (const struct ir_instruction *each = l->code.items; each < l->code.items + l->code.count;
         each++) {
        if (each->op == OP_JUMP && each->src[0].kind == OPERAND_NONE)
            a->entries[each->target] = a->unknown;
        if (first_function < l->blocks.count &&
            each >= l->code.items + l->blocks.items[first_function].first)
            set_results(&a->clobbered, each, anything, false);
    }
}

static void follow_all(struct analysis *a) {
    const struct lowering *l = a->l;
    bool *is_settled = NEW(l->scratch, bool, l->blocks.count);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        count_work(a->l, l->blocks.count);
        for (uint32_t b = 0; b < l->blocks.count; b++) {
            if (is_settled[b])
                continue;
            is_settled[b] = true;
            struct state state = follow_block(a, b);
            for (uint32_t i = 0; i < l->blocks.items[b].successors.count; i++) {
                uint32_t next = l->blocks.items[b].successors.items[i];
                if (merge(&a->entries[next], &state)) {
                    is_settled[next] = false;
                    has_changed |= next <= b;
                }
            }
        }
    }
}

static void list_timed_parameters(const struct analysis *a) {
    const gpux_kernel_info *info = &a->l->kernel->info;
    gpux_kernel_properties *properties = &a->l->kernel->properties;
    bool *by_parameter = NEW(a->l->kept, bool, info->parameter_count);
    for (uint32_t i = 0; i < info->parameter_count; i++) {
        const gpux_parameter *parameter = &info->parameters[i];
        uint64_t words =
            low_bits((parameter->offset + parameter->size) / 8) & ~low_bits(parameter->offset / 8);
        by_parameter[i] = a->timed_targets & (words | ANY_BASE);
    }
    properties->timed_parameters = by_parameter;
    properties->has_timed_variables = a->timed_targets & ANY_BASE;
}

/* A loop of ATOMS.CAST is how ptxas adds floats in shared memory. */
static void note_properties(const struct lowering *l) {
    gpux_kernel_properties *properties = &l->kernel->properties;
    for (const struct ir_instruction *each = l->code.items; each < l->code.items + l->code.count;
         each++) {
        bool is_cast = each->op == OP_ATOMIC && each->variant.atomic == ATOMIC_COMPARE_SWAP &&
                       each->atomic_form;
        properties->rounding_varies |= is_cast;
        note_effect(each, !is_cast && has_used_result(l, each), properties);
    }
}

void analyse_data_flow(struct lowering *l) {
    struct analysis a = {.l = l};
    count_work(l, (uint64_t)l->blocks.count * sizeof(struct state) * 4);
    a.entries = NEW(l->scratch, struct state, l->blocks.count);
    assume_the_worst_of_calls(&a);
    follow_all(&a);
    list_timed_parameters(&a);
    note_properties(l);
}
