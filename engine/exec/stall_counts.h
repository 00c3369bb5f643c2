/* Machine code's stall counts, in a form that fits any arch. A compiler scheduled them for one
 * chip. What they owe to its latencies is kept as dependences, and what they owe to its pipes is
 * left to the pipes. */
#pragma once

#include "exec/program.h"
#include "record/issue_control.h"

/* On a result of fixed latency, from earlier in the same basic block. */
struct stall_dependence {
    uint32_t producer; /* its position */
    int32_t slack;     /* cycles beyond the latency of its unit */
};

struct scheduled_instruction {
    struct issue_control control; /* with the part of the stall count that no arch changes */
    uint8_t dependence_count;
    bool is_branch_target;
};

struct schedule {
    const struct scheduled_instruction *instructions;
    const struct stall_dependence *dependences; /* of each instruction in turn */
};

/* By position. The program must have a schedule. */
const struct issue_control *derive_stall_counts(const struct program *program,
                                                const gpux_arch *arch, struct arena *arena);
