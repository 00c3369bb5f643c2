/* Follows one warp through the code in order, as a compiler for the arch would, and stalls it for
 * just as long as its dependences need. */
#include "exec/stall_counts.h"

#include <string.h>

/* An instruction may hold a pipe for part of a cycle, so holds have this many bits of fraction. */
enum { FRACTION = 12 };

struct unit_times {
    uint64_t latency, hold;
    unsigned pipe, lender; /* the latter is UNIT_CONTROL if it has none */
};

struct result_times {
    int64_t last_lane, ready;
};

static uint64_t hold_of(uint64_t work, int64_t rate) {
    return rate ? divide_up(work << FRACTION, (uint64_t)rate) : 0;
}

static struct unit_times times_of(const gpux_arch *arch, unsigned unit) {
    struct unit_config config =
        unit == UNIT_CONTROL ? (struct unit_config){0} : arch_unit(arch, unit);
    return (struct unit_times){
        (uint64_t)config.latency, hold_of((uint64_t)arch->sm.warp_size, config.cores),
        arch_unit_for(arch, unit), config.shares ? (unsigned)config.shares : UNIT_CONTROL};
}

/* Gives the cycle in which the pipes take an instruction that is due. */
static uint64_t occupy(uint64_t *free_at, const struct unit_times *units, unsigned unit,
                       uint64_t hold, unsigned passes, uint64_t due) {
    unsigned pipe = units[unit].pipe, lender = units[unit].lender;
    uint64_t cycle = max_u64(due, max_u64(free_at[pipe], free_at[lender]) >> FRACTION);
    free_at[pipe] = max_u64(free_at[pipe], cycle << FRACTION) + passes * hold;
    free_at[lender] = max_u64(free_at[lender], cycle << FRACTION) + passes * units[lender].hold;
    return cycle;
}

/* The fewest cycles from its issue to that of the next instruction. */
static uint64_t least_gap(const struct instruction *instruction, uint64_t stall,
                          const gpux_arch *arch) {
    uint64_t instead =
        min_u64((uint64_t)arch->sm.branch_latency, (uint64_t)arch->sm.barrier_latency);
    return max_u64(instruction->op >= OP_LOAD ? min_u64(stall, instead) : stall, 1);
}

/* The most cycles until a result is ready, unless something other than its unit decides that. */
static uint64_t longest_latency(const struct timing_info *timing,
                                const struct issue_control *control,
                                const struct unit_times *units) {
    if (timing->unit >= MATH_UNITS || timing->unit == UNIT_TENSOR || control->write_barrier)
        return NEVER;
    uint64_t hold = divide_up(units[timing->unit].hold, bit(FRACTION)) + 1;
    return max_u64(hold, units[timing->unit].latency) + timing->extra_passes * hold;
}

/* Most results are ready before their basic block ends, so nothing needs to look them up. That
 * changes no cycle, but saves the host much time. */
static void skip_scoreboard(const struct program *program, const gpux_arch *arch,
                            const struct unit_times *units, struct issue_control *controls,
                            struct arena *arena) {
    bool *may_be_late = NEW(arena, bool, program->registers + program->predicates);
    uint64_t left = 0;
    for (uint32_t i = program->length; i-- > 0;) {
        const struct timing_info *timing = &program->code[i].timing;
        left = (timing->kind == KIND_BRANCH ? 0 : left) +
               least_gap(&program->code[i], controls[i].stall, arch);
        controls[i].writes_scoreboard =
            timing->write_count && longest_latency(timing, &controls[i], units) > left;
        for (unsigned n = 0; controls[i].writes_scoreboard && n < timing->write_count; n++)
            memset(may_be_late + timing->writes[n].first, true,
                   timing->writes[n].last + 1U - timing->writes[n].first);
        left = program->schedule->instructions[i].is_branch_target ? 0 : left;
    }
    for (uint32_t i = 0; i < program->length; i++) {
        const struct timing_info *timing = &program->code[i].timing;
        for (unsigned n = 0; n < timing->wait_count; n++)
            for (uint32_t entry = timing->waits[n].first; entry <= timing->waits[n].last; entry++)
                controls[i].reads_scoreboard |= may_be_late[entry];
    }
}

const struct issue_control *derive_stall_counts(const struct program *program,
                                                const gpux_arch *arch, struct arena *arena) {
    struct unit_times units[UNIT_COUNT];
    for (unsigned u = 0; u < UNIT_COUNT; u++)
        units[u] = times_of(arch, u);
    struct issue_control *controls = NEW(arena, struct issue_control, program->length);
    struct result_times *results = NEW(arena, struct result_times, program->length);
    const struct stall_dependence *dependence = program->schedule->dependences;
    uint64_t issued = 0, free_at[UNIT_COUNT] = {0};
    for (uint32_t i = 0; i < program->length; i++) {
        const struct scheduled_instruction *scheduled = &program->schedule->instructions[i];
        const struct timing_info *timing = &program->code[i].timing;
        int64_t due = i ? (int64_t)(issued + controls[i - 1].stall) : 0;
        for (unsigned n = 0; n < scheduled->dependence_count; n++, dependence++) {
            struct result_times result = results[dependence->producer];
            due = result.last_lane > due ? result.last_lane : due;
            due = result.ready + dependence->slack > due ? result.ready + dependence->slack : due;
        }
        controls[i] = scheduled->control;
        if (i)
            controls[i - 1].stall = (uint32_t)((uint64_t)due - issued);
        if (scheduled->is_branch_target)
            memset(free_at, 0, sizeof free_at);

        unsigned unit = timing->unit;
        unsigned passes = units[unit].pipe == UNIT_INT ? 1 : 1U + timing->extra_passes;
        uint64_t hold = units[unit].hold, interval = hold;
        if (unit == UNIT_TENSOR) {
            uint64_t flops = (uint64_t)timing->flops * (uint64_t)arch->sm.warp_size / GROUP;
            hold = hold_of(tensor_work(arch, timing, flops),
                           arch->sm.tensor_flops[timing->tensor_type]);
            interval = hold / max_u64((uint64_t)arch->sm.units[UNIT_TENSOR].cores, 1);
        }
        issued = occupy(free_at, units, unit, interval, passes, (uint64_t)due);
        results[i] = (struct result_times){(int64_t)(issued + divide_up(hold, bit(FRACTION))),
                                           (int64_t)(issued + units[unit].latency)};
    }
    skip_scoreboard(program, arch, units, controls, arena);
    return controls;
}
