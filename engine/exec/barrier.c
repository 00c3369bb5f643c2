/* Block barriers. They count threads, so they work however a warp has split. */
#include "exec/internal.h"

static bool waits_at(const struct split *split, uint32_t barrier) {
    return split->state == SPLIT_AT_BARRIER && split->barrier == barrier;
}

static void wake(struct thread_warp *warp, struct split *split, const struct barrier *barrier) {
    const struct instruction *instruction = split->next - 1;
    bool holds = instruction->variant.barrier_kind == BARRIER_ALL ? !barrier->false_votes
                                                                  : barrier->true_votes != 0;
    split->state = SPLIT_READY;
    if (instruction->variant.barrier_kind == BARRIER_COUNT)
        EACH_BIT (lane, split->lanes)
            view_set(view_of(warp, &instruction->dst[0]), lane, barrier->true_votes);
    else
        predicate_set(warp, &instruction->dst[0], split->lanes, holds ? UINT64_MAX : 0);
}

static void count_in(struct barrier *barrier, const struct thread_warp *warp,
                     const struct instruction *instruction, uint64_t lanes) {
    barrier->arrived += count_bits(lanes);
    if (instruction->variant.barrier_kind > BARRIER_ARRIVE) {
        uint64_t true_votes = predicate_get(warp, &instruction->src[2]);
        barrier->true_votes += count_bits(lanes & true_votes);
        barrier->false_votes += count_bits(lanes & ~true_votes);
    }
}

static uint32_t warps_in_bundle(const struct thread_warp *first) {
    const struct grid *grid = first->grid;
    return (uint32_t)min_u64(grid->bundle_mask + 1, grid->block_warps - first->index);
}

static uint64_t live_in_bundle(const struct thread_warp *first) {
    uint64_t lanes = 0;
    for (const struct thread_warp *warp = first; warp < first + warps_in_bundle(first); warp++)
        lanes |= warp->live << place_in_bundle(warp);
    return lanes;
}

static uint64_t waiting_in_bundle(const struct thread_warp *first, uint32_t barrier) {
    uint64_t lanes = 0;
    for (const struct thread_warp *warp = first; warp < first + warps_in_bundle(first); warp++)
        for (uint32_t i = 0; i < warp->parked_count; i++)
            if (waits_at(&warp->parked[i], barrier))
                lanes |= warp->parked[i].lanes << place_in_bundle(warp);
    return lanes;
}

/* Against an explicit count, PTX counts whole warps: one arrives with its last live thread. This
 * gives all the lanes of those that have, live or not. */
static uint64_t counted_in_bundle(const struct thread_warp *first, uint32_t barrier) {
    unsigned width = first->grid->program->warp_size;
    uint64_t waiting = waiting_in_bundle(first, barrier), counted = 0;
    uint64_t live = waiting ? live_in_bundle(first) : 0;
    for (unsigned lane = 0; lane < first->grid->warp_size; lane += width) {
        uint64_t peers = low_bits(width) << lane;
        counted |= (live & peers) && !(live & peers & ~waiting) ? peers : 0;
    }
    return counted;
}

static uint32_t threads_of_arrived_warps(const struct thread_block *block, uint32_t barrier) {
    const struct grid *grid = block->grid;
    uint32_t threads = block->barriers[barrier].passed;
    for (uint32_t w = 0; w < grid->block_warps; w += grid->bundle_mask + 1)
        threads += count_bits(counted_in_bundle(&block->warps[w], barrier));
    return threads;
}

/* The lanes of the warp's bundle that a release lets go. `before` is that for the warp before. */
static uint64_t released_in_bundle(const struct thread_warp *warp, uint32_t barrier,
                                   uint64_t before) {
    if (!warp->block->barriers[barrier].expected)
        return UINT64_MAX;
    return place_in_bundle(warp) ? before : counted_in_bundle(warp, barrier);
}

/* Threads that are ahead of the rest of their warp belong to the barrier's next round. */
static struct barrier next_round(const struct thread_block *block, uint32_t barrier) {
    struct barrier next = {.expected = block->barriers[barrier].expected};
    uint64_t released = 0;
    for (uint32_t w = 0; next.expected && w < block->grid->block_warps; w++) {
        const struct thread_warp *warp = &block->warps[w];
        released = released_in_bundle(warp, barrier, released);
        for (const struct split *s = warp->parked; s < warp->parked + warp->parked_count; s++)
            if (waits_at(s, barrier) && !(s->lanes & released >> place_in_bundle(warp)))
                count_in(&next, warp, s->next - 1, s->lanes);
    }
    return next;
}

static void release(struct thread_block *block, uint32_t number) {
    struct barrier next = next_round(block, number), *barrier = &block->barriers[number];
    uint64_t released = 0;
    barrier->true_votes -= next.true_votes;
    barrier->false_votes -= next.false_votes;
    for (uint32_t w = 0; w < block->grid->block_warps; w++) {
        struct thread_warp *warp = &block->warps[w];
        released = released_in_bundle(warp, number, released);
        for (struct split *s = warp->parked; s < warp->parked + warp->parked_count; s++)
            if (waits_at(s, number) && (s->lanes & released >> place_in_bundle(warp)))
                wake(warp, s, barrier);
        if (warp->live && !warp->lanes)
            splits_settle(warp);
    }
    *barrier = next;
    if (!next.arrived)
        block->barriers_in_use &= ~(1U << number);
}

unsigned barriers_recount(struct thread_block *block) {
    unsigned events = 0;
    EACH_BIT (number, block->barriers_in_use) {
        const struct barrier *barrier = &block->barriers[number];
        if (barrier->expected
                ? threads_of_arrived_warps(block, (uint32_t)number) >= barrier->expected
                : barrier->arrived == block->live_threads) {
            release(block, (uint32_t)number);
            events = DID_RELEASE;
        }
    }
    return events;
}

/* Lanes that do not wait count once the rest of their warp has passed too, or has exited. */
void barriers_count_passed(struct thread_warp *warp) {
    unsigned width = warp->grid->program->warp_size;
    uint64_t live = live_in_bundle(warp);
    EACH_BIT (number, warp->passing_barriers) {
        uint64_t *passing = &warp->passing_lanes[number];
        for (unsigned first = 0; first < warp->grid->warp_size; first += width) {
            uint64_t peers = low_bits(width) << first;
            if ((*passing & peers) && !(live & peers & ~*passing)) {
                *passing &= ~peers;
                warp->block->barriers[number].passed += width;
                warp->block->barriers_in_use |= 1U << number;
            }
        }
        if (!*passing)
            warp->passing_barriers &= ~(1U << number);
    }
}

static void pass(struct thread_warp *warp, uint32_t number, uint64_t lanes) {
    bool has_others = warp->passing_barriers >> number & 1;
    warp->passing_lanes[number] = has_others ? warp->passing_lanes[number] | lanes : lanes;
    warp->passing_barriers |= 1U << number;
    barriers_count_passed(warp);
}

static void arrive(struct thread_warp *warp, const struct instruction *instruction,
                   uint64_t lanes) {
    struct thread_block *block = warp->block;
    unsigned lane = lowest_bit(lanes);
    uint32_t number = *view_lane(view_of(warp, &instruction->src[0]), lane), expected = 0;
    bool is_packed = instruction->src[1].modifier == FROM_HIGH_U16; /* both in one register */
    number &= is_packed ? BARRIERS - 1 : ~0U;
    if (number >= BARRIERS)
        exec_fault(warp, instruction, lane, "names barrier %u; they are 0 to %d", number,
                   BARRIERS - 1);
    if (instruction->src[1].kind != OPERAND_NONE) {
        expected = *view_lane(view_of(warp, &instruction->src[1]), lane) >> (is_packed ? 16 : 0);
        /* To machine code, 0 means the whole block. */
        if ((!expected && !warp->grid->program->is_machine_code) ||
            expected % warp->grid->program->warp_size)
            exec_fault(warp, instruction, lane,
                       "waits for %u threads, which is not a multiple of the warp size", expected);
    }
    struct barrier *barrier = &block->barriers[number];
    count_in(barrier, warp, instruction, lanes);
    barrier->expected = expected;
    block->barriers_in_use |= 1U << number;
    enum split_state state =
        instruction->variant.barrier_kind == BARRIER_ARRIVE ? SPLIT_READY : SPLIT_AT_BARRIER;
    if (state == SPLIT_READY)
        pass(first_of_bundle(warp), number, lanes << place_in_bundle(warp));
    split_park(warp, (struct split){instruction + 1, lanes, state, number});
}

unsigned exec_barrier(struct thread_warp *warp, const struct instruction *instruction,
                      uint64_t enabled) {
    /* The two halves of a wide warp may name different barriers. */
    unsigned width = warp->grid->program->warp_size, events = 0;
    uint64_t passing = warp->lanes & ~enabled;
    if (passing)
        split_park(warp, (struct split){instruction + 1, passing, SPLIT_READY, 0});
    for (unsigned first = 0; first < warp->grid->warp_size; first += width) {
        if (enabled & low_bits(width) << first) {
            arrive(warp, instruction, enabled & low_bits(width) << first);
            events |= barriers_recount(warp->block);
        }
    }
    splits_settle(warp);
    return instruction->variant.barrier_kind == BARRIER_ARRIVE ? events | DID_PASS : events;
}

/* Lanes that run on will come to a barrier or an exit of their own. */
bool exec_next_may_release(const struct thread_warp *warp) {
    uint64_t leaving = enabled_lanes(warp);
    return leaving == warp->lanes || (leaving && warp->parked_count);
}
