/* A trace's barriers. They count warps, and never deadlock: a trace may not show which barrier a
 * warp names, but it does show that every warp went on. */
#include "trace/replay.h"

static void release(struct replayed_block *block, unsigned number) {
    EACH_BIT (w, block->barriers[number].waiting)
        block->warps[w].is_at_barrier = false;
    block->barriers[number] = (struct replayed_barrier){0};
    block->barriers_in_use &= ~(1U << number);
}

static unsigned release_complete(struct replayed_block *block) {
    uint32_t still_waiting = 0;
    unsigned events = 0;
    EACH_BIT (number, block->barriers_in_use) {
        const struct replayed_barrier *barrier = &block->barriers[number];
        if (barrier->arrivals >=
            (barrier->expected ? barrier->expected : count_bits(block->running))) {
            release(block, (unsigned)number);
            events = DID_RELEASE;
        }
        still_waiting |= barrier->waiting;
    }
    if (still_waiting != block->running)
        return events;
    EACH_BIT (number, block->barriers_in_use)
        release(block, (unsigned)number);
    return DID_RELEASE;
}

static void arrive(struct replayed_warp *warp) {
    const struct form *form = warp->barrier;
    struct replayed_barrier *barrier = &warp->block->barriers[form->barrier];
    warp->gathered = 0;
    warp->is_at_barrier = !form->passes_barrier;
    warp->block->barriers_in_use |= 1U << form->barrier;
    barrier->arrivals++;
    barrier->expected = form->barrier_warps;
    barrier->waiting |= (uint32_t)warp->is_at_barrier << warp->index;
}

unsigned update_barriers(struct replayed_warp *warp) {
    if (!warp->form) {
        warp->block->running &= ~(1U << warp->index);
        return release_complete(warp->block);
    }
    /* Lanes that diverged issue the barrier in turn. All have, once any of them goes on. */
    if ((warp->unfinished & ~warp->gathered) && !(warp->mask & warp->gathered))
        return 0;
    arrive(warp);
    return (warp->barrier->passes_barrier ? DID_PASS : 0) | release_complete(warp->block);
}
