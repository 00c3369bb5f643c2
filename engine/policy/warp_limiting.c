/* Static warp limiting (Rogers et al., MICRO 2012): greedy among only the oldest few warps. Those
 * at a barrier or past their exit leave their place to the next. */
#include "policy/builtin.h"

static uint32_t pick(gpux_site *site, gpux_candidates *c) {
    uint32_t end = 0;
    for (int64_t left = site->arch->sm.warp_limit; left && end < c->count; end++)
        left -= gpux_site_warp_state(site, end) < GPUX_WARP_AT_BARRIER;
    if (last_is_candidate(c) && c->after_last <= end)
        return c->after_last - 1;
    c->idle_until = UINT64_MAX;
    return first_candidate(c) < end ? first_candidate(c) : GPUX_IDLE;
}

const gpux_policy warp_limiting_policy = {.name = "warp_limiting",

                                          .pick = pick,
                                          .may_idle = true};
