#include "sm/unit.h"

/* In cores. A tensor core is a pipe by itself. */
static uint64_t pipe_width(const gpux_arch *arch, unsigned kind) {
    return kind == UNIT_TENSOR ? 1 : (uint64_t)arch->sm.warp_size;
}

uint32_t unit_pipe_count(const gpux_arch *arch, unsigned kind) {
    return (uint32_t)divide_up((uint64_t)arch->sm.units[kind].cores, pipe_width(arch, kind));
}

void unit_init(struct execution_unit *unit, const gpux_arch *arch, unsigned kind,
               struct arena *arena) {
    const struct unit_config *config = &arch->sm.units[kind];
    uint64_t cores = (uint64_t)config->cores, width = pipe_width(arch, kind);
    unit->pipe_count = unit_pipe_count(arch, kind);
    unit->pipes = NEW(arena, struct pipe, unit->pipe_count);
    unit->latency = (uint32_t)config->latency;
    unit->serves_sm = config->per == PER_SM;
    for (uint64_t i = 0; i < unit->pipe_count; i++)
        unit->pipes[i].hold = (uint32_t)divide_up(width, cores - i * width);
}

void unit_start_sharing(struct execution_unit *unit) {
    unit->is_coupled = unit->lender->is_coupled = true;
    unit->gate.opens_at = unit_first_free(unit->lender);
}

void unit_couple(struct execution_unit *const *units, struct execution_unit *unit, uint64_t now) {
    if (unit->lender)
        unit_occupy(unit->lender, now, 0);
    for (unsigned i = UNIT_FP16; i < MATH_UNITS; i++) {
        struct execution_unit *other = units[i];
        if (!other->is_coupled)
            continue;
        uint64_t lanes_free = other->lender ? unit_first_free(other->lender) : 0;
        gate_close(&other->gate, now + 1, max_u64(unit_first_free(other), lanes_free));
    }
}
