/* What an iteration that is not timed has to execute: its control flow, and whatever the control
 * flow or a later, timed iteration needs for it or for its addresses. */
#include "sample/loops.h"

#include <string.h>

/* Sets of registers and predicates: by position, those whose values matter before it. */
struct analysis {
    const struct program *program;
    const struct loop_sampler *loop;
    size_t words;      /* of a set */
    uint64_t *live;    /* to any instruction */
    uint64_t *wanted;  /* to those that are needed, and to the next iteration */
    uint64_t *pending; /* one more set */
};

static bool steers(const struct prerun *r, const struct instruction *instruction) {
    if (instruction->op == OP_CONVERGE)
        return r->divergent_barriers >> convergence_barrier_of(r, instruction) & 1;
    return instruction->op == OP_BRANCH || instruction->op == OP_JUMP ||
           instruction->op == OP_EXIT ||
           (instruction->op == OP_SYNC_WARP && r->grid->program->is_machine_code);
}

static bool computes(const struct instruction *instruction) {
    return is_spill(instruction) || ((instruction->dst[0].kind != OPERAND_NONE ||
                                      instruction->dst[1].kind != OPERAND_NONE) &&
                                     instruction->op != OP_STEP && instruction->op != OP_BARRIER &&
                                     instruction->op != OP_ATOMIC);
}

enum change { KEEP, ADD, REMOVE };

/* Gives whether the set had any of the operands' entries. */
static bool put(const struct analysis *a, const struct operand *operands, unsigned count,
                enum change change) {
    bool had_any = false;
    for (const struct operand *operand = operands; operand < operands + count; operand++) {
        uint32_t first = first_entry(a->program, operand);
        for (uint32_t entry = first; entry < first + operand_entries(operand); entry++) {
            uint64_t *word = &a->pending[entry / 64], own = bit(entry % 64);
            had_any |= (*word & own) != 0;
            *word = change == ADD ? *word | own : change == REMOVE ? *word & ~own : *word;
        }
    }
    return had_any;
}

static void add_set(const struct analysis *a, const uint64_t *sets, uint32_t position) {
    for (size_t i = 0; i < a->words && position < a->program->length; i++)
        a->pending[i] |= sets[position * a->words + i];
}

/* What matters after the instruction. A callee may read anything. */
static void gather_successors(const struct analysis *a, const uint64_t *sets, uint32_t position) {
    const struct instruction *instruction = &a->loop->code[position];
    bool is_branch = instruction->op == OP_BRANCH;
    memset(a->pending, instruction->op == OP_JUMP ? UINT8_MAX : 0, a->words * sizeof *a->pending);
    if (is_branch)
        add_set(a, instruction == a->loop->branch ? a->live : sets, instruction->target);
    if (is_guarded(instruction) || !(is_branch || instruction->op == OP_EXIT))
        add_set(a, sets, position + 1);
}

/* One pass backwards. With `is_run` it notes which of the needed instructions have a use. Gives
 * whether any set has grown. */
static bool sweep(const struct analysis *a, uint64_t *sets, bool *is_run) {
    bool has_grown = false;
    for (uint32_t i = a->program->length; i-- > 0;) {
        const struct instruction *instruction = &a->loop->code[i];
        bool overwrites =
            instruction->op != OP_STEP && (!is_guarded(instruction) || instruction->defines);
        gather_successors(a, sets, i);
        bool is_used = put(a, instruction->dst, MAX_RESULTS, overwrites ? REMOVE : KEEP);
        if (is_run)
            is_run[i] = a->loop->is_needed[i] && (is_used || instruction->op > OP_SPECIAL);
        if (!is_run || is_run[i])
            put(a, instruction->src, MAX_SOURCES, ADD);
        has_grown |= memcmp(&sets[i * a->words], a->pending, a->words * sizeof *sets) != 0;
        memcpy(&sets[i * a->words], a->pending, a->words * sizeof *sets);
    }
    return has_grown;
}

/* A value that only feeds its own iteration's accesses is not needed in one that makes none. */
static bool *drop_unused_values(const struct loop_sampler *t, const struct program *program,
                                struct arena *arena) {
    size_t words = divide_up((uint64_t)program->registers + program->predicates, 64);
    struct analysis a = {.program = program,
                         .loop = t,
                         .words = words,
                         .live = NEW(arena, uint64_t, words * program->length),
                         .wanted = NEW(arena, uint64_t, words * program->length),
                         .pending = NEW(arena, uint64_t, words)};
    bool *is_run = NEW(arena, bool, program->length);
    while (sweep(&a, a.live, NULL))
        continue;
    while (sweep(&a, a.wanted, is_run))
        continue;
    return is_run;
}

static const uint32_t *find_next_needed(const struct loop_sampler *t, uint32_t length,
                                        struct arena *arena) {
    uint32_t *next = NEW(arena, uint32_t, length);
    for (uint32_t i = length; i-- > 0;) {
        const struct instruction *instruction = &t->code[i];
        if (instruction->op == OP_BRANCH && !is_guarded(instruction) && instruction->target > i)
            next[i] = next[instruction->target];
        else
            next[i] = t->is_needed[i] || i + 1 == length ? i : next[i + 1];
    }
    return next;
}

void find_needed(struct loop_sampler *t, const struct prerun *r) {
    const struct program *program = r->grid->program;
    t->is_needed = NEW(r->arena, bool, program->length);
    for (uint32_t i = 0; i < program->length; i++)
        t->is_needed[i] = steers(r, &t->code[i]) || (r->may_be_control[i] && computes(&t->code[i]));
    if (!r->loop.diverges) /* or some lanes could be within an iteration as the next begins */
        t->is_needed = drop_unused_values(t, program, r->arena);
    t->next_needed = find_next_needed(t, program->length, r->arena);
}
