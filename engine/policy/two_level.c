/* Two-level scheduling (Narasiman et al., MICRO 2011). The warps form groups by age. One group goes
 * first until all of its warps wait for long, so that the groups reach their loads at different
 * times. Within a group, and among the groups, the order is round-robin. */
#include "policy/builtin.h"

struct groups {
    uint32_t size, leader;
};

static void start(gpux_site *site) {
    struct groups *self = site->state;
    self->size = (uint32_t)setting_of(site, "sm.warp_group");
}

static bool has_active_warp(const gpux_site *site, uint32_t first, uint32_t end) {
    while (first < end && gpux_site_warp_state(site, first) != GPUX_WARP_ACTIVE)
        first++;
    return first < end;
}

static uint32_t pick(gpux_site *site, gpux_candidates *c) {
    struct groups *self = site->state;
    uint32_t first = self->leader * self->size;
    bool leads = has_active_warp(site, first, (uint32_t)min_u64(first + self->size, c->count));
    uint32_t choice = candidate_from(c, first);
    if (choice == GPUX_IDLE)
        choice = first_candidate(c);
    uint32_t group = choice / self->size;
    if (!leads)
        self->leader = group;
    uint32_t next = candidate_from(c, c->after_last);
    return next != GPUX_IDLE && next / self->size == group ? next : choice;
}

const gpux_policy two_level_policy = {
    .name = "two_level", .state_size = sizeof(struct groups), .start = start, .pick = pick};
