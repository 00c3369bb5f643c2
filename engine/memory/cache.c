#include "memory/cache.h"

/* A set is four rows of `ways` numbers. A tag is a line's address + 1, so 0 is an empty way. */
enum { TAGS, RANKS, VALID, DIRTY, ROWS };

uint64_t cache_capacity(const struct cache_config *config, uint64_t bytes) {
    uint64_t line = (uint64_t)config->line, set = line * (uint64_t)config->ways;
    return bytes - bytes % (bytes < set ? line : set);
}

uint64_t cache_tag_bytes(const struct cache_config *config) {
    return (uint64_t)(config->size / config->line) * ROWS * sizeof(uint64_t);
}

static ALWAYS_INLINE uint64_t *set_of(const struct cache *cache, struct line line) {
    uint64_t set = cache->is_scattered ? scatter(cache->spread, line.number)
                                       : interleave(cache->spread, line.number).place;
    return cache->sets + set * cache->ways * ROWS;
}

/* After a change of size. A miss without a set is in no bucket. */
static void redirect_misses(struct cache *cache) {
    for (uint32_t i = 0; i < cache->miss_buckets; i++) {
        for (struct miss *miss = cache->misses[i]; miss; miss = miss->next)
            miss->set = cache->ways ? set_of(cache, miss->line) : NULL;
        if (!cache->ways)
            cache->misses[i] = NULL;
    }
}

void cache_reset(struct cache *cache, uint64_t bytes) {
    if (cache->tick)
        arena_zero(cache->sets, cache->spread.count * cache->ways * ROWS * sizeof *cache->sets);
    uint64_t lines = bytes / (uint64_t)cache->config->line;
    cache->tick = 0;
    cache->ways = (uint32_t)min_u64((uint64_t)cache->config->ways, lines);
    cache->spread = interleave_over(lines ? lines / cache->ways : 0);
    if (cache->misses_left < cache->config->mshrs)
        redirect_misses(cache);
}

void cache_init(struct cache *cache, const struct cache_config *config, uint64_t bytes,
                struct arena *arena, struct pool *miss_pool) {
    uint32_t sector_words = (uint32_t)config->sector / WORD;
    uint32_t buckets = 2U << highest_bit(min_u64((uint64_t)config->mshrs, 512));
    *cache = (struct cache){
        .sets = NEW(arena, uint64_t, bytes / (uint64_t)config->line * ROWS),
        .is_scattered = config->placement == PLACEMENT_RANDOM,
        .sector_words = sector_words,
        .sector_tops = UINT64_MAX / low_bits(sector_words) << (sector_words - 1),
        .config = config,
        .misses = (struct miss **)NEW(arena, void *, buckets),
        .miss_buckets = buckets,
        .misses_left = (uint32_t)config->mshrs,
        .miss_pool = miss_pool,
    };
    cache_reset(cache, bytes);
}

void cache_appoint(struct cache *cache, struct policy_set *policy_set, enum policy_slot slot,
                   uint32_t number, struct arena *arena) {
    bool is_l1 = slot == SLOT_L1;
    instance_init(&cache->site, policy_set, slot, is_l1 ? number : 0, is_l1 ? 0 : number, arena);
    cache->site.cache = cache;
    cache->replacement = cache->site.seen.policy;
}

static uint64_t *find_tag(const struct cache *cache, uint64_t *set, uint64_t tag) {
    if (cache->ways == 4) { /* as in most L1s: which way it is in cannot be predicted */
        uint64_t found = 0;
        for (unsigned way = 0; way < 4; way++)
            found |= (uint64_t)(set[way] == tag) << way;
        return found ? &set[lowest_bit(found)] : NULL;
    }
    for (uint32_t way = 0; way < cache->ways; way++)
        if (set[way] == tag)
            return &set[way];
    return NULL;
}

static uint64_t *field(const struct cache *cache, uint64_t *tag, size_t row) {
    return tag + row * cache->ways;
}

static struct miss **bucket_of(const struct cache *cache, struct line line) {
    return &cache->misses[(line.number * 0x9E3779B97F4A7C15U >> 40) & (cache->miss_buckets - 1)];
}

static void prefetch_set(const struct cache *cache, const uint64_t *set) {
    enum { TWO_LINES = 16, MOST_WORDS = 64 };
    for (uint32_t i = 0; i < cache->ways * ROWS && i < MOST_WORDS; i += TWO_LINES)
        host_prefetch_lines((uintptr_t)(set + i));
}

void cache_expect(const struct cache *cache, struct line line) {
    if (!cache->ways)
        return;
    __builtin_prefetch(bucket_of(cache, line));
    prefetch_set(cache, set_of(cache, line));
}

void cache_expect_fill(const struct cache *cache, const struct miss *miss) {
    __builtin_prefetch(miss->waiters.head);
    __builtin_prefetch(miss->waiters.tail);
    if (!miss->set)
        return;
    __builtin_prefetch(bucket_of(cache, miss->line));
    prefetch_set(cache, miss->set);
}

static struct miss *find_miss(const struct cache *cache, struct line line) {
    struct miss *miss = *bucket_of(cache, line);
    while (miss && miss->line.address != line.address)
        miss = miss->next;
    return miss;
}

static struct miss *open_miss(struct cache *cache, struct line line, uint64_t *set,
                              bool is_limited) {
    struct miss *miss = pool_take(cache->miss_pool);
    *miss = (struct miss){.line = line, .is_limited = is_limited};
    miss->set = set;
    cache->misses_left -= is_limited;
    if (set) {
        struct miss **bucket = bucket_of(cache, line);
        miss->next = *bucket;
        *bucket = miss;
    }
    return miss;
}

static void close_miss(struct cache *cache, struct miss *miss) {
    if (miss->set) {
        struct miss **link = bucket_of(cache, miss->line);
        while (*link != miss)
            link = &(*link)->next;
        *link = miss->next;
    }
    cache->misses_left += miss->is_limited;
    pool_return(cache->miss_pool, miss);
}

static void count_access(uint64_t sectors, uint64_t misses, uint64_t *counts) {
    counts[CACHE_SECTORS] += sectors;
    counts[CACHE_HITS] += sectors - misses;
    counts[CACHE_MISSES] += misses;
}

struct lookup cache_read(struct cache *cache, struct line line, uint64_t words, unsigned flags,
                         uint64_t *counts) {
    uint64_t *set = cache->ways && !(flags & READ_PAST_CACHE) ? set_of(cache, line) : NULL;
    bool is_limited = !(flags & READ_UNLIMITED);
    uint64_t *tag = set ? find_tag(cache, set, line.address + 1) : NULL;
    uint64_t lacking = tag ? words & ~*field(cache, tag, VALID) : words, fetched = 0;
    struct lookup lookup = {0};
    if (lacking) {
        lookup.absent = cache_whole_sectors(cache, lacking);
        lookup.miss = set ? find_miss(cache, line) : NULL;
        if (!lookup.miss && is_limited && !cache->misses_left)
            return (struct lookup){.is_blocked = true};
        if (!lookup.miss)
            lookup.miss = open_miss(cache, line, set, is_limited);
        lookup.fetch = lookup.absent & ~lookup.miss->words;
        lookup.miss->words |= lookup.fetch;
        fetched = count_bits(lookup.fetch & cache->sector_tops);
        counts[CACHE_MERGED] += count_bits(lookup.absent & cache->sector_tops) - fetched;
        counts[CACHE_FETCHED] += fetched;
    }
    if (tag)
        cache->replacement->hit(&cache->site.seen, field(cache, tag, RANKS), ++cache->tick);
    count_access(cache_sectors(cache, words), fetched, counts);
    return lookup;
}

static uint64_t *make_room(struct cache *cache, uint64_t *set, struct line line,
                           struct eviction *eviction) {
    /* Ways fill in order and never empty, so the last tells whether the set is full. */
    uint64_t *tag = set[cache->ways - 1] ? NULL : find_tag(cache, set, 0);
    cache->tick++;
    if (!tag) {
        uint32_t way = cache->replacement->victim(&cache->site.seen, field(cache, set, RANKS),
                                                  cache->ways, cache->tick);
        if (way >= cache->ways)
            gpux_site_fail(&cache->site.seen, "its victim is not one of the set's ways");
        tag = set + way;
        *eviction = (struct eviction){*tag - 1, *field(cache, tag, DIRTY)};
    }
    *tag = line.address + 1;
    *field(cache, tag, VALID) = *field(cache, tag, DIRTY) = 0;
    cache->replacement->fill(&cache->site.seen, field(cache, tag, RANKS), cache->tick);
    return tag;
}

struct eviction cache_fill(struct cache *cache, struct miss *miss, uint64_t words,
                           struct queue *served) {
    struct eviction eviction = {0};
    host_prefetch_lines((uintptr_t)miss->waiters.head);
    if (miss->set) {
        uint64_t *set = miss->set;
        uint64_t *tag = find_tag(cache, set, miss->line.address + 1);
        *field(cache, tag ? tag : make_room(cache, set, miss->line, &eviction), VALID) |= words;
    }

    struct queue waiters = miss->waiters;
    miss->waiters = (struct queue){0};
    while (waiters.head) {
        struct packet *waiter = queue_pop(&waiters);
        waiter->awaited &= ~words;
        queue_push(waiter->awaited ? &miss->waiters : served, &waiter->event);
    }
    miss->words &= ~words;
    if (!miss->words)
        close_miss(cache, miss);
    return eviction;
}

struct eviction cache_write(struct cache *cache, struct line line, uint64_t words,
                            uint64_t *counts) {
    struct eviction eviction = {line.address, words};
    uint64_t present = 0;
    if (cache->ways) {
        uint64_t *set = set_of(cache, line), *tag = find_tag(cache, set, line.address + 1);
        eviction.words = 0;
        if (tag)
            cache->replacement->hit(&cache->site.seen, field(cache, tag, RANKS), ++cache->tick);
        else
            tag = make_room(cache, set, line, &eviction);
        present = cache_whole_sectors(cache, *field(cache, tag, VALID));
        *field(cache, tag, VALID) |= words;
        *field(cache, tag, DIRTY) |= words;
    }
    if (counts)
        count_access(cache_sectors(cache, words), cache_sectors(cache, words & ~present), counts);
    return eviction;
}

static uint64_t *find_line(const struct cache *cache, struct line line) {
    return cache->ways ? find_tag(cache, set_of(cache, line), line.address + 1) : NULL;
}

struct eviction cache_warm(struct cache *cache, struct line line, uint64_t words, bool *was_there) {
    struct eviction eviction = {0};
    uint64_t *tag = find_line(cache, line);
    *was_there = tag && !(words & ~*field(cache, tag, VALID));
    if (tag)
        cache->replacement->hit(&cache->site.seen, field(cache, tag, RANKS), ++cache->tick);
    else if (cache->ways)
        tag = make_room(cache, set_of(cache, line), line, &eviction);
    if (tag)
        *field(cache, tag, VALID) |= cache_whole_sectors(cache, words);
    return eviction;
}

struct lookup cache_prefetch(struct cache *cache, struct line line) {
    if (!cache->ways || !cache->misses_left || find_line(cache, line) || find_miss(cache, line))
        return (struct lookup){0};
    struct miss *miss = open_miss(cache, line, set_of(cache, line), true);
    miss->words = words_between(line.address, line.address + (uint64_t)cache->config->line);
    return (struct lookup){.miss = miss, .fetch = miss->words};
}

bool cache_find(const struct cache *cache, struct line line, uint32_t *place) {
    const uint64_t *tag = find_line(cache, line);
    if (!tag)
        return false;
    size_t word = (size_t)(tag - cache->sets), set_words = (size_t)cache->ways * ROWS;
    *place = (uint32_t)(word / set_words * cache->ways + word % set_words);
    return true;
}

uint64_t cache_address_of(const struct cache *cache, const uint64_t *rank) {
    return *(rank - (size_t)(RANKS - TAGS) * cache->ways) - 1;
}

struct eviction cache_clean(struct cache *cache, struct line line) {
    uint64_t *tag = find_line(cache, line);
    struct eviction eviction = {line.address, tag ? *field(cache, tag, DIRTY) : 0};
    if (tag)
        *field(cache, tag, DIRTY) = 0;
    return eviction;
}

void cache_drop(struct cache *cache, struct line line, uint64_t words) {
    uint64_t *tag = find_line(cache, line);
    if (!tag)
        return;
    *field(cache, tag, VALID) &= ~words;
    *field(cache, tag, DIRTY) &= ~words;
}
