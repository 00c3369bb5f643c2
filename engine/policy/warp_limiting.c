/* Static warp limiting (Rogers et al., MICRO 2012): greedy among only the oldest few warps. Those
 * at a barrier or past their exit leave their place to the next. */
#include "policy/builtin.h"

struct limiter {
    uint32_t limit;
};

static void start(gpux_site *site) {
    struct limiter *self = site->state;
    self->limit = (uint32_t)setting_of(site, "sm.warp_limit");
}

static uint32_t pick(gpux_site *site, gpux_candidates *c) {
    const struct limiter *self = site->state;
    uint32_t end = 0;
    for (uint32_t left = self->limit; left && end < c->count; end++)
        left -= gpux_site_warp_state(site, end) < GPUX_WARP_AT_BARRIER;
    if (last_is_candidate(c) && c->after_last <= end)
        return c->after_last - 1;
    c->idle_until = UINT64_MAX;
    return first_candidate(c) < end ? first_candidate(c) : GPUX_IDLE;
}

const gpux_policy warp_limiting_policy = {.name = "warp_limiting",
                                          .state_size = sizeof(struct limiter),
                                          .start = start,
                                          .pick = pick,
                                          .may_idle = true};
