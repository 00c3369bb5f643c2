/* What the files that time machine code share. */
#pragma once

#include "exec/stall_counts.h"
#include "sass/decoder.h"

/* The scoreboard entries of a register or a predicate, from the first to before `end`. */
struct entries {
    uint32_t first, end;
};

static inline struct entries entries_of(const struct program *program,
                                        const struct operand *operand) {
    uint32_t first = first_entry(program, operand);
    return (struct entries){first, first + operand_entries(operand)};
}

#define EACH_WRITTEN(entry, timing)                               \
    for (const struct register_range *range = (timing).writes;    \
         range < (timing).writes + (timing).write_count; range++) \
        for (uint32_t entry = range->first; (entry) <= range->last; (entry)++)

/* timing_pipes.c */
void choose_pipe(const struct line *line, unsigned target, struct timing_info *timing);

/* timing_reuse.c. Fills in `timing.reads`. */
void list_operand_reads(const struct lowering *l, const struct line *lines,
                        struct instruction *code);

/* timing_stalls.c. Sets the part of each stall count that no arch changes, and gives the
 * dependences that make up the rest. Where `is_branch_target` is set, they begin afresh. */
const struct stall_dependence *explain_stall_counts(const struct lowering *l,
                                                    const struct line *lines,
                                                    const struct instruction *code, unsigned target,
                                                    struct scheduled_instruction *scheduled);

/* timing_scoreboard.c. Takes out of `waits` and `writes` what the control codes cover. `counted`
 * are the barriers that something waits for only in part. */
void reduce_scoreboard(const struct lowering *l, struct instruction *code,
                       const struct scheduled_instruction *scheduled, uint8_t counted);

static inline bool has_fixed_latency(const struct timing_info *timing) {
    return timing->unit < MATH_UNITS && timing->unit != UNIT_SFU;
}
