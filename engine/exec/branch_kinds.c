/* Machine code's branches on the state of a whole group. */
#include "exec/internal.h"

static bool group_takes(const struct thread_warp *warp, const struct instruction *branch,
                        uint64_t lanes) {
    uint64_t holds =
        lanes & predicate_get(warp, &branch->src[0]) & predicate_get(warp, &branch->src[1]);
    if (branch->variant.branch_kind <= BRANCH_IF_ANY)
        return branch->variant.branch_kind == BRANCH_IF_ALL ? holds == lanes : holds != 0;
    const struct operand *mask = &branch->src[MEMBERS];
    uint32_t named = *view_lane(view_of(warp, mask), lowest_bit(lanes));
    uint64_t members = (uint64_t)(mask->modifier == INVERTED ? ~named : named)
                       << first_peer(warp, lowest_bit(lanes));
    bool is_converged = holds == lanes && lanes == (members & warp->live);
    return is_converged == (branch->variant.branch_kind == BRANCH_IF_CONVERGED);
}

uint64_t lanes_taking(const struct thread_warp *warp, const struct instruction *branch,
                      uint64_t enabled) {
    uint64_t low = enabled & low_bits(GROUP), high = enabled & ~low;
    return (low && group_takes(warp, branch, low) ? low : 0) |
           (high && group_takes(warp, branch, high) ? high : 0);
}
