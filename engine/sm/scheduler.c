#include "sm/scheduler.h"

static uint32_t oldest(const struct candidates *c) {
    uint32_t word = 0;
    while (!c->ready[word])
        word++;
    return word * 64 + lowest_bit(c->ready[word]);
}

static uint32_t youngest(const struct candidates *c) {
    uint32_t word = c->words - 1;
    while (!c->ready[word])
        word--;
    return word * 64 + highest_bit(c->ready[word]);
}

static bool last_is_ready(const struct candidates *c) {
    uint32_t last = c->after_last - 1;
    return c->last_is_resident && (c->ready[last / 64] & bit(last % 64));
}

static uint32_t greedy(const struct candidates *c) {
    return last_is_ready(c) ? c->after_last - 1 : oldest(c);
}

static uint32_t greedy_youngest(const struct candidates *c) {
    return last_is_ready(c) ? c->after_last - 1 : youngest(c);
}

static uint32_t round_robin(const struct candidates *c) {
    for (uint32_t from = c->after_last; from / 64 < c->words; from = (from | 63) + 1) {
        uint64_t ahead = c->ready[from / 64] >> from % 64;
        if (ahead)
            return from + lowest_bit(ahead);
    }
    return oldest(c);
}

const struct scheduler schedulers[] = {
    {{"greedy", "gto"}, greedy},
    {{"round_robin", "lrr"}, round_robin},
    {{"oldest_first", NULL}, oldest},
    {{"greedy_youngest", NULL}, greedy_youngest},
};

const struct choice *scheduler_choice(size_t index) {
    return index < COUNT_OF(schedulers) ? &schedulers[index].choice : NULL;
}
