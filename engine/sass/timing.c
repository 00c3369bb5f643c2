/* What the timing model knows of each machine instruction. Control codes order nearly all of them,
 * so the scoreboard is left with the rest: results of fixed latency that pass a branch target,
 * where an arch may need longer than the compiler allowed, and those that no barrier can be relied
 * on for. */
#include "sass/timing.h"

static uint8_t barrier_set(unsigned number) {
    return number < DEPENDENCE_BARRIERS ? (uint8_t)bit(number) : 0;
}

/* DEPBAR waits for the barriers in its braces, and for one to count down to a number. Gives the
 * latter unless that number is 0. */
static uint8_t read_depbar(const struct line *line, struct issue_control *control) {
    uint8_t counted = 0;
    for (unsigned i = 0; i < line->argument_count; i++) {
        const char *text = line->arguments[i].text;
        if (starts_with(text, "SB"))
            *(line->arguments[i + 1].value ? &counted : &control->wait_mask) |=
                barrier_set((unsigned)(text[2] - '0'));
        for (const char *digit = text; *text == '{' && *digit; digit++)
            control->wait_mask |= barrier_set((unsigned)(*digit - '0'));
    }
    return counted;
}

/* The barrier of a group of copies is followed through the copies themselves. Gives the barriers
 * that something waits for only in part. */
static uint8_t read_barriers(const struct lowering *l, const struct line *lines,
                             struct instruction *code, struct scheduled_instruction *scheduled) {
    uint8_t counted = 0, of_copies = 0;
    for (uint32_t i = 0; i < l->code.count; i++) {
        struct control_codes codes = lines[i].control;
        uint8_t written = barrier_set(codes.write_barrier);
        of_copies |= code[i].op == OP_COMMIT ? written : 0;
        scheduled[i].control =
            (struct issue_control){.wait_mask = codes.wait_mask,
                                   .write_barrier = code[i].op == OP_COMMIT ? 0 : written,
                                   .read_barrier = barrier_set(codes.read_barrier)};
        if (strcmp(lines[i].opcode, "DEPBAR") == 0)
            counted |= read_depbar(&lines[i], &scheduled[i].control);
    }
    for (uint32_t i = 0; i < l->code.count; i++) {
        if ((lines[i].control.wait_mask & of_copies) && code[i].timing.ordering == AFTER_NOTHING) {
            code[i].timing.ordering = AFTER_COPIES;
            code[i].timing.open_groups = 1;
        }
    }
    return counted;
}

static bool is_branch_target(const struct lowering *l, uint32_t b) {
    const struct block *block = &l->blocks.items[b];
    return block->predecessors.count != 1 || block->predecessors.items[0] + 1 != b ||
           l->code.items[block->first - 1].op == OP_JUMP;
}

/* An atomic's registers get their values only when it completes, so reading them early would be
 * wrong. Global loads return out of order here, so a later one's barrier does not cover them. */
static bool needs_scoreboard(const struct instruction *instruction,
                             const struct issue_control *control, uint8_t counted) {
    return instruction->op == OP_ATOMIC || (control->write_barrier & counted) ||
           (is_global_access(&instruction->timing) && !control->write_barrier);
}

struct tracking {
    const struct program *program;
    bool *is_tracked;                    /* by position: its results go on the scoreboard */
    bool is_awaited[MACHINE_VARIABLES];  /* by entry: whatever names it must look there */
    uint32_t writers[MACHINE_VARIABLES]; /* by entry: a position plus one */
};

static void keep_waits(const struct tracking *t, struct instruction *instruction, uint32_t start) {
    struct timing_info *timing = &instruction->timing;
    timing->wait_count = 0;
    EACH_OPERAND (source, instruction->src) {
        struct entries entries = entries_of(t->program, source);
        bool is_kept = false;
        for (uint32_t entry = entries.first; entry < entries.end; entry++)
            is_kept |= t->is_awaited[entry] || t->writers[entry] <= start;
        if (is_kept)
            timing_add_wait(timing, entries.first, entries.end - entries.first);
    }
    for (unsigned n = 0; n < timing->write_count; n++)
        EACH_ENTRY(entry, timing->writes[n])
    if (t->is_awaited[entry])
        timing_add_wait(timing, entry, 1);
}

/* Those from `from` on whose results are still in their registers at `end`. */
static void track_live_results(struct tracking *t, const struct instruction *code, uint32_t from,
                               uint32_t end) {
    for (uint32_t i = from; i < end; i++)
        for (unsigned n = 0; has_fixed_latency(&code[i].timing) && n < code[i].timing.write_count;
             n++)
            EACH_ENTRY(entry, code[i].timing.writes[n])
    t->is_tracked[i] |= t->writers[entry] == i + 1;
}

static void reduce_scoreboard(const struct lowering *l, struct instruction *code,
                              const struct scheduled_instruction *scheduled, uint8_t counted) {
    uint32_t length = l->code.count, start = 0, unchecked = 0;
    struct tracking t = {.program = l->program, .is_tracked = NEW(l->scratch, bool, length)};
    for (uint32_t i = 0; i < length; i++) {
        t.is_tracked[i] = needs_scoreboard(&code[i], &scheduled[i].control, counted);
        for (unsigned n = 0; t.is_tracked[i] && n < code[i].timing.write_count; n++)
            EACH_ENTRY(entry, code[i].timing.writes[n])
        t.is_awaited[entry] = true;
    }
    for (uint32_t i = 0; i < length; i++) {
        if (i && (scheduled[i].is_branch_target || code[i - 1].timing.kind == KIND_BRANCH)) {
            track_live_results(&t, code, unchecked, i);
            unchecked = i;
        }
        start = scheduled[i].is_branch_target ? i : start;
        keep_waits(&t, &code[i], start);
        for (unsigned n = 0; n < code[i].timing.write_count; n++)
            EACH_ENTRY(entry, code[i].timing.writes[n])
        t.writers[entry] = i + 1;
    }
    for (uint32_t i = 0; i < length; i++)
        code[i].timing.write_count = t.is_tracked[i] ? code[i].timing.write_count : 0;
}

void time_machine_code(struct lowering *l, const struct line *lines, struct instruction *code,
                       unsigned target) {
    struct program *program = l->program;
    struct scheduled_instruction *scheduled =
        NEW(l->kept, struct scheduled_instruction, l->code.count);
    program->needs_unusual_units = false;
    for (uint32_t i = 0; i < l->code.count; i++) {
        choose_pipe(&lines[i], &code[i].timing);
        program->needs_unusual_units |= code[i].timing.unit < FIRST_USUAL_UNIT;
    }
    for (uint32_t b = 0; b < l->blocks.count; b++)
        scheduled[l->blocks.items[b].first].is_branch_target = is_branch_target(l, b);
    list_operand_reads(l, lines, code);

    uint8_t counted = read_barriers(l, lines, code, scheduled);
    struct schedule *schedule = NEW(l->kept, struct schedule, 1);
    *schedule =
        (struct schedule){scheduled, explain_stall_counts(l, lines, code, target, scheduled)};
    program->schedule = schedule;
    reduce_scoreboard(l, code, scheduled, counted);
}
