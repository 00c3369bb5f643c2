/* A launch's mean rates are far below their peaks, so this checks every cycle. */
#include "laws.h"

#include <stdlib.h>
#include <string.h>

static struct {
    gpux_event *events;
    size_t count, capacity;
    uint64_t sums[MAX_COUNTERS], state_cycles[MAX_COUNTERS];
} heard;

static void hear(void *context, const gpux_event *event) {
    (void)context;
    if (event->kind & (GPUX_EVENT_COUNT | GPUX_EVENT_BYTES))
        heard.sums[event->counter] += event->amount;
    if (event->kind & (GPUX_EVENT_STATE | GPUX_EVENT_WARP))
        heard.state_cycles[event->counter] += event->to - event->from;
    if (event->kind & (GPUX_EVENT_COUNT | GPUX_EVENT_STATE))
        return;
    if (heard.count == heard.capacity) {
        heard.capacity = 2 * heard.capacity + 4096;
        gpux_event *larger = realloc(heard.events, heard.capacity * sizeof *event);
        assert_non_null(larger);
        heard.events = larger;
    }
    heard.events[heard.count++] = *event;
}

const gpux_observer *peak_observer(void) {
    static const gpux_observer observer = {.kinds = ~0U, .notify = hear};
    heard.count = 0;
    memset(heard.sums, 0, sizeof heard.sums);
    memset(heard.state_cycles, 0, sizeof heard.state_cycles);
    return &observer;
}

static const char *name_of(size_t counter) {
    return gpux_counter_at(counter)->name;
}

static bool starts_with(const char *name, const char *start) {
    return strncmp(name, start, strlen(start)) == 0;
}

static void assert_events_add_up(const struct outcome *o) {
    for (size_t i = 0; gpux_counter_at(i); i++) {
        bool is_state = starts_with(name_of(i), "states.");
        bool is_told = is_state || starts_with(name_of(i), "units.") || heard.sums[i];
        bool has_stretches = is_state || strcmp(name_of(i), "warp_cycles") == 0;
        if ((is_told && heard.sums[i] != o->counters[i]) ||
            (has_stretches && heard.state_cycles[i] != o->counters[i]))
            fail_msg("the events of %s do not add up to its %.0f", name_of(i),
                     (double)o->counters[i]);
    }
}

/* The unit's name, out of "units.NAME.busy_cycles". */
static const char *unit_of(uint32_t counter) {
    const char *name = name_of(counter) + strlen("units.");
    return text("%.*s", (int)strcspn(name, "."), name);
}

/* Events that compete for the same thing get the same number, in `block`. */
static void number_resources(const gpux_arch *arch) {
    int8_t is_per_sm[MAX_COUNTERS] = {0}; /* plus one */
    for (gpux_event *e = heard.events; e < heard.events + heard.count; e++) {
        if (e->kind == GPUX_EVENT_UNIT && !is_per_sm[e->counter])
            is_per_sm[e->counter] = (int8_t)(1 + serves_whole_sm(arch, unit_of(e->counter)));
        bool is_of_partition = e->kind == GPUX_EVENT_ISSUE ||
                               (e->kind == GPUX_EVENT_UNIT && is_per_sm[e->counter] == 1);
        if (e->kind == GPUX_EVENT_BYTES && starts_with(name_of(e->counter), "dram.") &&
            setting(arch, "dram.write_batch") == 1)
            e->counter = (uint32_t)counter_index("dram.read_bytes"); /* they share the buses */
        e->block = (uint64_t)e->counter << 32 | (e->kind == GPUX_EVENT_BYTES ? 0 : e->sm << 8) |
                   (is_of_partition ? e->partition : 0);
    }
}

static int by_resource_and_start(const void *first, const void *second) {
    const gpux_event *a = first, *b = second;
    if (a->block != b->block)
        return a->block < b->block ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

static uint64_t most_at_once(const gpux_arch *arch, const struct outcome *o, const gpux_event *e) {
    switch (e->kind) {
    case GPUX_EVENT_BLOCK: return o->info.occupancy.blocks_per_sm;
    case GPUX_EVENT_WARP: return o->info.occupancy.warps_per_sm;
    case GPUX_EVENT_ISSUE: return setting(arch, "sm.issue_width");
    default: return pipes_of(arch, unit_of(e->counter));
    }
}

static void assert_few_at_once(const gpux_event *first, const gpux_event *end, uint64_t most) {
    static uint64_t ends[4096]; /* of those under way */
    size_t count = 0;
    for (const gpux_event *e = first; e < end; e++) {
        for (size_t i = count; i-- > 0;)
            if (ends[i] <= e->from)
                ends[i] = ends[--count];
        if (count == most)
            fail_msg("%s: more than %zu at once on SM %u in cycle %.0f", name_of(e->counter), count,
                     e->sm, (double)e->from);
        ends[count++] = e->to;
    }
}

/* Even if all of the level's ports worked as one, they would need until `done`. An event's last
 * cycle may be one that it only began. */
static void assert_bandwidth(const gpux_arch *arch, const gpux_event *first,
                             const gpux_event *end) {
    const char *name = name_of(first->counter);
    uint64_t bandwidth = setting(arch, text("%.*s.bandwidth", (int)strcspn(name, "."), name));
    double a_byte = (double)setting(arch, "clock") / (double)bandwidth, done = 0, latest = 0;
    for (const gpux_event *e = first; e < end; e++) {
        done = (done > (double)e->from ? done : (double)e->from) + (double)e->amount * a_byte;
        latest = latest > (double)e->to ? latest : (double)e->to;
        if (done > (latest + 1) * (1 + 1e-12))
            fail_msg("%s: what has moved by cycle %.0f takes until %.1f", name, latest, done);
    }
}

void assert_peaks(const gpux_arch *arch, const struct outcome *o) {
    assert_events_add_up(o);
    number_resources(arch);
    qsort(heard.events, heard.count, sizeof *heard.events, by_resource_and_start);
    const gpux_event *last = heard.events + heard.count;
    uint64_t cycles = counter(o, "cycles");
    for (const gpux_event *first = heard.events, *end; first < last; first = end) {
        for (end = first; end < last && end->block == first->block; end++)
            assert_law(end->to, <=, cycles);
        if (first->kind == GPUX_EVENT_BYTES)
            assert_bandwidth(arch, first, end);
        else
            assert_few_at_once(first, end, most_at_once(arch, o, first));
    }
}
