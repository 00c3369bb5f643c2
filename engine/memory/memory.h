/* Everything behind the SMs: the crossbar, a list of shared cache levels, and DRAM.
 *
 * A level's whole round trip is charged on the way back. No sender can tell the difference, and
 * it lets the SMs run a full round trip ahead of the memory. */
#pragma once

#include "memory/cache.h"
#include "memory/dram.h"

/* One SM's connection to the crossbar. Both queues are in time order. */
struct link {
    struct queue requests, replies;
    struct port out, in;
    uint32_t domain;
};

struct slice {
    struct event event;
    struct level *level;
    struct cache cache;
    struct port port;
    struct queue waiting;
    uint32_t writes_out;
    bool is_scheduled;
};

struct level {
    struct memory *memory;
    struct level *next; /* NULL before DRAM */
    const struct cache_config *config;
    struct slice *slices;
    struct spread domains, slices_of_domain;
    uint32_t line_shift;
    uint32_t bytes_a_cycle; /* of a slice, rounded up */
    enum counter counters, busy_counter;
};

struct memory {
    struct link *links;
    struct level levels[2];
    struct dram dram;
    struct pool packets, misses;
    uint32_t sms, link_width;

    /* Called as an atomic takes its turn at its home slice. */
    void (*perform)(const struct packet *atomic);

    struct wheel arrivals, events;
};

void memory_init(struct memory *memory, const gpux_arch *arch, struct arena *arena,
                 void (*perform)(const struct packet *));

/* The fewest cycles from a request to its reply. */
static inline uint64_t memory_round_trip(const struct memory *memory) {
    return (uint64_t)memory->levels[0].config->added_latency;
}

/* Runs the cycles [start, end), which the SMs have already run. */
void memory_run(struct memory *memory, uint64_t start, uint64_t end);

/* No cycle before the one returned, from `from` on, has anything to do. */
uint64_t memory_next(const struct memory *memory, uint64_t from);

/* crossbar.c. A request's words are whole sectors when it reads; `bytes` is what it carries. */
void crossbar_request(struct memory *memory, struct packet *packet, uint64_t bytes, uint64_t now);
void crossbar_reply(struct memory *memory, struct packet *packet, uint64_t bytes,
                    uint64_t earliest);

/* slice.c */
void level_init(struct level *level, const gpux_arch *arch, struct arena *arena);
struct slice *level_slice(const struct level *level, uint32_t domain, uint64_t address);
void slice_accept(struct slice *slice, struct packet *packet, uint64_t now);
