/* A streaming multiprocessor. The rest of the chip reaches it only through timed messages, so
 * it can run a window of cycles on its own. */
#pragma once

#include "memory/l1.h"
#include "sm/dependence_barriers.h"
#include "sm/launch.h"
#include "sm/register_file.h"
#include "sm/unit.h"

/* What a warp that is not in its partition's sets is waiting for. */
enum warp_wait { NO_WAIT, WAITS_FOR_OPERAND, WAITS_FOR_WRITES, WAITS_AT_BARRIER, DRAINS, RETIRED };

struct warp {
    const struct instruction_source *source;
    struct source_warp *threads;
    struct counters *counters;
    uint64_t *scoreboard;
    const struct issue_control *controls; /* its kernel's */
    struct dependence_barriers *barriers; /* NULL without those */
    struct partition *partition;
    struct front_end *front_end;      /* NULL if it never has to wait for one */
    uint64_t accounted_until;         /* every earlier cycle of its life is in some state's count */
    uint64_t closed_before;           /* its unit's gate count when it became ready */
    const struct timing_info *timing; /* of the instruction that it is to issue */
    uint32_t pc;                      /* the same one's position */
    uint32_t position;                /* by age in its partition */
    unsigned observed;                /* the sm_event_kinds that an observer wants of it */
    uint8_t unit, wait;
    bool is_throttled; /* its scheduler has passed it over */

    /* Its completions. The first counts all but stores, reductions and deferred arrivals. */
    uint32_t results_due, atomics_due, stores_due, arrivals_due;
    uint32_t polls_due;                  /* among the atomics */
    uint64_t fence_start;                /* when it began to wait for its writes */
    uint64_t atomics_start, atomics_end; /* the addresses of the atomics that are due */
    struct completion *copies;           /* those that it has yet to wait for, latest first */
    uint64_t copy_groups;                /* committed so far */

    struct block *block;
    uint64_t id, started;
    uint64_t fetched_line;           /* plus one */
    uint64_t ready_since;            /* if it has been throttled since; otherwise NEVER */
    struct observation *observation; /* launch_observer.c's own */
};

struct block {
    struct event spare;
    struct source_block *threads;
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
 * are due within 32 cycles wait here, by their cycle modulo 32, so none has to be searched for. */
enum { SOON = 32 };
struct due_soon {
    uint32_t cycles; /* a bit for each that has any */
    uint32_t warps[SOON];
};

struct partition {
    uint64_t next_due; /* the earliest timed warp */
    uint64_t *wake;    /* its entry in the SM's table */
    struct warp_sets *sets;
    uint64_t *yielded, *block_ends; /* as in gpux_candidates */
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
    uint64_t wavefronts_end; /* of those on their way back from L1 and shared memory */
    uint32_t id;
    struct due_soon soon;
    struct execution_unit own_units[UNIT_COUNT];
    struct register_file registers;
    struct policy_instance scheduler;
};

/* A warp instruction on its way through the load/store unit. */
struct queued_access {
    enum access_kind kind;
    uint32_t wavefronts; /* through shared memory's banks, or the constant cache */
    uint32_t returned;   /* words of a lane that go back to its registers */
    uint32_t extra_latency;
    unsigned observed;
    bool bypasses_l1;
    uint8_t read_barrier;
    struct partition *partition;
    struct warp *warp; /* a store's may end, and start again as another, before it is served */
    uint64_t warp_id;
    uint64_t dense_end;
    uint64_t block;      /* its number, only if it is observed */
    struct l1_access l1; /* its origin and completion are set for every kind */
};

/* One in-order queue in front of shared memory and L1, for all partitions. */
struct load_store {
    uint64_t wake, free_at;
    struct queued_access *ring;
    uint32_t head, count, capacity;
    uint32_t queued_lines; /* of the loads that wait for a miss */
    uint32_t orphans;      /* reductions that are under way for warps that have ended */
    struct pool completions, atomics;
    struct l1 l1;
};

/* What the SMs that run on one host thread share. An object may go back to any worker's pool. */
struct worker_context {
    struct arena arena;
    struct pool requests, mshrs;
};

struct sm {
    _Alignas(HOST_LINE) uint64_t wake; /* for its own work; messages may come earlier */
    struct link *link;
    struct queue orders, finished;
    const gpux_arch *arch;
    uint32_t (*pick)(gpux_site *site, gpux_candidates *candidates); /* NULL for the greedy ones */
    struct sm_policies *policies;                                   /* NULL if all are plain */
    struct partition *partitions;
    uint64_t *wakes; /* by partition */
    uint32_t id, partition_count;
    uint32_t first_partition; /* rotates, so that none is favoured at a unit that they share */
    uint32_t blocks;
    enum { GREEDY_OLDEST, GREEDY_YOUNGEST, GREEDY_YIELDING } greedy; /* unless it has `pick` */
    unsigned observed; /* the sm_event_kinds that its policies want */
    uint64_t active_since, warp_interval, next_warp_start, warps_started;
    uint64_t latest_code;  /* identifies the kernel that it started last */
    uint64_t setup_ends;   /* of the latest block */
    uint64_t next_release; /* of a warp from a barrier */
    struct load_store load_store;
};

/* It needs a worker context before it runs. */
void sm_init(struct sm *sm, uint32_t id, struct policy_set *policy_set, struct link *link,
             struct arena *arena);
void sm_move(struct sm *sm, struct worker_context *context);

static inline uint64_t sm_next(const struct sm *sm) {
    return min_u64(sm->wake, min_u64(queue_time(&sm->link->replies), queue_time(&sm->orders)));
}

/* Runs every cycle before `end`. */
void sm_run(struct sm *sm, uint64_t end);
