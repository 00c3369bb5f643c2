/* The queue that takes every partition's memory instructions, in order of issue, to shared memory
 * and L1. An instruction that has to wait there holds up those behind it. */
#include "sm/coalescer.h"
#include "sm/internal.h"

#include <string.h>

/* The counters of shared memory and L1. What they gain in a step belongs to that step's access. */
struct access_counts {
    uint64_t count[COUNT_L1_BUSY + 1 - COUNT_SHARED_REQUESTS];
};

static void note_counts(struct access_counts *counts, const struct counters *counters) {
    memcpy(counts->count, &counters->count[COUNT_SHARED_REQUESTS], sizeof counts->count);
}

static NEVER_INLINE void emit_gains(struct sm *sm, const struct queued_access *access,
                                    const struct access_counts *before) {
    struct request_origin origin = access->l1.origin;
    for (unsigned i = 0; i < COUNT_OF(before->count); i++) {
        uint64_t gain = origin.counters->count[COUNT_SHARED_REQUESTS + i] - before->count[i];
        EMIT(sm, gain ? ON_COUNT : 0, ON_COUNT, .counters = origin.counters, .access = access,
             .pc = origin.pc, .counter = COUNT_SHARED_REQUESTS + i, .amount = gain);
    }
}

static void update_gate(const struct sm *sm, struct partition *partition, uint64_t from) {
    struct execution_unit *unit = partition->units[UNIT_LDST];
    bool is_full = partition->accesses_queued == sm->arch->sm.ldst_queue;
    gate_close(&unit->gate, from, is_full ? NEVER : unit->free_at);
}

static void dequeue(struct sm *sm, struct partition *partition, uint64_t now) {
    struct load_store *unit = &sm->load_store;
    /* Starting again from the front keeps a short queue in the host's cache. */
    unit->head = --unit->count == 0 || unit->head + 1 == unit->capacity ? 0 : unit->head + 1;
    if (partition->accesses_queued-- == sm->arch->sm.ldst_queue) {
        if (partition->count)
            EMIT_OF_WARP(sm, partition->warps[0], ON_GATE, now);
        update_gate(sm, partition, now);
        *partition->wake = min_u64(*partition->wake, now);
    }
}

static SELDOM_CALLED void emit_outcome(struct sm *sm, const struct queued_access *access,
                                       enum l1_outcome outcome, uint64_t now) {
    struct counters *counters = access->l1.origin.counters;
    bool is_resident = access->warp->id == access->warp_id && access->warp->wait != RETIRED;
    bool allocates = access->kind == ACCESS_STORE && sm->arch->l1_stores == STORES_WRITE_THROUGH;
    if (outcome == L1_STORED || allocates)
        EMIT(sm, access->observed, ON_L1_LINE, .cycle = now, .counters = counters,
             .warp = is_resident ? access->warp : NULL,
             .line = l1_line(&sm->load_store.l1, access->l1.requests[access->l1.served].address));
    else if (outcome != L1_WRITTEN_THROUGH)
        EMIT(sm, access->observed, outcome == L1_MISS ? ON_L1_MISS : ON_L1_HIT, .cycle = now,
             .counters = counters, .access = access);
}

/* Gives the time of the requests that L1 could take. */
static struct l1_time serve_in_l1(struct sm *sm, struct queued_access *queued, uint64_t now) {
    struct l1 *l1 = &sm->load_store.l1;
    struct l1_access *access = &queued->l1;
    struct access_counts before;
    uint32_t first = access->served;
    bool is_counted = queued->observed & ON_COUNT;
    if (is_counted)
        note_counts(&before, access->origin.counters);
    for (; access->served < access->count; access->served++) {
        enum l1_outcome outcome = l1_serve(l1, access, now);
        if (outcome == L1_BLOCKED)
            break;
        if (outcome >= L1_MERGED)
            access->completion->parts_due++;
        if (queued->observed & (ON_L1_HIT | ON_L1_MISS | ON_L1_LINE))
            emit_outcome(sm, queued, outcome, now);
    }
    /* A copy that bypasses L1 goes straight to shared memory's banks. */
    struct l1_time time = queued->wavefronts && queued->bypasses_l1
                              ? (struct l1_time){0}
                              : l1_occupy(l1, access, first, now);
    if (is_counted)
        emit_gains(sm, queued, &before);
    return time;
}

static bool has_further_requests(const struct sm *sm, struct queued_access *access) {
    struct l1_access *l1 = &access->l1;
    uint32_t count = l1->served < MAX_LANES
                         ? 0
                         : coalesce_further(access->dense_end, (uint64_t)sm->arch->l1.line,
                                            l1->requests, l1->count);
    if (count) {
        l1->count = count;
        l1->served = 0;
    }
    return count != 0;
}

/* Gives the cycle in which the last of them leaves for the partition. Conflicts delay the
 * access, but not those behind it. */
static uint64_t return_wavefronts(const struct sm *sm, const struct queued_access *access,
                                  uint64_t count, uint64_t now) {
    uint64_t interval = (uint64_t)sm->arch->sm.wavefront_interval;
    uint64_t start = max_u64(access->partition->wavefronts_end, now);
    access->partition->wavefronts_end = start + min_u64(count, access->returned) * interval;
    return start + count * interval - interval;
}

/* Takes the oldest access as far as it goes. Gives the cycles for which that holds the queue. */
static uint64_t serve(struct sm *sm, struct queued_access *access, uint64_t now) {
    bool is_global = access->kind >= ACCESS_LOAD;
    if (is_global && access->returned && sm->arch->l1_miss_queue &&
        sm->load_store.queued_lines >= sm->arch->l1_miss_queue)
        return 0;
    struct l1_time time = is_global ? serve_in_l1(sm, access, now) : (struct l1_time){0};
    uint64_t cycles = time.cycles;
    while (has_further_requests(sm, access))
        cycles += serve_in_l1(sm, access, now).cycles;
    bool is_done = access->l1.served == access->l1.count;
    cycles += is_done ? access->wavefronts : 0;
    counters_active_until(access->l1.origin.counters, now + cycles);
    uint64_t last = now + cycles - 1;
    if (is_done && access->returned)
        last =
            max_u64(last, return_wavefronts(sm, access, is_global ? time.wavefronts : cycles, now));
    if (!is_done || !access->l1.completion)
        return cycles;
    if (access->returned && access->l1.completion->parts_due > 1)
        sm->load_store.queued_lines += access->l1.completion->queued_lines = access->l1.count;
    int64_t latency = is_global                         ? sm->arch->l1.added_latency
                      : access->kind == ACCESS_CONSTANT ? sm->arch->sm.constant.latency
                                                        : sm->arch->sm.shared.latency;
    completion_arrive(sm, access->l1.completion, last + (uint64_t)latency + access->extra_latency,
                      now);
    return cycles;
}

/* An access has read its registers once its lanes have passed out of the queue. */
static void release_sources(struct sm *sm, const struct queued_access *access, uint64_t now) {
    struct warp *warp = access->warp;
    if (warp->id != access->warp_id)
        return;
    uint64_t cycles =
        divide_up((uint64_t)sm->arch->sm.warp_size, (uint64_t)sm->arch->sm.units[UNIT_LDST].cores);
    uint64_t entry =
        scoreboard_entry(now + cycles, access->kind >= ACCESS_LOAD ? WAIT_LONG : WAIT_SHORT);
    if (barrier_release(warp->barriers, access->read_barrier, entry) &&
        warp->wait == WAITS_FOR_OPERAND)
        warp_prepare(sm, warp, now);
}

void load_store_advance(struct sm *sm, uint64_t now) {
    struct load_store *unit = &sm->load_store;
    struct queued_access *access = &unit->ring[unit->head];
    unit->free_at = now + serve(sm, access, now);
    unit->wake = NEVER; /* if it is blocked, until the next reply from L2 */
    if (access->l1.served < access->l1.count)
        return;
    if (access->read_barrier)
        release_sources(sm, access, now);
    dequeue(sm, access->partition, now);
    if (unit->count)
        unit->wake = unit->free_at;
}

static SELDOM_CALLED void emit_fill(struct sm *sm, const struct l1_reply *fill, uint64_t now) {
    struct counters *counters = fill->cause.counters;
    unsigned observed = observed_kinds(sm, counters);
    EMIT(sm, fill->sectors_written_back ? observed : 0, ON_COUNT, .counters = counters,
         .pc = fill->cause.pc, .counter = COUNT_L1_WRITTEN, .amount = fill->sectors_written_back);
    EMIT(sm, observed, ON_L1_LINE, .cycle = now, .counters = counters, .line = fill->line,
         .warp = fill->waiter ? fill->waiter->warp : NULL);
}

void load_store_take_reply(struct sm *sm, uint64_t now) {
    struct load_store *unit = &sm->load_store;
    struct l1_reply reply;
    l1_take_reply(&unit->l1, &reply, now);
    if (reply.is_fill && (reply.sectors_written_back || (sm->observed & ON_L1_LINE)))
        emit_fill(sm, &reply, now);
    while (reply.completed.head) {
        struct request *request = queue_pop(&reply.completed);
        if (reply.is_fill)
            l1_read_out(&unit->l1, &request->completion->misses, request->part);
        completion_arrive(sm, request->completion, reply.ready_at, now);
        pool_return(unit->l1.requests, request);
    }
    if (unit->count)
        unit->wake = max_u64(unit->free_at, now);
}

static void describe_shared(const struct sm *sm, const struct access *access,
                            struct queued_access *queued) {
    uint32_t banks = (uint32_t)sm->arch->sm.shared.banks;
    uint64_t *count = queued->l1.origin.counters->count;
    if (access->kind == ACCESS_SHUFFLE) {
        queued->wavefronts = (uint32_t)divide_up((uint64_t)sm->arch->sm.warp_size, banks);
    } else {
        struct wavefronts wavefronts = count_wavefronts(access, sm->arch);
        queued->wavefronts = wavefronts.needed * (access->update == UPDATE_SWAP ? 2 : 1);
        queued->extra_latency += access->update > UPDATE_STORE ? SHARED_ATOMIC_LATENCY : 0;
        count[COUNT_SHARED_REQUESTS]++;
        count[COUNT_SHARED_CONFLICTS] += wavefronts.needed - wavefronts.fewest;
    }
    count[COUNT_SHARED_WAVEFRONTS] += queued->wavefronts;
}

static void describe_global(struct sm *sm, const struct instruction_record *record,
                            struct queued_access *queued) {
    const struct access *access = &record->access;
    struct l1_access *l1 = &queued->l1;
    uint64_t *count = l1->origin.counters->count;
    bool is_store = access->kind == ACCESS_STORE;
    count[COUNT_L1_REQUESTS]++;
    queued->wavefronts = 0;
    queued->bypasses_l1 = access->bypasses_l1;
    queued->dense_end = dense_end(access);
    l1->kind = is_store                      ? REQUEST_WRITE
               : access->kind == ACCESS_LOAD ? REQUEST_READ
                                             : REQUEST_ATOMIC;
    l1->is_local = access->role == ROLE_LOCAL || access->role == ROLE_SPILL;
    l1->misses = l1->completion ? &l1->completion->misses : NULL;
    l1->lane_bytes = count_bits(access->lanes) * access->size;
    l1->bypassed = -(uint64_t)access->bypasses_l1;
    l1->count = coalesce(access, (uint64_t)sm->arch->l1.line, l1->requests);
    if (access->kind == ACCESS_ATOMIC) {
        l1->atomic = l1->completion->atomic;
        l1->update = access->update;
        l1->is_poll = l1->completion->is_poll;
    } else if (access->role == ROLE_COPY) {
        count[COUNT_ASYNC_COPIES]++;
        describe_shared(sm, &record->copy_target, queued);
    } else if (l1->is_local) {
        count[is_store ? COUNT_LOCAL_STORES : COUNT_LOCAL_LOADS]++;
        count[is_store ? COUNT_SPILL_STORES : COUNT_SPILL_LOADS] += access->role == ROLE_SPILL;
    }
    if (sm->policies)
        policies_see_access(sm, queued);
}

/* NULL if nothing can wait for it. */
static struct completion *completion_of(struct sm *sm, struct warp *warp,
                                        const struct instruction_record *record, uint64_t earliest,
                                        uint64_t now) {
    const struct access *access = &record->access;
    enum completion_kind kind = COMPLETES_LOAD;
    if (access->kind == ACCESS_ATOMIC)
        kind = COMPLETES_ATOMIC;
    else if (access->kind == ACCESS_LOAD ||
             (access->kind == ACCESS_STORE && access->role == ROLE_COPY))
        kind = access->role == ROLE_COPY ? COMPLETES_COPY : COMPLETES_LOAD;
    else if (access->kind == ACCESS_STORE && access->role == ROLE_PLAIN)
        kind = COMPLETES_STORE;
    else if (!warp->timing->write_count && !control_of(warp).write_barrier)
        return NULL;
    return completion_new(sm, warp, kind, record, earliest, now);
}

static void enqueue(struct sm *sm, struct warp *warp, const struct instruction_record *record,
                    uint64_t now, uint64_t earliest) {
    const struct access *access = &record->access;
    struct load_store *unit = &sm->load_store;
    uint32_t index = unit->head + unit->count++;
    struct queued_access *queued =
        &unit->ring[index >= unit->capacity ? index - unit->capacity : index];
    struct access_counts before;
    bool is_counted = warp->observed & ON_COUNT;
    warp->partition->accesses_queued++;
    queued->kind = access->kind;
    queued->extra_latency = warp->timing->extra_latency;
    queued->observed = warp->observed;
    queued->partition = warp->partition;
    queued->warp = warp;
    queued->warp_id = warp->id;
    queued->l1.origin =
        (struct request_origin){warp->counters, warp->pc, (uint16_t)sm->id, (uint16_t)warp->id};
    queued->l1.completion = completion_of(sm, warp, record, earliest, now);
    queued->l1.count = queued->l1.served = 0;
    bool returns_data = access->kind == ACCESS_SHARED
                            ? !access->has_data || queued->l1.completion
                            : access->kind == ACCESS_SHUFFLE ||
                                  (access->kind == ACCESS_LOAD && access->role != ROLE_COPY);
    queued->returned = !returns_data                    ? 0
                       : access->kind == ACCESS_SHUFFLE ? 1
                                                        : (access->size + WORD - 1) / WORD;
    queued->read_barrier = control_of(warp).read_barrier;
    if (queued->read_barrier)
        barrier_acquire(warp->barriers, queued->read_barrier);
    if (is_counted) {
        queued->block = warp->block->order->number;
        note_counts(&before, warp->counters);
    }
    if (access->kind >= ACCESS_LOAD)
        describe_global(sm, record, queued);
    else if (access->kind == ACCESS_CONSTANT)
        constants_read(sm, access, queued, now);
    else
        describe_shared(sm, access, queued);
    if (is_counted)
        emit_gains(sm, queued, &before);
}

uint32_t load_store_operand_cycles(const struct sm *sm, const struct access *access) {
    const gpux_arch *arch = sm->arch;
    if (!arch->sm.ldst_operand_width || access->kind < ACCESS_SHARED || !access->has_data)
        return 0;
    bool is_wide = access->kind >= ACCESS_LOAD && access->role == ROLE_PLAIN;
    uint64_t lanes = (uint64_t)arch->sm.warp_size;
    uint64_t bytes = lanes * ((uint64_t)WORD * (1U + is_wide) + max_u64(access->size, WORD));
    uint64_t cycles = divide_up(bytes, (uint64_t)arch->sm.ldst_operand_width);
    return (uint32_t)(cycles -
                      min_u64(cycles, divide_up(lanes, (uint64_t)arch->sm.units[UNIT_LDST].cores)));
}

void load_store_issue(struct sm *sm, struct warp *warp, const struct instruction_record *record,
                      uint64_t now, uint64_t earliest) {
    struct load_store *unit = &sm->load_store;
    if (record->access.kind != ACCESS_NONE) {
        enqueue(sm, warp, record, now, earliest);
        if (unit->count == 1 && unit->free_at <= now)
            load_store_advance(sm, now);
        else if (unit->count == 1)
            unit->wake = unit->free_at;
    }
    update_gate(sm, warp->partition, now + 1);
}
