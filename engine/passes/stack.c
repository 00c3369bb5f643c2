/* Caller-saved registers, and the depth of the stack. Each function has registers of its own above
 * its callers', so only a call that may recurse has to save any. */
#include "passes/passes.h"

enum { ALIGNMENT = 16 };

struct ir_instruction local_access(bool is_load, struct operand value, struct operand base,
                                   uint32_t offset) {
    struct ir_instruction access = {.op = is_load ? OP_LOAD : OP_STORE,
                                    .space = SPACE_LOCAL,
                                    .element_size = value.wide ? 8 : 4,
                                    .elements = 1,
                                    .offset = (int32_t)offset,
                                    .src = {base}};
    *(is_load ? &access.dst[0] : &access.src[1]) = value;
    return access;
}

struct saver {
    struct lowering *l;
    const struct ir_instruction *call;
    uint32_t position, variables; /* before any saves were added */
    VECTOR(uint32_t) candidates;  /* the variables that are live somewhere in the routine */
};

static void add(const struct saver *s, struct ir_instruction instruction) {
    instruction.source = s->call->source;
    add_instruction(s->l, instruction);
}

static void transfer(const struct saver *s, bool is_load, struct operand value, uint32_t offset) {
    struct lowering *l = s->l;
    if (value.kind != OPERAND_PREDICATE) {
        add(s, local_access(is_load, value, l->stack_pointer, offset));
        return;
    }
    struct operand word = new_variable(l, 32);
    struct operand one = new_literal(l, 1, false), zero = new_literal(l, 0, false);
    if (!is_load)
        add(s, LANES(LANE_SELECT_32, "i", word, one, zero, value));
    add(s, local_access(is_load, word, l->stack_pointer, offset));
    if (is_load)
        add(s, COMPARE(LANE_EQ_32, "i", value, word, one));
}

static bool is_live_across(const struct variable *variable, uint32_t call) {
    return variable->reads && !variable->is_pinned && variable->first <= 2 * call &&
           variable->last > 2 * call;
}

/* Gives the bytes that they take. */
static uint64_t transfer_live_values(const struct saver *s, bool is_load) {
    uint64_t offset = 0;
    count_work(s->l, s->candidates.count);
    for (uint32_t i = 0; i < s->candidates.count; i++) {
        uint32_t v = s->candidates.items[i];
        if (!is_live_across(&s->l->variables.items[v], s->position))
            continue;
        struct operand value = variable_operand(s->l, v);
        uint64_t size = value.wide ? 8 : 4;
        offset = round_up(offset, size);
        transfer(s, is_load, value, (uint32_t)offset);
        offset += size;
    }
    return round_up(offset, ALIGNMENT);
}

static uint64_t save_around(const struct saver *s) {
    struct operand top = s->l->stack_pointer;
    uint64_t bytes = transfer_live_values(s, false);
    struct operand size = new_literal(s->l, bytes, false);
    add(s, LANES(LANE_ADD_32, "i", top, top, size));
    add(s, *s->call);
    add(s, LANES(LANE_SUB_32, "i", top, top, size));
    transfer_live_values(s, true);
    return bytes;
}

static void find_candidates(struct saver *s, const struct block *first) {
    struct lowering *l = s->l;
    const struct block *last = first;
    while (last + 1 < l->blocks.items + l->blocks.count && last[1].routine == first->routine)
        last++;
    count_work(l, s->variables);
    s->candidates.count = 0;
    for (uint32_t v = 0; v < s->variables; v++) {
        const struct variable *variable = &l->variables.items[v];
        if (variable->first < 2 * last->end && variable->last >= 2 * first->first)
            *PUSH(l->scratch, s->candidates) = v;
    }
}

void save_around_recursion(struct lowering *l) {
    if (!l->program->has_open_stack)
        return;
    find_liveness(l);
    const struct ir_instruction *original = take_code(l);
    struct saver s = {.l = l, .variables = l->variables.count};
    for (struct block *block = l->blocks.items; block < l->blocks.items + l->blocks.count;
         block++) {
        uint32_t first = l->code.count;
        if (block->routine->is_recursive &&
            (block == l->blocks.items || block[-1].routine != block->routine))
            find_candidates(&s, block);
        for (s.position = block->first; s.position < block->end; s.position++) {
            s.call = &original[s.position];
            if (s.call->op == OP_CALL && s.call->variant.is_recursive)
                block->routine->saved_bytes = max_u64(block->routine->saved_bytes, save_around(&s));
            else
                add(&s, *s.call);
        }
        block->first = first;
        block->end = l->code.count;
    }
}

uint64_t deepest_stack(const struct lowering *l) {
    uint64_t deepest = 0;
    for (uint32_t r = 0; r < l->routines.count; r++) {
        const struct routine *routine = l->routines.items[r];
        uint64_t top = routine->scc->stack_below + routine->frame_bytes + routine->saved_bytes;
        deepest = max_u64(deepest, top);
        for (uint32_t i = 0; i < routine->callees.count; i++) {
            struct routine *scc = routine->callees.items[i]->scc;
            if (scc != routine->scc)
                scc->stack_below = max_u64(scc->stack_below, top);
        }
    }
    return deepest;
}
