/* Issue in an SM that has hooks. Its scheduler may pass over every ready warp: they are throttled
 * until it is next asked. */
#include "sm/issuable.h"

static void pass_over(struct sm *sm, struct partition *partition, const uint64_t *issuable,
                      uint64_t now) {
    partition->is_idling = true;
    for (size_t word = 0; word < partition->words; word++) {
        EACH_BIT (i, issuable[word]) {
            struct warp *warp = partition->warps[word * 64 + i];
            warp->ready_since = min_u64(warp->ready_since, warp->booked_until);
            if (warp->watch)
                watch_ready_wait(sm, warp, now);
            book_ready_wait(warp, now);
            warp->is_passed_over = true;
        }
    }
}

static void stop_idling(struct partition *partition, uint64_t now) {
    partition->is_idling = false;
    for (uint32_t i = 0; i < partition->count; i++) {
        struct warp *warp = partition->warps[i];
        if (!warp->is_passed_over)
            continue;
        book(warp, COUNT_THROTTLED, now);
        warp->closed_before = gate_closed_before(&partition->units[warp->unit]->gate, now);
        warp->is_passed_over = false;
    }
}

/* An overdue warp issues whatever the policy says, but it is shown, so that the policy knows. */
static struct warp *ask(struct partition *partition, gpux_candidates *candidates) {
    uint64_t alone[MAX_WORDS];
    struct warp *overdue = take_overdue(partition, candidates->ready);
    if (overdue) {
        memset(alone, 0, sizeof alone);
        alone[overdue->position / 64] = bit(overdue->position % 64);
    }
    const uint64_t *ready = candidates->ready;
    candidates->ready = overdue ? alone : ready;
    partition->scheduler.counters = partition->warps[first_candidate(candidates)]->counters;
    uint32_t choice = instance_pick(&partition->scheduler, candidates);
    candidates->ready = ready;
    return overdue || choice == GPUX_IDLE ? overdue : partition->warps[choice];
}

static ALWAYS_INLINE void step(struct sm *sm, struct partition *partition, uint64_t now,
                               uint32_t words, unsigned first_unit) {
    uint64_t issuable[MAX_WORDS], idle_until = 0;
    if (partition->is_idling)
        stop_idling(partition, now);
    admit_due_warps(partition, now);
    for (int64_t slots = sm->arch->sm.issue_width;
         slots > 0 && find_issuable(partition, now, words, first_unit, issuable); slots--) {
        gpux_candidates candidates = candidates_of(partition, issuable, words, now);
        struct warp *warp = ask(partition, &candidates);
        if (!warp) {
            pass_over(sm, partition, issuable, now);
            idle_until = min_u64(candidates.idle_until, NEVER);
            break;
        }
        hooks_issue(sm, warp);
        warp->ready_since = NEVER;
        issue_from(sm, partition, warp, now);
    }

    uint64_t wake = next_arrival(partition, now);
    for (uint32_t word = 0; word < words; word++) {
        for (unsigned u = first_unit; u < UNIT_COUNT; u++) {
            uint64_t opens_at = partition->units[u]->gate.opens_at;
            wake = min_u64(wake, (opens_at > now ? opens_at : idle_until) |
                                     (uint64_t)!partition->sets[word].ready[u] * NEVER);
        }
    }
    *partition->wake = max_u64(wake, now + 1);
}

void partition_step_guided(struct sm *sm, struct partition *partition, uint64_t now) {
    if (partition->is_usual)
        step(sm, partition, now, 1, FIRST_USUAL_UNIT);
    else
        step(sm, partition, now, partition->words, 0);
}
