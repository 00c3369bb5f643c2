/* A slice of L2 or L3. It serves its requests in order of arrival. */
#include "base/observers.h"
#include "memory/cache_level.h"

/* NULL when it is in the next level. */
static ALWAYS_INLINE struct slice *home_of(struct slice *slice, const struct request *request) {
    const struct cache_level *level = slice->level;
    if (level->domains.count == 1 || (level->is_private && request->kind != REQUEST_ATOMIC))
        return slice;
    if (level->is_private && !level->is_last)
        return NULL;
    return level_slice(level, home_domain(level, request->address), request->address);
}

static uint64_t *counts_of(const struct slice *slice, const struct request *request) {
    return &request->origin.counters->count[slice->level->first_counter];
}

/* One of its own requests, to the line's home or else to the next level. */
static void send(struct slice *slice, struct request *request, uint64_t now) {
    struct slice *home = home_of(slice, request);
    if (home && home != slice) {
        request->origin.counters->count[COUNT_L2_REMOTE] +=
            cache_sectors(&slice->cache, request->words);
        request->requester = &slice->from_home;
        slice_accept(home, request, now);
        return;
    }
    if (slice->level->is_last)
        request->words = cache_whole_sectors(&slice->cache, request->words);
    request->requester = &slice->from_below;
    component_forward(&slice->level->component, request, now, 0);
}

void slice_write_back(struct slice *slice, struct eviction eviction, const struct request *cause,
                      uint64_t now) {
    if (!eviction.words)
        return;
    struct cache_level *level = slice->level;
    counts_of(slice, cause)[CACHE_WRITTEN] += cache_sectors(&slice->cache, eviction.words);
    slice->writes_out++;
    struct request *write = component_request(&level->component, REQUEST_WRITE_BACK,
                                              eviction.address, eviction.words, cause);
    if (!eviction.incomplete || !level->config->reads_partial_sectors) {
        send(slice, write, now);
        return;
    }
    counts_of(slice, cause)[CACHE_FETCHED] += cache_sectors(&slice->cache, eviction.incomplete);
    struct request *read = component_request(&level->component, REQUEST_READ, eviction.address,
                                             eviction.incomplete, cause);
    read->mshr = NULL;
    read->waiting_write = write;
    send(slice, read, now);
}

static bool is_update(const struct request *request) {
    return request->kind == REQUEST_ATOMIC && request->update;
}

/* In FINE_PARTS of L2's cycles, for each lane on an atomic's busiest word. */
static uint64_t word_interval(const gpux_arch *arch, const struct request *atomic) {
    return (uint64_t)(atomic->update >= UPDATE_FLOAT ? arch->atomics.float_interval
                                                     : arch->atomics.word_interval);
}

/* An atomic is answered once its lanes have had their turns. */
static void reply_with_data(struct slice *slice, struct request *request, uint64_t now) {
    const gpux_arch *arch = slice->level->arch;
    uint64_t delay = 0;
    if (is_update(request)) {
        struct line line = level_line(slice->level, request->address);
        slice_write_back(slice, cache_write(&slice->cache, line, request->words, NULL), request,
                         now);
        if (request->conflicts > 1)
            delay = scale((request->conflicts - 1U) * word_interval(arch, request),
                          (uint64_t)arch->clock, (uint64_t)arch_l2_clock(arch) * FINE_PARTS);
    }
    port_send_after(request->requester, request, now, delay,
                    slice->level->component.memory->events);
}

static bool serve_read(struct slice *slice, struct request *request, uint64_t now) {
    /* Were copies to compete for MSHRs, two domains could each wait for the other. */
    unsigned flags = home_of(slice, request) == slice ? 0 : READ_UNLIMITED;
    struct line line = level_line(slice->level, request->address);
    struct lookup lookup =
        cache_read(&slice->cache, line, request->words, flags, counts_of(slice, request), NULL);
    if (lookup.is_blocked)
        return false;
    queue_pop(&slice->waiting);
    request_perform(request);
    if (is_update(request) && slice->level->domains.count > 1)
        snoop_stale(slice, request, slice);
    if (!lookup.mshr) {
        reply_with_data(slice, request, now);
        return true;
    }
    cache_wait(&lookup, request);
    if (lookup.fetch) {
        struct request *fetch = component_request(&slice->level->component, REQUEST_READ,
                                                  line.address, lookup.fetch, request);
        fetch->mshr = lookup.mshr;
        if (slice->level->is_private)
            snoop_dirty(slice, fetch, now);
        send(slice, fetch, now);
    }
    return true;
}

/* The writer's own domain keeps its copy. */
static void serve_write(struct slice *slice, struct request *request, uint64_t now) {
    const struct cache_level *level = slice->level;
    struct line line = level_line(level, request->address);
    queue_pop(&slice->waiting);
    if (level->domains.count > 1)
        snoop_stale(slice, request,
                    level->is_private ? slice : level_slice(level, request->domain, line.address));
    slice_write_back(slice,
                     cache_write(&slice->cache, line, request->words, counts_of(slice, request)),
                     request, now);
    port_send(request->requester, request, now);
}

/* An atomic on its way from a private L2 to the level that all share. */
static void leave_private(struct slice *slice, const struct request *atomic, uint64_t now) {
    struct line line = level_line(slice->level, atomic->address);
    slice_write_back(slice, cache_clean(&slice->cache, line), atomic, now);
    snoop_dirty(slice, atomic, now);
    if (atomic->update)
        snoop_stale(slice, atomic, NULL);
}

static void pass_on(struct slice *slice, struct request *request, uint64_t now) {
    uint64_t *counts = counts_of(slice, request);
    uint64_t sectors = cache_sectors(&slice->cache, request->words);
    counts[CACHE_SECTORS] += sectors;
    counts[CACHE_MISSES] += sectors;
    queue_pop(&slice->waiting);
    if (!home_of(slice, request))
        leave_private(slice, request, now);
    else if (request->kind == REQUEST_WRITE)
        slice_write_back(slice,
                         cache_write_through(&slice->cache,
                                             level_line(slice->level, request->address),
                                             request->words),
                         request, now);
    send(slice, component_relay(&slice->level->component, request), now);
}

/* Serves the oldest request, unless it has to wait for an MSHR. */
static bool serve(struct slice *slice, struct request *request, bool is_passing, uint64_t now) {
    uint64_t *counts = counts_of(slice, request);
    if (request->kind == REQUEST_WRITE || is_passing)
        request->packet_bytes = 0;
    if (is_passing)
        pass_on(slice, request, now);
    else if (request->kind == REQUEST_WRITE || request->kind == REQUEST_WRITE_BACK)
        serve_write(slice, request, now);
    else if (!serve_read(slice, request, now))
        return false;
    counts[CACHE_REQUESTS]++;
    return true;
}

/* Of the slice's bandwidth. An atomic may take longer than its bytes. Its first lane waits for an
 * earlier sum only if the slice has just served that line. */
static uint64_t bytes_used(const struct slice *slice, const struct request *request,
                           bool is_passing) {
    const struct cache_level *level = slice->level;
    uint64_t sectors = cache_sectors(&slice->cache, request->words);
    uint64_t bytes = (sectors * slice->cache.sector_words * WORD + level->access_size - 1) &
                     -(uint64_t)level->access_size;
    if (request->kind != REQUEST_ATOMIC || is_passing)
        return bytes;
    const gpux_arch *arch = level->arch;
    uint64_t interval = word_interval(arch, request);
    uint64_t first =
        slice->last_line == request->address + 1 ? interval : (uint64_t)arch->atomics.word_interval;
    uint64_t parts = max_u64(first + (request->conflicts - 1U) * interval,
                             (sectors << (request->update == UPDATE_DOUBLE)) *
                                 (uint64_t)arch->atomics.sector_interval);
    return max_u64(bytes, parts * level->bytes_a_cycle / FINE_PARTS);
}

static void wake_at(struct slice *slice, uint64_t time) {
    if (slice->is_scheduled || !slice->waiting.head)
        return;
    slice->is_scheduled = true;
    slice->event.time = max_u64(time, slice->bandwidth.free_at);
    wheel_add(slice->level->component.memory->events, &slice->event);
}

/* When it stops for want of an MSHR or a write buffer, the next reply wakes it. */
static void work(struct event *event) {
    struct slice *slice = (struct slice *)event;
    uint64_t now = event->time;
    bool is_blocked = false;
    while (slice->waiting.head && slice->bandwidth.free_at <= now) {
        struct request *request = (struct request *)slice->waiting.head;
        struct counters *counters = request->origin.counters;
        bool is_passing = request->kind != REQUEST_READ && home_of(slice, request) != slice;
        uint64_t bytes = bytes_used(slice, request, is_passing);
        uint64_t line = request->address + 1;
        is_blocked = slice->writes_out >= slice->level->config->write_buffers ||
                     !serve(slice, request, is_passing, now);
        if (is_blocked)
            break;
        slice->last_line = line;
        bandwidth_reserve(&slice->bandwidth, now, bytes);
        counters_active_until(counters, slice->bandwidth.free_at + 1);
        counters_add_bytes(counters, slice->level->busy_counter, bytes, now,
                           slice->bandwidth.free_at);
    }
    slice->is_scheduled = false;
    if (!is_blocked)
        wake_at(slice, now);
}

static void enqueue(void *owner, struct request *request, uint64_t now) {
    struct slice *slice = owner;
    bool was_idle = !slice->waiting.head;
    cache_host_prefetch(&slice->cache, level_line(slice->level, request->address));
    queue_push(&slice->waiting, &request->event);
    if (was_idle)
        wake_at(slice, now);
}

/* No packet overtakes one that waits to enter in the same cycle, or atomics would swap places. */
void slice_accept(struct slice *slice, struct request *request, uint64_t now) {
    bool is_limited = request->packet_bytes && slice->inlet.cycles_a_byte;
    uint64_t enters =
        is_limited ? bandwidth_reserve(&slice->inlet, now, request->packet_bytes) : now;
    if (!is_limited || (enters == now && !slice->entering)) {
        enqueue(slice, request, now);
        return;
    }
    slice->entering++;
    port_send_at(&slice->from_inlet, request, enters, slice->level->component.memory->events);
}

static void enter(void *owner, struct request *request, uint64_t now) {
    ((struct slice *)owner)->entering--;
    enqueue(owner, request, now);
}

static void take_reply(void *owner, struct request *reply, uint64_t now) {
    struct slice *slice = owner;
    bool frees_credit = !reply->parent;
    if (reply->kind == REQUEST_READ && !reply->mshr) {
        send(slice, reply->waiting_write, now);
    } else if (reply->kind == REQUEST_READ) {
        struct queue served = {0};
        slice_write_back(slice, cache_fill(&slice->cache, reply->mshr, reply->words, &served),
                         reply, now);
        while (served.head)
            reply_with_data(slice, queue_pop(&served), now);
    } else {
        slice->writes_out -= frees_credit;
    }
    component_release(&slice->level->component, reply, now, 0);
    if (frees_credit)
        wake_at(slice, now);
}

void slice_init(struct slice *slice, struct cache_level *level, uint64_t below_latency) {
    struct wheel *events = level->component.memory->events;
    slice->event.fire = work;
    slice->level = level;
    slice->from_inlet = (struct port){enter, slice, 0, NULL};
    slice->from_below = (struct port){take_reply, slice, below_latency, events};
    slice->from_home =
        (struct port){take_reply, slice, (uint64_t)level->config->remote_latency, events};
}
