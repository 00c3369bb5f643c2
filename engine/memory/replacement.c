#include "memory/replacement.h"

static void stamp(uint64_t *rank, uint64_t tick) {
    *rank = tick;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the interface's signature
static void leave(uint64_t *rank, uint64_t tick) {
    (void)rank, (void)tick;
}

static uint32_t lowest_rank(const uint64_t *ranks, uint32_t ways, uint64_t tick) {
    uint32_t victim = 0;
    for (uint32_t way = 0; way < ways; way++) {
        victim = ranks[way] < tick ? way : victim;
        tick = min_u64(tick, ranks[way]);
    }
    return victim;
}

static uint32_t any_way(const uint64_t *ranks, uint32_t ways, uint64_t tick) {
    (void)ranks;
    return (uint32_t)((scramble(tick) >> 32) * ways >> 32);
}

const struct replacement replacements[] = {
    {{"lru", NULL}, stamp, stamp, lowest_rank},
    {{"fifo", NULL}, stamp, leave, lowest_rank},
    {{"random", NULL}, leave, leave, any_way},
};

const struct choice *replacement_choice(size_t index) {
    return index < COUNT_OF(replacements) ? &replacements[index].choice : NULL;
}
