/* Builds the control-flow graph, at first and after a pass has changed the branches. */
#include "passes/passes.h"

void cut_into_blocks(struct lowering *l, struct routine *routine, uint32_t first, uint32_t end,
                     const uint32_t *labels) {
    struct ir_instruction *code = l->code.items + first;
    uint32_t length = end - first;
    bool *begins = NEW(l->scratch, bool, length + 1);
    uint32_t *block_at = NEW(l->scratch, uint32_t, length);
    begins[0] = true;
    for (uint32_t i = 0; i < length; i++) {
        if (code[i].op == OP_BRANCH) {
            code[i].target = labels[code[i].target] - first;
            begins[code[i].target] = true;
        }
        begins[i + 1] |= code[i].op == OP_BRANCH || code[i].op == OP_EXIT;
    }
    routine->first_block = l->blocks.count;
    for (uint32_t i = 0; i < length; i++) {
        if (begins[i])
            *PUSH(l->scratch, l->blocks) = (struct block){.routine = routine, .first = first + i};
        block_at[i] = l->blocks.count - 1;
        l->blocks.items[block_at[i]].end = first + i + 1;
    }
    for (uint32_t i = 0; i < length; i++)
        if (code[i].op == OP_BRANCH)
            code[i].target = block_at[code[i].target];
}

void add_edge(struct lowering *l, uint32_t from, uint32_t to) {
    *PUSH(l->scratch, l->blocks.items[from].successors) = to;
    *PUSH(l->scratch, l->blocks.items[to].predecessors) = from;
}

/* A branch to a return becomes an exit, and a guarded exit gets no edge: lanes that leave early
 * should not keep the others from reconverging. */
void connect_blocks(struct lowering *l) {
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        struct ir_instruction *last = last_of(l, &l->blocks.items[b]);
        if (last->op == OP_BRANCH) {
            const struct ir_instruction *target =
                &l->code.items[l->blocks.items[last->target].first];
            last->jumps_to_return = target->op == OP_EXIT && !has_guard(target);
            if (last->jumps_to_return)
                last->op = OP_EXIT;
            else
                add_edge(l, b, last->target);
        }
        if (has_guard(last) ||
            (last->op != OP_BRANCH && last->op != OP_EXIT && last->op != OP_RETURN))
            add_edge(l, b, b + 1);
    }
}

struct rewrite rewrite_begin(struct lowering *l) {
    struct rewrite r = {
        .l = l, .code = take_code(l), .blocks = l->blocks.items, .block_count = l->blocks.count};
    memset(&l->blocks, 0, sizeof l->blocks);
    while (r.labels.count < r.block_count)
        rewrite_label(&r);
    return r;
}

uint32_t rewrite_label(struct rewrite *r) {
    *PUSH(r->l->scratch, r->labels) = r->l->code.count;
    return r->labels.count - 1;
}

void rewrite_mark(struct rewrite *r, uint32_t label) {
    r->labels.items[label] = r->l->code.count;
}

void rewrite_add(struct rewrite *r, struct ir_instruction instruction) {
    if (instruction.op != OP_REMOVED)
        add_instruction(r->l, instruction);
}

void rewrite_keep(struct rewrite *r, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++)
        rewrite_add(r, r->code[i]);
}

void rewrite_finish(struct rewrite *r) {
    struct lowering *l = r->l;
    for (uint32_t i = 0, first = 0; i < l->routines.count; i++) {
        uint32_t end = i + 1 < l->routines.count
                           ? r->labels.items[l->routines.items[i + 1]->first_block]
                           : l->code.count;
        cut_into_blocks(l, l->routines.items[i], first, end, r->labels.items);
        first = end;
    }
    connect_blocks(l);
    find_liveness(l);
}
