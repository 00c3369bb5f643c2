/* All that the timing model learns about an instruction: what it needs before it can issue, and
 * what it did. Nothing here is particular to PTX. */
#pragma once

#include "arch/arch.h"

/* What must have landed in L2 before the instruction issues. */
enum ordering {
    AFTER_NOTHING,
    AFTER_OVERLAPPING_ATOMICS, /* a plain global access */
    AFTER_ATOMICS,             /* a barrier */
    AFTER_ATOMICS_AT_EXIT,     /* an exit, which counts as arriving at the kernel's barriers */
    AFTER_WRITES,              /* a fence */
    AFTER_COPIES               /* and in shared memory: all but the last `open_groups` of copies */
};

struct timing_info {
    uint8_t unit, ordering;
    bool is_global; /* tells lg_throttle from mio_throttle */
    uint8_t wait_count, write_count;
    uint8_t open_groups; /* the uncommitted copies count as one */
    uint8_t tensor_type;
    uint32_t flops;     /* of a tensor instruction, for each 32 lanes */
    uint16_t waits[16]; /* scoreboard entries: the registers that it reads or writes */
    uint16_t writes[8];

    /* The registers that it takes from the banks. Those after the fresh ones were also read by the
     * instruction before it. */
    uint8_t read_count, fresh_read_count;
    uint16_t reads[8];
};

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
    ROLE_COPY /* asynchronous, to shared memory */
};

/* Addresses are physical for global and local memory, from the block's base for shared memory, and
 * from the kernel's first constant for constant memory. */
struct access {
    enum access_kind kind;
    uint32_t size; /* bytes a lane */
    uint8_t role;
    bool bypasses_l1;
    bool updates;    /* an atomic that writes */
    bool serialises; /* lanes that name the same word take turns */
    bool is_dense;   /* every byte in [start, end) is touched, and `addresses` is not filled in */
    uint64_t lanes;
    uint64_t start, end;
    uint64_t addresses[MAX_LANES];
};

enum {
    DID_JUMP = 1,    /* took a branch, or switched to other lanes */
    DID_RELEASE = 2, /* completed one of its block's barriers */
    DID_SPIN = 4,    /* is polling memory and getting nowhere */
    DID_COMMIT = 8,  /* closed a group of copies */
    DID_PASS = 16,   /* arrived at a barrier that it does not wait for */
    DID_ARRIVE = 32, /* was the last of its block to reach the cluster's barrier */
    DID_PROMISE = 64 /* left work in `deferred`, for when the warp's copies so far have arrived */
};

struct instruction_record {
    uint64_t lanes;
    unsigned events;
    struct access access;

    /* The caller provides this. An ACCESS_ATOMIC leaves its work there, for deferred_perform. */
    struct deferred *deferred;

    struct access copy_target; /* of an ACCESS_LOAD in ROLE_COPY */
};
