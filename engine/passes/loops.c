/* Finds loops, and moves invariant integer arithmetic out of the innermost ones. */
#include "passes/loops.h"

struct nesting *find_loops(struct lowering *l) {
    struct nesting *loops = NEW(l->scratch, struct nesting, l->blocks.count);
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        const struct ir_instruction *last = last_of(l, &l->blocks.items[b]);
        if (last && last->op == OP_BRANCH && last->target <= b)
            loops[last->target].end = b + 1;
    }
    for (uint32_t b = 0, open = 0; b < l->blocks.count; b++) {
        while (open && loops[open - 1].end <= b)
            open = loops[open - 1].outer;
        loops[b].outer = open;
        if (loops[b].end && open)
            loops[open - 1].has_inner_loop = true;
        open = loops[b].end ? b + 1 : open;
    }
    return loops;
}

struct hoister {
    struct rewrite r;
    const uint32_t *pressure;
    uint32_t budget;
    bool *is_hoisted;    /* by instruction */
    uint32_t first, end; /* the loop's instructions */
};

static bool has_one_entry(const struct rewrite *r, uint32_t header, uint32_t end) {
    for (uint32_t b = header + 1; b < end; b++)
        for (uint32_t i = 0; i < r->blocks[b].predecessors.count; i++)
            if (r->blocks[b].predecessors.items[i] - header >= end - header)
                return false;
    return true;
}

static bool is_invariant(const struct hoister *h, const struct ir_instruction *instruction) {
    const struct variable *variables = h->r.l->variables.items;
    if (!can_be_shared(h->r.l, instruction))
        return false;
    EACH_OPERAND (operand, instruction->src) {
        const struct variable *source = &variables[operand->index];
        bool is_outside = source->writer < h->first || source->first_writer >= h->end;
        if (source->is_pinned || !(is_outside || (source->is_ssa && h->is_hoisted[source->writer])))
            return false;
    }
    return true;
}

/* Takes only what no branch in the loop skips, and only while registers are to spare. */
static void hoist_from(struct hoister *h, uint32_t header, uint32_t end) {
    struct rewrite *r = &h->r;
    uint32_t pressure = 0, skipped_until = 0;
    h->first = r->blocks[header].first;
    h->end = r->blocks[end - 1].end;
    for (uint32_t at = 2 * h->first; at < 2 * h->end; at++)
        pressure = (uint32_t)max_u64(pressure, h->pressure[at]);
    for (uint32_t b = header; b < end; b++) {
        for (uint32_t i = r->blocks[b].first; i < r->blocks[b].end; i++) {
            const struct ir_instruction *instruction = &r->code[i];
            if (instruction->op == OP_BRANCH && instruction->target < end)
                skipped_until = (uint32_t)max_u64(skipped_until, instruction->target);
            if (b < skipped_until || !is_invariant(h, instruction))
                continue;
            uint32_t words = words_held(&r->l->variables.items[instruction->dst[0].index]);
            if (pressure + words > h->budget)
                continue;
            pressure += words;
            h->is_hoisted[i] = true;
            rewrite_add(r, *instruction);
        }
    }
}

void hoist_invariants(struct lowering *l) {
    struct nesting *loops = find_loops(l);
    uint32_t peak;
    struct hoister h = {.pressure = find_pressure(l, &peak),
                        .is_hoisted = NEW(l->scratch, bool, l->code.count)};
    h.budget = budget_for(l, peak);
    h.r = rewrite_begin(l);
    for (uint32_t b = 0; b < h.r.block_count; b++) {
        rewrite_mark(&h.r, b);
        if (loops[b].end && !loops[b].has_inner_loop && has_one_entry(&h.r, b, loops[b].end))
            hoist_from(&h, b, loops[b].end);
        end_preheader(&h.r, loops, b);
        for (uint32_t i = h.r.blocks[b].first; i < h.r.blocks[b].end; i++)
            if (!h.is_hoisted[i])
                keep_in_loop(&h.r, loops, b, h.r.code[i]);
    }
    rewrite_finish(&h.r);
}
