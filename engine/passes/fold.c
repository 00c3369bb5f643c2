/* Peephole optimisation: copy and constant propagation, and the folding of negations, address
 * offsets, and an integer multiply or shift before an add, into the instructions that use them. */
#include "passes/folder.h"

static struct variable *variable_of(const struct folder *f, const struct operand *operand) {
    return &f->l->variables.items[operand->index];
}

const struct ir_instruction *definition_of(const struct folder *f, const struct operand *operand) {
    if (!is_variable(operand))
        return NULL;
    uint32_t after = f->after_write[operand->index];
    bool is_local = after > f->block_first;
    if (!is_local && !variable_of(f, operand)->is_ssa)
        return NULL;
    const struct ir_instruction *def =
        &f->l->code.items[is_local ? after - 1 : variable_of(f, operand)->writer];
    if (has_guard(def) || !is_pure(def))
        return NULL;
    EACH_OPERAND (source, def->src)
        if (is_local ? f->after_write[source->index] >= after : !variable_of(f, source)->is_ssa)
            return NULL;
    return def;
}

static bool is_exact(const struct ir_instruction *instruction) {
    return !instruction->flushed_sources && !instruction->saturates;
}

static bool is_copy(const struct ir_instruction *instruction) {
    const struct operand *from = &instruction->src[0], *to = &instruction->dst[0];
    if (instruction->op == OP_LOGIC)
        return instruction->variant.logic == LOGIC_AND && from->kind == OPERAND_PREDICATE &&
               instruction->src[1].kind == OPERAND_NONE && instruction->src[1].modifier == AS_IS;
    return is_move(instruction) && from->modifier == AS_IS && from->wide == to->wide;
}

static bool takes_negated_sources(const struct ir_instruction *instruction, bool wide) {
    unsigned first = wide ? LANE_ADD_F64 : LANE_ADD_F32, last = wide ? LANE_FMA_F64 : LANE_FMA_F32;
    return instruction->op == OP_LANES && instruction->lane_op >= first &&
           instruction->lane_op <= last;
}

/* As when the first array's address is added to an index. */
static void drop_zero_term(const struct folder *f, struct ir_instruction *add) {
    uint64_t bits;
    for (unsigned side = 0; side < 2; side++)
        if ((is_lane_op(add, LANE_ADD_32) || is_lane_op(add, LANE_ADD_64)) &&
            literal_of(f->l, add->src[side], &bits) && !bits)
            take_over(add, move_of(add->dst[0], add->src[!side]));
}

static void propagate(struct folder *f, struct ir_instruction *instruction) {
    EACH_OPERAND (operand, instruction->src) {
        const struct ir_instruction *def = definition_of(f, operand);
        if (!def)
            continue;
        bool negates = is_lane_op(def, operand->wide ? LANE_NEG_F64 : LANE_NEG_F32) &&
                       is_exact(def) && takes_negated_sources(instruction, operand->wide);
        if (!negates && !is_copy(def))
            continue;
        uint8_t modifier = operand->modifier ^ def->src[0].modifier ^ (negates ? NEGATED : 0);
        *operand = def->src[0];
        operand->modifier = modifier;
    }
    if (f->l->is_unoptimised)
        return;
    drop_zero_term(f, instruction);
    reuse_value(f, instruction);
}

const struct ir_instruction *plain_definition(const struct folder *f,
                                              const struct operand *operand) {
    const struct ir_instruction *def =
        operand->modifier == AS_IS ? definition_of(f, operand) : NULL;
    return def && def->op == OP_LANES ? def : NULL;
}

static bool is_read_once(const struct folder *f, const struct operand *operand) {
    return variable_of(f, operand)->reads == 1;
}

static void rewrite_as(struct ir_instruction *instruction, unsigned op, struct operand a,
                       struct operand b, struct operand c) {
    instruction->lane_op = (uint16_t)op;
    instruction->src[0] = a;
    instruction->src[1] = b;
    instruction->src[2] = c;
    instruction->steps += strlen(instruction->steps) - 1;
}

bool is_small_shift(const struct folder *f, const struct ir_instruction *shift,
                    struct operand *factor) {
    uint64_t distance;
    if (!literal_of(f->l, shift->src[1], &distance) || distance > 30)
        return false;
    *factor = new_literal(f->l, bit((unsigned)distance), false);
    return true;
}

/* (64-bit)x << n is a widening multiply. */
static void fuse_wide_shift(struct folder *f, struct ir_instruction *shift) {
    const struct ir_instruction *def = plain_definition(f, &shift->src[0]);
    struct operand factor;
    if (def && (def->lane_op == LANE_WIDEN_S32 || def->lane_op == LANE_WIDEN_U32) &&
        is_small_shift(f, shift, &factor))
        rewrite_as(shift, def->lane_op == LANE_WIDEN_S32 ? LANE_MUL_WIDE_S32 : LANE_MUL_WIDE_U32,
                   def->src[0], factor, (struct operand){0});
}

static bool fuse_integer_add(struct folder *f, struct ir_instruction *add, unsigned side) {
    const struct ir_instruction *def = plain_definition(f, &add->src[side]);
    struct operand addend = add->src[!side], factor;
    if (!def)
        return false;
    unsigned wide_op = def->lane_op == LANE_MUL_WIDE_S32 ? LANE_MAD_WIDE_S32 : LANE_MAD_WIDE_U32;
    bool may_absorb = add->lane_op == LANE_ADD_32 && is_read_once(f, &add->src[side]);
    if (def->lane_op == LANE_MUL_WIDE_S32 || def->lane_op == LANE_MUL_WIDE_U32)
        rewrite_as(add, wide_op, def->src[0], def->src[1], addend);
    else if (may_absorb && def->lane_op == LANE_MUL_32)
        rewrite_as(add, LANE_MAD_32, def->src[0], def->src[1], addend);
    else if (may_absorb && def->lane_op == LANE_SHL_32 && is_small_shift(f, def, &factor))
        rewrite_as(add, LANE_MAD_32, def->src[0], factor, addend);
    else
        return false;
    return true;
}

/* A literal, or the sum of two, as a place within an array is. */
static bool is_known(const struct folder *f, const struct operand *operand, uint64_t *bits) {
    const struct ir_instruction *def = plain_definition(f, operand);
    uint64_t other;
    if (!def)
        return literal_of(f->l, *operand, bits);
    if (def->lane_op != (operand->wide ? LANE_ADD_64 : LANE_ADD_32) ||
        !literal_of(f->l, def->src[0], bits) || !literal_of(f->l, def->src[1], &other))
        return false;
    *bits += other;
    return true;
}

static bool fold_term(struct folder *f, struct operand *base, int32_t *offset, unsigned side) {
    const struct ir_instruction *def = plain_definition(f, base);
    uint64_t bits;
    if (!def || def->lane_op != (base->wide ? LANE_ADD_64 : LANE_ADD_32) ||
        !is_known(f, &def->src[side], &bits) || def->src[!side].modifier != AS_IS)
        return false;
    int64_t step = base->wide ? (int64_t)bits : (int32_t)bits;
    if (step < INT32_MIN - (int64_t)*offset || step > INT32_MAX - (int64_t)*offset)
        return false;
    *base = def->src[!side];
    *offset = (int32_t)(*offset + step);
    return true;
}

static void fold_offset(struct folder *f, struct operand *base, int32_t *offset) {
    if (!fold_term(f, base, offset, 0))
        fold_term(f, base, offset, 1);
}

void fuse(struct folder *f, struct ir_instruction *instruction) {
    bool adds = is_lane_op(instruction, LANE_ADD_32) || is_lane_op(instruction, LANE_ADD_64);
    if (is_load_or_store(instruction) || instruction->op == OP_ATOMIC || instruction->op == OP_COPY)
        fold_offset(f, &instruction->src[0], &instruction->offset);
    if (instruction->op == OP_COPY)
        fold_offset(f, &instruction->src[1], &instruction->copy_offset);
    if (adds && !fuse_integer_add(f, instruction, 0))
        fuse_integer_add(f, instruction, 1);
    if (is_lane_op(instruction, LANE_SHL_64))
        fuse_wide_shift(f, instruction);
}

/* Copy coalescing:  t = ...; v = t  becomes  v = ... */
static void coalesce_copy(struct folder *f, struct ir_instruction *copy) {
    enum { FARTHEST = 256 };
    const struct operand *from = &copy->src[0];
    if (!is_copy(copy) || has_guard(copy) || !is_variable(from) || from->modifier != AS_IS ||
        !variable_of(f, from)->is_ssa || !is_read_once(f, from))
        return;
    uint32_t after = f->after_write[from->index];
    if (after <= f->block_first || f->here - after > FARTHEST)
        return;
    struct ir_instruction *def = &f->l->code.items[after - 1];
    if ((def->dst[1].kind != OPERAND_NONE && def->op != OP_MATRIX) || def->op == OP_BARRIER)
        return;
    struct operand *result = NULL;
    EACH_OPERAND (operand, def->dst) {
        if (operand->index == copy->dst[0].index)
            return;
        result = operand->index == from->index ? operand : result;
    }
    if (!result)
        return;
    for (uint32_t i = after; i < f->here; i++)
        if (reads_variable(&f->l->code.items[i], copy->dst[0].index) ||
            writes_variable(&f->l->code.items[i], copy->dst[0].index))
            return;
    *result = copy->dst[0];
    f->after_write[copy->dst[0].index] = after;
    *copy = (struct ir_instruction){.op = OP_REMOVED};
}

/* Arithmetic that the source itself never reads stays, so that a microbenchmark runs as written. */
static bool was_folded_away(const struct lowering *l, const struct ir_instruction *instruction) {
    bool was_read = is_copy(instruction);
    EACH_OPERAND (operand, instruction->dst)
        was_read |= l->variables.items[operand->index].read_in_source;
    return was_read && !has_used_result(l, instruction) && is_pure(instruction);
}

static void remove_dead_code(struct lowering *l) {
    find_liveness(l);
    for (uint32_t i = l->code.count; i-- > 0;) {
        struct ir_instruction *instruction = &l->code.items[i];
        if (!was_folded_away(l, instruction))
            continue;
        EACH_OPERAND (operand, instruction->src)
            l->variables.items[operand->index].reads--;
        *instruction = (struct ir_instruction){.op = OP_REMOVED};
    }
    find_liveness(l);
}

void apply_rule(struct lowering *l, void (*rule)(struct folder *, struct ir_instruction *)) {
    struct folder f = {.l = l, .after_write = NEW(l->scratch, uint32_t, l->variables.count)};
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        f.block_first = l->blocks.items[b].first;
        for (f.here = f.block_first; f.here < l->blocks.items[b].end; f.here++) {
            struct ir_instruction *instruction = &l->code.items[f.here];
            rule(&f, instruction);
            EACH_OPERAND (operand, instruction->dst)
                f.after_write[operand->index] = f.here + 1;
            if (instruction->op == OP_CALL) /* it may have changed any pinned variable */
                f.block_first = f.here + 1;
        }
    }
    remove_dead_code(l);
}

void mark_source_reads(struct lowering *l) {
    find_liveness(l);
    for (uint32_t v = 0; v < l->variables.count; v++)
        l->variables.items[v].read_in_source |= l->variables.items[v].reads > 0;
}

void propagate_copies(struct lowering *l) {
    apply_rule(l, coalesce_copy);
    apply_rule(l, propagate);
}

void fold(struct lowering *l) {
    apply_rule(l, fuse);
    apply_rule(l, coalesce_copy);
}
