/* Something that moves a fixed number of bytes a cycle, not necessarily a whole number. */
#pragma once

#include "base/bits.h"

struct bandwidth {
    uint64_t free_at;       /* the cycle in which the last transfer ends */
    uint64_t fraction;      /* how much of that cycle it takes, in 2^-32 */
    uint64_t cycles_a_byte; /* in 2^-32 */
};

/* In a valid arch no transfer takes 2^TRANSFER_BITS cycles, so nothing overflows. */
static inline struct bandwidth bandwidth_of(uint64_t bytes, uint64_t in_cycles) {
    uint128 cost = (((uint128)in_cycles << 32) + bytes - 1) / bytes;
    return (struct bandwidth){.cycles_a_byte = (uint64_t)cost};
}

/* Queues a transfer behind the earlier ones, and gives the cycle in which it starts. */
static inline uint64_t bandwidth_reserve(struct bandwidth *port, uint64_t earliest,
                                         uint64_t bytes) {
    if (port->free_at < earliest) {
        port->free_at = earliest;
        port->fraction = 0;
    }
    uint64_t start = port->free_at, busy = port->fraction + bytes * port->cycles_a_byte;
    port->free_at += busy >> 32;
    port->fraction = (uint32_t)busy;
    return start;
}
