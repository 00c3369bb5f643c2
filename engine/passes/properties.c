/* What the code that a kernel can reach does: see gpux_kernel_properties.
 *
 * Values are followed through registers, whatever the order of the instructions, but not through
 * memory. */
#include "passes/passes.h"

enum mark {
    IS_USED = 1,    /* it decides a branch, or what happens to memory */
    IS_TIMED = 2,   /* it depends on a clock, or on where the thread runs */
    IS_POINTER = 4, /* it is built on an argument or on a variable's address */
    IS_TARGET = 8,  /* the address of a timed store is built on it */
    FORWARD = IS_TIMED | IS_POINTER,
    OF_ADDRESSES = IS_POINTER | IS_TARGET
};

struct use {
    const struct ir_instruction *instruction;
    const struct use *next;
};

/* A variable or a constant. */
struct value {
    unsigned marks;
    const struct use *readers, *writers;
};

struct analysis {
    struct lowering *l;
    struct value *values; /* the variables, and then the constants */
    const struct use *reachable;
    VECTOR(struct value *) pending;
};

static void add_use(struct analysis *a, const struct use **list,
                    const struct ir_instruction *user) {
    struct use *use = NEW(a->l->scratch, struct use, 1);
    *use = (struct use){user, *list};
    *list = use;
}

static struct value *value_of(const struct analysis *a, const struct operand *operand) {
    if (operand->kind == OPERAND_CONSTANT)
        return &a->values[a->l->variables.count + operand->index / 2];
    return is_variable(operand) ? &a->values[operand->index] : NULL;
}

static bool has_mark(const struct analysis *a, const struct operand *operands, size_t count,
                     enum mark mark) {
    for (size_t i = 0; i < count; i++)
        if (value_of(a, &operands[i]) && value_of(a, &operands[i])->marks & mark)
            return true;
    return false;
}

static void set_mark(struct analysis *a, const struct operand *operands, size_t count,
                     enum mark mark) {
    for (size_t i = 0; i < count; i++) {
        struct value *value = value_of(a, &operands[i]);
        if (value && !(value->marks & mark) &&
            !(mark & OF_ADDRESSES && operands[i].kind == OPERAND_PREDICATE)) {
            value->marks |= mark;
            *PUSH(a->l->scratch, a->pending) = value;
        }
    }
}

/* Marks the operands, and all that is computed from them, or else that they are computed from. */
static void propagate(struct analysis *a, const struct operand *operands, size_t count,
                      enum mark mark) {
    set_mark(a, operands, count, mark);
    while (a->pending.count) {
        const struct value *value = a->pending.items[--a->pending.count];
        for (const struct use *use = value->readers; mark & FORWARD && use; use = use->next)
            set_mark(a, use->instruction->dst, MAX_RESULTS, mark);
        for (const struct use *use = value->writers; !(mark & FORWARD) && use; use = use->next)
            set_mark(a, use->instruction->src, MAX_SOURCES, mark);
    }
}

static void find_reachable(struct analysis *a) {
    struct lowering *l = a->l;
    bool *is_reached = NEW(l->scratch, bool, l->blocks.count);
    VECTOR(uint32_t) pending = {0};
    for (*PUSH(l->scratch, pending) = 0; pending.count;) {
        uint32_t b = pending.items[--pending.count];
        const struct block *block = &l->blocks.items[b];
        if (is_reached[b])
            continue;
        is_reached[b] = true;
        for (uint32_t i = 0; i < block->successors.count; i++)
            *PUSH(l->scratch, pending) = block->successors.items[i];
        for (uint32_t at = block->first; at < block->end; at++) {
            const struct ir_instruction *instruction = &l->code.items[at];
            add_use(a, &a->reachable, instruction);
            for (unsigned i = 0; i < MAX_SOURCES; i++)
                if (value_of(a, &instruction->src[i]))
                    add_use(a, &value_of(a, &instruction->src[i])->readers, instruction);
            EACH_OPERAND (result, instruction->dst)
                add_use(a, &value_of(a, result)->writers, instruction);
            const struct routine *callee;
            for (uint32_t i = 0;
                 instruction->op == OP_CALL && (callee = callee_of(block->routine, instruction, i));
                 i++)
                *PUSH(l->scratch, pending) = callee->first_block;
        }
    }
}

/* The argument's byte that a constant reads a pointer from, or is the address of; or past them. */
static uint64_t argument_offset(const struct lowering *l, const struct constant *constant) {
    if (constant->kind == CONSTANT_LITERAL && l->program->has_argument_copy)
        return constant->value - CONSTANT_WINDOW - l->program->argument_copy;
    return constant->kind == CONSTANT_ARGUMENT && constant->size == 8 ? constant->value
                                                                      : UINT64_MAX;
}

static void mark_origins(struct analysis *a) {
    const struct lowering *l = a->l;
    for (uint32_t c = 0; c < l->constants.count; c++)
        if (l->constants.items[c].kind == CONSTANT_VARIABLE ||
            argument_offset(l, &l->constants.items[c]) < l->program->argument_bytes)
            propagate(a, &(struct operand){.index = 2 * c, .kind = OPERAND_CONSTANT}, 1,
                      IS_POINTER);
    for (const struct use *use = a->reachable; use; use = use->next) {
        const struct ir_instruction *instruction = use->instruction;
        unsigned special =
            instruction->op == OP_SPECIAL ? instruction->variant.special : SPECIAL_THREAD;
        if (special >= SPECIAL_WARP && special <= SPECIAL_GRID && special != SPECIAL_ACTIVE)
            propagate(a, instruction->dst, MAX_RESULTS, IS_TIMED);
        if (!is_pure(instruction))
            propagate(a, instruction->src, MAX_SOURCES, IS_USED);
    }
}

void note_effect(const struct ir_instruction *instruction, bool is_used,
                 gpux_kernel_properties *properties) {
    unsigned variant = instruction->variant.any;
    properties->added_floats |= instruction->added_floats;
    if (instruction->op == OP_SYSTEM) {
        properties->prints |= variant == SYSTEM_PRINT;
        properties->uses_heap |= variant == SYSTEM_ALLOCATE || variant == SYSTEM_FREE;
    }
    if (instruction->op != OP_ATOMIC || variant == ATOMIC_MBARRIER)
        return;
    /* A scan that polls other blocks adds up whatever they have got to. */
    properties->rounding_varies |=
        variant == ATOMIC_LOAD ? may_be_global(instruction) : instruction->added_floats != 0;
    properties->order_varies |= variant != ATOMIC_LOAD && is_used;
}

/* Gives whether it stores a timed value where that cannot be followed. */
static bool note_effects(struct analysis *a, const struct ir_instruction *instruction,
                         gpux_kernel_properties *properties) {
    note_effect(instruction, has_mark(a, instruction->dst, MAX_RESULTS, IS_USED), properties);
    if (!stores_sources(instruction) || !has_mark(a, instruction->src, MAX_SOURCES, IS_TIMED))
        return false;
    propagate(a, instruction->src, 1, IS_TARGET);
    return !may_be_global(instruction) || !has_mark(a, instruction->src, 1, IS_POINTER);
}

static void find_timed_targets(struct analysis *a, bool is_anywhere,
                               gpux_kernel_properties *properties) {
    const struct lowering *l = a->l;
    const gpux_kernel_info *info = &l->kernel->info;
    bool *by_byte = NEW(l->scratch, bool, l->program->argument_bytes);
    bool *by_parameter = NEW(l->kept, bool, info->parameter_count);
    for (uint32_t c = 0; c < l->constants.count; c++) {
        bool is_target = a->values[l->variables.count + c].marks & IS_TARGET;
        uint64_t offset = argument_offset(l, &l->constants.items[c]);
        if (offset < l->program->argument_bytes)
            by_byte[offset] |= is_target;
        properties->has_timed_variables |=
            is_target && l->constants.items[c].kind == CONSTANT_VARIABLE;
    }
    for (uint32_t i = 0; i < info->parameter_count; i++) {
        const gpux_parameter *parameter = &info->parameters[i];
        by_parameter[i] = is_anywhere || memchr(by_byte + parameter->offset, true, parameter->size);
    }
    properties->has_timed_variables |= is_anywhere;
    properties->timed_parameters = by_parameter;
}

void find_properties(struct lowering *l) {
    gpux_kernel_properties *properties = &l->kernel->properties;
    struct analysis a = {
        .l = l, .values = NEW(l->scratch, struct value, l->variables.count + l->constants.count)};
    find_reachable(&a);
    mark_origins(&a);
    bool is_anywhere = false;
    for (const struct use *use = a.reachable; use; use = use->next)
        is_anywhere |= note_effects(&a, use->instruction, properties);
    find_timed_targets(&a, is_anywhere, properties);
}
