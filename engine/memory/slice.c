/* A slice of a shared, write-back cache level. It serves its requests in order of arrival.
 *
 * With several domains, a line has a home in one. The others keep copies for reading, and pass
 * writes, atomics and misses on to the home. Private domains are each the home of whatever they
 * are asked to read or write, and leave atomics to the next level, if there is one. */
#include "base/observers.h"
#include "memory/memory.h"

enum { HOME_BYTES = 4096 };

static uint64_t line_of(const struct level *level, uint64_t address) {
    return address >> level->line_shift;
}

struct slice *level_slice(const struct level *level, uint32_t domain, uint64_t address) {
    struct interleave slices = level->slices_of_domain;
    return &level
                ->slices[domain * slices.count + interleave(slices, line_of(level, address)).place];
}

static struct slice *home_by_address(const struct level *level, uint64_t address) {
    return level_slice(level, (uint32_t)interleave(level->domains, address / HOME_BYTES).place,
                       address);
}

/* NULL when it is in the next level. */
static ALWAYS_INLINE struct slice *home_of(struct slice *slice, const struct packet *packet) {
    const struct level *level = slice->level;
    if (level->domains.count == 1 || (level->is_private && packet->kind != PACKET_ATOMIC))
        return slice;
    return level->is_private && level->next ? NULL : home_by_address(level, packet->address);
}

static uint64_t *counts_of(const struct slice *slice, const struct packet *packet) {
    return &packet->counters->count[slice->level->counts];
}

static void take_reply(struct event *event);

static void send(struct slice *slice, struct packet *packet, uint64_t now) {
    const struct level *level = slice->level;
    struct slice *home = home_of(slice, packet);
    packet->sender = slice;
    packet->event.fire = take_reply;
    if (home && home != slice) {
        packet->counters->count[COUNT_L2_REMOTE] += cache_sectors(&slice->cache, packet->words);
        slice_accept(home, packet, now);
    } else if (level->next) {
        slice_accept(level_slice(level->next, 0, packet->address), packet, now);
    } else {
        packet->words = cache_whole_sectors(&slice->cache, packet->words);
        dram_request(&level->memory->dram, packet, now);
    }
}

static struct packet *new_packet(const struct slice *slice, enum packet_kind kind, uint64_t address,
                                 uint64_t words, struct counters *counters) {
    struct packet *packet = pool_take(&slice->level->memory->packets);
    packet->kind = (uint8_t)kind;
    packet->address = address;
    packet->words = words;
    packet->counters = counters;
    counters->packets_out++;
    return packet;
}

void slice_write_back(struct slice *slice, struct eviction eviction, struct counters *counters,
                      uint64_t now) {
    if (!eviction.words)
        return;
    struct packet *packet =
        new_packet(slice, PACKET_WRITE_BACK, eviction.address, eviction.words, counters);
    counts_of(slice, packet)[CACHE_WRITTEN] += cache_sectors(&slice->cache, eviction.words);
    slice->writes_out++;
    send(slice, packet, now);
}

static void reply(struct slice *slice, struct packet *packet, uint64_t now) {
    const struct level *level = slice->level;
    uint64_t arrival = now + (uint64_t)level->config->added_latency;
    if (!packet->sender && packet->then) {
        packet->then(packet, now);
        return;
    }
    if (!packet->sender) {
        uint64_t words = packet->kind == PACKET_WRITE ? 0 : count_bits(packet->words);
        crossbar_reply(level->memory, packet, words * WORD, arrival);
        return;
    }
    if (packet->sender->level == level)
        arrival = now + (uint64_t)level->config->remote_latency;
    packet->event.time = arrival;
    wheel_add(level->memory->events, &packet->event);
}

static void reply_with_data(struct slice *slice, struct packet *packet, uint64_t now) {
    if (packet->kind == PACKET_ATOMIC && packet->updates) {
        struct line line = level_line(slice->level, packet->address);
        slice_write_back(slice, cache_write(&slice->cache, line, packet->words, NULL),
                         packet->counters, now);
    }
    reply(slice, packet, now);
}

static bool serve_read(struct slice *slice, struct packet *packet, uint64_t now) {
    /* Were copies to compete for miss registers, two domains could each wait for the other. */
    unsigned flags = home_of(slice, packet) == slice ? 0 : READ_UNLIMITED;
    struct line line = level_line(slice->level, packet->address);
    struct lookup lookup =
        cache_read(&slice->cache, line, packet->words, flags, counts_of(slice, packet));
    if (lookup.is_blocked)
        return false;
    queue_pop(&slice->waiting);
    if (packet->kind == PACKET_ATOMIC) {
        slice->level->memory->perform(packet);
        if (slice->level->is_private && packet->updates)
            snoop_stale(slice, packet, slice);
    }
    if (!lookup.miss) {
        reply_with_data(slice, packet, now);
        return true;
    }
    cache_wait(&lookup, packet);
    if (lookup.fetch) {
        struct packet *fetch =
            new_packet(slice, PACKET_READ, line.address, lookup.fetch, packet->counters);
        fetch->owner = lookup.miss;
        if (slice->level->is_private)
            snoop_dirty(slice, fetch, now);
        send(slice, fetch, now);
    }
    return true;
}

/* An atomic on its way from a private L2 to the level that all share. */
static void leave_private(struct slice *slice, const struct packet *atomic, uint64_t now) {
    struct line line = level_line(slice->level, atomic->address);
    slice_write_back(slice, cache_clean(&slice->cache, line), atomic->counters, now);
    snoop_dirty(slice, atomic, now);
    if (atomic->updates)
        snoop_stale(slice, atomic, NULL);
}

/* Serves the oldest request, unless it has to wait for a miss register. */
static bool serve(struct slice *slice, struct packet *packet, uint64_t now) {
    uint64_t *counts = counts_of(slice, packet);
    if (packet->kind != PACKET_READ && home_of(slice, packet) != slice) {
        uint64_t sectors = cache_sectors(&slice->cache, packet->words);
        counts[CACHE_SECTORS] += sectors;
        counts[CACHE_MISSES] += sectors;
        if (!home_of(slice, packet))
            leave_private(slice, packet, now);
        send(slice, queue_pop(&slice->waiting), now);
    } else if (packet->kind == PACKET_WRITE || packet->kind == PACKET_WRITE_BACK) {
        struct line line = level_line(slice->level, packet->address);
        queue_pop(&slice->waiting);
        if (slice->level->is_private)
            snoop_stale(slice, packet, slice);
        slice_write_back(slice, cache_write(&slice->cache, line, packet->words, counts),
                         packet->counters, now);
        reply(slice, packet, now);
    } else if (!serve_read(slice, packet, now)) {
        return false;
    }
    counts[CACHE_REQUESTS]++;
    return true;
}

static uint64_t port_bytes(const struct slice *slice, const struct packet *packet) {
    uint64_t bytes = cache_sectors(&slice->cache, packet->words) * slice->cache.sector_words * WORD;
    if (packet->kind != PACKET_ATOMIC)
        return bytes;
    return max_u64(bytes, (uint64_t)packet->turns * slice->level->bytes_a_cycle);
}

static void wake_at(struct slice *slice, uint64_t time) {
    if (slice->is_scheduled || !slice->waiting.head)
        return;
    slice->is_scheduled = true;
    slice->event.time = max_u64(time, slice->port.free_at);
    wheel_add(slice->level->memory->events, &slice->event);
}

/* When it stops for want of a miss register or a write buffer, the next reply wakes it. */
static void work(struct event *event) {
    struct slice *slice = (struct slice *)event;
    uint64_t now = event->time;
    bool is_blocked = false;
    while (slice->waiting.head && slice->port.free_at <= now) {
        struct packet *packet = (struct packet *)slice->waiting.head;
        struct counters *counters = packet->counters;
        uint64_t bytes = port_bytes(slice, packet);
        is_blocked =
            slice->writes_out >= slice->level->config->write_buffers || !serve(slice, packet, now);
        if (is_blocked)
            break;
        bandwidth_reserve(&slice->port, now, bytes);
        counters_active_until(counters, slice->port.free_at + 1);
        counters_add_bytes(counters, slice->level->busy_counter, bytes, now, slice->port.free_at);
    }
    slice->is_scheduled = false;
    if (!is_blocked)
        wake_at(slice, now);
}

void slice_accept(struct slice *slice, struct packet *packet, uint64_t now) {
    bool was_idle = !slice->waiting.head;
    cache_expect(&slice->cache, level_line(slice->level, packet->address));
    queue_push(&slice->waiting, &packet->event);
    if (was_idle)
        wake_at(slice, now);
}

void level_warm(const struct level *level, uint32_t domain, uint64_t address, uint64_t words,
                bool is_write) {
    struct slice *own = level_slice(level, domain, address);
    struct slice *home = level->is_private ? own : home_by_address(level, address);
    struct line line = level_line(level, address);
    struct eviction evictions[2] = {0};
    bool is_served = is_write;
    if (!is_write && own != home)
        evictions[0] = cache_warm(&own->cache, line, words, &is_served);
    if (is_write)
        evictions[1] = cache_write(&home->cache, line, words, NULL);
    else if (!is_served)
        evictions[1] = cache_warm(&home->cache, line, words, &is_served);
    const struct level *last = level->next;
    if (last && !is_served)
        cache_warm(&level_slice(last, 0, address)->cache, level_line(last, address), words,
                   &is_served);
    for (const struct eviction *e = evictions; last && e < evictions + 2; e++)
        if (e->words)
            cache_write(&level_slice(last, 0, e->address)->cache, level_line(last, e->address),
                        e->words, NULL);
}

void memory_visit(struct memory *memory, struct packet *packet, uint64_t now) {
    packet->sender = NULL;
    slice_accept(home_by_address(memory->levels, packet->address), packet, now);
}

static void take_reply(struct event *event) {
    struct packet *packet = (struct packet *)event;
    struct slice *slice = packet->sender;
    uint64_t now = event->time;
    if (packet->kind == PACKET_WRITE || packet->kind == PACKET_ATOMIC) {
        packet->sender = NULL; /* it only passed through, on the way from its SM to its home */
        reply(slice, packet, now);
        return;
    }
    if (packet->kind == PACKET_READ) {
        struct queue served = {0};
        slice_write_back(slice, cache_fill(&slice->cache, packet->owner, packet->words, &served),
                         packet->counters, now);
        while (served.head)
            reply_with_data(slice, queue_pop(&served), now);
    } else {
        slice->writes_out--;
    }
    counters_active_until(packet->counters, now);
    packet->counters->packets_out--;
    pool_return(&slice->level->memory->packets, packet);
    wake_at(slice, now);
}

void level_init(struct level *level, const gpux_arch *arch, struct arena *arena) {
    const struct cache_config *config = level->config;
    uint64_t count = (uint64_t)config->slices, cycles = count * (uint64_t)arch->clock;
    level->domains = interleave_over((uint64_t)config->domains);
    level->slices_of_domain = interleave_over(count / level->domains.count);
    level->line_shift = lowest_bit((uint64_t)config->line);
    level->bytes_a_cycle =
        (uint32_t)min_u64(divide_up((uint64_t)config->bandwidth, cycles), 1 << 24);
    level->slices = NEW(arena, struct slice, count);
    for (uint64_t i = 0; i < count; i++) {
        struct slice *slice = &level->slices[i];
        slice->event.fire = work;
        slice->level = level;
        slice->port = bandwidth_of((uint64_t)config->bandwidth, cycles);
        cache_init(&slice->cache, config, (uint64_t)config->size / count, arena,
                   &level->memory->misses);
    }
}
