/* Estimates the least register pressure that a compiler can reach without spilling. The IR
 * overstates it: ptxas sinks loads and arithmetic to their first use, rematerialises addresses,
 * keeps uniform integers in uniform registers, and reuses the holes in a live range. The code is
 * not changed. */
#include "passes/dependences.h"

/* The most instructions that rematerialise one value. */
enum { LONGEST = 3 };

/* One definition of a variable, within a block. */
struct value {
    uint32_t reads_left; /* with one more if it outlives the block */
    uint32_t def;        /* an instruction, while `is_deferred` */
    uint8_t words;
    bool is_deferred, is_live_out;
};

/* An instruction's values. A guarded write also reads what it may leave as it is. */
struct step {
    uint32_t results[MAX_RESULTS], sources[MAX_SOURCES + MAX_RESULTS];
    uint8_t result_count, source_count;
    uint8_t spaces; /* a bit for each space that it or its deferred sources load from */
    bool is_done;
};

struct estimator {
    struct lowering *l;
    const uint8_t *words; /* by variable */
    uint32_t *current;    /* by variable: its value here, unless that is below `first_value` */
    uint32_t first_value; /* of the block */
    VECTOR(struct value) values;
    struct step *steps;                          /* by instruction */
    VECTOR(uint32_t) pending[SPACE_GENERIC + 1]; /* deferred instructions, by their `spaces` */
    VECTOR(uint32_t) stack;
    uint32_t pressure, peak;
};

static bool is_integer_arithmetic(const struct ir_instruction *instruction) {
    return is_pure(instruction) && strspn(instruction->steps, "i") == strlen(instruction->steps);
}

/* Whether the uniform datapath could do it. */
static bool has_uniform_form(const struct ir_instruction *instruction) {
    if (instruction->op == OP_SPECIAL)
        return reads_block_index(instruction);
    return instruction->op == OP_LOAD ? instruction->space == SPACE_CONSTANT
                                      : is_integer_arithmetic(instruction);
}

/* By variable, the registers that it takes. It takes none if a few integer instructions can
 * rematerialise it from values that are uniform, or live for as long anyway. */
static const uint8_t *find_words(const struct lowering *l) {
    const struct variable *variables = l->variables.items;
    const bool *varies = find_varying(l, has_uniform_form);
    uint8_t *words = NEW(l->scratch, uint8_t, l->variables.count);
    uint32_t *costs = NEW(l->scratch, uint32_t, l->variables.count); /* 0 if it is kept */
    for (uint32_t v = 0; v < l->variables.count; v++)
        words[v] = varies[v] && !variables[v].is_pinned ? (uint8_t)words_held(&variables[v]) : 0;
    for (uint32_t i = 0; i < l->code.count; i++) {
        const struct ir_instruction *instruction = &l->code.items[i];
        uint32_t result = instruction->dst[0].index, cost = 1;
        if (!is_variable(&instruction->dst[0]) || !variables[result].is_ssa ||
            !is_integer_arithmetic(instruction))
            continue;
        EACH_OPERAND (operand, instruction->src) {
            const struct variable *source = &variables[operand->index];
            bool is_available = !varies[operand->index] || source->last >= variables[result].last;
            cost += costs[operand->index]            ? costs[operand->index]
                    : source->is_ssa && is_available ? 0
                                                     : LONGEST;
        }
        if (cost <= LONGEST && varies[result]) {
            costs[result] = cost;
            words[result] = 0;
        }
    }
    return words;
}

static uint32_t read_value(struct estimator *e, uint32_t variable) {
    if (e->current[variable] < e->first_value) {
        e->current[variable] = e->values.count;
        *PUSH(e->l->scratch, e->values) = (struct value){.words = e->words[variable]};
        e->pressure += e->words[variable];
    }
    e->values.items[e->current[variable]].reads_left++;
    return e->current[variable];
}

/* Walks the block backwards, which leaves the pressure at its start. */
static void find_values(struct estimator *e, const struct block *block,
                        const struct live_out *live_out) {
    e->first_value = e->values.count;
    for (uint32_t i = 0; i < live_out->referenced.count; i++) {
        uint32_t value = read_value(e, live_out->referenced.items[i]);
        e->values.items[value].is_live_out = true;
    }
    e->pressure = live_out->words;
    for (uint32_t i = block->end; i-- > block->first;) {
        const struct ir_instruction *instruction = &e->l->code.items[i];
        struct step *step = &e->steps[i];
        EACH_OPERAND (result, instruction->dst) {
            if (e->current[result->index] < e->first_value)
                continue;
            step->results[step->result_count++] = e->current[result->index];
            e->pressure -= e->words[result->index];
            e->current[result->index] = 0;
            if (!is_whole_write(instruction) &&
                !is_unwritten(&e->l->variables.items[result->index], i))
                step->sources[step->source_count++] = read_value(e, result->index);
        }
        EACH_OPERAND (source, instruction->src)
            step->sources[step->source_count++] = read_value(e, source->index);
    }
}

static void execute(struct estimator *e, struct step *step) {
    for (unsigned i = 0; i < step->source_count; i++) {
        struct value *source = &e->values.items[step->sources[i]];
        e->pressure -= --source->reads_left ? 0 : source->words;
    }
    for (unsigned i = 0; i < step->result_count; i++) {
        e->pressure += e->values.items[step->results[i]].words;
        e->values.items[step->results[i]].is_deferred = false;
    }
    e->peak = (uint32_t)max_u64(e->peak, e->pressure);
    step->is_done = true;
}

/* Executes an instruction, after the deferred ones that it reads. */
static void demand(struct estimator *e, uint32_t instruction) {
    if (!e->steps[instruction].is_done)
        *PUSH(e->l->scratch, e->stack) = instruction;
    while (e->stack.count) {
        struct step *step = &e->steps[e->stack.items[e->stack.count - 1]];
        unsigned i = 0;
        while (i < step->source_count && !e->values.items[step->sources[i]].is_deferred)
            i++;
        if (i < step->source_count) {
            *PUSH(e->l->scratch, e->stack) = e->values.items[step->sources[i]].def;
        } else {
            execute(e, step);
            e->stack.count--;
        }
    }
}

/* The registers that it takes, less those that it frees. */
static int change_of(const struct estimator *e, const struct step *step, bool with_deferred) {
    int change = 0;
    for (unsigned i = 0; i < step->result_count; i++)
        change += e->values.items[step->results[i]].words;
    for (unsigned i = 0; i < step->source_count; i++) {
        const struct value *source = &e->values.items[step->sources[i]];
        if (source->reads_left == 1 && (with_deferred || !source->is_deferred))
            change -= source->words;
    }
    return change;
}

static void defer(struct estimator *e, uint32_t i) {
    const struct ir_instruction *instruction = &e->l->code.items[i];
    struct step *step = &e->steps[i];
    if (instruction->op == OP_LOAD && !instruction->is_read_only)
        step->spaces = (uint8_t)bit(instruction->space);
    for (unsigned s = 0; s < step->source_count; s++) {
        const struct value *source = &e->values.items[step->sources[s]];
        step->spaces |= source->is_deferred ? e->steps[source->def].spaces : 0;
    }
    for (unsigned r = 0; r < step->result_count; r++) {
        e->values.items[step->results[r]].def = i;
        e->values.items[step->results[r]].is_deferred = true;
    }
    EACH_BIT (space, step->spaces)
        *PUSH(e->l->scratch, e->pending[space]) = i;
}

/* Executes the deferred loads from a space. First come their uses that lower the pressure. */
static void demand_loads(struct estimator *e, unsigned space) {
    const uint32_t *pending = e->pending[space].items, count = e->pending[space].count;
    for (uint32_t i = 0; i < count; i++)
        if (change_of(e, &e->steps[pending[i]], true) < 0)
            demand(e, pending[i]);
    for (uint32_t i = 0; i < count; i++)
        if (e->l->code.items[pending[i]].op == OP_LOAD)
            demand(e, pending[i]);
    e->pending[space].count = 0;
}

/* A callee's values lie above its caller's, unless those are saved for recursion. */
static void note_caller_pressure(struct estimator *e, const struct routine *caller,
                                 const struct ir_instruction *call) {
    const struct routine *callee;
    for (uint32_t i = 0; (callee = callee_of(caller, call, i)); i++) {
        if (callee->scc != caller->scc)
            callee->scc->pressure_below =
                (uint32_t)max_u64(callee->scc->pressure_below, e->pressure);
    }
}

/* Defers whatever would take more registers than it frees, until its result is needed. No load
 * passes a barrier, or a store to its space. */
static void walk(struct estimator *e, const struct block *block) {
    e->pressure += block->routine->scc->pressure_below;
    e->peak = (uint32_t)max_u64(e->peak, e->pressure);
    for (unsigned space = 0; space < COUNT_OF(e->pending); space++)
        e->pending[space].count = 0;
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct ir_instruction *instruction = &e->l->code.items[i];
        if (instruction->op == OP_STORE)
            demand_loads(e, instruction->space);
        for (unsigned space = 0; instruction->op == OP_BARRIER && space < COUNT_OF(e->pending);
             space++)
            demand_loads(e, space);
        if (instruction->op == OP_CALL)
            note_caller_pressure(e, block->routine, instruction);
        if (is_movable(instruction) && change_of(e, &e->steps[i], false) > 0)
            defer(e, i);
        else
            demand(e, i);
    }
    for (uint32_t i = block->first; i < block->end; i++)
        for (unsigned r = 0; r < e->steps[i].result_count; r++)
            if (e->values.items[e->steps[i].results[r]].is_live_out)
                demand(e, i);
}

uint32_t least_pressure(struct lowering *l) {
    struct estimator e = {.l = l,
                          .words = find_words(l),
                          .current = NEW(l->scratch, uint32_t, l->variables.count),
                          .steps = NEW(l->scratch, struct step, l->code.count)};
    const struct live_out *live_out = find_live_out(l, e.words);
    *PUSH(l->scratch, e.values) = (struct value){0}; /* so that 0 in `current` is no value */
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        find_values(&e, &l->blocks.items[b], &live_out[b]);
        walk(&e, &l->blocks.items[b]);
    }
    return e.peak;
}
