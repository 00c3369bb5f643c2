/* A barrier that lives in 8 bytes of shared memory, and is worked on by atomics. */
#pragma once

#include "alu/atomic.h"

/* What an instruction does to one, in this order. The operand is a count, a state or a parity. */
enum mbarrier_steps {
    MBARRIER_INIT = 1,
    MBARRIER_INVALIDATE = 1 << 1,
    MBARRIER_TEST = 1 << 2, /* gives whether the phase has ended */
    MBARRIER_BY_PARITY = 1 << 3,
    MBARRIER_HOLD = 1 << 4, /* expects one more arrival in this phase, as the instruction issues */
    MBARRIER_AFTER_COPIES = 1 << 5,
    MBARRIER_EXPECT_BYTES = 1 << 6, /* and then any arrival counts as one */
    MBARRIER_DELIVER_BYTES = 1 << 7,
    MBARRIER_DROP = 1 << 8,
    MBARRIER_ARRIVE = 1 << 9, /* gives the state before */
    MBARRIER_MUST_NOT_END = 1 << 10
};

/* The arrivals that are pending are a state's lowest bits. */
enum { MBARRIER_COUNT_BITS = 20, MBARRIER_MOST = (1 << MBARRIER_COUNT_BITS) - 1 };

void mbarrier_perform(struct atomic_operation *atomic, uint64_t lanes, unsigned steps);
