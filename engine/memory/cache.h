/* The tags and MSHRs of one sectored cache: an SM's L1, or a slice of a later level. It
 * holds no data and knows no time. */
#pragma once

#include "base/arena.h"
#include "memory/interleave.h"
#include "memory/request.h"
#include "policy/instance.h"

/* `number` counts only the lines that can come to this cache, so that every set gets its share. */
struct line {
    uint64_t address, number;
};

struct mshr {
    struct mshr *next;
    uint64_t *set; /* NULL when the line is not to be kept */
    struct line line;
    uint64_t words; /* on their way */
    struct queue waiters;
    bool is_limited;
};

struct cache {
    uint64_t *sets; /* each: tags, ranks, valid words, dirty words */
    struct interleave interleave;
    bool is_scattered;
    uint32_t ways;
    uint32_t sector_words;
    uint64_t sector_tops; /* the highest word of every sector */
    uint32_t fetch_words; /* 0 unless a miss fetches more than its sectors */
    bool allocates_on_miss;
    uint64_t tick;
    const gpux_policy *replacement;
    const struct cache_config *config;

    struct mshr **mshrs;
    uint32_t mshr_buckets, mshrs_left;
    struct pool *mshr_pool;
    struct policy_instance policy;
};

void cache_init(struct cache *cache, const struct cache_config *config, uint64_t bytes,
                struct arena *arena, struct pool *mshr_pool);

/* Gives it its replacement policy. */
void cache_set_policy(struct cache *cache, struct policy_set *policy_set, enum policy_slot slot,
                      uint32_t number, struct arena *arena);

/* Empties the cache and gives it a size no larger than its first. Misses stay on their way. */
void cache_reset(struct cache *cache, uint64_t bytes);

static inline void cache_invalidate(struct cache *cache) {
    cache_reset(cache, cache->interleave.count * cache->ways * (uint64_t)cache->config->line);
}

/* The bytes that a cache of this size really holds: whole sets. */
uint64_t cache_capacity(const struct cache_config *config, uint64_t bytes);

/* What the tags of all of a level's slices take of the host's memory, or those of one L1. */
uint64_t cache_tag_bytes(const struct cache_config *config);

/* The highest word of each sector that `words` touches. */
static inline uint64_t cache_touched_tops(const struct cache *cache, uint64_t words) {
    uint64_t lower = ~cache->sector_tops;
    return (((words & lower) + lower) | words) & cache->sector_tops;
}

static inline uint64_t cache_sectors(const struct cache *cache, uint64_t words) {
    return count_bits(cache_touched_tops(cache, words));
}

static inline uint64_t cache_whole_sectors(const struct cache *cache, uint64_t words) {
    return (cache_touched_tops(cache, words) >> (cache->sector_words - 1)) *
           low_bits(cache->sector_words);
}

enum {
    READ_PAST_CACHE = 1, /* neither look nor keep */
    READ_UNLIMITED = 2,  /* needs none of the cache's own MSHRs */
    READ_NO_NEW_LINE = 4 /* it is blocked if it needs an MSHR of its own */
};

/* What has to go to the next level; no words when nothing does. */
struct eviction {
    uint64_t address, words;
    uint64_t incomplete; /* the sectors of which it knows only some words */
};

struct lookup {
    bool is_blocked;   /* no MSHR or line is free; nothing was changed or counted */
    struct mshr *mshr; /* to wait in, or NULL for a hit */
    uint64_t absent;   /* the words to wait for */
    uint64_t fetch;    /* the words that the caller must request */
};

/* `counts` is the level's first counter. Only a cache that allocates on a miss sets `eviction`. */
struct lookup cache_read(struct cache *cache, struct line line, uint64_t words, unsigned flags,
                         uint64_t *counts, struct eviction *eviction);

static inline void cache_wait(const struct lookup *lookup, struct request *waiter) {
    waiter->awaited = lookup->absent;
    queue_push(&lookup->mshr->waiters, &waiter->event);
}

/* Like a read that wants all of the line, but no access: it neither counts nor touches the ranks.
 * It does nothing if the line is there or on its way. */
struct lookup cache_prefetch(struct cache *cache, struct line line);

/* Gives the line's place among all of the cache's, if it is there. */
bool cache_find(const struct cache *cache, struct line line, uint32_t *place);
uint64_t cache_address_of(const struct cache *cache, const uint64_t *rank);

/* That of the line in a place, from 0 to cache_places. An empty one has the highest address. */
uint64_t cache_address_at(const struct cache *cache, uint64_t place);

static inline uint64_t cache_places(const struct cache *cache) {
    return cache->interleave.count * cache->ways;
}

/* These warm the host's cache for a read, or a fill, that is coming. */
void cache_host_prefetch(const struct cache *cache, struct line line);
void cache_host_prefetch_fill(const struct cache *cache, const struct mshr *mshr);

/* Takes in fetched words. The waiters that are now complete go to `served`. */
struct eviction cache_fill(struct cache *cache, struct mshr *mshr, uint64_t words,
                           struct queue *served);

/* Allocates without fetching. Counts the access unless `counts` is NULL. */
struct eviction cache_write(struct cache *cache, struct line line, uint64_t words,
                            uint64_t *counts);

/* The same for words that also go to the next level, and so are clean. */
struct eviction cache_write_through(struct cache *cache, struct line line, uint64_t words);

/* Whether a sector of those words is on its way. */
bool cache_awaits(const struct cache *cache, struct line line, uint64_t words);

/* Like a read whose data is there at once, and counts nothing. */
struct eviction cache_warm(struct cache *cache, struct line line, uint64_t words, bool *was_there);

/* Gives up the line's dirty words, and keeps them as clean ones. */
struct eviction cache_clean(struct cache *cache, struct line line);

/* Forgets some of a line's words, dirty or not. */
void cache_drop(struct cache *cache, struct line line, uint64_t words);
