/* Where warps and blocks go. The engine's own ways need no function. */
#include "policy/builtin.h"

struct shuffle {
    uint64_t placed;
    uint8_t order[MAX_PARTITIONS];
};

/* Each round of warps takes the partitions in a new order (Barnes et al., HPCA 2023), so that no
 * pattern in the warps' numbers can load one of them. */
static uint32_t hashed(gpux_site *site, gpux_candidates *c) {
    struct shuffle *self = site->state;
    for (;;) {
        uint32_t index = (uint32_t)(self->placed++ % c->count);
        for (uint32_t i = 0; index == 0 && i < c->count; i++) {
            uint64_t other = (scramble((self->placed + i) << 12 | site->sm) >> 32) % (i + 1);
            self->order[i] = self->order[other];
            self->order[other] = (uint8_t)i;
        }
        if (is_candidate(c, self->order[index]))
            return self->order[index];
    }
}

const gpux_policy emptiest_policy = {.name = "emptiest"};
const gpux_policy in_turn_policy = {.name = "in_turn", .pick = pick_next};
const gpux_policy hashed_policy = {
    .name = "hashed", .state_size = sizeof(struct shuffle), .pick = hashed};

const gpux_policy spread_policy = {.name = "spread"};
const gpux_policy packed_policy = {.name = "packed", .pick = pick_first};
