/* What the SM's files share. */
#pragma once

#include "sm/hooks.h"
#include "sm/watch.h"

/* A scoreboard entry is the cycle in which a register is ready, and the state of a warp that waits
 * for it. The largest entry is then the operand that comes last. */
enum wait_kind { WAIT_FIXED, WAIT_SHORT, WAIT_LONG };
enum { WAIT_KIND_BITS = 2 };

static inline void scoreboard_set(struct warp *warp, const struct timing_info *timing,
                                  uint64_t ready_at, enum wait_kind kind) {
    for (unsigned i = 0; i < timing->write_count; i++)
        warp->scoreboard[timing->writes[i]] = ready_at << WAIT_KIND_BITS | kind;
}

/* Counts the warp as in `state` up to the cycle before `until`. */
static inline void book(struct warp *warp, enum counter state, uint64_t until) {
    uint64_t from = warp->booked_until;
    if (until > from) {
        warp->counters->count[state] += until - from;
        warp->booked_until = until;
        if (warp->watch)
            watch_stall(warp, state, from);
    }
}

/* The state of a warp that is ready while its unit's gate is closed. */
static inline enum counter throttle_of(const struct timing_info *timing) {
    return timing->unit != UNIT_LDST ? COUNT_MATH_PIPE_THROTTLE
           : timing->is_global       ? COUNT_LG_THROTTLE
                                     : COUNT_MIO_THROTTLE;
}

/* Books a ready warp's wait so far: while its unit's gate was closed, and while it was open. */
static inline void book_ready_wait(struct warp *warp, uint64_t now) {
    uint64_t *count = warp->counters->count;
    uint64_t closed =
        gate_closed_before(&warp->partition->units[warp->unit]->gate, now) - warp->closed_before;
    count[throttle_of(warp->timing)] += closed;
    count[COUNT_NOT_SELECTED] += now - warp->booked_until - closed;
    warp->booked_until = now;
}

static inline unsigned first_counter_of(unsigned unit) {
    return COUNT_TENSOR_INSTRUCTIONS + unit * UNIT_COUNTER_COUNT;
}

/* partition.c */
void partition_add(struct partition *partition, struct warp *warp);
void partition_remove(struct partition *partition, struct warp *warp);
void partition_step(struct sm *sm, struct partition *partition, uint64_t now);

/* The warp's next instruction has its operands from the cycle up to which the warp is booked. */
static inline void partition_expect(struct partition *partition, struct warp *warp, uint64_t now) {
    uint64_t due = warp->booked_until;
    *partition->wake = min_u64(*partition->wake, due);
    if (due - now - 1 < SOON - 1 && warp->position < SOON) {
        partition->soon.cycles |= 1U << due % SOON;
        partition->soon.warps[due % SOON] |= 1U << warp->position;
        return;
    }
    partition->sets[warp->position / 64].timed |= bit(warp->position % 64);
    partition->due[warp->position] = due;
    partition->next_due = min_u64(partition->next_due, due);
}

/* warp.c. The warp has left its partition's sets, and these put it back when its time comes. */
void warp_issue(struct sm *sm, struct warp *warp, uint64_t now);
void warp_prepare(struct sm *sm, struct warp *warp, uint64_t now);

/* For the block's warps that a barrier has let go. */
void warps_resume(struct sm *sm, const struct block *block, uint64_t resumes, uint64_t now);

/* Call when one of the warp's memory instructions has completed. */
static inline void warp_look_again(struct sm *sm, struct warp *warp, uint64_t now) {
    if (warp->hold_up != NOT_HELD && warp->hold_up != HELD_BY_BARRIER && warp->hold_up != RETIRED)
        warp_prepare(sm, warp, now);
}

/* foresight.c */
void sm_foresee(const struct sm *sm, uint64_t end);

/* settle.c. Fits a warp, and its grid if it is the first, to the SM that it is to run on. */
void warp_settle(const struct sm *sm, struct warp *warp);

/* copies.c. A copy's result is kept until the warp has waited for it, or has ended. */
void copies_add(struct sm *sm, struct warp *warp, struct result *result, uint64_t now);
void copies_forget(struct sm *sm, struct result **from);

/* Work that is to be done once the warp's copies so far have arrived, and one that just has. */
void copies_promise(struct sm *sm, struct warp *warp, uint64_t now);
void copies_keep_promises(struct sm *sm, const struct result *arrived);

/* When the groups before the last `open_groups` will have arrived; NEVER while that is unknown. */
uint64_t copies_awaited(struct sm *sm, struct warp *warp, unsigned open_groups);

/* front_end.c. Books the wait for the warp's next instruction. */
void front_end_fetch(const struct sm *sm, struct warp *warp, uint64_t now);
struct front_end *front_end_of(const struct sm *sm, struct kernel_launch *launch);

/* constants.c. Fills in the access in sm->issued, which reads constant memory. */
void constants_read(const struct sm *sm, const struct warp *warp, struct queued_access *queued,
                    uint64_t now);

/* block.c */
void block_obey(struct sm *sm, struct block_order *order, uint64_t now);
void block_arrive(struct sm *sm, const struct block *block, uint64_t now);
void block_retire_warp(struct sm *sm, struct warp *warp, uint64_t now);

/* load_store.c. The instruction in sm->issued holds its address pipe until `earliest`. */
void load_store_issue(struct sm *sm, struct warp *warp, const struct timing_info *timing,
                      uint64_t now, uint64_t earliest);
void load_store_advance(struct sm *sm, uint64_t now);

/* One more part of the result will be there in `ready_at`. */
void result_arrives(struct sm *sm, struct result *result, uint64_t ready_at, uint64_t now);

/* l1.c. Works on the access's remaining spans, and gives the cycles that those it finished take. */
uint64_t l1_serve(struct sm *sm, struct queued_access *access, uint64_t now);
void l1_prefetch(struct sm *sm, uint64_t address, struct counters *counters, uint64_t now);
void l1_take_reply(struct sm *sm, struct packet *packet, uint64_t now);
