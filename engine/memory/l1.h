/* An SM's L1 data cache, with its TLB. Atomics go past it to L2, and `l1.stores` says what stores
 * do.
 *
 * A poll is a volatile load that cannot overtake an atomic of its warp. It takes effect as it
 * leaves the SM, and then travels as a read, which any domain of L2 can answer.
 *
 * It runs on its SM's clock. The load/store unit asks it directly, and keeps a request that it
 * cannot take yet. */
#pragma once

#include "memory/cache.h"
#include "memory/crossbar.h"
#include "memory/tlb.h"

/* A coalesced request: the part of one line that a warp instruction touches. */
struct coalesced {
    uint64_t address, words;
    uint64_t lanes;    /* only for an access that lists its addresses */
    uint8_t conflicts; /* only for one that serialises: the most lanes on one word */
};

/* A bit for each of a load's requests. */
struct l1_misses {
    uint64_t pending, reserved;
};

/* A warp instruction's coalesced requests, which L1 serves in order. */
struct l1_access {
    struct request_origin origin;
    struct completion *completion;   /* comes back with each reply */
    struct l1_misses *misses;        /* those of that completion */
    struct atomic_operation *atomic; /* as in a request */
    uint8_t kind;                    /* a request_kind */
    uint8_t update;
    bool is_local, is_poll;
    uint32_t count, served;
    uint32_t lane_bytes; /* of all its lanes' values */
    uint64_t bypassed;   /* a bit for each request that neither looks in L1 nor fills it */
    struct coalesced requests[MAX_LANES];
};

struct l1 {
    const gpux_arch *arch;
    struct link *link;
    struct pool *requests;
    uint32_t writes_out;
    uint32_t reserved_lines;
    uint32_t spare_bytes; /* of its width, for an access that starts in `spare_at` */
    uint64_t spare_at;
    struct cache cache;
    struct tlb tlb;
};

/* It needs `requests` and its cache's `mshr_pool` before it runs. */
void l1_init(struct l1 *l1, uint32_t sm, struct policy_set *policy_set, struct link *link,
             struct arena *arena);

/* From L1_MERGED on, a reply will follow. */
enum l1_outcome {
    L1_BLOCKED, /* until the next reply; nothing has changed */
    L1_HIT,
    L1_STORED, /* a local store */
    L1_MERGED, /* into an MSHR that has asked for all of its sectors already */
    L1_MISS,
    L1_WRITTEN_THROUGH
};

static inline struct line l1_line(const struct l1 *l1, uint64_t address) {
    return (struct line){address, address >> lowest_bit((uint64_t)l1->arch->l1.line)};
}

/* Serves the request at `access->served`. */
enum l1_outcome l1_serve(struct l1 *l1, const struct l1_access *access, uint64_t now);

/* A load reads its lines out in order, and each stays reserved until then. */
static inline void l1_read_out(struct l1 *l1, struct l1_misses *misses, uint64_t part) {
    misses->pending &= ~part;
    uint64_t freed = misses->reserved & ~misses->pending & (misses->pending - 1);
    misses->reserved &= ~freed;
    l1->reserved_lines -= count_bits(freed);
}

/* What an acquire does. A cache that may hold the only copy of local data stays as it is. Gives
 * whether it was emptied. */
bool l1_invalidate(struct l1 *l1);

struct l1_time {
    uint32_t cycles;     /* for which L1 is held */
    uint32_t wavefronts; /* those in which data moves */
};

/* l1_banks.c. For the requests from `first` that were just served. */
struct l1_time l1_occupy(struct l1 *l1, const struct l1_access *access, uint32_t first,
                         uint64_t now);

void l1_prefetch(struct l1 *l1, uint64_t address, struct request_origin origin, uint64_t now);

struct l1_reply {
    struct queue completed; /* requests with a completion; each goes back to the pool */
    uint64_t ready_at;

    /* Only of a fill. What it causes belongs to a request that waits for it, if there is one. */
    bool is_fill;
    struct line line;
    struct request_origin cause;
    const struct completion *waiter;
    uint64_t sectors_written_back;
};

/* Takes the first reply on its link. */
void l1_take_reply(struct l1 *l1, struct l1_reply *reply, uint64_t now);

/* Has the host prefetch what the replies before `end` will touch. Gives some of their completions,
 * for the caller to follow further. */
enum { MOST_PREFETCHED = 96 };
size_t l1_host_prefetch(const struct l1 *l1, uint64_t end, const struct completion **completions);
