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

/* A unit's lanes, or one tensor core. What an instruction leaves of its last cycle goes to the next
 * instruction, if that issues in time. */
struct pipe {
    uint64_t free_at; /* the first cycle with room */
    uint32_t taken;   /* of that cycle's `rate` */
    uint32_t rate;    /* lanes or FLOPs a cycle */
};

struct execution_unit {
    struct gate gate;
    uint64_t free_at;   /* the first cycle with room in some pipe */
    struct pipe *pipes; /* unused if it has `whole_cycles` */
    uint32_t pipe_count, latency;
    uint32_t work;         /* of the next instruction, in lanes or FLOPs */
    uint32_t whole_cycles; /* of every instruction; 0 unless they all take the same */
    uint32_t pass_cycles;  /* that an extra pass adds */
    uint16_t first_counter;
    bool serves_sm;
    bool is_contended;                    /* several warps may try it in one cycle */
    struct execution_unit *lender;        /* whose lanes it uses */
    struct execution_unit *next_borrower; /* in a list that starts at the lender */
};

/* The cycles from an instruction's issue to the end of its last lane, and how many of them count
 * as its own: a cycle in which it only joins the instruction before it counts for that one. */
struct hold {
    uint32_t cycles, busy;
};

uint32_t unit_pipe_count(const gpux_arch *arch, unsigned kind);
void unit_init(struct execution_unit *unit, const gpux_arch *arch, unsigned kind,
               struct arena *arena);

/* These three need an open gate. The first says what the next instruction of a tensor unit is. */
void unit_set_flops(struct execution_unit *unit, uint64_t now, uint32_t flops, uint32_t rate);
struct hold unit_next_hold(const struct execution_unit *unit, uint64_t now);
struct hold unit_occupy_with_carry(struct execution_unit *unit, uint64_t now, uint32_t late);

static inline uint32_t pipe_taken(const struct pipe *pipe, uint64_t cycle) {
    return pipe->free_at == cycle ? pipe->taken : 0;
}

/* Takes an instruction, whose work starts `late`. The two usual cases need no division. */
static inline struct hold unit_occupy(struct execution_unit *unit, uint64_t now, uint32_t late) {
    if (unit->whole_cycles) {
        unit->free_at = now + late + unit->whole_cycles;
        return (struct hold){unit->whole_cycles, unit->whole_cycles};
    }
    struct pipe *pipe = unit->pipes;
    if (late || unit->work >= pipe->rate)
        return unit_occupy_with_carry(unit, now, late);
    uint32_t end = pipe_taken(pipe, now) + unit->work;
    unit->free_at = pipe->free_at = now + (end >= pipe->rate);
    pipe->taken = end >= pipe->rate ? end - pipe->rate : end;
    return (struct hold){1 + (end > pipe->rate), 1};
}

/* From now on, a unit that uses another's lanes and that lender wait for each other. */
void unit_start_sharing(struct execution_unit *const *units, const gpux_arch *arch, unsigned kind);

/* After an issue to `unit`, closes its gate and those of the units that share its lanes. */
static inline void unit_close_gates(struct execution_unit *unit, uint64_t now,
                                    unsigned extra_passes) {
    struct execution_unit *lender = unit;
    if (unit->lender) {
        lender = unit->lender;
        unit_occupy(lender, now, extra_passes * lender->pass_cycles);
    }
    if (lender->free_at <= now + 1 && !lender->is_contended) { /* none can tell it was taken */
        if (unit != lender)
            gate_close(&unit->gate, now + 1, unit->free_at);
        return;
    }
    gate_close(&lender->gate, now + 1, lender->free_at);
    for (unit = lender->next_borrower; unit; unit = unit->next_borrower)
        gate_close(&unit->gate, now + 1, max_u64(unit->free_at, lender->free_at));
}
