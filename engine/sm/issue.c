/* The issue loop. Each cycle a partition lets its scheduler pick among the warps that can issue,
 * and it sleeps through the cycles in which none can.
 *
 * Warps are bits in sets, so a cycle costs a few operations on words however many there are. A warp
 * moves from `soon` or `timed` to `ready` when its operands are, and can then issue whenever its
 * unit's gate is open. */
#include "sm/internal.h"

#include <string.h>

enum { MAX_WORDS = MAX_WARPS / 64 };

static ALWAYS_INLINE void make_ready(struct partition *partition, size_t word, uint64_t warps,
                                     uint64_t now) {
    EACH_BIT (i, warps) {
        struct warp *warp = partition->warps[word * 64 + i];
        warp->closed_before = gate_closed_before(&partition->units[warp->unit]->gate, now);
        partition->sets[word].ready[warp->unit] |= bit((unsigned)i);
    }
}

static NEVER_INLINE void wake_timed_warps(struct partition *partition, uint64_t now) {
    uint64_t next_due = NEVER;
    for (size_t word = 0; word < partition->words; word++) {
        uint64_t arrived = 0;
        EACH_BIT (i, partition->sets[word].timed) {
            uint64_t due = partition->due[word * 64 + i];
            arrived |= (uint64_t)(due <= now) << i;
            next_due = min_u64(next_due, due <= now ? NEVER : due);
        }
        partition->sets[word].timed &= ~arrived;
        make_ready(partition, word, arrived, now);
    }
    partition->next_due = next_due;
}

static ALWAYS_INLINE void wake_due_warps(struct partition *partition, uint64_t now) {
    if (partition->next_due <= now)
        wake_timed_warps(partition, now);
    make_ready(partition, 0, partition->soon.warps[now % SOON], now);
    partition->soon.warps[now % SOON] = 0;
    partition->soon.cycles &= ~(1U << now % SOON);
}

/* `soon.cycles` is a ring. Laid twice end to end and shifted by the present cycle, its lowest bit
 * is the distance to the next cycle that has a warp. */
static ALWAYS_INLINE uint64_t next_due(const struct partition *partition, uint64_t now) {
    uint64_t twice = (uint64_t)partition->soon.cycles << SOON | partition->soon.cycles;
    return min_u64(partition->next_due, twice ? now + lowest_bit(twice >> now % SOON) : NEVER);
}

/* Warps are seldom ready for fp64 or the sfu, so one branch that the host predicts skips both. */
static ALWAYS_INLINE bool is_skipped(const struct warp_sets *sets, unsigned unit) {
    return (unit == UNIT_FP64 || unit == UNIT_SFU) &&
           !(sets->ready[UNIT_FP64] | sets->ready[UNIT_SFU]);
}

static ALWAYS_INLINE uint64_t gate_opens_at(const struct partition *partition, unsigned unit) {
    return unit == UNIT_CONTROL ? 0 : partition->units[unit]->gate.opens_at;
}

/* The host cannot predict which gates are open, so each gives a mask instead of a branch: negating
 * 1 makes all ones. */
static ALWAYS_INLINE bool find_issuable(const struct partition *partition, uint64_t now,
                                        uint32_t words, unsigned first_unit, uint64_t *issuable) {
    uint64_t any = 0;
    for (uint32_t word = 0; word < words; word++) {
        uint64_t warps = 0;
        for (unsigned u = first_unit; u < UNIT_COUNT; u++)
            if (!is_skipped(&partition->sets[word], u))
                warps |= partition->sets[word].ready[u] &
                         -(uint64_t)(gate_opens_at(partition, u) <= now);
        any |= issuable[word] = warps;
    }
    return any != 0;
}

static uint64_t waiting_since(const struct warp *warp) {
    return min_u64(warp->ready_since, warp->accounted_until);
}

/* Spinning warps could otherwise keep the one that they wait for from ever issuing. */
static NEVER_INLINE void favour_longest_waiting(struct partition *partition) {
    for (size_t word = 0; word < partition->words; word++) {
        for (unsigned u = 0; u < UNIT_COUNT; u++) {
            EACH_BIT (i, partition->sets[word].ready[u]) {
                struct warp *warp = partition->warps[word * 64 + i];
                if (!partition->overdue || waiting_since(warp) < waiting_since(partition->overdue))
                    partition->overdue = warp;
            }
        }
    }
}

static ALWAYS_INLINE struct warp *take_overdue(struct partition *partition,
                                               const uint64_t *issuable) {
    struct warp *warp = partition->overdue;
    if (!warp || !(issuable[warp->position / 64] & bit(warp->position % 64)))
        return NULL;
    partition->overdue = NULL;
    return warp;
}

static ALWAYS_INLINE gpux_candidates candidates_of(const struct partition *partition,
                                                   const uint64_t *issuable, uint32_t words,
                                                   uint64_t now) {
    return (gpux_candidates){.ready = issuable,
                             .words = words,
                             .count = partition->count,
                             .after_last = partition->after_last,
                             .last_is_resident = partition->last_is_resident,
                             .cycle = now,
                             .yielded = partition->yielded,
                             .block_ends = partition->block_ends};
}

/* A plain scheduler's answer needs no check, and the greedy ones no call. */
static ALWAYS_INLINE struct warp *pick_plainly(const struct sm *sm, struct partition *partition,
                                               const uint64_t *issuable, uint32_t words,
                                               uint64_t now) {
    struct warp *overdue = take_overdue(partition, issuable);
    if (overdue)
        return overdue;
    if (!sm->pick) {
        gpux_candidates in_registers = candidates_of(partition, issuable, words, now);
        return partition
            ->warps[sm->greedy == GREEDY_YIELDING   ? unyielding_candidate(&in_registers)
                    : sm->greedy == GREEDY_YOUNGEST ? last_or_youngest_candidate(&in_registers)
                                                    : last_or_first_candidate(&in_registers)];
    }
    gpux_candidates candidates = candidates_of(partition, issuable, words, now);
    return partition->warps[sm->pick(&partition->scheduler.seen, &candidates)];
}

/* They stay throttled until the scheduler is next asked. */
static void throttle(struct sm *sm, struct partition *partition, const uint64_t *issuable,
                     uint64_t now) {
    partition->is_idling = true;
    for (size_t word = 0; word < partition->words; word++) {
        EACH_BIT (i, issuable[word]) {
            struct warp *warp = partition->warps[word * 64 + i];
            warp->ready_since = waiting_since(warp);
            EMIT_OF_WARP(sm, warp, ON_THROTTLE, now);
            account_ready_wait(warp, now);
            warp->is_throttled = true;
        }
    }
}

static void stop_idling(struct sm *sm, struct partition *partition, uint64_t now) {
    partition->is_idling = false;
    for (uint32_t i = 0; i < partition->count; i++) {
        struct warp *warp = partition->warps[i];
        if (!warp->is_throttled)
            continue;
        account(sm, warp, COUNT_THROTTLED, now);
        warp->closed_before = gate_closed_before(&partition->units[warp->unit]->gate, now);
        warp->is_throttled = false;
    }
}

/* NULL if the policy idles. An overdue warp issues whatever it says, but is shown to it alone, so
 * that it knows. */
static struct warp *ask_policy(struct sm *sm, struct partition *partition, const uint64_t *issuable,
                               uint64_t now, uint64_t *idle_until) {
    uint64_t alone[MAX_WORDS];
    struct warp *warp = take_overdue(partition, issuable);
    if (warp) {
        memset(alone, 0, sizeof alone);
        alone[warp->position / 64] = bit(warp->position % 64);
    }
    gpux_candidates candidates =
        candidates_of(partition, warp ? alone : issuable, partition->words, now);
    partition->scheduler.counters = partition->warps[first_candidate(&candidates)]->counters;
    uint32_t choice = instance_pick(&partition->scheduler, &candidates);
    if (!warp && choice == GPUX_IDLE) {
        throttle(sm, partition, issuable, now);
        *idle_until = min_u64(candidates.idle_until, NEVER);
        return NULL;
    }
    warp = warp ? warp : partition->warps[choice];
    warp->ready_since = NEVER;
    return warp;
}

static ALWAYS_INLINE void step(struct sm *sm, struct partition *partition, uint64_t now,
                               uint32_t words, unsigned first_unit, bool has_policies) {
    uint64_t issuable[MAX_WORDS], idle_until = 0;
    if (has_policies && partition->is_idling)
        stop_idling(sm, partition, now);
    wake_due_warps(partition, now);
    for (int64_t slots = sm->arch->sm.issue_width;
         slots > 0 && find_issuable(partition, now, words, first_unit, issuable); slots--) {
        struct warp *warp = has_policies ? ask_policy(sm, partition, issuable, now, &idle_until)
                                         : pick_plainly(sm, partition, issuable, words, now);
        if (has_policies && !warp)
            break;
        partition->sets[warp->position / 64].ready[warp->unit] &= ~bit(warp->position % 64);
        partition->after_last = warp->position + 1;
        partition->last_is_resident = true;
        uint32_t own_word = words == 1 ? 0 : warp->position / 64, own_bit = warp->position % 64;
        uint64_t goes_on = (partition->yielded[own_word] >> own_bit & 1) - 1; /* or a new round */
        for (uint32_t word = 0; word < words; word++)
            partition->yielded[word] &= goes_on;
        unsigned events = warp_issue(sm, warp, now);
        partition->yielded[own_word] |= (uint64_t)((events & DID_YIELD) != 0) << own_bit;
        if (events & DID_SPIN)
            favour_longest_waiting(partition);
    }

    /* It wakes for the next warp that is due, or the next gate to open on a ready one. A unit with
     * no ready warp has NEVER or-ed into its cycle, again to spare a branch. */
    uint64_t wake = next_due(partition, now);
    for (uint32_t word = 0; word < words && wake > now + 1; word++) {
        for (unsigned u = first_unit; u < UNIT_COUNT; u++) {
            if (is_skipped(&partition->sets[word], u))
                continue;
            uint64_t opens_at = gate_opens_at(partition, u);
            wake = min_u64(wake, (has_policies && opens_at <= now ? idle_until : opens_at) |
                                     (uint64_t)!partition->sets[word].ready[u] * NEVER);
        }
    }
    *partition->wake = max_u64(wake, now + 1);
}

/* With constant arguments, the compiler unrolls the usual cases' loops and drops their tests. */
void partition_step(struct sm *sm, struct partition *partition, uint64_t now) {
    if (!partition->is_usual)
        step(sm, partition, now, partition->words, 0, sm->policies != NULL);
    else if (sm->policies)
        step(sm, partition, now, 1, FIRST_USUAL_UNIT, true);
    else
        step(sm, partition, now, 1, FIRST_USUAL_UNIT, false);
}
