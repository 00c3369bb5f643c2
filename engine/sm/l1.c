/* Global accesses at the SM's end. Loads go through L1; stores and atomics go past it to L2.
 * Only local stores stay in L1, until their line is evicted. */
#include "sm/internal.h"

static struct packet *new_packet(struct sm *sm, enum packet_kind kind, struct counters *counters,
                                 uint64_t address, uint64_t words) {
    struct packet *packet = pool_take(sm->packets);
    packet->kind = (uint8_t)kind;
    packet->counters = counters;
    packet->sm = sm->id;
    packet->address = address;
    packet->words = words;
    return packet;
}

static struct line line_of(const struct sm *sm, const struct coalesced *span) {
    return (struct line){span->address, span->address >> lowest_bit((uint64_t)sm->arch->l1.line)};
}

/* Like the round trip, this is charged as the data comes back. */
static uint64_t translation_wait(struct sm *sm, struct counters *counters, uint64_t address,
                                 uint64_t now) {
    struct tlb *tlb = &sm->load_store.tlb;
    if (!tlb->count || address >> REMOTE_SHIFT == 1)
        return 0;
    return tlb_wait(tlb, address, now, &counters->count[COUNT_TLB_MISSES]);
}

static bool read_span(struct sm *sm, struct queued_access *access, const struct coalesced *span,
                      uint64_t now) {
    struct line line = line_of(sm, span);
    struct lookup lookup = cache_read(&sm->load_store.l1, line, span->words,
                                      access->bypassed >> access->spans_done & READ_PAST_CACHE,
                                      &access->counters->count[COUNT_L1_REQUESTS]);
    if (lookup.miss) {
        struct packet *waiter = pool_take(sm->packets);
        waiter->owner = access->result;
        access->result->parts_due++;
        cache_wait(&lookup, waiter);
    }
    if (lookup.fetch) {
        struct packet *fetch =
            new_packet(sm, PACKET_READ, access->counters, line.address, lookup.fetch);
        fetch->owner = lookup.miss;
        fetch->note = translation_wait(sm, access->counters, line.address, now);
        crossbar_request(sm->memory, fetch, 0, now);
    }
    if (sm->hooks)
        hooks_read(sm, access, &lookup);
    return !lookup.is_blocked;
}

void l1_prefetch(struct sm *sm, uint64_t address, struct counters *counters, uint64_t now) {
    struct line line =
        line_of(sm, &(struct coalesced){.address = address & -(uint64_t)sm->arch->l1.line});
    struct lookup lookup = cache_prefetch(&sm->load_store.l1, line);
    if (!lookup.fetch)
        return;
    struct packet *fetch = new_packet(sm, PACKET_READ, counters, line.address, lookup.fetch);
    fetch->owner = lookup.miss;
    fetch->note = translation_wait(sm, counters, line.address, now);
    counters->count[COUNT_L1_PREFETCHED] += cache_sectors(&sm->load_store.l1, lookup.fetch);
    crossbar_request(sm->memory, fetch, 0, now);
}

/* A fill cannot wait, so this may take a write buffer beyond the last. */
static void write_back(struct sm *sm, struct eviction eviction, struct counters *counters,
                       uint64_t now) {
    uint64_t sectors = cache_sectors(&sm->load_store.l1, eviction.words);
    struct packet *packet =
        new_packet(sm, PACKET_WRITE, counters, eviction.address, eviction.words);
    packet->owner = NULL;
    sm->load_store.writes_out++;
    counters->count[COUNT_L1_WRITTEN] += sectors;
    crossbar_request(sm->memory, packet, sectors * (uint64_t)sm->arch->l1.sector, now);
}

static void write_local_span(struct sm *sm, struct queued_access *access,
                             const struct coalesced *span, uint64_t now) {
    struct eviction eviction = cache_write(&sm->load_store.l1, line_of(sm, span), span->words,
                                           &access->counters->count[COUNT_L1_REQUESTS]);
    if (eviction.words)
        write_back(sm, eviction, access->counters, now);
    if (sm->hooks) {
        bool is_resident = access->warp->id == access->warp_id && access->warp->hold_up != RETIRED;
        hooks_placed(sm, line_of(sm, span), is_resident ? access->warp : NULL, access->counters);
    }
}

static bool write_span(struct sm *sm, struct queued_access *access, const struct coalesced *span,
                       uint64_t now) {
    struct load_store *stage = &sm->load_store;
    if (stage->writes_out >= sm->arch->l1.write_buffers)
        return false;
    if (access->is_local) {
        write_local_span(sm, access, span, now);
        return true;
    }
    stage->writes_out++;
    uint64_t sectors = cache_sectors(&stage->l1, span->words), *count = access->counters->count;
    count[COUNT_L1_SECTORS] += sectors;
    count[COUNT_L1_MISSES] += sectors;
    count[COUNT_L1_WRITTEN] += sectors;

    bool is_atomic = access->kind == ACCESS_ATOMIC;
    struct packet *packet = new_packet(sm, is_atomic ? PACKET_ATOMIC : PACKET_WRITE,
                                       access->counters, span->address, span->words);
    if (is_atomic) {
        packet->owner = access->result;
        packet->note = span->lanes;
        packet->turns = span->turns;
        packet->updates = access->updates;
        access->result->parts_due++;
    } else {
        packet->owner = access->warp;
        packet->note = access->warp_id;
    }
    crossbar_request(sm->memory, packet, sectors * (uint64_t)sm->arch->l1.sector, now);
    return true;
}

/* An access uses what the one just before it left of its last cycle, but is no faster than it
 * would be with the width rounded up to a power of two. So at such a width it takes whole cycles.
 */
static uint32_t width_cycles(struct load_store *stage, uint32_t width, uint32_t bytes,
                             uint64_t now) {
    if (!(width & (width - 1)))
        return (bytes + width - 1) >> lowest_bit(width);
    uint32_t spare = stage->spare_at == now ? stage->spare_bytes : 0;
    uint32_t cycles = (uint32_t)max_u64((bytes + width - 1 - spare) / width,
                                        divide_up(bytes, bit(highest_bit(width) + 1)));
    stage->spare_bytes = (uint32_t)min_u64(spare + cycles * width - bytes, width - 1);
    stage->spare_at = now + cycles;
    return cycles;
}

/* For the spans from `first` on that have just been served, which touch `sectors`. */
static uint32_t stage_cycles(struct sm *sm, const struct queued_access *access, uint32_t first,
                             uint32_t sectors, uint64_t now) {
    const gpux_arch *arch = sm->arch;
    const struct coalesced *spans = access->spans + first;
    uint32_t count = access->spans_done - first;
    uint32_t bytes = sectors * (uint32_t)arch->l1.sector;
    if (arch->l1_banks)
        bytes = count == access->span_count ? access->lane_bytes
                                            : access->lane_bytes * count / access->span_count;
    uint32_t cycles = width_cycles(&sm->load_store, (uint32_t)arch->l1_width, bytes, now);
    if (arch->l1_banks && (count > 1 || arch->l1.line > WORD * arch->l1_banks || !cycles)) {
        uint32_t passes = count_word_passes(spans, count, (uint32_t)arch->l1_banks);
        cycles = passes > cycles ? passes : cycles;
    }
    if (arch->l1_tag_banks && count > cycles) {
        uint32_t passes = count_tag_passes(spans, count, lowest_bit((uint64_t)arch->l1.line),
                                           (uint32_t)arch->l1_tag_banks);
        cycles = passes > cycles ? passes : cycles;
    }
    return cycles;
}

uint64_t l1_serve(struct sm *sm, struct queued_access *access, uint64_t now) {
    uint32_t sectors = 0, first = access->spans_done;
    for (uint32_t i = first + 1; access->kind == ACCESS_LOAD && !first && i < access->span_count;
         i++)
        cache_expect(&sm->load_store.l1, line_of(sm, &access->spans[i]));
    for (; access->spans_done < access->span_count; access->spans_done++) {
        const struct coalesced *span = &access->spans[access->spans_done];
        if (!(access->kind == ACCESS_LOAD ? read_span : write_span)(sm, access, span, now))
            break;
        sectors += (uint32_t)cache_sectors(&sm->load_store.l1, span->words);
    }
    if (access->passes && access->bypasses_l1)
        return 0; /* such a copy goes straight to the banks */
    uint32_t cycles = stage_cycles(sm, access, first, sectors, now);
    access->counters->count[COUNT_L1_BUSY] += cycles;
    return cycles;
}

void sm_perform_atomic(const struct packet *packet) {
    const struct result *result = packet->owner;
    if (result->deferred->instruction)
        deferred_perform(result->deferred, packet->note);
}

/* What a fill causes belongs to a warp that waits for the fill. A prefetch may have none. */
static SELDOM_CALLED void follow_fill(struct sm *sm, const struct packet *packet,
                                      const struct packet *waiter, struct line line,
                                      struct eviction eviction, uint64_t now) {
    const struct warp *warp = waiter ? ((const struct result *)waiter->owner)->warp : NULL;
    struct queued_access cause = {.counters = warp ? warp->counters : packet->counters};
    struct stage_counts before = stage_counts_of(cause.counters);
    if (eviction.words)
        write_back(sm, eviction, cause.counters, now);
    if (eviction.words && warp && warp->watch)
        watch_enqueued(warp, &cause, &before);
    if (eviction.words && !warp && cause.counters->observers)
        watch_prefetched(sm, cause.counters, &before);
    if (sm->hooks)
        hooks_placed(sm, line, warp, cause.counters);
}

static void fill(struct sm *sm, const struct packet *packet, uint64_t ready_at, uint64_t now) {
    struct queue served = {0};
    struct miss *miss = packet->owner;
    struct line line = miss->line;
    struct eviction eviction = cache_fill(&sm->load_store.l1, miss, packet->words, &served);
    if (eviction.words || sm->hooks)
        follow_fill(sm, packet, (struct packet *)(served.head ? served.head : miss->waiters.head),
                    line, eviction, now);
    while (served.head) {
        struct packet *waiter = queue_pop(&served);
        result_arrives(sm, waiter->owner, ready_at, now);
        pool_return(sm->packets, waiter);
    }
}

/* A warp need not wait for its stores, so another may have taken its place by now. */
static void store_landed(struct sm *sm, struct warp *warp, uint64_t warp_id, uint64_t now) {
    if (warp->id != warp_id || --warp->stores_due)
        return;
    uint64_t drain = (uint64_t)sm->arch->dispatch.store_drain;
    if (drain)
        warp->block->drained_at = now + 1 + drain;
    if (warp->hold_up == HELD_BY_WRITES || (drain && warp->hold_up == HELD_BY_DRAIN))
        warp_prepare(sm, warp, now);
}

void l1_take_reply(struct sm *sm, struct packet *packet, uint64_t now) {
    struct load_store *stage = &sm->load_store;
    uint64_t ready_at = now + (uint64_t)sm->arch->l1.added_latency;
    sm->link->replies_taken++;
    stage->writes_out -= packet->kind != PACKET_READ;
    if (packet->kind == PACKET_READ)
        fill(sm, packet, ready_at + packet->note, now);
    else if (packet->kind == PACKET_ATOMIC)
        result_arrives(sm, packet->owner, ready_at, now);
    else if (packet->owner)
        store_landed(sm, packet->owner, packet->note, now);
    pool_return(sm->packets, packet);
    if (stage->count)
        stage->wake = max_u64(stage->free_at, now);
}
