/* The instruction record: all that the timing model learns from issuing an instruction. */
#pragma once

#include "alu/atomic.h"

enum access_kind {
    ACCESS_NONE,
    ACCESS_SHUFFLE,
    ACCESS_SHARED,
    ACCESS_CONSTANT,
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_ATOMIC /* any global access that takes effect in L2 */
};

enum access_role {
    ROLE_PLAIN,
    ROLE_MATRIX, /* each lane names a row, and the banks take them eight at a time */
    ROLE_LOCAL,
    ROLE_SPILL,
    ROLE_COPY /* asynchronous, to or from shared memory */
};

/* How an atomic changes memory. Other accesses, volatile loads too, have none. */
enum update { UPDATE_NONE, UPDATE_STORE, UPDATE_INTEGER, UPDATE_SWAP, UPDATE_FLOAT, UPDATE_DOUBLE };

/* Addresses are physical for global and local memory, from the block's base for shared memory, and
 * from the kernel's first constant for constant memory. */
struct access {
    enum access_kind kind;
    uint32_t size; /* bytes a lane */
    uint8_t role;
    bool bypasses_l1;
    uint8_t update;
    bool has_data;   /* registers go out with the address, as for a store */
    bool serialises; /* lanes that name the same word are served one after another */
    bool is_dense;   /* every byte in [start, end) is touched, and `addresses` is not filled in */
    uint64_t lanes;
    uint64_t start, end;
    uint64_t addresses[MAX_LANES];
};

enum {
    DID_JUMP = 1,           /* took a branch, or switched to other lanes */
    DID_RELEASE = 2,        /* completed one of its block's barriers */
    DID_SPIN = 4,           /* is polling memory and getting nowhere */
    DID_COMMIT = 8,         /* closed a group of copies */
    DID_PASS = 16,          /* arrived at a barrier that it does not wait for */
    DID_ARRIVE = 32,        /* was the last of its block to reach the cluster's barrier */
    DID_DEFER_ARRIVAL = 64, /* at an mbarrier, until the warp's copies so far have completed */
    DID_YIELD = 128         /* the SM adds this one */
};

struct instruction_record {
    uint64_t lanes;
    unsigned events;
    struct access access;
    struct access copy_target; /* the shared side of an access in ROLE_COPY */

    /* See record_has_atomic. It has no lanes if the source has no values. */
    struct atomic_operation atomic;
};

/* Whether the instruction has yet to take effect. Whoever issued it then has `atomic` performed
 * when its time comes, and gives it back to the source's `complete`. */
static inline bool record_has_atomic(const struct instruction_record *record) {
    return record->access.kind == ACCESS_ATOMIC || (record->events & DID_DEFER_ARRIVAL);
}
