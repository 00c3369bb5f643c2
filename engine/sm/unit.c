#include "sm/unit.h"

#include "base/counters.h"

uint32_t unit_pipe_count(const gpux_arch *arch, unsigned kind) {
    int64_t cores = arch_unit(arch, kind).cores;
    return kind == UNIT_TENSOR ? (uint32_t)cores : cores > 0;
}

void unit_init(struct execution_unit *unit, const gpux_arch *arch, unsigned kind,
               struct arena *arena) {
    struct unit_config config = arch_unit(arch, kind);
    uint32_t cores = (uint32_t)config.cores, lanes = (uint32_t)arch->sm.warp_size;
    unit->pipe_count = unit_pipe_count(arch, kind);
    unit->pipes = NEW(arena, struct pipe, unit->pipe_count);
    unit->latency = (uint32_t)config.latency;
    unit->serves_sm = config.per == PER_SM;
    unit->is_contended = unit->serves_sm || arch->sm.issue_width > 1;
    unit->first_counter = (uint16_t)(COUNT_TENSOR_INSTRUCTIONS + kind * UNIT_COUNTER_COUNT);
    if (kind == UNIT_TENSOR || !cores)
        return;
    unit->pipes->rate = cores;
    unit->work = lanes;
    unit->whole_cycles = lanes % cores ? 0 : lanes / cores;
    unit->pass_cycles = kind == UNIT_INT ? 0 : (uint32_t)divide_up(lanes, cores);
}

static struct pipe *free_pipe(const struct execution_unit *unit, uint64_t now) {
    struct pipe *pipe = unit->pipes;
    while (pipe->free_at > now)
        pipe++;
    return pipe;
}

void unit_set_flops(struct execution_unit *unit, uint64_t now, uint32_t flops, uint32_t rate) {
    struct pipe *pipe = free_pipe(unit, now);
    if (pipe->taken && pipe->rate != rate) /* the same share of the cycle, at this type's rate */
        pipe->taken = (uint32_t)divide_up((uint64_t)pipe->taken * rate, pipe->rate);
    pipe->rate = rate;
    unit->work = flops > rate ? flops : rate; /* a core starts one instruction a cycle */
}

static struct hold hold_of(const struct pipe *pipe, uint32_t taken, uint32_t work) {
    uint32_t cycles = (taken + work + pipe->rate - 1) / pipe->rate;
    return (struct hold){cycles, cycles - (taken && cycles > 1)};
}

struct hold unit_next_hold(const struct execution_unit *unit, uint64_t now) {
    const struct pipe *pipe = free_pipe(unit, now);
    return hold_of(pipe, pipe_taken(pipe, now), unit->work);
}

struct hold unit_occupy_with_carry(struct execution_unit *unit, uint64_t now, uint32_t late) {
    struct pipe *pipe = free_pipe(unit, now);
    uint32_t taken = pipe_taken(pipe, now);
    /* While it is late, it keeps the lanes that it would be using. */
    uint32_t end = taken + unit->work + late * (uint32_t)min_u64(unit->work, pipe->rate);
    unit->free_at = pipe->free_at = now + end / pipe->rate;
    pipe->taken = end % pipe->rate;
    for (uint32_t i = 0; i < unit->pipe_count; i++)
        unit->free_at = min_u64(unit->free_at, unit->pipes[i].free_at);
    return hold_of(pipe, taken, unit->work);
}

void unit_start_sharing(struct execution_unit *const *units, const gpux_arch *arch, unsigned kind) {
    struct unit_config config = arch_unit(arch, kind);
    struct execution_unit *unit = units[kind], *lender = units[config.shares];
    if (!config.shares || !config.cores || unit->lender)
        return;
    unit->lender = lender;
    unit->next_borrower = lender->next_borrower;
    lender->next_borrower = unit;
    unit->gate.opens_at = lender->free_at;
}
