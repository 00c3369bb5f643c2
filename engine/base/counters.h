/* Every counter is declared here, once: identifier, name in results, help. */
#pragma once

#include <stdint.h>

// clang-format off
#define EXECUTION_COUNTERS(X) \
    X(WARP_INSTRUCTIONS, "warp_instructions", "instructions issued, after lowering") \
    X(THREAD_INSTRUCTIONS, "thread_instructions", "their active lanes, summed; a lane whose guard is false is active")

#define CHIP_COUNTERS(X) \
    X(CYCLES, "cycles", "from the first block's dispatch until the last block has ended and its stores have landed") \
    X(SM_CYCLES, "sm_cycles", "cycles in which an SM held a block, summed over SMs") \
    X(WARP_CYCLES, "warp_cycles", "cycles from each warp's start to its end, summed")

#define STATE_COUNTERS(X) \
    X(SELECTED, "states.selected", "issuing") \
    X(NOT_SELECTED, "states.not_selected", "ready, but the scheduler picked another warp") \
    X(WAIT, "states.wait", "waiting for a result from the fp32, int or fp64 unit") \
    X(SHORT_SCOREBOARD, "states.short_scoreboard", "waiting for shared memory, a shuffle or the sfu") \
    X(LONG_SCOREBOARD, "states.long_scoreboard", "waiting for global memory") \
    X(MATH_PIPE_THROTTLE, "states.math_pipe_throttle", "ready, but its arithmetic unit is busy") \
    X(LG_THROTTLE, "states.lg_throttle", "ready for a global access, but the load/store unit is busy or full") \
    X(MIO_THROTTLE, "states.mio_throttle", "the same for a shared access or a shuffle") \
    X(BRANCH_RESOLVING, "states.branch_resolving", "after a taken branch, or a switch to other lanes") \
    X(BARRIER, "states.barrier", "waiting at a barrier") \
    X(MEMBAR, "states.membar", "waiting for its earlier stores or atomics to land") \
    X(DRAIN, "states.drain", "exited, with loads or atomics still under way")

/* In the order of enum unit. */
#define UNIT_COUNTERS(X, ID, name) \
    X(ID##_INSTRUCTIONS, "units." name ".instructions", "warp instructions issued to the unit") \
    X(ID##_BUSY, "units." name ".busy_cycles", "cycles for which they held a pipe, summed")

#define CACHE_COUNTERS(X, ID, name, requests) \
    X(ID##_REQUESTS, name ".requests", requests) \
    X(ID##_SECTORS, name ".sectors", "sectors that they touched: hits + misses") \
    X(ID##_HITS, name ".hits", "sectors that were present, or already on their way") \
    X(ID##_MISSES, name ".misses", "the other sectors; in L1, every stored sector too") \
    X(ID##_MERGED, name ".merged", "the hits that joined a miss already on its way") \
    X(ID##_FETCHED, name ".fetched_sectors", "sectors read from the next level") \
    X(ID##_WRITTEN, name ".written_sectors", "sectors that stores, atomics and write-backs sent to the next level")

#define MEMORY_COUNTERS(X) \
    X(SHARED_REQUESTS, "shared.requests", "warp instructions that accessed shared memory") \
    X(SHARED_PASSES, "shared.passes", "cycles that they, and shuffles, spent in the banks") \
    X(SHARED_CONFLICTS, "shared.conflicts", "passes beyond the fewest possible") \
    CACHE_COUNTERS(X, L1, "l1", "warp instructions that accessed global memory") \
    X(L1_BUSY, "l1.busy_cycles", "cycles that they spent in the L1 stage, summed over SMs") \
    X(CROSSBAR_REQUEST_BYTES, "crossbar.request_bytes", "link capacity used from the SMs to L2") \
    X(CROSSBAR_REPLY_BYTES, "crossbar.reply_bytes", "link capacity used from L2 to the SMs") \
    X(DRAM_READ_BYTES, "dram.read_bytes", "bytes read") \
    X(DRAM_WRITE_BYTES, "dram.write_bytes", "bytes written; lines still dirty in a cache are not") \
    X(DRAM_REQUESTS, "dram.requests", "reads and writes of up to a line") \
    X(DRAM_ROW_HITS, "dram.row_hits", "the requests that found their row open") \
    CACHE_COUNTERS(X, L2, "l2", "reads, writes and atomics of up to a line") \
    X(L2_REMOTE, "l2.remote_sectors", "the sectors that another domain passed on to their home") \
    X(L2_BUSY, "l2.port_bytes", "slice bandwidth used, with the extra passes of atomics") \
    CACHE_COUNTERS(X, L3, "l3", "reads and writes of up to a line") \
    X(L3_BUSY, "l3.port_bytes", "slice bandwidth used")

#define COUNTERS(X) \
    EXECUTION_COUNTERS(X) CHIP_COUNTERS(X) STATE_COUNTERS(X) \
    UNIT_COUNTERS(X, FP32, "fp32") UNIT_COUNTERS(X, INT, "int") UNIT_COUNTERS(X, FP64, "fp64") \
    UNIT_COUNTERS(X, SFU, "sfu") UNIT_COUNTERS(X, LDST, "ldst") \
    MEMORY_COUNTERS(X)
// clang-format on

#define COUNTER_ID(id, name, help) COUNT_##id,
enum counter { COUNTERS(COUNTER_ID) COUNTER_COUNT };
#undef COUNTER_ID

/* Offsets from a unit's or a cache's first counter. */
enum { UNIT_INSTRUCTIONS, UNIT_BUSY, UNIT_COUNTER_COUNT };
enum {
    CACHE_REQUESTS,
    CACHE_SECTORS,
    CACHE_HITS,
    CACHE_MISSES,
    CACHE_MERGED,
    CACHE_FETCHED,
    CACHE_WRITTEN
};

/* One launch's account. Its blocks and requests carry a pointer to it wherever they go. */
struct tally {
    uint64_t count[COUNTER_COUNT];
    uint64_t last_active; /* the latest cycle at which any of its work ends */
    uint64_t warps_finished;
};

static inline void tally_active_until(struct tally *tally, uint64_t cycle) {
    if (cycle > tally->last_active)
        tally->last_active = cycle;
}
