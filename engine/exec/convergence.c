/* Machine code's convergence barriers. Lanes that join one together wait there for each other, so
 * the halves of a wide warp come together again too. Each lane sees its own 16 barriers, so lanes
 * that are in different parts of the code may use the same number. */
#include "exec/internal.h"

#define EACH_CONVERGENCE(each, warp)                         \
    for (struct convergence * (each) = (warp)->convergences; \
         (each) < (warp)->convergences + (warp)->convergence_count; (each)++)

static uint64_t lanes_on(const struct convergence *convergence, uint32_t number) {
    return convergence->number == number ? convergence->lanes & ~convergence->saved : 0;
}

static void release(struct thread_warp *warp, struct convergence *convergence, uint64_t lanes) {
    for (struct split *split = warp->parked; split < warp->parked + warp->parked_count; split++) {
        if (split->state != SPLIT_CONVERGES || !(split->lanes & lanes))
            continue;
        if (split->lanes & ~lanes)
            split_park(warp, (struct split){split->next, split->lanes & ~lanes, SPLIT_CONVERGES,
                                            split->barrier});
        split->lanes &= lanes;
        split->state = SPLIT_READY;
    }
    convergence->lanes &= ~lanes;
    convergence->arrived &= ~lanes;
    convergence->yielded_to &= ~lanes;
}

/* A lone lane has no one to wait for. */
static void release_complete(struct thread_warp *warp) {
    uint32_t kept = 0;
    EACH_CONVERGENCE (each, warp) {
        if (each->arrived && each->arrived == each->lanes)
            release(warp, each, each->arrived);
        if (count_bits(each->lanes) > 1)
            warp->convergences[kept++] = *each;
    }
    warp->convergence_count = kept;
}

void convergences_drop(struct thread_warp *warp, uint64_t exited) {
    EACH_CONVERGENCE (each, warp)
        each->lanes &= ~exited;
    release_complete(warp);
}

static void leave(struct thread_warp *warp, uint32_t number, uint64_t lanes) {
    EACH_CONVERGENCE (each, warp)
        each->lanes &= ~(lanes & lanes_on(each, number));
    release_complete(warp);
}

/* Only deep recursion fills the list, and then the lanes stay apart for longer. */
static void join(struct thread_warp *warp, uint32_t number, uint64_t lanes) {
    if (warp->convergence_count)
        leave(warp, number, lanes);
    if (warp->convergence_count < warp->grid->program->convergence_barriers)
        warp->convergences[warp->convergence_count++] =
            (struct convergence){.lanes = lanes, .number = number};
}

/* False if the lanes are all there, so that none has to wait. */
static bool wait_for_others(struct thread_warp *warp, uint32_t number, uint64_t lanes) {
    const struct convergence *end = warp->convergences + warp->convergence_count;
    if (warp->convergence_count && end[-1].lanes == lanes && lanes_on(end - 1, number) == lanes) {
        warp->convergence_count--; /* by far the commonest */
        return false;
    }
    bool waits = false;
    EACH_CONVERGENCE (each, warp) {
        uint64_t arriving = lanes & lanes_on(each, number);
        each->arrived |= arriving;
        if (arriving && arriving != each->lanes) {
            split_park(warp, (struct split){warp->next, arriving, SPLIT_CONVERGES, number});
            waits = true;
        }
    }
    release_complete(warp);
    return waits;
}

static void save(struct thread_warp *warp, uint32_t number, uint64_t lanes, struct view tokens) {
    EACH_BIT (lane, lanes)
        view_set(tokens, lane, 0);
    EACH_CONVERGENCE (each, warp) {
        uint64_t saving = lanes & lanes_on(each, number);
        if (saving && !each->token)
            each->token = ++warp->tokens;
        each->saved |= saving;
        EACH_BIT (lane, saving)
            view_set(tokens, lane, each->token);
    }
}

static void restore(struct thread_warp *warp, uint32_t number, uint64_t lanes, struct view tokens) {
    leave(warp, number, lanes);
    EACH_CONVERGENCE (each, warp) {
        EACH_BIT (lane, lanes & each->saved) {
            if (view_get(tokens, lane) == each->token) {
                each->saved &= ~bit((unsigned)lane);
                each->number = number;
            }
        }
    }
}

/* It frees only lanes that wait already. ptxas counts on the others meeting, if no YIELD lies
 * between their branch and their BSYNC. */
static void note_yield(struct thread_warp *warp, uint64_t lanes) {
    EACH_CONVERGENCE (each, warp)
        each->yielded_to |= each->arrived & groups_of(each->lanes & lanes);
}

unsigned exec_converge(struct thread_warp *warp, const struct instruction *instruction,
                       uint64_t enabled) {
    uint32_t number = uniform_value(warp, &instruction->src[1]);
    bool waits = false;
    enabled &= predicate_get(warp, &instruction->src[2]);
    warp->next = instruction + 1;
    switch (instruction->variant.convergence_step) {
    case CONVERGE_JOIN: join(warp, number, enabled); break;
    case CONVERGE_WAIT: waits = wait_for_others(warp, number, enabled); break;
    case CONVERGE_LEAVE: leave(warp, number, enabled); break;
    case CONVERGE_SAVE: save(warp, number, enabled, view_of(warp, &instruction->dst[0])); break;
    case CONVERGE_RESTORE:
        restore(warp, number, enabled, view_of(warp, &instruction->src[0]));
        break;
    default: note_yield(warp, enabled);
    }
    if (waits || warp->next == warp->reconverges_at)
        splits_settle(warp);
    return waits || warp->next != instruction + 1 ? DID_JUMP : 0;
}

enum leavers { WHOLE_GROUPS, YIELDED_TO, ALL_ARRIVED };

static bool give_up_on(struct thread_warp *warp, enum leavers leavers) {
    for (uint32_t i = warp->convergence_count; i-- > 0;) {
        struct convergence *each = &warp->convergences[i];
        uint64_t lanes = leavers == YIELDED_TO ? each->yielded_to : each->arrived;
        if (leavers == WHOLE_GROUPS)
            lanes &= ~groups_of(each->lanes & ~each->arrived);
        if (lanes) {
            release(warp, each, lanes);
            return true;
        }
    }
    return false;
}

/* With a SIMT stack a group's lanes always wait. */
bool convergences_give_up(struct thread_warp *warp, bool is_blocked) {
    return give_up_on(warp, WHOLE_GROUPS) ||
           (!warp->grid->has_stack && give_up_on(warp, is_blocked ? ALL_ARRIVED : YIELDED_TO));
}
