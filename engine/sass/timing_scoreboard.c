/* What machine code leaves to the scoreboard: results of fixed latency that pass a branch target,
 * for which an arch may need longer than the compiler allowed, and those that no dependence
 * barrier can be relied on for. */
#include "sass/timing.h"

/* When an instruction that names a register must look at its entry. */
enum lookup { LOOKS_NEVER, LOOKS_AFTER_TARGET, LOOKS_ALWAYS };

struct tracking {
    const struct program *program;
    bool *is_tracked;                    /* by position: its results go on the scoreboard */
    uint8_t lookups[MACHINE_VARIABLES];  /* by entry */
    uint32_t writers[MACHINE_VARIABLES]; /* by entry: a position plus one */
};

/* An atomic's registers get their values only when it completes, so reading them early would be
 * wrong. Global loads return out of order here, so a later one's barrier does not cover them. */
static bool lacks_barrier(const struct instruction *instruction,
                          const struct issue_control *control, uint8_t counted) {
    return instruction->op == OP_ATOMIC || (control->write_barrier & counted) ||
           (is_global_access(&instruction->timing) && !control->write_barrier);
}

static void track(struct tracking *t, uint32_t position, uint32_t entry, enum lookup lookup) {
    t->is_tracked[position] = true;
    t->lookups[entry] = (uint8_t)max_u64(t->lookups[entry], lookup);
}

/* Those from `from` on whose results are still in their registers at `end`. */
static void track_last_writers(struct tracking *t, const struct instruction *code, uint32_t from,
                               uint32_t end) {
    for (uint32_t i = from; i < end; i++)
        EACH_WRITTEN (entry, code[i].timing)
            if (t->writers[entry] == i + 1 && has_fixed_latency(&code[i].timing))
                track(t, i, entry, LOOKS_AFTER_TARGET);
}

static void keep_waits(const struct tracking *t, struct instruction *instruction,
                       uint32_t latest_target) {
    struct timing_info *timing = &instruction->timing;
    timing->wait_count = 0;
    EACH_OPERAND (source, instruction->src) {
        struct entries entries = entries_of(t->program, source);
        bool is_kept = false;
        for (uint32_t entry = entries.first; entry < entries.end; entry++)
            is_kept |= t->lookups[entry] == LOOKS_ALWAYS ||
                       (t->lookups[entry] && t->writers[entry] <= latest_target);
        if (is_kept)
            timing_add_wait(timing, entries.first, entries.end - entries.first);
    }
    EACH_WRITTEN (entry, *timing)
        if (t->lookups[entry] == LOOKS_ALWAYS)
            timing_add_wait(timing, entry, 1);
}

void reduce_scoreboard(const struct lowering *l, struct instruction *code,
                       const struct scheduled_instruction *scheduled, uint8_t counted) {
    uint32_t length = l->code.count;
    struct tracking t = {.program = l->program, .is_tracked = NEW(l->scratch, bool, length)};
    for (uint32_t i = 0, unchecked = 0; i < length; i++) {
        if (scheduled[i].is_branch_target || code[i].timing.kind == KIND_BRANCH) {
            track_last_writers(&t, code, unchecked, i);
            unchecked = i;
        }
        EACH_WRITTEN (entry, code[i].timing) {
            t.writers[entry] = i + 1;
            if (lacks_barrier(&code[i], &scheduled[i].control, counted))
                track(&t, i, entry, LOOKS_ALWAYS);
        }
    }
    memset(t.writers, 0, sizeof t.writers);
    for (uint32_t i = 0, latest_target = 0; i < length; i++) {
        latest_target = scheduled[i].is_branch_target ? i : latest_target;
        keep_waits(&t, &code[i], latest_target);
        EACH_WRITTEN (entry, code[i].timing)
            t.writers[entry] = i + 1;
        code[i].timing.write_count = t.is_tracked[i] ? code[i].timing.write_count : 0;
    }
}
