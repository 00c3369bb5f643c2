/* Finds the loads and calls of machine code that may poll, and from them its polling loops. */
#include "passes/passes.h"
#include "sass/decoder.h"

static bool has_fixed_address(const struct ir_instruction *load, const uint32_t *written,
                              uint32_t stamp) {
    EACH_OPERAND (source, load->src)
        if (source != &load->src[GUARD] && written[source->index] == stamp)
            return false;
    return true;
}

static bool is_yield(const struct ir_instruction *instruction) {
    return instruction->op == OP_CONVERGE &&
           instruction->variant.convergence_step == CONVERGE_YIELD;
}

/* Nothing marks a volatile load of shared memory, or tells one of a block's scope from `ld.ca`. But
 * ptxas puts a YIELD in their loop if the warp may have diverged. And it would have taken any other
 * load of a fixed address out of a loop that has no store and no barrier. A call may poll if
 * anything does. */
static void mark_polls(const struct sass_decoder *d, uint32_t first, uint32_t end,
                       uint32_t *written, bool calls_poll) {
    struct ir_instruction *code = d->l->code.items;
    bool is_quiet = true, yields = false;
    count_work(d->l, (uint64_t)(end - first) * 2 * MAX_SOURCES);
    for (const struct ir_instruction *each = code + first; each < code + end; each++) {
        is_quiet &= (each->op != OP_STORE || each->space == SPACE_LOCAL) && each->op != OP_BARRIER;
        yields |= is_yield(each);
        EACH_OPERAND (result, each->dst)
            for (uint32_t i = 0; i < operand_entries(result); i++)
                written[result->index + i] = end;
    }
    for (uint32_t i = first; i < end; i++) {
        struct ir_instruction *each = &code[i];
        if (each->op == OP_JUMP)
            each->may_poll |= calls_poll && !each->slow_path;
        if (each->op != OP_LOAD || each->tile || each->space == SPACE_LOCAL ||
            each->space == SPACE_CONSTANT)
            continue;
        each->may_poll |=
            (yields && (each->space == SPACE_SHARED || line_has(&d->lines.items[i], "STRONG"))) ||
            (is_quiet && has_fixed_address(each, written, end));
    }
}

void find_polls(const struct sass_decoder *d) {
    struct lowering *l = d->l;
    uint32_t *written = NEW(l->scratch, uint32_t, MACHINE_VARIABLES);
    bool has_yield = false, has_sleep = false;
    for (uint32_t i = 0; i < l->code.count; i++) {
        has_yield |= is_yield(&l->code.items[i]);
        has_sleep |= l->code.items[i].is_sleep;
    }
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        const struct ir_instruction *last = last_of(l, &l->blocks.items[b]);
        if (last->op == OP_BRANCH && last->target <= b)
            mark_polls(d, l->blocks.items[last->target].first, l->blocks.items[b].end, written,
                       has_yield);
    }
    /* With -G, a wait's sleep is in a function. */
    for (struct ir_instruction *each = l->code.items; each < l->code.items + l->code.count; each++)
        each->is_sleep |= has_sleep && each->op == OP_JUMP && each->may_poll;
    find_polling_loops(l);
}
