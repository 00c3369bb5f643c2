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
    MBARRIER_ARRIVE = 1 << 9, /* gives the upper word of the state before, above a word of 0 */
    MBARRIER_MUST_NOT_END = 1 << 10,
    MBARRIER_WHOLE_STATE = 1 << 11,   /* the operand of an MBARRIER_INIT is that, and not a count */
    MBARRIER_BY_UPPER_WORD = 1 << 12, /* of a state */
    MBARRIER_OF_SM80 = 1 << 13        /* it has that target's layout, and not sm_90's */
};

/* A state holds the arrivals that are pending, negated, from that bit on. */
enum { MBARRIER_MOST = (1 << 20) - 1, MBARRIER_PENDING_SHIFT = 43 };

void mbarrier_perform(struct atomic_operation *atomic, uint64_t lanes, unsigned steps);

/* For ATOMIC_SIGNALS, once these lanes have written. */
void mbarrier_signal(struct atomic_operation *atomic, uint64_t lanes);
