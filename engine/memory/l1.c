#include "memory/l1.h"

void l1_init(struct l1 *l1, uint32_t sm, struct policy_set *policy_set, struct link *link,
             struct arena *arena) {
    const gpux_arch *arch = policy_set->arch;
    *l1 = (struct l1){.arch = arch, .link = link};
    cache_init(&l1->cache, &arch->l1, (uint64_t)arch->l1.size, arena, NULL);
    cache_set_policy(&l1->cache, policy_set, SLOT_L1, sm, arena);
    tlb_init(&l1->tlb, arch, arena);
}

static struct request *new_request(const struct l1 *l1, enum request_kind kind,
                                   struct request_origin origin, uint64_t address, uint64_t words) {
    struct request *request = pool_take(l1->requests);
    request->kind = (uint8_t)kind;
    request->origin = origin;
    request->address = address;
    request->words = words;
    request->completion = NULL;
    return request;
}

static bool is_fetch(const struct request *request) {
    return request->kind == REQUEST_READ && !request->completion;
}

/* Like the round trip, a TLB miss is charged as the data comes back. */
static void fetch(struct l1 *l1, const struct lookup *lookup, struct request_origin origin,
                  uint64_t now) {
    uint64_t address = lookup->mshr->line.address;
    struct request *request = new_request(l1, REQUEST_READ, origin, address, lookup->fetch);
    request->mshr = lookup->mshr;
    uint64_t wait =
        l1->tlb.count && !is_remote_shared(address)
            ? tlb_wait(&l1->tlb, address, now, &origin.counters->count[COUNT_TLB_MISSES])
            : 0;
    request->translation_wait = wait & MOST_TRANSLATION_WAIT;
    crossbar_send(l1->link, request, (uint64_t)l1->arch->crossbar.header, now);
}

/* Whole sectors need no header to say which bytes they write, and one lane's operand fits in it. */
static uint64_t packet_bytes(const struct l1 *l1, const struct request *request, uint64_t sectors) {
    uint64_t header = (uint64_t)l1->arch->crossbar.header;
    uint64_t data = sectors * (uint64_t)l1->arch->l1.sector;
    if (!header)
        return data;
    if (request->kind == REQUEST_WRITE)
        return sectors > 1 && request_bytes(request) == data ? data : header + data;
    if (!request->update || count_bits(request->lanes) == 1)
        return header;
    return header + (request->update == UPDATE_SWAP ? 2 * data : data);
}

/* Gives its sectors. A fill cannot wait, so its write-back may take a buffer beyond the last. */
static uint64_t send_write(struct l1 *l1, struct request *request, uint64_t now) {
    uint64_t sectors = cache_sectors(&l1->cache, request->words);
    l1->writes_out++;
    request->origin.counters->count[COUNT_L1_WRITTEN] += sectors;
    crossbar_send(l1->link, request, packet_bytes(l1, request, sectors), now);
    return sectors;
}

static uint64_t write_back(struct l1 *l1, struct eviction eviction, struct request_origin cause,
                           uint64_t now) {
    if (!eviction.words)
        return 0;
    return send_write(l1, new_request(l1, REQUEST_WRITE, cause, eviction.address, eviction.words),
                      now);
}

/* A miss can reserve any of the cache's lines. */
static unsigned read_flags(const struct l1 *l1, const struct l1_access *access) {
    if (access->bypassed >> access->served & 1)
        return READ_PAST_CACHE;
    return l1->reserved_lines && l1->reserved_lines >= cache_places(&l1->cache) ? READ_NO_NEW_LINE
                                                                                : 0;
}

static enum l1_outcome serve_read(struct l1 *l1, const struct l1_access *access, uint64_t now) {
    const struct coalesced *coalesced = &access->requests[access->served];
    for (uint32_t i = 1; !access->served && i < access->count; i++)
        cache_host_prefetch(&l1->cache, l1_line(l1, access->requests[i].address));
    struct eviction eviction = {0};
    struct lookup lookup = cache_read(
        &l1->cache, l1_line(l1, coalesced->address), coalesced->words, read_flags(l1, access),
        &access->origin.counters->count[COUNT_L1_REQUESTS], &eviction);
    if (!lookup.mshr)
        return lookup.is_blocked ? L1_BLOCKED : L1_HIT;
    write_back(l1, eviction, access->origin, now);
    struct request *waiter = pool_take(l1->requests);
    waiter->completion = access->completion;
    waiter->origin = access->origin;
    waiter->part = bit(access->served);
    access->misses->pending |= waiter->part;
    if (l1->cache.allocates_on_miss && lookup.mshr->set && !lookup.mshr->waiters.head) {
        /* An access with more requests than bits uses each again. */
        l1->reserved_lines += !(access->misses->reserved & waiter->part);
        access->misses->reserved |= waiter->part;
    }
    cache_wait(&lookup, waiter);
    if (!lookup.fetch)
        return L1_MERGED;
    fetch(l1, &lookup, access->origin, now);
    return L1_MISS;
}

void l1_prefetch(struct l1 *l1, uint64_t address, struct request_origin origin, uint64_t now) {
    struct lookup lookup =
        cache_prefetch(&l1->cache, l1_line(l1, address & -(uint64_t)l1->arch->l1.line));
    if (!lookup.fetch)
        return;
    origin.counters->count[COUNT_L1_PREFETCHED] += cache_sectors(&l1->cache, lookup.fetch);
    fetch(l1, &lookup, origin, now);
}

static bool writes_through(const struct l1 *l1) {
    return l1->arch->l1_stores == STORES_WRITE_THROUGH;
}

bool l1_invalidate(struct l1 *l1) {
    if (writes_through(l1))
        cache_invalidate(&l1->cache);
    return writes_through(l1);
}

/* A store updates its line, and an atomic removes it. False while a fill could undo that. */
static bool keep_up_to_date(struct l1 *l1, const struct l1_access *access) {
    const struct coalesced *coalesced = &access->requests[access->served];
    struct line line = l1_line(l1, coalesced->address);
    if (access->kind == REQUEST_ATOMIC) {
        if (access->update)
            cache_drop(&l1->cache, line, UINT64_MAX);
        return true;
    }
    if (access->bypassed >> access->served & 1)
        return true;
    if (cache_awaits(&l1->cache, line, coalesced->words))
        return false;
    cache_write_through(&l1->cache, line, coalesced->words);
    return true;
}

static enum l1_outcome serve_write(struct l1 *l1, const struct l1_access *access, uint64_t now) {
    const struct coalesced *coalesced = &access->requests[access->served];
    uint64_t *counts = &access->origin.counters->count[COUNT_L1_REQUESTS];
    if (l1->writes_out >= l1->arch->l1.write_buffers ||
        (writes_through(l1) && !keep_up_to_date(l1, access)))
        return L1_BLOCKED;
    if (access->is_local && !writes_through(l1)) {
        struct line line = l1_line(l1, coalesced->address);
        write_back(l1, cache_write(&l1->cache, line, coalesced->words, counts), access->origin,
                   now);
        return L1_STORED;
    }
    struct request *request =
        new_request(l1, access->kind, access->origin, coalesced->address, coalesced->words);
    request->completion = access->completion;
    if (access->kind == REQUEST_ATOMIC) {
        request->atomic = access->atomic;
        request->lanes = coalesced->lanes;
        request->conflicts = coalesced->conflicts;
        request->update = access->update;
    }
    if (access->kind == REQUEST_ATOMIC && access->is_poll &&
        crossbar_is_own(l1->link, request->address)) {
        request->kind = REQUEST_READ;
        request->words = cache_whole_sectors(&l1->cache, request->words);
    }
    uint64_t sectors = send_write(l1, request, now);
    counts[CACHE_SECTORS] += sectors;
    counts[CACHE_MISSES] += sectors;
    return access->completion ? L1_WRITTEN_THROUGH : L1_STORED;
}

enum l1_outcome l1_serve(struct l1 *l1, const struct l1_access *access, uint64_t now) {
    return access->kind == REQUEST_READ ? serve_read(l1, access, now)
                                        : serve_write(l1, access, now);
}

static void fill(struct l1 *l1, const struct request *fetched, struct l1_reply *reply,
                 uint64_t now) {
    struct mshr *mshr = fetched->mshr;
    reply->line = mshr->line;
    reply->ready_at += fetched->translation_wait;
    struct eviction eviction = cache_fill(&l1->cache, mshr, fetched->words, &reply->completed);
    const struct request *waiter =
        (struct request *)(reply->completed.head ? reply->completed.head : mshr->waiters.head);
    reply->waiter = waiter ? waiter->completion : NULL;
    reply->cause = (waiter ? waiter : fetched)->origin;
    reply->sectors_written_back = write_back(l1, eviction, reply->cause, now);
}

void l1_take_reply(struct l1 *l1, struct l1_reply *reply, uint64_t now) {
    struct request *request = crossbar_take_reply(l1->link);
    reply->completed = (struct queue){0};
    reply->ready_at = now + (uint64_t)l1->arch->l1.added_latency;
    reply->is_fill = is_fetch(request);
    if (reply->is_fill)
        fill(l1, request, reply, now);
    else
        l1->writes_out--;
    if (request->completion)
        queue_push(&reply->completed, &request->event);
    else
        pool_return(l1->requests, request);
}

size_t l1_host_prefetch(const struct l1 *l1, uint64_t end, const struct completion **completions) {
    const struct mshr *mshrs[MOST_PREFETCHED];
    const struct link *link = l1->link;
    size_t count = 0, found = 0;
    uint8_t on_their_way = (uint8_t)(link->replies_sent - link->replies_taken);
    for (unsigned i = 0; i < on_their_way && i < MOST_PREFETCHED; i++)
        host_prefetch_lines((uintptr_t)link->latest_replies[(uint8_t)(link->replies_taken + i)]);
    for (const struct event *event = link->replies.head;
         event && event->time < end && count < MOST_PREFETCHED; event = event->next) {
        const struct request *reply = (const struct request *)event;
        __builtin_prefetch(reply->completion ? (const void *)reply->completion : reply->mshr);
        if (is_fetch(reply))
            mshrs[count++] = reply->mshr;
    }
    for (size_t i = 0; i < count; i++)
        cache_host_prefetch_fill(&l1->cache, mshrs[i]);
    for (size_t i = 0; i < count; i++) {
        const struct request *waiter = (const struct request *)mshrs[i]->waiters.head;
        if (waiter && (!found || completions[found - 1] != waiter->completion))
            __builtin_prefetch(completions[found++] = waiter->completion);
    }
    return found;
}
