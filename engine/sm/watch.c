#include "sm/internal.h"

struct watch {
    const struct observers *observers;
    unsigned kinds;
    gpux_event event; /* says which warp, and at which instruction */

    /* While the warp is ready: its states are known up to `known_until`, when its gate's count was
     * `closed_before`, and the last of them has lasted since `since` and is yet to be told. */
    uint64_t known_until, closed_before, since;
    enum counter state;
};

void watch_attach(struct block *block, struct kernel_launch *launch, uint32_t sm) {
    unsigned kinds = observers_kinds(launch->counters.observers, sm);
    if (kinds && !launch->residents[sm].latest_access) {
        launch->residents[sm].latest_access = NEW(&launch->arena, gpux_event, 1);
        launch->residents[sm].latest_access->sm = sm;
    }
    for (uint32_t i = 0; kinds && i < launch->grid->block_warps; i++) {
        block->warps[i].watch = NEW(&launch->arena, struct watch, 1);
        *block->warps[i].watch = (struct watch){.observers = launch->counters.observers,
                                                .kinds = kinds,
                                                .event = {.sm = sm, .warp = i}};
    }
}

/* Brings the watch's event up to date. A warp that has exited stays at its last instruction. */
static struct watch *locate(const struct warp *warp) {
    const struct thread_warp *threads = warp->threads;
    gpux_event *event = &warp->watch->event;
    event->block = warp->block->order->number;
    event->partition = warp->partition->id;
    event->lanes = threads->lanes & low_bits(threads->grid->warp_size); /* a trace may have none */
    if (threads->lanes)
        event->instruction = exec_position(threads);
    return warp->watch;
}

static void tell(struct watch *watch, gpux_event_kind kind, unsigned counter, uint64_t from,
                 uint64_t to) {
    if (!(watch->kinds & kind) || from == to)
        return;
    watch->event.kind = kind;
    watch->event.counter = counter;
    observers_emit(watch->observers, &watch->event, from, to);
}

static void tell_count(const struct observers *observers, gpux_event *event, unsigned counter,
                       uint64_t amount) {
    if (!amount)
        return;
    event->kind = GPUX_EVENT_COUNT;
    event->counter = counter;
    event->amount = amount;
    observers_emit(observers, event, observers->origin, observers->origin);
}

static void count(struct watch *watch, unsigned counter, uint64_t amount) {
    if (watch->kinds & GPUX_EVENT_COUNT)
        tell_count(watch->observers, &watch->event, counter, amount);
}

void watch_stall(const struct warp *warp, enum counter state, uint64_t from) {
    struct watch *watch = locate(warp);
    tell(watch, GPUX_EVENT_STATE, state, from, warp->booked_until);
    count(watch, state, warp->booked_until - from);
}

static void extend(struct watch *watch, enum counter state, uint64_t until) {
    if (until <= watch->known_until)
        return;
    if (state != watch->state) {
        tell(watch, GPUX_EVENT_STATE, watch->state, watch->since, watch->known_until);
        watch->state = state;
        watch->since = watch->known_until;
    }
    watch->known_until = until;
}

/* The model books a ready warp's wait as two totals, because a gate remembers only its latest
 * closing. So this runs before each change of a gate, and finds which cycles were which. The last
 * change may have taken effect a cycle after it was made: that cycle shows only in the count. */
static void follow_ready_warp(const struct warp *warp, uint64_t now) {
    struct watch *watch = locate(warp);
    if (watch->known_until <= warp->booked_until) {
        watch->known_until = watch->since = warp->booked_until;
        watch->closed_before = warp->closed_before;
    }
    if (watch->known_until == now)
        return;
    const struct gate *gate = &warp->partition->units[warp->unit]->gate;
    enum counter throttle = throttle_of(exec_next(warp->threads));
    uint64_t closed = gate_closed_before(gate, now) - watch->closed_before;
    uint64_t opens = min_u64(gate->opens_at, now);
    uint64_t closes = max_u64(gate->closed_at, watch->known_until);
    uint64_t latest = opens > closes ? min_u64(opens - closes, closed) : 0;
    extend(watch, throttle, watch->known_until + closed - latest);
    if (latest) {
        extend(watch, COUNT_NOT_SELECTED, opens - latest);
        extend(watch, throttle, opens);
    }
    extend(watch, COUNT_NOT_SELECTED, now);
    watch->closed_before += closed;
}

void watch_ready_warps(const struct partition *partition, uint64_t now) {
    for (size_t word = 0; word < partition->words; word++) {
        for (unsigned u = 0; u < UNIT_COUNT; u++) {
            EACH_BIT (i, partition->sets[word].ready[u]) {
                const struct warp *warp = partition->warps[word * 64 + i];
                if (warp->watch && !warp->is_passed_over && (warp->watch->kinds & GPUX_EVENT_STATE))
                    follow_ready_warp(warp, now);
            }
        }
    }
}

static void tell_ready_wait(const struct sm *sm, const struct warp *warp, uint64_t now) {
    /* Every partition, since a unit may serve them all. */
    for (uint32_t i = 0; i < sm->partition_count; i++)
        watch_ready_warps(&sm->partitions[i], now);
    follow_ready_warp(warp, now);
    tell(warp->watch, GPUX_EVENT_STATE, warp->watch->state, warp->watch->since, now);
}

void watch_ready_wait(const struct sm *sm, const struct warp *warp, uint64_t now) {
    struct watch *watch = locate(warp);
    if (watch->kinds & GPUX_EVENT_STATE)
        tell_ready_wait(sm, warp, now);
    const struct gate *gate = &warp->partition->units[warp->unit]->gate;
    uint64_t closed = gate_closed_before(gate, now) - warp->closed_before;
    count(watch, throttle_of(warp->timing), closed);
    count(watch, COUNT_NOT_SELECTED, now - warp->booked_until - closed);
}

void watch_issue(const struct sm *sm, const struct warp *warp, uint64_t now) {
    struct watch *watch = locate(warp);
    const struct timing_info *timing = exec_next(warp->threads);
    const struct execution_unit *unit = warp->partition->units[timing->unit];
    watch_ready_wait(sm, warp, now);
    watch->event.lanes &= exec_next_lanes(warp->threads);
    tell(watch, GPUX_EVENT_STATE, COUNT_SELECTED, now, now + 1);
    tell(watch, GPUX_EVENT_ISSUE, COUNT_WARP_INSTRUCTIONS, now, now + 1);

    count(watch, COUNT_SELECTED, 1);
    count(watch, COUNT_WARP_INSTRUCTIONS, 1);
    count(watch, COUNT_THREAD_INSTRUCTIONS, count_bits(watch->event.lanes));
    if (timing->unit == UNIT_CONTROL)
        return;
    unsigned counts = first_counter_of(timing->unit);
    struct hold hold = unit_next_hold(unit, now);
    uint64_t end = now + hold.cycles;
    tell(watch, GPUX_EVENT_UNIT, counts + UNIT_BUSY, end - hold.busy, end);
    count(watch, counts + UNIT_INSTRUCTIONS, 1);
    count(watch, counts + UNIT_BUSY, hold.busy);
}

void watch_end(const struct warp *warp, uint64_t end) {
    struct watch *watch = locate(warp);
    tell(watch, GPUX_EVENT_WARP, COUNT_WARP_CYCLES, warp->started, end);
    if (warp->block->warps_left == 1)
        tell(watch, GPUX_EVENT_BLOCK, COUNT_SM_CYCLES, warp->block->started, end);
}

static void tell_gains(struct queued_access *access, const struct stage_counts *before) {
    struct stage_counts after = stage_counts_of(access->counters);
    for (unsigned i = 0; i < COUNT_OF(after.count); i++)
        tell_count(access->counters->observers, &access->origin, COUNT_SHARED_REQUESTS + i,
                   after.count[i] - before->count[i]);
}

void watch_enqueued(const struct warp *warp, struct queued_access *access,
                    const struct stage_counts *before) {
    access->is_watched = true;
    access->origin = warp->watch->event;
    if (access->span_count)
        *warp->block->order->launch->residents[access->origin.sm].latest_access = access->origin;
    tell_gains(access, before);
}

/* Only a job's tally has an audience. */
void watch_prefetched(const struct sm *sm, struct counters *counters,
                      const struct stage_counts *before) {
    const struct kernel_launch *launch =
        (const struct kernel_launch *)((const char *)counters -
                                       offsetof(struct kernel_launch, counters));
    const gpux_event *cause = launch->residents[sm->id].latest_access;
    if (cause)
        tell_gains(&(struct queued_access){.counters = counters, .origin = *cause}, before);
}

uint64_t watch_l1_serve(struct sm *sm, struct queued_access *access, uint64_t now) {
    struct stage_counts before = stage_counts_of(access->counters);
    uint64_t cycles = l1_serve(sm, access, now);
    tell_gains(access, &before);
    return cycles;
}
