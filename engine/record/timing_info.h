/* What the timing model knows of an instruction before it issues. Nothing here is particular to
 * one instruction set. */
#pragma once

#include "arch/arch.h"

/* What must have completed before the instruction issues. */
enum ordering {
    AFTER_NOTHING,
    AFTER_OVERLAPPING_ATOMICS, /* a plain global access */
    AFTER_ATOMICS,             /* a barrier, an acquire, or a fence for the block */
    AFTER_ATOMICS_AT_EXIT,     /* an exit, which counts as arriving at the kernel's barriers */
    AFTER_WRITES,              /* any other fence: its stores and atomics */
    AFTER_COPIES               /* all but the last `open_groups` of asynchronous copies */
};

/* What an instruction that takes no unit does besides, a bit each. */
enum effect {
    FENCES_GPU = 1,
    FENCES_SYSTEM = 2, /* only with the first */
    INVALIDATES_L1 = 4,
    SLEEPS = 8,
    RECONVERGES = 16,
    JUMPS_INDIRECTLY = 32
};

/* As policies see it. Loads, stores and atomics are those of global or local memory. */
enum instruction_kind {
    KIND_OTHER,
    KIND_LOAD,
    KIND_STORE,
    KIND_ATOMIC,
    KIND_SHARED,
    KIND_CONSTANT,
    KIND_BARRIER,
    KIND_BRANCH,
    KIND_EXIT
};

/* Consecutive scoreboard entries. A source gives each of a warp's registers one, whether it is a
 * vector register, a uniform one or a predicate. */
struct register_range {
    uint16_t first, last;
};

/* Extra latencies, as measured on an H100. */
enum { SHUFFLE_LATENCY = 2, SHARED_ATOMIC_LATENCY = 3, MATCH_LATENCY = 12, REDUX_LATENCY = 21 };

enum { MAX_WAITS = 16, MAX_WRITES = 6, MAX_BANK_READS = 8 };

struct timing_info {
    uint8_t unit, ordering, kind;
    uint8_t wait_count, write_count;
    uint8_t open_groups; /* the uncommitted copies count as one */
    uint8_t effects;
    uint8_t extra_latency; /* beyond its unit's, for a result of variable latency */
    uint8_t tensor_type;
    bool sums_in_f32;
    uint8_t extra_passes; /* through its pipe, as a wide product needs; the int unit takes none */
    uint32_t flops;       /* of a tensor instruction, for each 32 lanes */
    struct register_range writes[MAX_WRITES];
    struct register_range waits[MAX_WAITS]; /* what it reads, and what it overwrites */

    /* The registers that it takes from the banks. Those after the fresh ones were also read by the
     * instruction before it. */
    uint8_t read_count, fresh_read_count;
    uint16_t reads[MAX_BANK_READS];
};

/* What it takes of a tensor core, in FLOPs at the rate of its type. */
static inline uint64_t tensor_work(const gpux_arch *arch, const struct timing_info *timing,
                                   uint64_t flops) {
    bool is_slower = timing->sums_in_f32 && timing->tensor_type <= TENSOR_BF16;
    return flops * (is_slower ? (uint64_t)arch->sm.tensor_f32_passes : 1) +
           (uint64_t)(arch->sm.tensor_overhead * arch->sm.tensor_flops[timing->tensor_type]) /
               FINE_PARTS;
}

static inline bool is_global_access(const struct timing_info *timing) {
    return timing->kind >= KIND_LOAD && timing->kind <= KIND_ATOMIC;
}

/* A full list widens its last range, so that no dependence is ever lost. */
static inline void add_register_range(struct register_range *list, uint8_t *count, unsigned room,
                                      uint32_t first, uint32_t entries) {
    struct register_range range = {(uint16_t)first, (uint16_t)(first + entries - 1)};
    for (unsigned i = 0; i < *count; i++)
        if (list[i].first <= range.first && list[i].last >= range.last)
            return;
    if (*count == room) {
        --*count;
        range.first = (uint16_t)min_u64(range.first, list[*count].first);
        range.last = (uint16_t)max_u64(range.last, list[*count].last);
    }
    list[(*count)++] = range;
}

static inline void timing_add_wait(struct timing_info *timing, uint32_t first, uint32_t entries) {
    add_register_range(timing->waits, &timing->wait_count, MAX_WAITS, first, entries);
}

static inline void timing_add_write(struct timing_info *timing, uint32_t first, uint32_t entries) {
    add_register_range(timing->writes, &timing->write_count, MAX_WRITES, first, entries);
}
