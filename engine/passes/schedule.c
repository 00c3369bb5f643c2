/* List scheduling. Where the next instruction would stall, a later one goes first, and loads go as
 * early as they can; both only as far as a budget of registers allows. */
#include "passes/dependences.h"

enum { NEAR = 24 }; /* how far arithmetic moves up when that takes a register */

struct scheduler {
    struct lowering *l;
    struct node *nodes;
    uint32_t *pressure; /* by position in the old order, with what has moved up */
    uint32_t *ready_at; /* by instruction */
    bool *is_scheduled;
    uint32_t *reads_left; /* by variable, in this region */
    uint32_t budget, now;
    uint32_t oldest, end; /* of the region's unscheduled instructions */
};

/* What a compiler would assume, not knowing the arch. */
static uint32_t latency_of(const struct ir_instruction *instruction) {
    if (instruction->op == OP_LOAD)
        return instruction->space == SPACE_SHARED || instruction->space == SPACE_CONSTANT ? 24
                                                                                          : 400;
    uint32_t cycles = 0;
    for (const char *step = instruction->steps; step && *step; step++)
        cycles += *step == 't' ? 32 : *step == 's' ? 20 : *step == 'd' ? 8 : *step == 'n' ? 0 : 4;
    return cycles;
}

static uint32_t words_defined(const struct scheduler *s, uint32_t i) {
    uint32_t words = 0;
    EACH_OPERAND (result, s->l->code.items[i].dst) {
        const struct variable *variable = &s->l->variables.items[result->index];
        words += variable->first == 2 * i + 1 ? words_held(variable) : 0;
    }
    return words;
}

static bool dies_in_region(const struct scheduler *s, const struct variable *variable) {
    return variable->last < 2 * s->end && variable->last % 2 == 0;
}

static uint32_t words_freed(const struct scheduler *s, uint32_t i) {
    uint32_t words = 0;
    EACH_OPERAND (source, s->l->code.items[i].src) {
        const struct variable *variable = &s->l->variables.items[source->index];
        if (s->reads_left[source->index] == 1 && dies_in_region(s, variable))
            words += words_held(variable);
    }
    return words;
}

static uint32_t choose(const struct scheduler *s) {
    uint32_t best = s->oldest, peak = 0;
    uint64_t best_rank = UINT64_MAX;
    for (uint32_t i = s->oldest; i < s->end && i < s->oldest + WINDOW; i++) {
        peak = (uint32_t)max_u64(peak, s->pressure[2 * (size_t)i]);
        bool is_urgent = s->nodes[i].useful_from <= s->oldest;
        uint64_t rank = 2 * max_u64(s->now, s->ready_at[i]) + !is_urgent;
        if (s->is_scheduled[i] || s->nodes[i].incoming || rank >= best_rank)
            continue;
        uint32_t defined = words_defined(s, i), freed = words_freed(s, i);
        bool is_worth_a_register =
            is_urgent || s->l->code.items[i].op == OP_LOAD || i < s->oldest + NEAR;
        if (i == s->oldest || defined <= freed ||
            (is_worth_a_register && peak + defined - freed <= s->budget)) {
            best = i;
            best_rank = rank;
        }
    }
    return best;
}

static void change_pressure(const struct scheduler *s, uint32_t through, int words) {
    for (size_t i = s->oldest; i <= through && words; i++)
        s->pressure[2 * i] += (uint32_t)words;
}

static void place(struct scheduler *s, uint32_t i) {
    const struct ir_instruction *instruction = &s->l->code.items[i];
    uint32_t start = (uint32_t)max_u64(s->now, s->ready_at[i]);
    change_pressure(s, i, (int)words_defined(s, i));
    EACH_OPERAND (source, instruction->src) {
        const struct variable *variable = &s->l->variables.items[source->index];
        if (--s->reads_left[source->index] == 0 && dies_in_region(s, variable))
            change_pressure(s, variable->last / 2, -(int)words_held(variable));
    }
    for (const struct edge *e = s->nodes[i].edges; e; e = e->next) {
        s->nodes[e->to].incoming--;
        if (e->has_latency)
            s->ready_at[e->to] =
                (uint32_t)max_u64(s->ready_at[e->to], start + latency_of(instruction));
    }
    s->now = start + (instruction->op == OP_REMOVED ? 0 : 2 * (uint32_t)steps_of(instruction));
    s->is_scheduled[i] = true;
    while (s->oldest < s->end && s->is_scheduled[s->oldest])
        s->oldest++;
}

static void schedule_region(struct scheduler *s, uint32_t first, uint32_t end,
                            struct ir_instruction *ordered) {
    s->oldest = first;
    s->end = end;
    s->now = 0;
    for (uint32_t i = first; i < end; i++)
        EACH_OPERAND (source, s->l->code.items[i].src)
            s->reads_left[source->index]++;
    for (uint32_t i = first; i < end; i++) {
        uint32_t chosen = choose(s);
        ordered[i] = s->l->code.items[chosen];
        place(s, chosen);
    }
}

void schedule(struct lowering *l) {
    uint32_t length = l->code.count, needed;
    struct scheduler s = {.l = l,
                          .nodes = find_dependences(l),
                          .pressure = find_pressure(l, &needed),
                          .ready_at = NEW(l->scratch, uint32_t, length),
                          .is_scheduled = NEW(l->scratch, bool, length),
                          .reads_left = NEW(l->scratch, uint32_t, l->variables.count)};
    struct ir_instruction *ordered = NEW(l->code_arena, struct ir_instruction, length);
    s.budget = l->register_budget = budget_for(l, needed);
    for (const struct block *b = l->blocks.items; b < l->blocks.items + l->blocks.count; b++) {
        for (uint32_t first = b->first, end; first < b->end; first = end) {
            for (end = first; end < b->end && is_movable(&l->code.items[end]);)
                end++;
            schedule_region(&s, first, end, ordered);
            if (end < b->end) {
                ordered[end] = l->code.items[end];
                end++;
            }
        }
    }
    l->code.items = ordered;
    l->code.capacity = length;
}
