/* Which line of a cache's set goes. */
#include "policy/builtin.h"

/* NOLINTBEGIN(readability-non-const-parameter): the signatures are the interface's. */
static void stamp(gpux_site *site, uint64_t *rank, uint64_t tick) {
    (void)site;
    *rank = tick;
}

static void leave(gpux_site *site, uint64_t *rank, uint64_t tick) {
    (void)site, (void)rank, (void)tick;
}

static uint32_t lowest_rank(gpux_site *site, uint64_t *ranks, uint32_t ways, uint64_t tick) {
    (void)site;
    uint32_t victim = 0;
    for (uint32_t way = 0; way < ways; way++) {
        victim = ranks[way] < tick ? way : victim;
        tick = min_u64(tick, ranks[way]);
    }
    return victim;
}

static uint32_t any_way(gpux_site *site, uint64_t *ranks, uint32_t ways, uint64_t tick) {
    (void)site, (void)ranks;
    return (uint32_t)((scramble(tick) >> 32) * ways >> 32);
}
/* NOLINTEND(readability-non-const-parameter) */

/* Static RRIP with two bits (Jaleel et al., ISCA 2010). A rank says how far off a line's next use
 * is thought to be, so a line that was used again outlives a scan. */
enum { USED_SOON = 0, USED_LATE = 2, USED_NEVER = 3 };

static void expect_late(gpux_site *site, uint64_t *rank, uint64_t tick) {
    (void)site, (void)tick;
    *rank = USED_LATE;
}

static void expect_soon(gpux_site *site, uint64_t *rank, uint64_t tick) {
    (void)site, (void)tick;
    *rank = USED_SOON;
}

static uint32_t furthest_off(gpux_site *site, uint64_t *ranks, uint32_t ways, uint64_t tick) {
    (void)site, (void)tick;
    uint32_t victim = 0;
    for (uint32_t way = 1; way < ways; way++)
        victim = ranks[way] > ranks[victim] ? way : victim;
    uint64_t ageing = USED_NEVER - ranks[victim];
    for (uint32_t way = 0; way < ways; way++)
        ranks[way] += ageing;
    return victim;
}

const gpux_policy lru_policy = {.name = "lru", .fill = stamp, .hit = stamp, .victim = lowest_rank};
const gpux_policy fifo_policy = {
    .name = "fifo", .fill = stamp, .hit = leave, .victim = lowest_rank};
const gpux_policy random_policy = {
    .name = "random", .fill = leave, .hit = leave, .victim = any_way};
const gpux_policy rrip_policy = {
    .name = "rrip", .fill = expect_late, .hit = expect_soon, .victim = furthest_off};
