/* A warp's atomic as plain data, so that whichever unit holds the words can perform it: the SM for
 * its shared memory, or an L2 slice. Volatile loads and stores are atomics too. */
#pragma once

#include "arch/arch.h"

enum atomic {
    ATOMIC_LOAD,
    ATOMIC_STORE,
    ATOMIC_ADD_FLOAT,
    ATOMIC_HALF,
    ATOMIC_EXCHANGE,
    ATOMIC_COMPARE_SWAP,
    ATOMIC_ADD,
    ATOMIC_MIN,
    ATOMIC_MAX,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_INCREMENT,
    ATOMIC_DECREMENT,
    ATOMIC_MBARRIER
};

enum { MAX_ATOMIC_VALUES = 4 };

/* Machine code's forms. With the first, a compare-and-swap gives whether it swapped, and only one
 * lane in each bank tries. With the second, lanes that add to one word are counted and served as
 * one. */
enum { ATOMIC_REPORTS_SUCCESS = 1, ATOMIC_COUNTS_LANES = 1 };

/* In any form: the bytes that a lane writes are then delivered to an mbarrier in the same memory.
 */
enum { ATOMIC_SIGNALS = 1 << 15 };

struct atomic_operation {
    uint8_t op, size, elements; /* a lane has that many elements of `size` bytes */
    uint8_t value_count;        /* the rows of `values` in use */
    bool is_signed;
    uint16_t form; /* the half_form of ATOMIC_HALF, or the mbarrier_steps */
    uint64_t lanes;

    /* The instruction source's own: which instruction this is, and which of its warp's atomics. */
    uint32_t position, number;

    bool has_changed_memory;
    uint8_t faulty_lane;
    const char *fault; /* the first thing that a lane did which PTX leaves undefined, or NULL */

    uint8_t *places[MAX_LANES];

    /* By element and lane: the operands, which performing replaces with the results. A
     * compare-and-swap has first what it expects, and then what it writes. */
    uint64_t values[MAX_ATOMIC_VALUES][MAX_LANES];

    int32_t to_barrier[MAX_LANES]; /* from a lane's place, only with ATOMIC_SIGNALS */
};

/* Performs some of its lanes. Shared memory and L2 differ in how they add floats. */
void atomic_perform(struct atomic_operation *atomic, uint64_t lanes, bool is_shared);

/* An integer operation, from ATOMIC_ADD to ATOMIC_DECREMENT, on values of `size` bytes. */
uint64_t atomic_combine(enum atomic op, unsigned size, bool is_signed, uint64_t old, uint64_t b);

void atomic_copy(struct atomic_operation *to, const struct atomic_operation *from);
