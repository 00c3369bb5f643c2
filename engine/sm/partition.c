/* A partition keeps its warps in order of age, and each cycle lets its scheduler pick among those
 * that can issue. It sleeps through the cycles in which none can. */
#include "sm/issuable.h"

static void open_unusual_units(struct partition *partition) {
    partition->is_usual = false;
    for (unsigned u = 0; u < FIRST_USUAL_UNIT; u++)
        if (partition->units[u]->lender && !partition->units[u]->is_coupled)
            unit_start_sharing(partition->units[u]);
}

void partition_add(struct partition *partition, struct warp *warp) {
    if (!warp->is_settled)
        warp_settle(partition->sm, warp);
    if (warp->threads->grid->program->needs_unusual_units)
        open_unusual_units(partition);
    warp->partition = partition;
    warp->position = partition->count++;
    partition->warps[warp->position] = warp;
}

/* Bits from `from` up move down one, and `above` supplies the top one. */
static uint64_t close_gap(uint64_t bits, unsigned from, uint64_t above) {
    return (bits & low_bits(from)) | (bits >> 1 & ~low_bits(from)) | above << 63;
}

void partition_remove(struct partition *partition, struct warp *warp) {
    static const struct warp_sets none;
    uint32_t gone = warp->position;
    for (uint32_t word = gone / 64; word < partition->words; word++) {
        struct warp_sets *sets = &partition->sets[word];
        const struct warp_sets *above = word + 1 < partition->words ? sets + 1 : &none;
        unsigned from = word == gone / 64 ? gone % 64 : 0;
        sets->timed = close_gap(sets->timed, from, above->timed);
        for (unsigned u = 0; u < UNIT_COUNT; u++)
            sets->ready[u] = close_gap(sets->ready[u], from, above->ready[u]);
    }
    EACH_BIT (cycle, gone < SOON ? partition->soon.cycles : 0)
        partition->soon.warps[cycle] = (uint32_t)close_gap(partition->soon.warps[cycle], gone, 0);
    partition->count--;
    for (uint32_t i = gone; i < partition->count; i++) {
        partition->warps[i] = partition->warps[i + 1];
        partition->warps[i]->position = i;
        partition->due[i] = partition->due[i + 1];
    }
    partition->last_is_resident &= gone + 1 != partition->after_last;
    partition->after_last -= gone < partition->after_last;
}

void admit_timed_warps(struct partition *partition, uint64_t now) {
    uint64_t next_due = NEVER;
    for (size_t word = 0; word < partition->words; word++) {
        uint64_t arrived = 0;
        EACH_BIT (i, partition->sets[word].timed) {
            uint64_t due = partition->due[word * 64 + i];
            arrived |= (uint64_t)(due <= now) << i;
            next_due = min_u64(next_due, due <= now ? NEVER : due);
        }
        partition->sets[word].timed &= ~arrived;
        admit(partition, word, arrived, now);
    }
    partition->next_due = next_due;
}

static uint64_t waiting_since(const struct warp *warp) {
    return min_u64(warp->ready_since, warp->booked_until);
}

/* Spinning warps could otherwise keep the one that they wait for from ever issuing. */
void favour_longest_waiting(struct partition *partition) {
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

static ALWAYS_INLINE uint32_t pick(const struct sm *sm, struct partition *partition,
                                   const uint64_t *issuable, uint32_t words, uint64_t now) {
    if (!sm->pick) {
        gpux_candidates in_registers = candidates_of(partition, issuable, words, now);
        return last_or_first_candidate(&in_registers);
    }
    gpux_candidates candidates = candidates_of(partition, issuable, words, now);
    return sm->pick(&partition->scheduler.seen, &candidates);
}

static ALWAYS_INLINE void step(struct sm *sm, struct partition *partition, uint64_t now,
                               uint32_t words, unsigned first_unit) {
    uint64_t issuable[MAX_WORDS];
    admit_due_warps(partition, now);
    for (int64_t slots = sm->arch->sm.issue_width;
         slots > 0 && find_issuable(partition, now, words, first_unit, issuable); slots--) {
        struct warp *warp = take_overdue(partition, issuable);
        if (!warp)
            warp = partition->warps[pick(sm, partition, issuable, words, now)];
        issue_from(sm, partition, warp, now);
    }

    uint64_t wake = next_arrival(partition, now);
    for (uint32_t word = 0; word < words; word++)
        for (unsigned u = first_unit; u < UNIT_COUNT; u++)
            wake = min_u64(wake, partition->units[u]->gate.opens_at |
                                     (uint64_t)!partition->sets[word].ready[u] * NEVER);
    *partition->wake = max_u64(wake, now + 1);
}

void partition_step(struct sm *sm, struct partition *partition, uint64_t now) {
    if (sm->hooks)
        partition_step_guided(sm, partition, now);
    else if (partition->is_usual) /* compiled without its loops */
        step(sm, partition, now, 1, FIRST_USUAL_UNIT);
    else
        step(sm, partition, now, partition->words, 0);
}
