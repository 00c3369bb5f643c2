/* What an instruction of the executor can do. */
#pragma once

#include <stdint.h>

enum op {
    OP_REMOVED, /* only while lowering */
    OP_LANES,   /* dst 0 = lane_op(src 0..3) */
    OP_COMPARE, /* predicates dst 0 and 1 = lane_op(src 0, 1) and its opposite, each logic src 2 */
    OP_LOGIC,   /* predicate dst 0 = src 0 logic src 1 */
    OP_LOOK_UP, /* predicates dst 0 and 1 = the two truth tables in src 3, of src 0..2 */
    OP_TEST,    /* as OP_LANES, and predicate dst 1 = (dst 0 != 0) logic src CARRIES */
    OP_SUM,     /* dst 0, carries dst 1 and 2 = lane_op(src 0..3) + the ADDENDS + the CARRIES */
    OP_PACK_PREDICATES,   /* dst 0 = src 0, with the predicates src 2 in the bits that src 1 sets */
    OP_UNPACK_PREDICATES, /* the reverse: predicates dst 0 = those bits of src 0 */
    OP_CUSTOM,            /* dst 0 = what the arch's policy makes of its sources */
    OP_STEP,       /* one step of a sequence: it costs its time, and the last step does the work */
    OP_SPECIAL,    /* dst 0 = a special register */
    OP_IS_IN,      /* predicate dst 0 = whether the generic address src 0 is in `space` */
    OP_LOAD,       /* dst 0..3 = [src 0 + offset] */
    OP_STORE,      /* [src 0 + offset] = src 1..4 */
    OP_ATOMIC,     /* dst 0..3 = atomic([src 0 + offset], src 1..4) */
    OP_COPY,       /* shared [src 1 + copy_offset] = src 2 bytes of [src 0 + offset], then zeros */
    OP_COMMIT,     /* closes a group of copies */
    OP_SHUFFLE,    /* dst 0, predicate dst 1 = src 0 of the lane that src 1 and 2 name */
    OP_VOTE,       /* a vote on predicate src 0: a register in dst gets the ballot */
    OP_MATCH,      /* dst 0 = the members with the same src 0; predicate dst 1 = all have it */
    OP_REDUCE,     /* dst 0 = the members' src 0, combined as by an atomic */
    OP_ELECT,      /* dst 0 = the first member; predicate dst 1 = this lane is it */
    OP_MATRIX,     /* dst 0..3 = A * B + C, whose registers are in src from FRAGMENTS on */
    OP_LOAD_TILE,  /* dst 0..3 = the rows at [src 0 + offset], spread over the lanes as `tile` says
                    */
    OP_STORE_TILE, /* the reverse, from src FRAGMENTS on */
    OP_SYNC_WARP,
    OP_BARRIER, /* number src 0, a thread count in src 1 if any, and dst 0 = a vote on src 2 */
    OP_CLUSTER_BARRIER, /* arrives, or waits */
    OP_FENCE,
    OP_TRAP,
    OP_SYSTEM,   /* dst 0 = a service of the driver, on src 0..3 */
    OP_CALL,     /* of `target`, or of the pointer in src 0; dst 0 = where to return */
    OP_RETURN,   /* to src 0 */
    OP_JUMP,     /* machine code's calls and returns: to `target`, or to src 0 + `code_base` */
    OP_CONVERGE, /* works on the convergence barrier whose number is src 1 */
    OP_BRANCH,
    OP_EXIT /* if its guard and src 1 hold */
};

/* The last is whichever of the others has its system_address in src MEMBERS. */
enum system_call { SYSTEM_PRINT, SYSTEM_ASSERT, SYSTEM_ALLOCATE, SYSTEM_FREE, SYSTEM_INDIRECT };

static inline uint64_t system_address(enum system_call call) {
    return 16 * ((uint64_t)call + 1);
}

/* A lane takes a plain branch if its guard and src 1 hold. The others are taken by all or none of
 * a group's running lanes, with that guard in src 0. They are converged if the lanes for which it
 * holds are just the live MEMBERS. */
enum branch_kind {
    BRANCH_PLAIN,
    BRANCH_IF_ALL,
    BRANCH_IF_ANY,
    BRANCH_IF_CONVERGED,
    BRANCH_IF_DIVERGED
};

/* BSSY, BSYNC, BREAK, the two directions of BMOV, and YIELD. */
enum convergence_step {
    CONVERGE_JOIN,
    CONVERGE_WAIT,
    CONVERGE_LEAVE,
    CONVERGE_SAVE,
    CONVERGE_RESTORE,
    CONVERGE_YIELD
};

/* What an OP_SUM does beside adding words. A wide one has a 64-bit first term and first addend. */
enum sum_form { SUM_INVERTS = 1, SUM_NEGATES = 2, SUM_WIDE = 4 };

/* What an OP_COMPARE makes of its lane op's result. */
enum comparison_form {
    COMPARE_ONCE,
    /* dst 1 is from the result's second bit. In an OP_TEST, dst 1 and 2 are the two bits of its
     * lane op's upper word. */
    COMPARE_TWICE,
    COMPARE_TO_VALUE /* register dst 0 = src 3 where it holds, and 0 elsewhere */
};

enum logic { LOGIC_AND, LOGIC_OR, LOGIC_XOR };
/* With the last, all read the first member, and dst 1 = src 1, or it had another value. */
enum shuffle {
    SHUFFLE_UP,
    SHUFFLE_DOWN,
    SHUFFLE_XOR,
    SHUFFLE_INDEX,
    SHUFFLE_TRANSPOSE,
    SHUFFLE_FIRST
};
enum vote { VOTE_ALL, VOTE_ANY, VOTE_UNIFORM, VOTE_BALLOT };

/* With the last two, the address says which memory is meant. */
enum space {
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_CONSTANT,
    SPACE_CLUSTER,
    SPACE_GENERIC
};

enum barrier_kind { BARRIER_SYNC, BARRIER_ARRIVE, BARRIER_COUNT, BARRIER_ALL, BARRIER_ANY };

enum special {
    SPECIAL_THREAD,                     /* x, y, z */
    SPECIAL_BLOCK = SPECIAL_THREAD + 3, /* x, y, z */
    SPECIAL_LANE = SPECIAL_BLOCK + 3,
    SPECIAL_WARP,
    SPECIAL_SM,
    SPECIAL_CLOCK, /* from here to SPECIAL_ACTIVE they change as a thread runs */
    SPECIAL_CLOCK_HIGH,
    SPECIAL_TIME,
    SPECIAL_TIME_HIGH,
    SPECIAL_ACTIVE,
    SPECIAL_SMS,
    SPECIAL_WARP_SLOTS,
    SPECIAL_GRID,
    SPECIAL_DYNAMIC_SHARED,
    SPECIAL_TOTAL_SHARED,
    SPECIAL_RESERVED_SHARED, /* where it begins */
    SPECIAL_LANES_BELOW,
    SPECIAL_LANES_UP_TO,
    SPECIAL_LANES_ABOVE,
    SPECIAL_LANES_FROM,
    SPECIAL_LANE_BIT,
    SPECIAL_WORKSPACE_HIGH, /* of a cooperative launch */
    SPECIAL_WORKSPACE_LOW,
    SPECIAL_STACK_TOP,        /* machine code's stack grows down from it */
    SPECIAL_ALLOCATED_SHARED, /* with what the system reserves */
    SPECIAL_VIRTUAL_WARP,     /* SPECIAL_WARP and SPECIAL_WARP_SLOTS, from bit 8 on */
    SPECIAL_VIRTUAL_SLOTS,
    SPECIAL_RANK, /* from here on they are about the cluster */
    SPECIAL_RANKS,
    SPECIAL_HAS_CLUSTERS,
    SPECIAL_IN_CLUSTER, /* x, y, z, as are the rest */
    SPECIAL_CLUSTER_DIM = SPECIAL_IN_CLUSTER + 3,
    SPECIAL_CLUSTER = SPECIAL_CLUSTER_DIM + 3,
    SPECIAL_CLUSTERS = SPECIAL_CLUSTER + 3,
    SPECIAL_CLUSTER_SCALE = SPECIAL_CLUSTERS + 3 /* 1 / SPECIAL_CLUSTER_DIM, as an f32 */
};
