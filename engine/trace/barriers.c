/* A trace's barriers. They count warps, and never deadlock: a trace may not show which barrier a
 * warp names, but it does show that every warp went on. */
#include "trace/replay.h"

static void release(struct thread_block *block, unsigned number) {
    struct replayed_block *replay = block->replayed;
    EACH_BIT (w, replay->meetings[number].waiting)
        block->warps[w].lanes = running_lanes(replay->warps[w].mask);
    replay->meetings[number] = (struct meeting){0};
    replay->meetings_in_use &= ~(1U << number);
}

static unsigned release_complete(struct thread_block *block) {
    const struct replayed_block *replay = block->replayed;
    uint32_t still_waiting = 0;
    unsigned events = 0;
    EACH_BIT (number, replay->meetings_in_use) {
        const struct meeting *meeting = &replay->meetings[number];
        if (meeting->arrivals >=
            (meeting->expected ? meeting->expected : count_bits(replay->running))) {
            release(block, (unsigned)number);
            events = DID_RELEASE;
        }
        still_waiting |= meeting->waiting;
    }
    if (still_waiting != replay->running)
        return events;
    EACH_BIT (number, replay->meetings_in_use)
        release(block, (unsigned)number);
    return DID_RELEASE;
}

/* Gives whether the warp waits there. */
static bool arrive(struct thread_warp *warp) {
    struct replayed_block *block = warp->block->replayed;
    struct replayed_warp *replay = replayed(warp);
    const struct form *barrier = replay->barrier;
    struct meeting *meeting = &block->meetings[barrier->barrier];
    replay->gathered = 0;
    block->meetings_in_use |= 1U << barrier->barrier;
    meeting->arrivals++;
    meeting->expected = barrier->barrier_warps;
    if (barrier->passes_barrier)
        return false;
    meeting->waiting |= 1U << warp->index;
    warp->lanes = 0;
    return true;
}

unsigned meetings_attend(struct thread_warp *warp) {
    const struct replayed_warp *replay = replayed(warp);
    if (!replay->form) {
        warp->block->replayed->running &= ~(1U << warp->index);
        return release_complete(warp->block);
    }
    /* Lanes that diverged issue the barrier in turn. All have, once any of them goes on. */
    if ((replay->unfinished & ~replay->gathered) && !(replay->mask & replay->gathered))
        return 0;
    unsigned passes = arrive(warp) ? 0 : DID_PASS;
    return passes | release_complete(warp->block);
}
