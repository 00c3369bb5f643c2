/* What the timing model knows of each machine instruction. */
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
                                   .read_barrier = barrier_set(codes.read_barrier),
                                   .yields = codes.yields};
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

void time_machine_code(struct lowering *l, const struct line *lines, struct instruction *code,
                       unsigned target) {
    struct program *program = l->program;
    struct scheduled_instruction *scheduled =
        NEW(l->kept, struct scheduled_instruction, l->code.count);
    program->needs_unusual_units = false;
    for (uint32_t i = 0; i < l->code.count; i++) {
        choose_pipe(&lines[i], target, &code[i].timing);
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
