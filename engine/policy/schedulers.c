/* The warp schedulers that keep no state. */
#include "policy/builtin.h"

uint32_t pick_first(gpux_site *site, gpux_candidates *c) {
    (void)site;
    return first_candidate(c);
}

uint32_t pick_next(gpux_site *site, gpux_candidates *c) {
    uint32_t next = candidate_from(c, c->after_last);
    return next == GPUX_IDLE ? pick_first(site, c) : next;
}

static uint32_t greedy(gpux_site *site, gpux_candidates *c) {
    (void)site;
    return last_or_first_candidate(c);
}

static uint32_t greedy_youngest(gpux_site *site, gpux_candidates *c) {
    (void)site;
    return last_or_youngest_candidate(c);
}

static uint32_t yielding(gpux_site *site, gpux_candidates *c) {
    (void)site;
    return unyielding_candidate(c);
}

const gpux_policy greedy_policy = {.name = "greedy", .pick = greedy};
const gpux_policy round_robin_policy = {.name = "round_robin", .pick = pick_next};
const gpux_policy oldest_first_policy = {.name = "oldest_first", .pick = pick_first};
const gpux_policy greedy_youngest_policy = {.name = "greedy_youngest", .pick = greedy_youngest};
const gpux_policy yielding_policy = {.name = "yielding", .pick = yielding};
