/* Everything behind the SMs: the crossbar, a list of shared cache levels, and DRAM.
 *
 * A level's whole round trip is charged on the way back. No sender can tell the difference, and
 * it lets the SMs run a full round trip ahead of the memory. */
#pragma once

#include "memory/cache.h"
#include "memory/dram.h"
#include "memory/event_queue.h"
#include "memory/fabric.h"

/* One SM's connection to the crossbar. Both queues are in time order. */
struct link {
    _Alignas(HOST_LINE) struct queue requests; /* neighbours may run on different host threads */
    struct queue replies;
    struct bandwidth out, in;
    struct bandwidth shared; /* the way into its shared memory, for its clusters */
    uint32_t domain;

    /* The latest replies again, so that the host can fetch them all at once. */
    uint8_t replies_sent, replies_taken;
    const struct packet *latest_replies[UINT8_MAX + 1];
};

struct slice {
    struct event event;
    struct level *level;
    struct cache cache;
    struct bandwidth port;
    struct queue waiting;
    uint32_t writes_out;
    bool is_scheduled;
};

struct level {
    struct memory *memory;
    struct level *next; /* NULL before DRAM */
    const struct cache_config *config;
    struct slice *slices;
    struct interleave domains, slices_of_domain;
    bool is_private; /* its domains have no homes for plain reads and writes */
    uint32_t line_shift;
    uint32_t bytes_a_cycle; /* of a slice, rounded up */
    enum counter counts, busy_counter;
};

struct memory {
    struct link *links;
    struct level levels[2];
    struct dram dram;
    struct pool packets, misses;
    uint32_t sms, link_width, remote_latency;

    /* Called as an atomic takes its turn at its home slice. */
    void (*perform)(const struct packet *atomic);

    struct wheel *events;
    struct fabric *fabric;
    uint32_t gpu; /* its number in the system */
};

void memory_init(struct memory *memory, const gpux_arch *arch, struct fabric *fabric, uint32_t gpu,
                 struct arena *arena, void (*perform)(const struct packet *));

/* The fewest cycles from a request to its reply. */
static inline uint64_t memory_round_trip(const struct memory *memory) {
    return (uint64_t)memory->levels[0].config->added_latency;
}

/* crossbar.c. A request's words are whole sectors when it reads; `bytes` is what it carries. */
void crossbar_request(struct memory *memory, struct packet *packet, uint64_t bytes, uint64_t now);
void crossbar_reply(struct memory *memory, struct packet *packet, uint64_t bytes,
                    uint64_t earliest);

/* remote.c: the event of an SM's request for shared memory in its cluster. */
void remote_request(struct event *event);

/* peer.c: the event of an SM's request for the memory of another GPU, or of the host. */
void peer_request(struct event *event);

/* coherence.c: private L2s. `slice` is about to fetch the line, or to pass on an atomic. */
void snoop_dirty(struct slice *slice, const struct packet *packet, uint64_t now);

/* The packet's words are changing, so every copy but that of `keeper`, which may be NULL, goes. */
void snoop_stale(struct slice *slice, const struct packet *packet, const struct slice *keeper);

/* slice.c */
void level_init(struct level *level, const gpux_arch *arch, struct arena *arena);
struct slice *level_slice(const struct level *level, uint32_t domain, uint64_t address);
void slice_accept(struct slice *slice, struct packet *packet, uint64_t now);
void slice_write_back(struct slice *slice, struct eviction eviction, struct counters *counters,
                      uint64_t now);

/* Functional warming: leaves the tags of this level and the next as an access from the domain
 * would, in no time. */
void level_warm(const struct level *level, uint32_t domain, uint64_t address, uint64_t words,
                bool is_write);

/* Takes a request from beyond the chip to its home in L2. `then` is called as L2 has served it,
 * before L2's own latency. */
void memory_visit(struct memory *memory, struct packet *packet, uint64_t now);

static inline struct line level_line(const struct level *level, uint64_t address) {
    uint64_t line = address >> level->line_shift;
    return (struct line){line << level->line_shift,
                         interleave(level->slices_of_domain, line).round};
}
