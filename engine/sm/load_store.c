/* The queue that takes every partition's memory instructions, in order of issue, to shared memory
 * and L1. An instruction that has to wait there holds up those behind it. */
#include "sm/internal.h"

static void update_gate(const struct sm *sm, struct partition *partition, uint64_t from) {
    struct execution_unit *unit = partition->units[UNIT_LDST];
    bool is_full = partition->accesses_queued == sm->arch->sm.ldst_queue;
    gate_close(&unit->gate, from, is_full ? NEVER : unit->free_at);
}

void result_arrives(struct sm *sm, struct result *result, uint64_t ready_at, uint64_t now) {
    struct warp *warp = result->warp;
    result->ready_at = max_u64(result->ready_at, ready_at);
    if (--result->parts_due)
        return;
    scoreboard_set(warp, result->timing, result->ready_at,
                   result->is_global ? WAIT_LONG : WAIT_SHORT);
    warp->results_due--;
    if (result->deferred) {
        warp->atomics_due--;
        pool_return(&sm->load_store.deferreds, result->deferred);
    }
    if (!result->is_copy)
        pool_return(&sm->load_store.results, result);
    else if (warp->promises_due)
        copies_keep_promises(sm, result);
    warp_look_again(sm, warp, now);
}

static void dequeue(struct sm *sm, struct partition *partition, uint64_t now) {
    struct load_store *stage = &sm->load_store;
    /* Starting again from the front keeps a short queue in the host's cache. */
    stage->head = --stage->count == 0 || stage->head + 1 == stage->capacity ? 0 : stage->head + 1;
    if (partition->accesses_queued-- == sm->arch->sm.ldst_queue) {
        if (partition->count && partition->warps[0]->watch)
            watch_ready_warps(partition, now);
        update_gate(sm, partition, now);
        *partition->wake = min_u64(*partition->wake, now);
    }
}

/* Takes the oldest access as far as it goes. Gives the cycles for which that holds the stage. */
static uint64_t serve(struct sm *sm, struct queued_access *access, uint64_t now) {
    bool is_global = access->kind >= ACCESS_LOAD;
    uint64_t cycles = !is_global           ? 0
                      : access->is_watched ? watch_l1_serve(sm, access, now)
                                           : l1_serve(sm, access, now);
    if (access->spans_done == access->span_count)
        cycles += access->passes;
    counters_active_until(access->counters, now + cycles);
    if (access->spans_done < access->span_count)
        return cycles;
    int64_t latency = is_global                         ? sm->arch->l1.added_latency
                      : access->kind == ACCESS_CONSTANT ? sm->arch->sm.constant.latency
                                                        : sm->arch->sm.shared.latency;
    if (access->result)
        result_arrives(sm, access->result, now + cycles - 1 + (uint64_t)latency, now);
    return cycles;
}

void load_store_advance(struct sm *sm, uint64_t now) {
    struct load_store *stage = &sm->load_store;
    struct queued_access *access = &stage->ring[stage->head];
    stage->free_at = now + serve(sm, access, now);
    stage->wake = NEVER; /* if it is stuck, until the next reply from L2 */
    if (access->spans_done < access->span_count)
        return;
    dequeue(sm, access->partition, now);
    if (stage->count)
        stage->wake = stage->free_at;
}

static struct result *expect_result(struct sm *sm, struct warp *warp,
                                    const struct timing_info *timing, uint64_t earliest) {
    struct result *result = pool_take(&sm->load_store.results);
    bool is_global = sm->issued->access.kind >= ACCESS_LOAD;
    result->warp = warp;
    result->timing = timing;
    result->deferred = NULL;
    result->ready_at = earliest;
    result->parts_due = 1;
    result->is_global = is_global;
    result->is_copy = false;
    scoreboard_set(warp, timing, NEVER, WAIT_LONG);
    warp->results_due++;
    return result;
}

static void defer_atomic(struct sm *sm, struct warp *warp, struct result *result) {
    const struct access *access = &sm->issued->access;
    bool is_first = warp->atomics_due++ == 0;
    warp->atomics_start = is_first ? access->start : min_u64(warp->atomics_start, access->start);
    warp->atomics_end = is_first ? access->end : max_u64(warp->atomics_end, access->end);
    result->deferred = sm->issued->deferred;
    sm->issued->deferred = pool_take(&sm->load_store.deferreds);
}

static void describe_shared(const struct sm *sm, const struct access *access,
                            struct queued_access *queued) {
    uint32_t banks = (uint32_t)sm->arch->sm.shared.banks;
    uint64_t *count = queued->counters->count;
    if (access->kind == ACCESS_SHUFFLE) {
        queued->passes = (uint32_t)divide_up((uint64_t)sm->arch->sm.warp_size, banks);
    } else {
        struct wavefronts passes = count_wavefronts(access, banks);
        queued->passes = passes.needed;
        count[COUNT_SHARED_REQUESTS]++;
        count[COUNT_SHARED_CONFLICTS] += passes.needed - passes.fewest;
    }
    count[COUNT_SHARED_WAVEFRONTS] += queued->passes;
}

static void describe_role(struct sm *sm, struct warp *warp, struct queued_access *queued,
                          uint64_t now) {
    enum access_role role = sm->issued->access.role;
    uint64_t *count = queued->counters->count;
    bool is_store = queued->kind == ACCESS_STORE;
    if (role == ROLE_COPY) {
        count[COUNT_ASYNC_COPIES]++;
        describe_shared(sm, &sm->issued->copy_target, queued);
        copies_add(sm, warp, queued->result, now);
        return;
    }
    queued->is_local = true;
    count[is_store ? COUNT_LOCAL_STORES : COUNT_LOCAL_LOADS]++;
    count[is_store ? COUNT_SPILL_STORES : COUNT_SPILL_LOADS] += role == ROLE_SPILL;
}

static struct queued_access *place_in_queue(const struct load_store *stage, uint32_t position) {
    uint32_t index = stage->head + position;
    return &stage->ring[index >= stage->capacity ? index - stage->capacity : index];
}

static ALWAYS_INLINE void enqueue(struct sm *sm, struct warp *warp,
                                  const struct timing_info *timing, uint64_t now,
                                  uint64_t earliest) {
    const struct access *access = &sm->issued->access;
    struct load_store *stage = &sm->load_store;
    struct queued_access *queued = place_in_queue(stage, stage->count++);
    bool has_result =
        timing->write_count || access->kind == ACCESS_LOAD || access->kind == ACCESS_ATOMIC;
    warp->partition->accesses_queued++;
    queued->kind = access->kind;
    queued->partition = warp->partition;
    queued->counters = warp->counters;
    queued->result = has_result ? expect_result(sm, warp, timing, earliest) : NULL;
    queued->span_count = queued->spans_done = 0;
    if (access->kind < ACCESS_LOAD) {
        if (access->kind == ACCESS_CONSTANT)
            constants_read(sm, warp, queued, now);
        else
            describe_shared(sm, access, queued);
        return;
    }

    warp->counters->count[COUNT_L1_REQUESTS]++;
    queued->passes = 0;
    queued->lane_bytes = count_bits(access->lanes) * access->size;
    queued->is_local = queued->is_watched = false;
    queued->bypasses_l1 = access->bypasses_l1;
    queued->bypassed = -(uint64_t)access->bypasses_l1;
    queued->updates = access->updates;
    queued->warp = warp;
    queued->warp_id = warp->id;
    queued->span_count = coalesce(access, (uint64_t)sm->arch->l1.line, queued->spans);
    if (access->role != ROLE_PLAIN)
        describe_role(sm, warp, queued, now);
    else if (access->kind == ACCESS_STORE)
        warp->stores_due += queued->span_count;
    if (access->kind == ACCESS_ATOMIC)
        defer_atomic(sm, warp, queued->result);
    if (sm->hooks)
        hooks_enqueued(sm, queued);
}

static SELDOM_CALLED void enqueue_watched(struct sm *sm, struct warp *warp,
                                          const struct timing_info *timing, uint64_t now,
                                          uint64_t earliest) {
    struct queued_access *queued = place_in_queue(&sm->load_store, sm->load_store.count);
    struct stage_counts before = stage_counts_of(warp->counters);
    enqueue(sm, warp, timing, now, earliest);
    watch_enqueued(warp, queued, &before);
}

void load_store_issue(struct sm *sm, struct warp *warp, const struct timing_info *timing,
                      uint64_t now, uint64_t earliest) {
    struct load_store *stage = &sm->load_store;
    if (sm->issued->access.kind != ACCESS_NONE) {
        if (warp->watch)
            enqueue_watched(sm, warp, timing, now, earliest);
        else
            enqueue(sm, warp, timing, now, earliest);
        if (stage->count == 1 && stage->free_at <= now)
            load_store_advance(sm, now);
        else if (stage->count == 1)
            stage->wake = stage->free_at;
    }
    update_gate(sm, warp->partition, now + 1);
}
