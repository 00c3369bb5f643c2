/* Divergence. Lanes that part at a branch reconverge at its post-dominator, unless waiting there
 * would keep the others from ever arriving: then they go on alone, as they do from Volta on.
 * With a SIMT stack, as on older GPUs, they wait regardless. Machine code mostly says
 * itself where lanes meet: see convergence.c. */
#include "exec/internal.h"

#include <string.h>

static struct reconvergence *innermost_point(const struct thread_warp *warp, uint64_t lanes) {
    for (uint32_t i = warp->reconvergence_count; i-- > 0;)
        if (warp->reconvergences[i].lanes & lanes)
            return &warp->reconvergences[i];
    return NULL;
}

static void find_reconvergence(struct thread_warp *warp) {
    const struct reconvergence *point = innermost_point(warp, warp->lanes);
    warp->reconverges_at = point ? point->at : NULL;
}

void split_park(struct thread_warp *warp, struct split split) {
    warp->parked[warp->parked_count++] = split;
    warp->lanes &= ~split.lanes;
}

static struct split unpark(struct thread_warp *warp, uint32_t index) {
    struct split split = warp->parked[index];
    for (warp->parked_count--; index < warp->parked_count; index++)
        warp->parked[index] = warp->parked[index + 1];
    return split;
}

static void release_from(struct thread_warp *warp, struct reconvergence *point, uint64_t lanes) {
    split_park(warp, (struct split){point->at, lanes, SPLIT_READY, 0});
    point->lanes &= ~lanes;
    point->arrived &= ~lanes;
}

/* The lanes that a stack ties to these: those that the program takes to be in their warp. */
static uint64_t tied_to(const struct thread_warp *warp, uint64_t lanes) {
    if (!warp->grid->has_stack)
        return lanes;
    unsigned width = warp->grid->program->warp_size;
    for (unsigned first = 0; first < warp->grid->warp_size; first += width)
        lanes |= lanes & low_bits(width) << first ? low_bits(width) << first : 0;
    return lanes;
}

static void reconverge_complete(struct thread_warp *warp) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < warp->reconvergence_count; i++) {
        struct reconvergence *point = &warp->reconvergences[i];
        if (point->arrived && point->arrived == point->lanes)
            release_from(warp, point, point->arrived);
        if (point->lanes)
            warp->reconvergences[kept++] = *point;
    }
    warp->reconvergence_count = kept;
}

static bool give_up_reconvergence(struct thread_warp *warp) {
    for (uint32_t i = warp->reconvergence_count; i-- > 0;) {
        struct reconvergence *point = &warp->reconvergences[i];
        uint64_t untied = point->arrived & ~tied_to(warp, point->lanes & ~point->arrived);
        if (untied) {
            release_from(warp, point, untied);
            return true;
        }
    }
    return false;
}

void split_absorb(struct thread_warp *warp, uint32_t index) {
    warp->lanes |= unpark(warp, index).lanes;
    /* A reconvergence point that only some of these lanes were bound for no longer waits for them.
     */
    for (uint32_t i = 0; i < warp->reconvergence_count; i++)
        if (warp->lanes & ~warp->reconvergences[i].lanes)
            warp->reconvergences[i].lanes &= ~warp->lanes;
    reconverge_complete(warp);
    find_reconvergence(warp);
}

static bool run_a_ready_split(struct thread_warp *warp) {
    uint32_t i = warp->parked_count;
    while (i > 0 && warp->parked[i - 1].state != SPLIT_READY)
        i--;
    if (i-- == 0)
        return false;
    struct split split = unpark(warp, i);
    warp->next = split.next;
    warp->lanes = split.lanes;
    find_reconvergence(warp);
    /* Lanes that a barrier released at the same place carry on together. */
    while (i-- > 0 && warp->next != warp->reconverges_at)
        if (warp->parked[i].state == SPLIT_READY && warp->parked[i].next == warp->next)
            split_absorb(warp, i);
    return true;
}

void splits_settle(struct thread_warp *warp) {
    for (;;) {
        if (warp->lanes) {
            if (warp->next != warp->reconverges_at)
                return;
            innermost_point(warp, warp->lanes)->arrived |= warp->lanes;
            warp->lanes = 0;
            reconverge_complete(warp);
        }
        if (!run_a_ready_split(warp) && !give_up_reconvergence(warp) &&
            !convergences_give_up(warp, true))
            return;
    }
}

void reconverge_later(struct thread_warp *warp, const struct instruction *at) {
    if (warp->reconvergence_count ==
        warp->grid->max_reconvergences) /* the lanes just stay apart for longer */
        return;
    warp->reconverges_at = at;
    warp->reconvergences[warp->reconvergence_count++] = (struct reconvergence){at, warp->lanes, 0};
}

static void open_reconvergence(struct thread_warp *warp, const struct instruction *at) {
    if (at != warp->reconverges_at)
        reconverge_later(warp, at);
}

void split_replay(struct thread_warp *warp, uint64_t lanes, struct instruction_record *issued) {
    open_reconvergence(warp, warp->next + 1);
    split_park(warp, (struct split){warp->next, lanes, SPLIT_READY, 0});
    issued->lanes = warp->lanes;
}

static void diverge(struct thread_warp *warp, const struct instruction *branch, uint64_t taken) {
    const struct instruction *code = warp->grid->program->code;
    /* Machine code has its own barriers, except where it takes a branch to be uniform. */
    bool parts_groups = !(groups_of(taken) & warp->lanes & ~taken);
    if (branch->reconvergence != NO_RECONVERGENCE &&
        (!warp->grid->program->is_machine_code || parts_groups))
        open_reconvergence(warp, code + branch->reconvergence);
    if (code + branch->target == warp->reconverges_at) {
        innermost_point(warp, taken)->arrived |= taken;
        warp->lanes &= ~taken;
    } else {
        split_park(warp, (struct split){code + branch->target, taken, SPLIT_READY, 0});
    }
    warp->next = branch + 1;
}

/* A polling loop is getting somewhere for as long as lanes keep leaving it. */
static bool is_spinning(struct thread_warp *warp, const struct instruction *branch,
                        uint64_t taken) {
    if (taken != warp->spinning_lanes && !(taken & ~warp->spinning_lanes)) {
        warp->spinning_lanes = taken;
        warp->spins = 0;
    }
    if (++warp->spins < branch->spin_threshold)
        return false;
    warp->spins = 0;
    warp->spinning_lanes = UINT64_MAX;
    return true;
}

/* Lets all other lanes run first: one of them may hold what these are waiting for. */
static void yield(struct thread_warp *warp) {
    memmove(warp->parked + 1, warp->parked, warp->parked_count++ * sizeof *warp->parked);
    warp->parked[0] = (struct split){warp->next, warp->lanes, SPLIT_READY, 0};
    warp->lanes = 0;
    if (!give_up_reconvergence(warp))
        convergences_give_up(warp, false);
    splits_settle(warp);
}

unsigned exec_branch(struct thread_warp *warp, const struct instruction *instruction,
                     uint64_t taken) {
    if (taken == warp->lanes)
        warp->next = warp->grid->program->code + instruction->target;
    else
        diverge(warp, instruction, taken);
    splits_settle(warp);
    if (!instruction->spin_threshold || !is_spinning(warp, instruction, taken))
        return DID_JUMP;
    if (warp->live & ~tied_to(warp, warp->lanes))
        yield(warp);
    return DID_JUMP | DID_SPIN;
}

unsigned exec_exit(struct thread_warp *warp, uint64_t leaving) {
    const struct instruction *following = ++warp->next;
    warp->lanes &= ~leaving;
    warp->live &= ~leaving;
    warp->block->live_threads -= count_bits(leaving);
    for (uint32_t i = 0; i < warp->reconvergence_count; i++)
        warp->reconvergences[i].lanes &= ~leaving;
    reconverge_complete(warp);
    convergences_drop(warp, leaving);
    /* These may have been waiting for the lanes that left; they look again. */
    for (uint32_t i = 0; i < warp->parked_count; i++)
        if (warp->parked[i].state == SPLIT_AWAITS_MEMBERS)
            warp->parked[i].state = SPLIT_READY;
    if (first_of_bundle(warp)->passing_barriers)
        barriers_count_passed(first_of_bundle(warp));
    unsigned events = barriers_recount(warp->block);
    if (warp->block->cluster)
        events |= cluster_recount(warp->block);
    splits_settle(warp);
    return warp->next == following ? events : events | DID_JUMP;
}
