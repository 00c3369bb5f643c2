/* A streaming multiprocessor. It hears from the rest of the chip only through timed messages, so
 * it can run a window of cycles on its own. */
#pragma once

#include "base/counters.h"
#include "exec/threads.h"
#include "memory/memory.h"
#include "memory/tlb.h"
#include "sm/coalescer.h"
#include "sm/launch.h"
#include "sm/register_file.h"
#include "sm/unit.h"

/* What a warp that is not in its partition's sets is waiting for. */
enum hold_up { NOT_HELD, HELD_BY_OPERAND, HELD_BY_WRITES, HELD_BY_BARRIER, HELD_BY_DRAIN, RETIRED };

struct warp {
    struct thread_warp *threads;
    struct counters *counters;
    uint64_t *scoreboard;
    struct partition *partition;
    struct watch *watch;         /* NULL unless it is observed */
    struct front_end *front_end; /* NULL if its kernel fits L0 */
    uint64_t booked_until;       /* every earlier cycle of its life is in some state's count */
    uint64_t closed_before;      /* its unit's gate count when it became ready */
    uint32_t position;           /* by age in its partition */
    uint8_t unit, hold_up;
    bool is_settled, is_passed_over;
    const struct feed *feed;          /* NULL if the executor alone runs it */
    const struct timing_info *timing; /* of the instruction that it is to issue */

    uint32_t results_due, atomics_due, stores_due;
    uint64_t atomics_start, atomics_end; /* the addresses of the atomics that are due */
    struct result *copies;               /* those that it has yet to wait for, latest first */
    uint32_t promises_due;               /* among those; see copies.c */
    uint64_t copy_groups;                /* committed so far */
    struct block *block;
    uint64_t id, started;
    uint64_t fetched_line; /* plus one */
    uint64_t ready_since;  /* if its scheduler has passed it over since; otherwise NEVER */
};

struct block {
    struct event spare;
    struct thread_block threads;
    struct warp *warps;
    struct block_order *order;
    uint64_t started;
    uint64_t drained_at; /* it keeps its place until then, for the sake of its stores */
    uint32_t warps_left;
};

/* Sixty-four positions' worth of a partition's warps, a bit each. */
struct warp_sets {
    uint64_t timed;             /* ready at a known cycle, and not among those due soon */
    uint64_t ready[UNIT_COUNT]; /* by the unit of the next instruction */
};

/* Most waits are short, and most partitions hold few warps. Those of the first 32 positions that
 * are due within 32 cycles wait here, by their cycle, so that none has to be searched for. */
enum { SOON = 32 };
struct due_soon {
    uint32_t cycles; /* a bit for each that has any */
    uint32_t warps[SOON];
};

struct partition {
    uint64_t next_due; /* the earliest timed warp */
    uint64_t *wake;    /* its entry in the SM's table */
    struct warp_sets *sets;
    struct warp **warps;
    uint64_t *due; /* by position, for the timed warps */
    uint32_t count, words;
    uint32_t after_last;
    bool last_is_resident;
    bool is_usual;        /* its warps fit one word, and none so far has needed an unusual unit */
    bool is_idling;       /* its scheduler passed over the warps that could issue */
    struct warp *overdue; /* goes ahead of the scheduler's choice once */
    struct execution_unit *units[UNIT_COUNT];
    uint32_t slots_held, accesses_queued;
    uint32_t id;
    const struct sm *sm;
    struct due_soon soon;
    struct execution_unit own_units[UNIT_COUNT];
    struct register_file registers;
    struct policy_instance scheduler;
};

/* A warp instruction on its way through the load/store stage. */
struct queued_access {
    enum access_kind kind;
    bool bypasses_l1, updates, is_local, is_watched;
    uint32_t span_count, spans_done, passes;
    uint32_t lane_bytes; /* of all its lanes' values */
    uint32_t pc;         /* only with hooks */
    uint64_t bypassed;   /* a bit for each span */
    struct partition *partition;
    struct counters *counters;
    struct result *result; /* NULL for a store */
    struct warp *warp;
    uint64_t warp_id;
    struct coalesced spans[MAX_LANES];
    gpux_event origin; /* only if it is watched: its warp may end before it is served */
};

/* Registers that a memory instruction has yet to write. */
struct result {
    struct warp *warp;
    const struct timing_info *timing;
    struct deferred *deferred;
    uint64_t ready_at;
    uint32_t parts_due;
    bool is_global, is_copy;
    uint64_t group; /* of a copy */
    struct result *earlier_copy;
};

/* One in-order stage in front of shared memory and L1, for all partitions. */
struct load_store {
    uint64_t wake, free_at;
    struct queued_access *ring;
    uint32_t head, count, capacity;
    uint32_t writes_out;
    uint32_t spare_bytes; /* of L1's width, for an access that starts in `spare_at` */
    uint64_t spare_at;
    struct pool results, deferreds;
    struct cache l1;
    struct tlb tlb;
};

/* What the SMs that run on one host thread share. An object may go back to any bench's pool. */
struct worker_context {
    struct arena arena;
    struct pool packets, misses;
    struct instruction_record issued;
};

struct sm {
    _Alignas(HOST_LINE) uint64_t wake; /* for its own work; messages may come earlier */
    struct link *link;
    struct queue orders, finished;
    const gpux_arch *arch;
    uint32_t (*pick)(gpux_site *site, gpux_candidates *candidates); /* NULL for the greedy one */
    struct hooks *hooks; /* NULL if its policies need none */
    struct memory *memory;
    struct partition *partitions;
    uint64_t *wakes; /* by partition */
    uint32_t id, partition_count;
    uint32_t first_partition; /* turns, so that none is favoured at a unit that they share */
    uint32_t blocks, partition_bytes;
    uint64_t active_since, warp_interval, next_warp_start, warps_started;
    struct load_store load_store;
    struct instruction_record *issued;
    struct pool *packets;
};

/* It needs a bench before it runs. */
void sm_init(struct sm *sm, uint32_t id, struct policy_set *policy_set, struct memory *memory,
             struct arena *arena);
void sm_move(struct sm *sm, struct worker_context *context);

static inline uint64_t sm_next(const struct sm *sm) {
    return min_u64(sm->wake, min_u64(queue_time(&sm->link->replies), queue_time(&sm->orders)));
}

/* Runs every cycle before `end`. */
void sm_run(struct sm *sm, uint64_t end);

/* For memory_init. */
void sm_perform_atomic(const struct packet *packet);
