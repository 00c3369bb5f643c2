#include "sm/internal.h"

void copies_forget(struct sm *sm, struct completion **from) {
    while (*from) {
        struct completion *copy = *from;
        *from = copy->earlier;
        pool_return(&sm->load_store.completions, copy);
    }
}

static void add_to_copies(struct sm *sm, struct warp *warp, struct completion *token,
                          uint64_t now) {
    struct completion **past = &warp->copies; /* from here on all have arrived */
    for (struct completion *copy = warp->copies; copy; copy = copy->earlier)
        if (copy->parts_due || copy->ready_at > now)
            past = &copy->earlier;
    copies_forget(sm, past);
    token->group = warp->copy_groups;
    token->earlier = warp->copies;
    warp->copies = token;
}

uint64_t copies_awaited(struct sm *sm, struct warp *warp, unsigned open_groups) {
    struct completion **awaited = &warp->copies;
    while (*awaited && (*awaited)->group + open_groups > warp->copy_groups)
        awaited = &(*awaited)->earlier;
    uint64_t ready_at = 0;
    for (const struct completion *copy = *awaited; copy; copy = copy->earlier) {
        if (copy->parts_due)
            return NEVER;
        ready_at = max_u64(ready_at, copy->ready_at);
    }
    copies_forget(sm, awaited);
    return ready_at;
}

static struct atomic_operation *keep_atomic(struct sm *sm, const struct atomic_operation *atomic) {
    if (!atomic->lanes)
        return NULL;
    struct atomic_operation *kept = pool_take(&sm->load_store.atomics);
    atomic_copy(kept, atomic);
    return kept;
}

static void give_back_atomic(struct sm *sm, struct completion *token) {
    token->warp->source->complete(token->warp->threads, token->atomic);
    pool_return(&sm->load_store.atomics, token->atomic);
    token->atomic = NULL;
}

struct completion *completion_new(struct sm *sm, struct warp *warp, enum completion_kind kind,
                                  const struct instruction_record *record, uint64_t earliest,
                                  uint64_t now) {
    const struct access *access = &record->access;
    struct completion *token = pool_take(&sm->load_store.completions);
    *token = (struct completion){.warp = warp,
                                 .timing = warp->timing,
                                 .ready_at = earliest,
                                 .parts_due = 1,
                                 .kind = (uint8_t)kind,
                                 .wait_kind = access->kind >= ACCESS_LOAD ? WAIT_LONG : WAIT_SHORT,
                                 .warp_id = warp->id};
    if (kind == COMPLETES_STORE) {
        warp->stores_due++;
        return token;
    }
    scoreboard_set(warp, warp->timing, NEVER, WAIT_LONG);
    token->write_barrier = control_of(warp).write_barrier;
    if (token->write_barrier)
        barrier_acquire(warp->barriers, token->write_barrier);
    warp->results_due++;
    if (kind == COMPLETES_COPY)
        add_to_copies(sm, warp, token, now);
    if (kind == COMPLETES_ATOMIC) {
        token->is_poll =
            !access->update && warp->atomics_due == warp->polls_due && !sm->arch->l2_private;
        warp->polls_due += token->is_poll;
        token->is_reduction = access->update > UPDATE_STORE && !warp->timing->write_count &&
                              !token->write_barrier && !is_remote_shared(access->start);
        warp->results_due -= token->is_reduction;
        bool is_first = warp->atomics_due++ == 0;
        warp->atomics_start =
            is_first ? access->start : min_u64(warp->atomics_start, access->start);
        warp->atomics_end = is_first ? access->end : max_u64(warp->atomics_end, access->end);
        token->atomic = keep_atomic(sm, &record->atomic);
    }
    return token;
}

void completion_defer_arrival(struct sm *sm, struct warp *warp, struct instruction_record *record,
                              uint64_t now) {
    uint32_t due = 0;
    for (const struct completion *copy = warp->copies; copy; copy = copy->earlier)
        due += copy->parts_due && copy->kind == COMPLETES_COPY;
    if (!due) {
        atomic_perform(&record->atomic, record->atomic.lanes, true);
        warp->source->complete(warp->threads, &record->atomic);
        return;
    }
    struct completion *token = pool_take(&sm->load_store.completions);
    *token = (struct completion){.warp = warp,
                                 .parts_due = due,
                                 .kind = COMPLETES_ARRIVAL,
                                 .atomic = keep_atomic(sm, &record->atomic)};
    warp->arrivals_due++;
    add_to_copies(sm, warp, token, now);
}

/* The copy is a part of each arrival that was deferred after it. */
static void perform_arrivals(struct sm *sm, const struct completion *copy) {
    for (struct completion *later = copy->warp->copies; later != copy; later = later->earlier) {
        if (later->kind != COMPLETES_ARRIVAL || --later->parts_due)
            continue;
        atomic_perform(later->atomic, later->atomic->lanes, true);
        give_back_atomic(sm, later);
        copy->warp->arrivals_due--;
    }
}

/* A warp need not wait for its stores, so another may have taken its place by now. */
static void complete_store(struct sm *sm, struct completion *token, uint64_t now) {
    struct warp *warp = token->warp;
    bool was_last = warp->id == token->warp_id && --warp->stores_due == 0;
    pool_return(&sm->load_store.completions, token);
    if (!was_last)
        return;
    uint64_t drain = (uint64_t)sm->arch->dispatch.store_drain;
    if (drain)
        warp->block->drained_at = now + 1 + drain;
    if (warp->wait == WAITS_FOR_WRITES || (drain && warp->wait == DRAINS))
        warp_prepare(sm, warp, now);
}

void completion_arrive(struct sm *sm, struct completion *token, uint64_t ready_at, uint64_t now) {
    token->ready_at = max_u64(token->ready_at, ready_at);
    if (--token->parts_due)
        return;
    if (token->kind == COMPLETES_STORE) {
        complete_store(sm, token, now);
        return;
    }
    struct warp *warp = token->warp;
    if (token->is_reduction && (warp->id != token->warp_id || warp->wait == RETIRED)) {
        sm->load_store.orphans--;
        if (token->atomic)
            pool_return(&sm->load_store.atomics, token->atomic);
        pool_return(&sm->load_store.completions, token);
        return;
    }
    sm->load_store.queued_lines -= token->queued_lines;
    scoreboard_set(warp, token->timing, token->ready_at, token->wait_kind);
    if (token->write_barrier)
        barrier_release(warp->barriers, token->write_barrier,
                        scoreboard_entry(token->ready_at, token->wait_kind));
    warp->results_due -= !token->is_reduction;
    warp->atomics_due -= token->kind == COMPLETES_ATOMIC;
    warp->polls_due -= token->is_poll;
    if (token->atomic)
        give_back_atomic(sm, token);
    if (token->kind != COMPLETES_COPY)
        pool_return(&sm->load_store.completions, token);
    else if (warp->arrivals_due)
        perform_arrivals(sm, token);
    if (warp->wait != NO_WAIT && warp->wait != WAITS_AT_BARRIER && warp->wait != RETIRED)
        warp_prepare(sm, warp, now);
}
