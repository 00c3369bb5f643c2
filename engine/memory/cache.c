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
    uint64_t set = cache->is_scattered ? scatter(cache->interleave, line.number)
                                       : interleave(cache->interleave, line.number).place;
    return cache->sets + set * cache->ways * ROWS;
}

/* After a change of size. An MSHR without a set is in no bucket. */
static void redirect_mshrs(struct cache *cache) {
    for (uint32_t i = 0; i < cache->mshr_buckets; i++) {
        for (struct mshr *mshr = cache->mshrs[i]; mshr; mshr = mshr->next)
            mshr->set = cache->ways ? set_of(cache, mshr->line) : NULL;
        if (!cache->ways)
            cache->mshrs[i] = NULL;
    }
}

void cache_reset(struct cache *cache, uint64_t bytes) {
    if (cache->tick)
        arena_zero(cache->sets, cache->interleave.count * cache->ways * ROWS * sizeof *cache->sets);
    uint64_t lines = bytes / (uint64_t)cache->config->line;
    cache->tick = 0;
    cache->ways = (uint32_t)min_u64((uint64_t)cache->config->ways, lines);
    cache->interleave = interleave_over(lines ? lines / cache->ways : 0);
    if (cache->mshrs_left < cache->config->mshrs)
        redirect_mshrs(cache);
}

void cache_init(struct cache *cache, const struct cache_config *config, uint64_t bytes,
                struct arena *arena, struct pool *mshr_pool) {
    uint32_t sector_words = (uint32_t)config->sector / WORD;
    uint64_t fetch_bytes = min_u64((uint64_t)config->fetch_size, (uint64_t)config->line);
    uint32_t buckets = 2U << highest_bit(min_u64((uint64_t)config->mshrs, 512));
    *cache = (struct cache){
        .sets = NEW(arena, uint64_t, bytes / (uint64_t)config->line * ROWS),
        .is_scattered = config->placement == PLACEMENT_RANDOM,
        .sector_words = sector_words,
        .sector_tops = UINT64_MAX / low_bits(sector_words) << (sector_words - 1),
        .fetch_words = fetch_bytes > (uint64_t)config->sector ? (uint32_t)fetch_bytes / WORD : 0,
        .allocates_on_miss = config->allocation == ALLOCATES_ON_MISS,
        .config = config,
        .mshrs = (struct mshr **)NEW(arena, void *, buckets),
        .mshr_buckets = buckets,
        .mshrs_left = (uint32_t)config->mshrs,
        .mshr_pool = mshr_pool,
    };
    cache_reset(cache, bytes);
}

void cache_set_policy(struct cache *cache, struct policy_set *policy_set, enum policy_slot slot,
                      uint32_t number, struct arena *arena) {
    bool is_l1 = slot == SLOT_L1;
    instance_init(&cache->policy, policy_set, slot, is_l1 ? number : 0, is_l1 ? 0 : number, arena);
    cache->policy.cache = cache;
    cache->replacement = cache->policy.seen.policy;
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

static struct mshr **bucket_of(const struct cache *cache, struct line line) {
    return &cache->mshrs[(line.number * 0x9E3779B97F4A7C15U >> 40) & (cache->mshr_buckets - 1)];
}

static void host_prefetch_set(const struct cache *cache, const uint64_t *set) {
    enum { TWO_LINES = 16, MOST_WORDS = 64 };
    for (uint32_t i = 0; i < cache->ways * ROWS && i < MOST_WORDS; i += TWO_LINES)
        host_prefetch_lines((uintptr_t)(set + i));
}

void cache_host_prefetch(const struct cache *cache, struct line line) {
    if (!cache->ways)
        return;
    __builtin_prefetch(bucket_of(cache, line));
    host_prefetch_set(cache, set_of(cache, line));
}

void cache_host_prefetch_fill(const struct cache *cache, const struct mshr *mshr) {
    __builtin_prefetch(mshr->waiters.head);
    __builtin_prefetch(mshr->waiters.tail);
    if (!mshr->set)
        return;
    __builtin_prefetch(bucket_of(cache, mshr->line));
    host_prefetch_set(cache, mshr->set);
}

static struct mshr *find_mshr(const struct cache *cache, struct line line) {
    struct mshr *mshr = *bucket_of(cache, line);
    while (mshr && mshr->line.address != line.address)
        mshr = mshr->next;
    return mshr;
}

static struct mshr *open_mshr(struct cache *cache, struct line line, uint64_t *set,
                              bool is_limited) {
    struct mshr *mshr = pool_take(cache->mshr_pool);
    *mshr = (struct mshr){.line = line, .is_limited = is_limited};
    mshr->set = set;
    cache->mshrs_left -= is_limited;
    if (set) {
        struct mshr **bucket = bucket_of(cache, line);
        mshr->next = *bucket;
        *bucket = mshr;
    }
    return mshr;
}

static void close_mshr(struct cache *cache, struct mshr *mshr) {
    if (mshr->set) {
        struct mshr **link = bucket_of(cache, mshr->line);
        while (*link != mshr)
            link = &(*link)->next;
        *link = mshr->next;
    }
    cache->mshrs_left += mshr->is_limited;
    pool_return(cache->mshr_pool, mshr);
}

static void count_access(uint64_t sectors, uint64_t misses, uint64_t *counts) {
    counts[CACHE_SECTORS] += sectors;
    counts[CACHE_HITS] += sectors - misses;
    counts[CACHE_MISSES] += misses;
}

/* A line that has had no data yet keeps its place until that comes. */
static bool is_reserved(const struct cache *cache, uint64_t *tag) {
    struct line line = {*tag - 1, (*tag - 1) >> lowest_bit((uint64_t)cache->config->line)};
    return cache->allocates_on_miss && !*field(cache, tag, VALID) && find_mshr(cache, line);
}

static NEVER_INLINE uint64_t *lowest_unreserved(const struct cache *cache, uint64_t *set) {
    uint64_t *lowest = NULL;
    for (uint64_t *tag = set; tag < set + cache->ways; tag++)
        if (!is_reserved(cache, tag) &&
            (!lowest || *field(cache, tag, RANKS) < *field(cache, lowest, RANKS)))
            lowest = tag;
    return lowest;
}

static struct eviction evict(const struct cache *cache, uint64_t *tag) {
    uint64_t dirty = *field(cache, tag, DIRTY);
    uint64_t unknown = dirty ? cache_whole_sectors(cache, dirty) & ~*field(cache, tag, VALID) : 0;
    return (struct eviction){*tag - 1, dirty, unknown ? cache_whole_sectors(cache, unknown) : 0};
}

/* NULL if all of the set's lines are reserved. */
static uint64_t *make_room(struct cache *cache, uint64_t *set, struct line line,
                           struct eviction *eviction) {
    /* Ways fill in order and never empty, so the last tells whether the set is full. */
    uint64_t *tag = set[cache->ways - 1] ? NULL : find_tag(cache, set, 0);
    cache->tick++;
    if (!tag) {
        uint32_t way = cache->replacement->victim(&cache->policy.seen, field(cache, set, RANKS),
                                                  cache->ways, cache->tick);
        if (way >= cache->ways)
            gpux_site_fail(&cache->policy.seen, "its victim is not one of the set's ways");
        tag = is_reserved(cache, set + way) ? lowest_unreserved(cache, set) : set + way;
        if (!tag)
            return NULL;
        *eviction = evict(cache, tag);
    }
    *tag = line.address + 1;
    *field(cache, tag, VALID) = *field(cache, tag, DIRTY) = 0;
    cache->replacement->fill(&cache->policy.seen, field(cache, tag, RANKS), cache->tick);
    return tag;
}

/* The absent sectors, and those fetched with them that the line lacks. */
static uint64_t with_neighbours(const struct cache *cache, uint64_t absent, uint64_t valid) {
    uint64_t unit = low_bits(cache->fetch_words), wanted = 0;
    for (unsigned first; absent; absent &= ~(unit << first)) {
        first = lowest_bit(absent) & -cache->fetch_words;
        wanted |= unit << first;
    }
    return cache_whole_sectors(cache, wanted & ~valid);
}

struct lookup cache_read(struct cache *cache, struct line line, uint64_t words, unsigned flags,
                         uint64_t *counts, struct eviction *eviction) {
    uint64_t *set = cache->ways && !(flags & READ_PAST_CACHE) ? set_of(cache, line) : NULL;
    bool is_limited = !(flags & READ_UNLIMITED);
    uint64_t *tag = set ? find_tag(cache, set, line.address + 1) : NULL;
    uint64_t valid = tag ? *field(cache, tag, VALID) : 0, misses = 0;
    struct lookup lookup = {0};
    if (words & ~valid) {
        lookup.absent = cache_whole_sectors(cache, words & ~valid);
        lookup.mshr = set ? find_mshr(cache, line) : NULL;
        if (!lookup.mshr && ((flags & READ_NO_NEW_LINE) || (is_limited && !cache->mshrs_left)))
            return (struct lookup){.is_blocked = true};
        /* If its whole set is reserved, it takes its place when it is filled. */
        if (cache->allocates_on_miss && set && !tag)
            make_room(cache, set, line, eviction);
        if (!lookup.mshr)
            lookup.mshr = open_mshr(cache, line, set, is_limited);
        lookup.fetch = lookup.absent & ~lookup.mshr->words;
        misses = count_bits(lookup.fetch & cache->sector_tops);
        if (cache->fetch_words && set)
            lookup.fetch = with_neighbours(cache, lookup.fetch, valid) & ~lookup.mshr->words;
        lookup.mshr->words |= lookup.fetch;
        counts[CACHE_MERGED] += count_bits(lookup.absent & cache->sector_tops) - misses;
        counts[CACHE_FETCHED] += count_bits(lookup.fetch & cache->sector_tops);
    }
    if (tag)
        cache->replacement->hit(&cache->policy.seen, field(cache, tag, RANKS), ++cache->tick);
    count_access(cache_sectors(cache, words), misses, counts);
    return lookup;
}

struct eviction cache_fill(struct cache *cache, struct mshr *mshr, uint64_t words,
                           struct queue *served) {
    struct eviction eviction = {0};
    host_prefetch_lines((uintptr_t)mshr->waiters.head);
    if (mshr->set) {
        uint64_t *set = mshr->set;
        uint64_t *tag = find_tag(cache, set, mshr->line.address + 1);
        if (tag || (tag = make_room(cache, set, mshr->line, &eviction)))
            *field(cache, tag, VALID) |= words;
    }

    struct queue waiters = mshr->waiters;
    mshr->waiters = (struct queue){0};
    while (waiters.head) {
        struct request *waiter = queue_pop(&waiters);
        waiter->awaited &= ~words;
        queue_push(waiter->awaited ? &mshr->waiters : served, &waiter->event);
    }
    mshr->words &= ~words;
    if (!mshr->words)
        close_mshr(cache, mshr);
    return eviction;
}

/* Finds the line or makes room for it, as an access. NULL if the cache cannot keep it. */
static uint64_t *touch(struct cache *cache, struct line line, struct eviction *eviction) {
    if (!cache->ways)
        return NULL;
    uint64_t *set = set_of(cache, line), *tag = find_tag(cache, set, line.address + 1);
    if (!tag)
        return make_room(cache, set, line, eviction);
    cache->replacement->hit(&cache->policy.seen, field(cache, tag, RANKS), ++cache->tick);
    return tag;
}

struct eviction cache_write(struct cache *cache, struct line line, uint64_t words,
                            uint64_t *counts) {
    struct eviction eviction = {0};
    uint64_t *tag = touch(cache, line, &eviction), present = 0;
    if (tag) {
        present = cache_whole_sectors(cache, *field(cache, tag, VALID));
        *field(cache, tag, VALID) |= words;
        *field(cache, tag, DIRTY) |= words;
    } else {
        eviction = (struct eviction){line.address, words, 0};
    }
    if (counts)
        count_access(cache_sectors(cache, words), cache_sectors(cache, words & ~present), counts);
    return eviction;
}

struct eviction cache_write_through(struct cache *cache, struct line line, uint64_t words) {
    struct eviction eviction = {0};
    uint64_t *tag = touch(cache, line, &eviction);
    if (tag)
        *field(cache, tag, VALID) |= words;
    return eviction;
}

bool cache_awaits(const struct cache *cache, struct line line, uint64_t words) {
    const struct mshr *mshr = find_mshr(cache, line);
    return mshr && (mshr->words & words);
}

static uint64_t *find_line(const struct cache *cache, struct line line) {
    return cache->ways ? find_tag(cache, set_of(cache, line), line.address + 1) : NULL;
}

struct eviction cache_warm(struct cache *cache, struct line line, uint64_t words, bool *was_there) {
    struct eviction eviction = {0};
    uint64_t *tag = touch(cache, line, &eviction);
    *was_there = tag && !(words & ~*field(cache, tag, VALID));
    if (tag)
        *field(cache, tag, VALID) |=
            cache->fetch_words && !*was_there
                ? with_neighbours(cache, cache_whole_sectors(cache, words), 0)
                : cache_whole_sectors(cache, words);
    return eviction;
}

struct lookup cache_prefetch(struct cache *cache, struct line line) {
    if (!cache->ways || !cache->mshrs_left || find_line(cache, line) || find_mshr(cache, line))
        return (struct lookup){0};
    struct mshr *mshr = open_mshr(cache, line, set_of(cache, line), true);
    mshr->words = words_between(line.address, line.address + (uint64_t)cache->config->line);
    return (struct lookup){.mshr = mshr, .fetch = mshr->words};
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

uint64_t cache_address_at(const struct cache *cache, uint64_t place) {
    return cache->sets[place / cache->ways * cache->ways * ROWS + place % cache->ways] - 1;
}

struct eviction cache_clean(struct cache *cache, struct line line) {
    uint64_t *tag = find_line(cache, line);
    struct eviction eviction = {line.address, tag ? *field(cache, tag, DIRTY) : 0, 0};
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
