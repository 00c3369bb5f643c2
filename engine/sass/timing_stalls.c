/* Finds why the compiler chose each stall count: for a result, for a busy pipe, or for neither.
 * With the latencies that it assumed, the dependences found here give its own counts back. */
#include "sass/timing.h"

/* What ptxas assumes of a target, from the least distances in its listings. */
struct assumptions {
    unsigned last_target;
    uint8_t fp64_latency, tensor_latency; /* the latter of the largest shape */
    uint8_t fp32_hold, fp64_hold;
    uint8_t to_memory; /* cycles more, until a result can go to the load/store unit or the sfu */
};

static const struct assumptions targets[] = {{75, 12, 16, 2, 4, 4},
                                             {80, 10, 24, 2, 4, 1},
                                             {89, 10, 24, 1, 4, 1},
                                             {UINT32_MAX, 8, 24, 1, 2, 1}};

/* Cycles more, until a result can guard an instruction, or go from one pipe to another. */
enum { TO_GUARD = 9, TO_OTHER_PIPE = 1, FROM_SLOW_PIPE = 4, SECOND_PASS = 2 };

static int64_t assumed_latency(const struct assumptions *target, unsigned unit) {
    switch (unit) {
    case UNIT_TENSOR: return target->tensor_latency;
    case UNIT_FP64: return target->fp64_latency;
    case UNIT_FP16: return 6;
    default: return 4;
    }
}

static int64_t assumed_hold(const struct assumptions *target, const struct timing_info *timing) {
    switch (timing->unit) {
    case UNIT_CONTROL: return 0;
    case UNIT_TENSOR: return target->tensor_latency;
    case UNIT_SFU: return 8;
    case UNIT_LDST: return 4;
    case UNIT_FP32: return target->fp32_hold;
    case UNIT_FP64: return (int64_t)target->fp64_hold * (1 + timing->extra_passes);
    default: return (int64_t)2 * (1 + timing->extra_passes);
    }
}

static unsigned with_fma_as_one(unsigned unit) {
    return unit == UNIT_IMAD ? UNIT_FP32 : unit;
}

static int64_t assumed_slack(const struct assumptions *target, unsigned from, unsigned to,
                             bool is_condition) {
    if (is_condition)
        return TO_GUARD;
    if (from == UNIT_FP16 || to == UNIT_FP16)
        return from == to ? FROM_SLOW_PIPE / 2 : FROM_SLOW_PIPE;
    if (with_fma_as_one(from) == with_fma_as_one(to))
        return 0;
    if (from == UNIT_FP64 || to == UNIT_FP64)
        return FROM_SLOW_PIPE;
    return to == UNIT_LDST || to == UNIT_SFU ? target->to_memory : TO_OTHER_PIPE;
}

/* The compiler's own timeline, along which no instruction waits for a dependence barrier. */
struct timeline {
    const struct lowering *l;
    const struct instruction *code;
    const struct assumptions *target;
    int64_t *issued;   /* by position */
    uint32_t *writers; /* by scoreboard entry: a position plus one */
    uint32_t start;    /* the latest branch target */
    int64_t free_at[UNIT_COUNT];
    VECTOR(struct stall_dependence) dependences;
};

/* Whether the instruction issues as soon as that result allows. */
static bool add_dependence(struct timeline *t, uint32_t producer, uint32_t position,
                           bool is_condition, uint8_t *count) {
    unsigned from = t->code[producer].timing.unit, to = t->code[position].timing.unit;
    int64_t spare = t->issued[position] - t->issued[producer] - assumed_latency(t->target, from);
    int64_t usual = assumed_slack(t->target, from, to, is_condition);
    struct stall_dependence found = {producer, (int32_t)(spare < usual ? spare : usual)};
    bool is_known = false;
    for (uint32_t i = t->dependences.count - *count; i < t->dependences.count; i++)
        is_known |= t->dependences.items[i].producer == producer &&
                    t->dependences.items[i].slack >= found.slack;
    if (!is_known) {
        *PUSH(t->l->kept, t->dependences) = found;
        ++*count;
    }
    return spare <= usual;
}

static bool add_dependences(struct timeline *t, uint32_t position, uint8_t *count) {
    const struct instruction *instruction = &t->code[position];
    bool waits = false;
    EACH_OPERAND (source, instruction->src) {
        struct entries entries = entries_of(t->l->program, source);
        bool is_condition = source->kind == OPERAND_PREDICATE &&
                            (source == &instruction->src[GUARD] || instruction->op == OP_VOTE ||
                             instruction->timing.unit >= MATH_UNITS);
        for (uint32_t entry = entries.first; entry < entries.end; entry++) {
            uint32_t writer = t->writers[entry];
            if (writer > t->start && has_fixed_latency(&t->code[writer - 1].timing))
                waits |= add_dependence(t, writer - 1, position, is_condition, count);
        }
    }
    return waits;
}

/* Where FP32 has only 16 lanes, integer multiplies take all of them. */
static int64_t *pipe_of(struct timeline *t, unsigned unit) {
    return &t->free_at[t->target->fp32_hold > 1 ? with_fma_as_one(unit) : unit];
}

/* A stall of over 15 cycles goes on in instructions that do nothing. */
static bool only_stalls(const struct line *line) {
    const struct argument *guard = &line->guard;
    return strcmp(line->opcode, "NOP") == 0 ||
           (guard->kind == ARGUMENT_PREDICATE && guard->number == NO_REGISTER && guard->is_negated);
}

/* The stall before that position has been explained. A branch's or a barrier's is its own. */
static void drop_stall(const struct timeline *t, const struct line *lines,
                       struct scheduled_instruction *scheduled, uint32_t position) {
    for (uint32_t i = position; i-- > t->start && t->code[i].timing.kind < KIND_BARRIER;) {
        if (lines[i].control.stall > 1)
            scheduled[i].control.stall = 1;
        if (!only_stalls(&lines[i]))
            break;
    }
}

const struct stall_dependence *explain_stall_counts(const struct lowering *l,
                                                    const struct line *lines,
                                                    const struct instruction *code, unsigned target,
                                                    struct scheduled_instruction *scheduled) {
    struct timeline t = {.l = l,
                         .code = code,
                         .target = targets,
                         .issued = NEW(l->scratch, int64_t, l->code.count + 1),
                         .writers = NEW(l->scratch, uint32_t, MACHINE_VARIABLES)};
    while (t.target->last_target < target)
        t.target++;
    for (uint32_t i = 0; i < l->code.count; i++) {
        const struct timing_info *timing = &code[i].timing;
        int64_t *free_at = pipe_of(&t, timing->unit);
        bool waits_for_result = add_dependences(&t, i, &scheduled[i].dependence_count);
        if (waits_for_result || (timing->unit != UNIT_CONTROL && t.issued[i] <= *free_at))
            drop_stall(&t, lines, scheduled, i);
        *free_at = t.issued[i] + assumed_hold(t.target, timing);
        t.start = scheduled[i].is_branch_target ? i : t.start;
        EACH_WRITTEN (entry, *timing)
            t.writers[entry] = i + 1;

        /* A warp that yields does not issue in the next cycle, even if no other can. */
        scheduled[i].control.stall =
            (uint32_t)max_u64(lines[i].control.stall, 1U + lines[i].control.yields);
        t.issued[i + 1] = t.issued[i] + scheduled[i].control.stall;
    }

    /* A wide product's stall count starts with its second pass. */
    for (uint32_t i = 0; i < l->code.count; i++)
        if (code[i].timing.unit == UNIT_IMAD && code[i].timing.extra_passes)
            scheduled[i].control.stall = (uint32_t)(t.issued[i + 1] - t.issued[i]) + SECOND_PASS;
    return t.dependences.items;
}
