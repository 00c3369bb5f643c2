/* What the SM's files share. */
#pragma once

#include "sm/completion.h"
#include "sm/events.h"
#include "sm/policies.h"

/* A scoreboard entry is the cycle in which a register is ready, and in its low bits the state of a
 * warp that waits for it. One maximum over the operands then gives both. */
enum wait_kind { WAIT_FIXED, WAIT_SHORT, WAIT_LONG };
enum { WAIT_KIND_BITS = 2 };

static inline uint64_t scoreboard_entry(uint64_t ready_at, enum wait_kind kind) {
    return ready_at << WAIT_KIND_BITS | kind;
}

/* Nearly every range has one or two entries, so its two ends need no loop. */
static inline void scoreboard_set(struct warp *warp, const struct timing_info *timing,
                                  uint64_t ready_at, enum wait_kind kind) {
    uint64_t *scoreboard = warp->scoreboard, entry = scoreboard_entry(ready_at, kind);
    for (unsigned i = 0; i < timing->write_count; i++) {
        struct register_range range = timing->writes[i];
        scoreboard[range.first] = scoreboard[range.last] = entry;
        for (unsigned inner = range.first + 1U; __builtin_expect(inner < range.last, 0); inner++)
            scoreboard[inner] = entry;
    }
}

static inline uint64_t scoreboard_latest(const struct warp *warp,
                                         const struct timing_info *timing) {
    const uint64_t *scoreboard = warp->scoreboard;
    uint64_t latest = 0;
    for (unsigned i = 0; i < timing->wait_count; i++) {
        struct register_range range = timing->waits[i];
        latest = max_u64(latest, max_u64(scoreboard[range.first], scoreboard[range.last]));
        for (unsigned inner = range.first + 1U; __builtin_expect(inner < range.last, 0); inner++)
            latest = max_u64(latest, scoreboard[inner]);
    }
    return latest;
}

/* Of the instruction that it is issuing. */
static inline struct issue_control control_of(const struct warp *warp) {
    return warp->controls ? warp->controls[warp->pc] : (struct issue_control){0};
}

/* Counts the warp as in `state` up to the cycle before `until`. */
static inline void account(struct sm *sm, struct warp *warp, enum counter state, uint64_t until) {
    uint64_t from = warp->accounted_until;
    if (until <= from)
        return;
    warp->counters->count[state] += until - from;
    warp->accounted_until = until;
    EMIT(sm, warp->observed, ON_STALL, .cycle = from, .counters = warp->counters, .warp = warp,
         .counter = state);
}

/* The state of a warp that is ready while its unit's gate is closed. */
static inline enum counter throttle_of(const struct timing_info *timing) {
    return timing->unit != UNIT_LDST  ? COUNT_MATH_PIPE_THROTTLE
           : is_global_access(timing) ? COUNT_LG_THROTTLE
                                      : COUNT_MIO_THROTTLE;
}

/* The cycles for which a ready warp has found its unit's gate closed. */
static inline uint64_t cycles_gated(const struct warp *warp, uint64_t now) {
    return gate_closed_before(&warp->partition->units[warp->unit]->gate, now) - warp->closed_before;
}

/* Accounts for a ready warp's wait so far: while that gate was closed, and while it was open. */
static inline void account_ready_wait(struct warp *warp, uint64_t now) {
    uint64_t *count = warp->counters->count, closed = cycles_gated(warp, now);
    count[throttle_of(warp->timing)] += closed;
    count[COUNT_NOT_SELECTED] += now - warp->accounted_until - closed;
    warp->accounted_until = now;
}

static inline struct resident_launch *resident_of(const struct sm *sm, const struct warp *warp) {
    return &warp->block->order->launch->residents[sm->id];
}

/* partition.c */
void partition_open_unusual_units(struct partition *partition, const gpux_arch *arch);
void partition_add(struct partition *partition, struct warp *warp);
void partition_remove(struct partition *partition, struct warp *warp);

/* The warp's next instruction has its operands from the cycle up to which it is accounted. */
static inline void partition_schedule(struct partition *partition, struct warp *warp,
                                      uint64_t now) {
    uint64_t due = warp->accounted_until;
    *partition->wake = min_u64(*partition->wake, due);
    /* Unsigned, so one comparison says that `due` is from 1 to SOON - 1 cycles ahead. */
    if (due - now - 1 < SOON - 1 && warp->position < SOON) {
        partition->soon.cycles |= 1U << due % SOON;
        partition->soon.warps[due % SOON] |= 1U << warp->position;
        return;
    }
    partition->sets[warp->position / 64].timed |= bit(warp->position % 64);
    partition->due[warp->position] = due;
    partition->next_due = min_u64(partition->next_due, due);
}

/* issue.c: one cycle of a partition. */
void partition_step(struct sm *sm, struct partition *partition, uint64_t now);

/* warp.c. The warp has left its partition's sets, and these put it back when its time comes. The
 * first gives the record's events. */
unsigned warp_issue(struct sm *sm, struct warp *warp, uint64_t now);
void warp_prepare(struct sm *sm, struct warp *warp, uint64_t now);

/* For the block's warps that a barrier has let go. */
void warps_resume(struct sm *sm, const struct block *block, uint64_t resumes, uint64_t now);

/* warp_info.c */
gpux_warp warp_describe(const struct warp *warp);

/* sm.c: sm_run, without the policies' ticks and prefetches. */
void sm_run_cycles(struct sm *sm, uint64_t end);

/* host_prefetch.c */
void sm_host_prefetch(const struct sm *sm, uint64_t end);

/* The warp is in `state` until that cycle, which may have passed. */
struct delay {
    uint64_t until;
    enum counter state;
};

/* effects.c. For an instruction with effects, just before it issues. */
struct delay effects_begin(struct sm *sm, const struct warp *warp, uint64_t now);

/* constants.c. Fills in a queued access that reads constant memory. */
void constants_read(const struct sm *sm, const struct access *access, struct queued_access *queued,
                    uint64_t now);

/* block.c */
void block_take_order(struct sm *sm, struct block_order *order, uint64_t now);
void block_arrive(struct sm *sm, const struct block *block, uint64_t now);
void block_retire_warp(struct sm *sm, struct warp *warp, uint64_t now);

/* load_store.c. The instruction holds its address pipe until `earliest`, and then for the cycles
 * that its operands need beyond that. */
void load_store_issue(struct sm *sm, struct warp *warp, const struct instruction_record *record,
                      uint64_t now, uint64_t earliest);
uint32_t load_store_operand_cycles(const struct sm *sm, const struct access *access);
void load_store_advance(struct sm *sm, uint64_t now);
void load_store_take_reply(struct sm *sm, uint64_t now);
