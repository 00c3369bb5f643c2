/* An execution unit: its pipes, and the gate that says when it takes another instruction. */
#pragma once

#include "arch/arch.h"
#include "base/arena.h"

/* The gate keeps a running count of the cycles for which it was closed. A warp reads the count
 * when it becomes ready and again when it issues; the difference is how long it was throttled. */
struct gate {
    uint64_t opens_at, closed_at, closed_earlier;
};

static inline uint64_t gate_closed_before(const struct gate *gate, uint64_t cycle) {
    uint64_t end = min_u64(cycle, gate->opens_at);
    return gate->closed_earlier + (end > gate->closed_at ? end - gate->closed_at : 0);
}

/* Replaces what was planned for the cycles from `from` on. */
static inline void gate_close(struct gate *gate, uint64_t from, uint64_t until) {
    *gate = (struct gate){until, from, gate_closed_before(gate, from)};
}

struct pipe {
    uint64_t free_at;
    uint32_t hold; /* cycles for one warp instruction */
};

struct execution_unit {
    struct gate gate;
    struct pipe *pipes; /* the widest first */
    uint32_t pipe_count, latency;
    struct execution_unit *lender; /* whose lanes it uses */
    bool is_coupled;               /* it lends or borrows lanes */
    bool serves_sm;
};

uint32_t unit_pipe_count(const gpux_arch *arch, unsigned kind);
void unit_init(struct execution_unit *unit, const gpux_arch *arch, unsigned kind,
               struct arena *arena);

static inline uint64_t unit_first_free(const struct execution_unit *unit) {
    uint64_t first = unit->pipes[0].free_at;
    for (uint32_t i = 1; i < unit->pipe_count; i++)
        first = min_u64(first, unit->pipes[i].free_at);
    return first;
}

/* The pipe that the next instruction takes. The gate must be open. */
static inline struct pipe *unit_free_pipe(const struct execution_unit *unit, uint64_t now) {
    struct pipe *pipe = unit->pipes;
    while (pipe->free_at > now)
        pipe++;
    return pipe;
}

/* Occupies a free pipe, and gives the cycles for which it works. That starts `late`. */
static inline uint32_t unit_occupy(struct execution_unit *unit, uint64_t now, uint32_t late) {
    struct pipe *pipe = unit_free_pipe(unit, now);
    pipe->free_at = now + late + pipe->hold;
    return pipe->hold;
}

/* From now on, the unit and its lender wait for each other. */
void unit_start_sharing(struct execution_unit *unit);

/* After an issue to `unit`, which shares lanes with others among a partition's `units`. */
void unit_couple(struct execution_unit *const *units, struct execution_unit *unit, uint64_t now);
