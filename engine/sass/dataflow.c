/* What each register may hold at each point: the upper word of which pointer, and whether it
 * depends on time. Machine code reuses its registers, so unlike the passes over PTX's variables
 * this has to follow the control flow. */
#include "passes/passes.h"
#include "sass/decoder.h"

/* Beside ANY_BASE and a bit for each of the first argument words. */
enum { ARGUMENT_WORDS = 61 };
#define IS_TIMED bit(ARGUMENT_WORDS)
#define OF_VARIABLES bit(ARGUMENT_WORDS + 1)

/* The first words of the frame follow the registers, for spills. */
enum { SPILL_WORDS = 128, ENTRIES = MACHINE_VARIABLES + SPILL_WORDS };

struct state {
    uint64_t of[ENTRIES];
};

/* The latest write to an entry, if it had a guard. What has the same guard reads just that. */
struct guarded_write {
    uint64_t guard, marks;
};

struct analysis {
    const struct sass_decoder *d;
    struct lowering *l;
    uint64_t pointer_words;         /* of the arguments: those that lie within one parameter */
    struct state *entries;          /* by block */
    struct state unknown;           /* as a function finds the registers */
    const struct state **clobbered; /* by block: what a call of it may leave in them */
    uint64_t timed_targets;

    /* Within a block. A predicate gets a new version with each write. */
    struct state now;
    struct guarded_write guarded[ENTRIES];
    uint64_t versions[MACHINE_VARIABLES], last_version;
    uint64_t guard; /* of the instruction at hand: its version and its sign, or 0 */
};

static bool is_timed_special(const struct ir_instruction *instruction) {
    unsigned special =
        instruction->op == OP_SPECIAL ? instruction->variant.special : SPECIAL_THREAD;
    return (special >= SPECIAL_SM && special < SPECIAL_ACTIVE) || special == SPECIAL_VIRTUAL_WARP ||
           special == SPECIAL_VIRTUAL_SLOTS;
}

static uint64_t of_constant(const struct analysis *a, const struct constant *constant, bool wide) {
    uint64_t offset = constant->value + (wide ? 4 : 0);
    switch (constant->kind) {
    case CONSTANT_ARGUMENT:
        return constant->size < 4 || offset % 8 != 4 ? 0
               : offset / 8 < ARGUMENT_WORDS         ? bit((unsigned)offset / 8) & a->pointer_words
                                                     : ANY_BASE;
    case CONSTANT_VARIABLE: return wide ? OF_VARIABLES : 0;
    case CONSTANT_VARIABLE_HIGH: return OF_VARIABLES;
    case CONSTANT_SPECIAL:
        return constant->value == SPECIAL_SMS || constant->value == SPECIAL_GRID ? IS_TIMED
                                                                                 : ANY_BASE;
    case CONSTANT_MEMORY:
    case CONSTANT_PAIR: return ANY_BASE;
    default: return 0;
    }
}

static uint64_t of_entry(const struct analysis *a, uint32_t entry) {
    return a->guard && a->guarded[entry].guard == a->guard ? a->guarded[entry].marks
                                                           : a->now.of[entry];
}

/* The bases are those of a pair's upper word. */
static uint64_t of_operand(const struct analysis *a, const struct operand *operand) {
    if (operand->kind == OPERAND_CONSTANT)
        return of_constant(a, &a->l->constants.items[operand->index / 2], operand->wide);
    uint64_t marks = 0;
    for (uint32_t i = 0; i < operand_entries(operand); i++)
        marks = (marks & IS_TIMED) | of_entry(a, operand->index + i);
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

static uint64_t of_results(const struct analysis *a, const struct ir_instruction *instruction) {
    bool computes =
        instruction->op == OP_LANES || instruction->op == OP_SUM || instruction->op == OP_TEST ||
        (instruction->op == OP_SHUFFLE && instruction->variant.shuffle == SHUFFLE_FIRST);
    uint64_t marks = is_timed_special(instruction) ? IS_TIMED : 0, literal;
    for (unsigned i = 0; i < MAX_SOURCES; i++) {
        const struct operand *source = &instruction->src[i];
        marks |=
            of_operand(a, source) & (computes && !is_index(instruction, i) ? UINT64_MAX : IS_TIMED);
        if (i < 2 &&
            (is_lane_op(instruction, LANE_SELECT_32) || is_lane_op(instruction, LANE_MOVE_32)) &&
            literal_of(a->l, *source, &literal) &&
            (int32_t)(source->wide ? literal >> 32 : literal) >= (int32_t)(SHARED_WINDOW >> 32))
            marks |= ANY_BASE; /* it may be an address */
    }
    return marks | (computes || instruction->op == OP_SPECIAL ? 0 : ANY_BASE);
}

static bool merge(struct state *into, const struct state *other) {
    uint64_t added = 0;
    for (unsigned i = 0; i < ENTRIES; i++) {
        added |= other->of[i] & ~into->of[i];
        into->of[i] |= other->of[i];
    }
    return added != 0;
}

/* Writes with opposite guards leave nothing of the value before them. */
static void set_entry(struct analysis *a, uint32_t entry, uint64_t marks) {
    struct guarded_write *latest = &a->guarded[entry];
    uint64_t kept = latest->guard == (a->guard ^ 1) ? latest->marks : a->now.of[entry];
    a->now.of[entry] = marks | (a->guard ? kept : 0);
    *latest = (struct guarded_write){a->guard, marks};
    if (entry < MACHINE_VARIABLES)
        a->versions[entry] = ++a->last_version;
}

static void set_results(struct analysis *a, const struct ir_instruction *instruction,
                        uint64_t marks) {
    EACH_OPERAND (result, instruction->dst)
        for (uint32_t i = 0; i < operand_entries(result); i++)
            set_entry(a, result->index + i,
                      i + 1 == operand_entries(result) ? marks : marks & (IS_TIMED | ANY_BASE));
}

/* False for any other instruction, and for a spill that is not followed. */
static bool follow_spill(struct analysis *a, const struct ir_instruction *spill) {
    uint32_t first = (uint32_t)(spill->offset - LOCAL_WINDOW) / 4;
    if (!is_load_or_store(spill) || !spill->variant.is_spill || spill->element_size != 4 ||
        spill->lane_op || spill->src[0].kind != OPERAND_REGISTER ||
        spill->src[0].index != STACK_POINTER || a->l->program->has_open_stack ||
        first + spill->elements > SPILL_WORDS)
        return false;
    for (unsigned i = 0; i < spill->elements; i++) {
        uint32_t word = MACHINE_VARIABLES + first + i;
        if (spill->op == OP_LOAD)
            set_entry(a, spill->dst[i].index, of_entry(a, word));
        else
            set_entry(a, word, of_operand(a, &spill->src[1 + i]));
    }
    return true;
}

/* The module's variables are no argument's array. */
static void note_access(struct analysis *a, struct ir_instruction *access) {
    uint64_t bases = of_operand(a, &access->src[0]), all = 0;
    bases |= access->lane_op == LANE_ADD_64 ? of_operand(a, &access->src[INDEX]) : 0;
    bases &= ~IS_TIMED;
    access->bases |= bases & OF_VARIABLES ? (bases & ~OF_VARIABLES) | ANY_BASE : bases;
    for (unsigned i = 0; i < MAX_SOURCES; i++)
        all |= of_operand(a, &access->src[i]);
    if (stores_sources(access) && (all & IS_TIMED))
        a->timed_targets |= may_be_global(access) && bases ? bases : ANY_BASE;
}

static const struct state *clobbered_by(struct analysis *a, const struct ir_instruction *call) {
    struct lowering *l = a->l;
    if (call->src[0].kind != OPERAND_NONE)
        return &a->unknown;
    if (a->clobbered[call->target])
        return a->clobbered[call->target];
    const bool *is_called = blocks_of_callee(l, call->target);
    struct state *state = NEW(l->scratch, struct state, 1);
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        for (uint32_t i = l->blocks.items[b].first; is_called[b] && i < l->blocks.items[b].end;
             i++) {
            if (is_call(a->d, i) && l->code.items[i].src[0].kind != OPERAND_NONE)
                *state = a->unknown;
            EACH_OPERAND (result, l->code.items[i].dst)
                for (uint32_t entry = 0; entry < operand_entries(result); entry++)
                    state->of[result->index + entry] = a->unknown.of[0];
        }
    }
    return a->clobbered[call->target] = state;
}

static void follow_block(struct analysis *a, uint32_t b) {
    const struct block *block = &a->l->blocks.items[b];
    count_work(a->l, (uint64_t)(block->end - block->first) * MAX_SOURCES +
                         block->successors.count * ENTRIES / 4);
    a->now = a->entries[b];
    for (unsigned predicate = FIRST_PREDICATE; predicate < MACHINE_VARIABLES; predicate++)
        a->versions[predicate] = ++a->last_version;
    for (uint32_t i = block->first; i < block->end; i++) {
        struct ir_instruction *each = &a->l->code.items[i];
        const struct operand *guard = &each->src[GUARD];
        a->guard =
            has_guard(each) ? 2 * a->versions[guard->index] + (guard->modifier == NEGATED) : 0;
        if (follow_spill(a, each))
            continue;
        if (each->op >= OP_LOAD && each->op <= OP_COPY)
            note_access(a, each);
        set_results(a, each, of_results(a, each));
        if (is_call(a->d, i))
            merge(&a->now, clobbered_by(a, each));
    }
}

/* A block that nothing is known to lead to may begin a function too. */
static void assume_the_worst_in_functions(struct analysis *a) {
    const struct lowering *l = a->l;
    uint64_t anything = ANY_BASE;
    for (uint32_t i = 0; i < l->code.count; i++)
        anything |= is_timed_special(&l->code.items[i]) ? IS_TIMED : 0;
    for (uint32_t i = 0; i < l->constants.count; i++)
        anything |= of_constant(a, &l->constants.items[i], false) & IS_TIMED;
    for (unsigned i = 0; i < ENTRIES; i++)
        a->unknown.of[i] = anything;
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        const struct ir_instruction *last = last_of(l, &l->blocks.items[b]);
        if (b && !l->blocks.items[b].predecessors.count)
            a->entries[b] = a->unknown;
        if (last->op == OP_JUMP && last->src[0].kind == OPERAND_NONE)
            a->entries[last->target] = a->unknown;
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
            follow_block(a, b);
            for (uint32_t i = 0; i < l->blocks.items[b].successors.count; i++) {
                uint32_t next = l->blocks.items[b].successors.items[i];
                if (merge(&a->entries[next], &a->now)) {
                    is_settled[next] = false;
                    has_changed |= next <= b;
                }
            }
        }
    }
}

static uint64_t words_within(const gpux_parameter *parameter) {
    return low_bits((parameter->offset + parameter->size) / 8) &
           ~low_bits((unsigned)divide_up(parameter->offset, 8)) & low_bits(ARGUMENT_WORDS);
}

static void list_timed_parameters(const struct analysis *a) {
    const gpux_kernel_info *info = &a->l->kernel->info;
    gpux_kernel_properties *properties = &a->l->kernel->properties;
    bool *by_parameter = NEW(a->l->kept, bool, info->parameter_count);
    for (uint32_t i = 0; i < info->parameter_count; i++)
        by_parameter[i] = a->timed_targets & (words_within(&info->parameters[i]) | ANY_BASE);
    properties->timed_parameters = by_parameter;
    properties->has_timed_variables = a->timed_targets & (OF_VARIABLES | ANY_BASE);
}

void analyse_data_flow(const struct sass_decoder *d) {
    struct lowering *l = d->l;
    struct analysis *a = NEW(l->scratch, struct analysis, 1);
    count_work(l, (uint64_t)l->blocks.count * sizeof(struct state) * 4);
    a->d = d;
    a->l = l;
    a->entries = NEW(l->scratch, struct state, l->blocks.count);
    a->clobbered = NEW(l->scratch, const struct state *, l->blocks.count);
    for (uint32_t i = 0; i < l->kernel->info.parameter_count; i++)
        a->pointer_words |= words_within(&l->kernel->info.parameters[i]);
    assume_the_worst_in_functions(a);
    follow_all(a);
    list_timed_parameters(a);
}
