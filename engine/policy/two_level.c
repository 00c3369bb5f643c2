/* Two-level scheduling (Narasiman et al., MICRO 2011). The warps form groups by age. One group goes
 * first until all of its warps wait for long, so that the groups reach their loads at different
 * times. Within a group, and among the groups, the order is round-robin. */
#include "policy/builtin.h"

static bool has_active_warp(const gpux_site *site, uint32_t first, uint32_t end) {
    while (first < end && gpux_site_warp_state(site, first) != GPUX_WARP_ACTIVE)
        first++;
    return first < end;
}

static uint32_t pick(gpux_site *site, gpux_candidates *c) {
    uint32_t *leader = site->state, size = (uint32_t)site->arch->sm.warp_group;
    uint32_t first = *leader * size;
    bool leads = has_active_warp(site, first, (uint32_t)min_u64(first + size, c->count));
    uint32_t choice = candidate_from(c, first);
    if (choice == GPUX_IDLE)
        choice = first_candidate(c);
    uint32_t group = choice / size;
    if (!leads)
        *leader = group;
    uint32_t next = candidate_from(c, c->after_last);
    return next != GPUX_IDLE && next / size == group ? next : choice;
}

const gpux_policy two_level_policy = {
    .name = "two_level", .state_size = sizeof(uint32_t), .pick = pick};
