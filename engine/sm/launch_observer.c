/* Gives an SM's events to a launch's observers, as the events of the public interface. */
#include "sm/internal.h"

/* What is known of one warp. */
struct observation {
    unsigned kinds;
    gpux_event event; /* says which warp, and at which instruction */

    /* While the warp is ready: its states are known up to `known_until`, when its gate's count was
     * `closed_before`, and the last of them has lasted since `since` and is yet to be emitted. */
    uint64_t known_until, closed_before, since;
    enum counter state;
};

/* Brings the warp's event up to date. One that cannot issue stays at its last instruction. */
static struct observation *locate(const struct sm *sm, const struct warp *warp, bool is_ready) {
    struct block *block = warp->block;
    uint32_t index = (uint32_t)(warp - block->warps);
    struct observation *seen = warp->observation;
    if (!seen) {
        seen = block->warps[index].observation =
            NEW(&block->order->launch->arena, struct observation, 1);
        *seen = (struct observation){.kinds = observers_kinds(warp->counters->observers, sm->id),
                                     .event = {.sm = sm->id, .warp = index}};
    }
    gpux_event *event = &seen->event;
    event->block = block->order->number;
    event->partition = warp->partition->id;
    if (seen->kinds != GPUX_EVENT_COUNT) /* which has no lanes */
        event->lanes = warp->source->view(warp->threads).lanes;
    struct next_instruction next = is_ready ? (struct next_instruction){warp->timing, warp->pc, 0}
                                            : warp->source->next(warp->threads);
    if (next.timing)
        event->instruction = next.position;
    return seen;
}

static void emit(const struct warp *warp, gpux_event_kind kind, unsigned counter, uint64_t from,
                 uint64_t to) {
    struct observation *seen = warp->observation;
    if (!(seen->kinds & kind) || from == to)
        return;
    seen->event.kind = kind;
    seen->event.counter = counter;
    observers_emit(warp->counters->observers, &seen->event, from, to);
}

static void emit_count(const struct observers *observers, gpux_event *event, unsigned counter,
                       uint64_t amount) {
    event->kind = GPUX_EVENT_COUNT;
    event->counter = counter;
    event->amount = amount;
    observers_emit(observers, event, observers->origin, observers->origin);
}

static void count(const struct warp *warp, unsigned counter, uint64_t amount) {
    if (amount && (warp->observation->kinds & GPUX_EVENT_COUNT))
        emit_count(warp->counters->observers, &warp->observation->event, counter, amount);
}

static void extend(const struct warp *warp, enum counter state, uint64_t until) {
    struct observation *seen = warp->observation;
    if (until <= seen->known_until)
        return;
    if (state != seen->state) {
        emit(warp, GPUX_EVENT_STATE, seen->state, seen->since, seen->known_until);
        seen->state = state;
        seen->since = seen->known_until;
    }
    seen->known_until = until;
}

/* The model accounts for a ready warp's wait as two totals, because a gate remembers only its
 * latest closing. So this runs before each change of a gate, and finds which cycles were which. The
 * last change may have taken effect a cycle after it was made: that cycle shows only in the count.
 */
static void follow_ready_warp(const struct sm *sm, const struct warp *warp, uint64_t now) {
    struct observation *seen = locate(sm, warp, true);
    if (seen->known_until <= warp->accounted_until) {
        seen->known_until = seen->since = warp->accounted_until;
        seen->closed_before = warp->closed_before;
    }
    if (seen->known_until == now)
        return;
    const struct gate *gate = &warp->partition->units[warp->unit]->gate;
    enum counter throttle = throttle_of(warp->timing);
    uint64_t closed = gate_closed_before(gate, now) - seen->closed_before;
    uint64_t opens = min_u64(gate->opens_at, now);
    uint64_t closes = max_u64(gate->closed_at, seen->known_until);
    uint64_t latest = opens > closes ? min_u64(opens - closes, closed) : 0;
    extend(warp, throttle, seen->known_until + closed - latest);
    if (latest) {
        extend(warp, COUNT_NOT_SELECTED, opens - latest);
        extend(warp, throttle, opens);
    }
    extend(warp, COUNT_NOT_SELECTED, now);
    seen->closed_before += closed;
}

/* States are only observed in a launch that runs alone, so all of the SM's warps are its own. */
static void follow_ready_warps(const struct sm *sm, const struct partition *partition,
                               uint64_t now) {
    for (size_t word = 0; word < partition->words; word++)
        for (unsigned u = 0; u < UNIT_COUNT; u++)
            EACH_BIT (i, partition->sets[word].ready[u])
                if (!partition->warps[word * 64 + i]->is_throttled)
                    follow_ready_warp(sm, partition->warps[word * 64 + i], now);
}

static void on_ready_wait(const struct sm *sm, const struct warp *warp, uint64_t now) {
    const struct observation *seen = warp->observation;
    if (seen->kinds & GPUX_EVENT_STATE) {
        for (uint32_t i = 0; i < sm->partition_count; i++) /* a unit may serve them all */
            follow_ready_warps(sm, &sm->partitions[i], now);
        follow_ready_warp(sm, warp, now);
        emit(warp, GPUX_EVENT_STATE, seen->state, seen->since, now);
    }
    uint64_t closed = cycles_gated(warp, now);
    count(warp, throttle_of(warp->timing), closed);
    count(warp, COUNT_NOT_SELECTED, now - warp->accounted_until - closed);
}

static void on_issue(const struct sm *sm, const struct warp *warp, uint64_t now) {
    on_ready_wait(sm, warp, now);
    uint64_t lanes = warp->observation->event.lanes = warp->source->view(warp->threads).active;
    emit(warp, GPUX_EVENT_STATE, COUNT_SELECTED, now, now + 1);
    emit(warp, GPUX_EVENT_ISSUE, COUNT_WARP_INSTRUCTIONS, now, now + 1);
    count(warp, COUNT_SELECTED, 1);
    count(warp, COUNT_WARP_INSTRUCTIONS, 1);
    count(warp, COUNT_THREAD_INSTRUCTIONS, count_bits(lanes));
    if (warp->unit == UNIT_CONTROL)
        return;
    const struct execution_unit *unit = warp->partition->units[warp->unit];
    unsigned first = unit->first_counter;
    struct hold hold = unit_next_hold(unit, now);
    uint32_t extra = warp->timing->extra_passes * unit->pass_cycles;
    hold = (struct hold){hold.cycles + extra, hold.busy + extra};
    uint64_t end = now + hold.cycles;
    emit(warp, GPUX_EVENT_UNIT, first + UNIT_BUSY, end - hold.busy, end);
    count(warp, first + UNIT_INSTRUCTIONS, 1);
    count(warp, first + UNIT_BUSY, hold.busy);
}

/* The warp has moved on, but its event still names the access. */
static void on_operands(const struct warp *warp, uint64_t from, uint64_t cycles) {
    unsigned busy = warp->partition->units[UNIT_LDST]->first_counter + UNIT_BUSY;
    emit(warp, GPUX_EVENT_UNIT, busy, from, from + cycles);
    count(warp, busy, cycles);
}

static void on_count(const struct sm *sm, const struct sm_event *event) {
    const struct queued_access *access = event->access;
    gpux_event counted = {.sm = sm->id, .instruction = event->pc};
    if (access) {
        counted.block = access->block;
        counted.partition = access->partition->id;
        counted.warp = (uint32_t)(access->warp - access->warp->block->warps);
    }
    emit_count(event->counters->observers, &counted, event->counter, event->amount);
}

static void callback(struct sm *sm, const struct sm_event *event) {
    const struct warp *warp = event->warp;
    uint64_t cycle = event->cycle;
    if (event->kind == ON_COUNT) {
        on_count(sm, event);
        return;
    }
    if (event->kind == ON_OPERANDS) {
        on_operands(warp, cycle, event->amount);
        return;
    }
    locate(sm, warp, event->kind & (ON_ISSUE | ON_THROTTLE));
    switch (event->kind) {
    case ON_ISSUE: on_issue(sm, warp, cycle); break;
    case ON_THROTTLE: on_ready_wait(sm, warp, cycle); break;
    case ON_GATE: follow_ready_warps(sm, warp->partition, cycle); break;
    case ON_STALL:
        emit(warp, GPUX_EVENT_STATE, event->counter, cycle, warp->accounted_until);
        count(warp, event->counter, warp->accounted_until - cycle);
        break;
    default: /* ON_WARP_END */
        emit(warp, GPUX_EVENT_WARP, COUNT_WARP_CYCLES, warp->started, cycle);
        if (warp->block->warps_left == 1)
            emit(warp, GPUX_EVENT_BLOCK, COUNT_SM_CYCLES, warp->block->started, cycle);
    }
}

static unsigned kinds(const struct sm *sm, const struct counters *counters) {
    unsigned wanted = observers_kinds(counters->observers, sm->id);
    return (wanted ? ON_ISSUE | ON_OPERANDS | ON_WARP_END : 0) |
           (wanted & (GPUX_EVENT_STATE | GPUX_EVENT_COUNT) ? ON_STALL | ON_THROTTLE : 0) |
           (wanted & GPUX_EVENT_STATE ? ON_GATE : 0) | (wanted & GPUX_EVENT_COUNT ? ON_COUNT : 0);
}

const struct sm_observer launch_observer = {kinds, callback};
