/* L2 or L3: a shared, write-back cache whose lines are interleaved over slices.
 *
 * With several domains, a line has a home in one. The others keep copies of what they read and
 * write, and pass writes, atomics and misses on to the home. Private domains are each the home of
 * whatever they are asked to read or write, and leave atomics to the next level, if there is one.
 */
#pragma once

#include "memory/cache.h"
#include "memory/memory.h"

struct slice {
    struct event event; /* its next turn to serve */
    struct cache_level *level;
    struct cache cache;
    struct bandwidth bandwidth;
    struct bandwidth inlet; /* from the crossbar; all zeros for no limit */
    uint64_t last_line;     /* that it served: its address plus one */
    struct queue waiting;
    uint32_t writes_out;
    uint32_t entering; /* the packets that wait for the inlet */
    bool is_scheduled;
    struct port from_inlet, from_below, from_home;
};

struct cache_level {
    struct component component;
    const struct cache_config *config;
    struct slice *slices;
    struct interleave domains, slices_of_domain;
    bool is_private; /* its domains have no homes for plain reads and writes */
    bool is_last;    /* DRAM comes next */
    uint32_t line_shift;
    uint32_t run_shift;     /* for the consecutive lines in one slice */
    uint32_t bytes_a_cycle; /* of a slice in its own clock, rounded up */
    uint32_t access_size;
    const gpux_arch *arch;
    enum counter first_counter, busy_counter;
};

enum { HOME_BYTES = 4096 };

static inline uint32_t home_domain(const struct cache_level *level, uint64_t address) {
    return (uint32_t)interleave(level->domains, address / HOME_BYTES).place;
}

static inline struct slice *level_slice(const struct cache_level *level, uint32_t domain,
                                        uint64_t address) {
    struct interleave slices = level->slices_of_domain;
    return &level->slices[domain * slices.count +
                          interleave(slices, address >> level->line_shift >> level->run_shift)
                              .place];
}

static inline struct line level_line(const struct cache_level *level, uint64_t address) {
    uint64_t line = address >> level->line_shift;
    uint64_t run = interleave(level->slices_of_domain, line >> level->run_shift).round;
    return (struct line){line << level->line_shift,
                         run << level->run_shift | (line & low_bits(level->run_shift))};
}

/* slice.c. `below_latency` is the round trip that the next level adds. */
void slice_init(struct slice *slice, struct cache_level *level, uint64_t below_latency);
void slice_accept(struct slice *slice, struct request *request, uint64_t now);
void slice_write_back(struct slice *slice, struct eviction eviction, const struct request *cause,
                      uint64_t now);

/* coherence.c. The first is for private L2s: `slice` is about to fetch the line, or to pass on an
 * atomic. */
void snoop_dirty(struct slice *slice, const struct request *request, uint64_t now);

/* The request's words are changing, so every copy goes but that of `keeper`, which may be NULL, and
 * that of a home. */
void snoop_stale(struct slice *slice, const struct request *request, const struct slice *keeper);
