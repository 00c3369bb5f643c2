/* Register allocation by linear scan, and the scoreboard entries that follow from it. */
#include "passes/passes.h"

#include <stdlib.h>

/* Dead results go to a pair of registers that have no scoreboard entries. */
enum { SINK = 0, SINK_SIZE = 2, MAX_SCOREBOARD = 65535 };

struct file {
    VECTOR(uint32_t) free_from; /* by register: the first position at which it is free */
};

static bool is_free(const struct file *file, uint32_t number, uint32_t position) {
    return number >= file->free_from.count || file->free_from.items[number] <= position;
}

/* A 64-bit value takes an aligned pair, as in hardware. */
static uint32_t take_register(struct lowering *l, struct file *file,
                              const struct variable *variable, uint32_t lowest) {
    uint32_t size = variable->bits == 64 ? 2 : 1, number = (uint32_t)round_up(lowest, size);
    while (!is_free(file, number, variable->first) ||
           !is_free(file, number + size - 1, variable->first))
        number += size;
    count_work(l, number - lowest);
    while (file->free_from.count < number + size)
        *PUSH(l->scratch, file->free_from) = 0;
    for (uint32_t i = 0; i < size; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has just grown
        file->free_from.items[number + i] = variable->last + 1;
    return number;
}

struct start {
    uint32_t position, variable;
};

static int compare_starts(const void *left, const void *right) {
    const struct start *a = left, *b = right;
    if (a->position != b->position)
        return a->position < b->position ? -1 : 1;
    return a->variable < b->variable ? -1 : a->variable > b->variable;
}

static void check_scoreboard(const struct lowering *l, uint32_t entries) {
    if (entries > MAX_SCOREBOARD)
        refuse_kernel(l, " keeps over %d values at once", MAX_SCOREBOARD);
}

struct allocator {
    struct lowering *l;
    struct file registers, predicates;
    uint32_t *numbers;
};

static void assign_variable(struct allocator *a, uint32_t index, const struct routine *scc) {
    struct lowering *l = a->l;
    const struct variable *variable = &l->variables.items[index];
    if (!variable->reads)
        return;
    a->numbers[index] =
        SINK_SIZE + (variable->bits == 1
                         ? take_register(l, &a->predicates, variable, scc->predicates_below)
                         : take_register(l, &a->registers, variable, scc->registers_below));
    a->l->program->registers = SINK_SIZE + a->registers.free_from.count;
    a->l->program->predicates = SINK_SIZE + a->predicates.free_from.count;
    check_scoreboard(l, a->l->program->registers + a->l->program->predicates);
}

/* Raises `floor` above the registers that hold a value after the call. */
static uint32_t above_live(const struct file *file, uint32_t call, uint32_t floor) {
    uint32_t top = file->free_from.count;
    while (top > floor && is_free(file, top - 1, 2 * call + 1))
        top--;
    return (uint32_t)max_u64(top, floor);
}

/* A callee's registers lie above those that are live across the call, unless they are saved. */
static void reserve_caller_registers(struct allocator *a, const struct routine *caller,
                                     uint32_t call) {
    const struct ir_instruction *instruction = &a->l->code.items[call];
    uint32_t registers = caller->scc->registers_below;
    uint32_t predicates = caller->scc->predicates_below;
    count_work(a->l, a->l->program->registers + a->l->program->predicates);
    if (!instruction->variant.is_recursive) {
        registers = above_live(&a->registers, call, registers);
        predicates = above_live(&a->predicates, call, predicates);
    }
    struct routine *callee;
    for (uint32_t i = 0; (callee = callee_of(caller, instruction, i)); i++) {
        count_work(a->l, 1);
        callee->scc->registers_below = (uint32_t)max_u64(callee->scc->registers_below, registers);
        callee->scc->predicates_below =
            (uint32_t)max_u64(callee->scc->predicates_below, predicates);
    }
}

static uint32_t *assign(struct lowering *l) {
    uint32_t count = l->variables.count, next = 0;
    struct start *starts = NEW(l->scratch, struct start, count);
    struct allocator a = {.l = l, .numbers = NEW(l->scratch, uint32_t, count)};
    for (uint32_t v = 0; v < count; v++)
        starts[v] = (struct start){l->variables.items[v].first, v};
    qsort(starts, count, sizeof *starts, compare_starts);

    for (struct block *block = l->blocks.items; block < l->blocks.items + l->blocks.count;
         block++) {
        for (uint32_t i = block->first; i < block->end; i++) {
            for (; next < count && starts[next].position <= 2 * i + 1; next++)
                assign_variable(&a, starts[next].variable, block->routine->scc);
            if (l->code.items[i].op == OP_CALL)
                reserve_caller_registers(&a, block->routine, i);
        }
    }
    return a.numbers;
}

static void bind(const struct program *program, struct timing_info *timing, struct operand *operand,
                 uint32_t number, bool is_result) {
    operand->index = number;
    uint32_t entry = operand->kind == OPERAND_PREDICATE ? program->registers + number : number;
    if (number != SINK)
        timing_add_wait(timing, entry, 1U + operand->wide);
    if (number != SINK && is_result)
        timing_add_write(timing, entry, 1U + operand->wide);
}

static void emit_live_ranges(const struct lowering *l, const uint32_t *numbers) {
    VECTOR(struct live_range) ranges = {0};
    for (uint32_t v = 0; v < l->variables.count; v++) {
        const struct variable *variable = &l->variables.items[v];
        if (variable->reads && variable->bits > 1)
            *PUSH(l->kept, ranges) = (struct live_range){variable->first, variable->last,
                                                         numbers[v], variable->bits == 64 ? 2 : 1};
    }
    l->program->ranges = ranges.items;
    l->program->range_count = ranges.count;
}

/* A compiler allocates close to the peak pressure, which linear scan does not. But within its
 * budget, it delays reusing a register that a memory instruction may still be reading. */
static uint32_t estimate_registers(const struct lowering *l) {
    enum { STILL_READING = 6 };
    uint32_t peak, positions = 2 * l->code.count;
    uint32_t *pressure = find_pressure(l, &peak);
    uint64_t relaxed = peak;
    for (uint32_t i = 0; i < l->code.count; i++) {
        EACH_OPERAND (source, l->code.items[i].src) {
            const struct variable *variable = &l->variables.items[source->index];
            if (l->code.items[i].timing.unit != UNIT_LDST || variable->last != 2 * i)
                continue;
            for (uint32_t at = 2 * i + 1; at < positions && at < 2 * (i + STILL_READING); at++)
                relaxed = max_u64(relaxed, pressure[at] += words_held(variable));
        }
    }
    return (uint32_t)max_u64(peak, min_u64(relaxed, l->register_budget));
}

/* A launch that has to spill walks every live range, so that counts towards the limit of work. */
static void count_spill_work(struct lowering *l) {
    for (uint32_t v = 0; v < l->variables.count; v++) {
        const struct variable *variable = &l->variables.items[v];
        count_work(l, words_held(variable) ? variable->last - variable->first : 0);
    }
}

uint32_t allocate_registers(struct lowering *l) {
    struct program *program = l->program;
    program->registers = program->predicates = SINK_SIZE;
    uint32_t needed = estimate_registers(l);
    check_scoreboard(l, needed);
    count_spill_work(l);
    const uint32_t *numbers = assign(l);
    emit_live_ranges(l, numbers);
    for (uint32_t i = 0; i < l->code.count; i++) {
        struct ir_instruction *instruction = &l->code.items[i];
        EACH_OPERAND (operand, instruction->src)
            bind(program, &instruction->timing, operand, numbers[operand->index], false);
        EACH_OPERAND (operand, instruction->dst)
            bind(program, &instruction->timing, operand, numbers[operand->index], true);
    }
    return l->routines.count > 1 ? program->registers - SINK_SIZE : needed; /* with the callers' */
}
