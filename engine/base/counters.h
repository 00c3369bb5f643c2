/* Every counter is declared here, once: identifier, name in results, help, and the nearest metric
 * of Nsight Compute, or NULL. docs/results.md says where their meanings differ. */
#pragma once

#include <stdint.h>

// clang-format off
#define EXECUTION_COUNTERS(X) \
    X(WARP_INSTRUCTIONS, "warp_instructions", "instructions issued, after lowering", "smsp__inst_executed.sum") \
    X(THREAD_INSTRUCTIONS, "thread_instructions", "their active lanes, summed; predicated-off lanes count", "smsp__thread_inst_executed.sum")

#define CHIP_COUNTERS(X) \
    X(CYCLES, "cycles", "from the first block's dispatch until the last block has ended and its stores have landed", "gpc__cycles_elapsed.max") \
    X(SM_CYCLES, "sm_cycles", "cycles in which an SM held a block, summed over SMs", "sm__cycles_active.sum") \
    X(RESIDENT_CYCLES, "resident_cycles", "the same, but launches that share an SM each count its cycles in full", NULL) \
    X(WARP_CYCLES, "warp_cycles", "cycles from each warp's start to its end, summed", "sm__warps_active.sum")

#define STATE_COUNTER(X, ID, name, help) X(ID, "states." name, help, "smsp__warps_issue_stalled_" name ".sum")

#define STATE_COUNTERS(X) \
    STATE_COUNTER(X, SELECTED, "selected", "issuing") \
    STATE_COUNTER(X, NOT_SELECTED, "not_selected", "ready, but the scheduler picked another warp") \
    STATE_COUNTER(X, WAIT, "wait", "waiting for a result from the fp32, int, fp64, fp16 or tensor unit") \
    STATE_COUNTER(X, SHORT_SCOREBOARD, "short_scoreboard", "waiting for shared or constant memory, a shuffle or the sfu") \
    STATE_COUNTER(X, LONG_SCOREBOARD, "long_scoreboard", "waiting for global or local memory, or for asynchronous copies") \
    STATE_COUNTER(X, MATH_PIPE_THROTTLE, "math_pipe_throttle", "ready, but its arithmetic unit is busy") \
    STATE_COUNTER(X, LG_THROTTLE, "lg_throttle", "ready for a global access, but the load/store unit is busy or full") \
    STATE_COUNTER(X, MIO_THROTTLE, "mio_throttle", "the same for a shared access or a shuffle") \
    STATE_COUNTER(X, BRANCH_RESOLVING, "branch_resolving", "after a taken branch, a reconvergence, or a switch to other lanes") \
    STATE_COUNTER(X, NO_INSTRUCTION, "no_instruction", "waiting for instruction fetch") \
    STATE_COUNTER(X, BARRIER, "barrier", "waiting at a barrier") \
    STATE_COUNTER(X, MEMBAR, "membar", "in a fence, or waiting for its earlier stores or atomics to land") \
    STATE_COUNTER(X, SLEEPING, "sleeping", "in nanosleep") \
    STATE_COUNTER(X, DRAIN, "drain", "exited, with loads or atomics still under way") \
    X(THROTTLED, "states.throttled", "ready, but the scheduler chose to idle", NULL)

/* In the order of enum unit. */
#define UNIT_COUNTERS(X, ID, name, issued, busy) \
    X(ID##_INSTRUCTIONS, "units." name ".instructions", "warp instructions issued to the unit", issued) \
    X(ID##_BUSY, "units." name ".busy_cycles", "cycles for which they held a pipe, summed", busy)

/* In the order of enum tensor_type. */
#define TENSOR_COUNTERS(X) \
    X(TENSOR_F16_FLOPS, "tensor.f16_flops", "tensor FLOPs on f16, at two per multiply-add", NULL) \
    X(TENSOR_BF16_FLOPS, "tensor.bf16_flops", "the same on bf16", NULL) \
    X(TENSOR_TF32_FLOPS, "tensor.tf32_flops", "the same on tf32", NULL) \
    X(TENSOR_INT8_FLOPS, "tensor.int8_flops", "the same on int8; other factors of up to 8 bits count as int8 ones of as many bytes", NULL)

#define SUPPLY_COUNTERS(X) \
    X(ICACHE_L0_FILLS, "icache.l0_fills", "lines that the partitions' instruction caches missed or prefetched", NULL) \
    X(ICACHE_L1_FILLS, "icache.l1_fills", "those that the SM's instruction cache missed too", NULL) \
    X(REGISTER_READS, "register_file.reads", "warp-wide operands that arithmetic read from the banks", NULL) \
    X(REGISTER_REUSES, "register_file.reuses", "those that it took from the previous instruction instead", NULL) \
    X(REGISTER_CONFLICTS, "register_file.conflicts", "cycles for which busy banks held a pipe", NULL)

#define CLUSTER_COUNTERS(X) \
    X(CLUSTER_REQUESTS, "cluster.requests", "accesses of up to a line to the shared memory of the cluster's blocks", NULL) \
    X(CLUSTER_BYTES, "cluster.bytes", "port capacity that they used, with the serialisation of atomics", NULL) \
    X(CLUSTER_BARRIERS, "cluster.barriers", "cluster barriers that completed", NULL)

#define LINK_COUNTERS(X) \
    X(LINK_REQUESTS, "links.requests", "reads, writes and atomics of up to a line that went to another GPU or the host, or came from one in a copy", NULL) \
    X(LINK_WAIT, "links.wait_cycles", "cycles for which their data queued for a link, summed", NULL) \
    X(PCIE_BYTES, "links.pcie_bytes", "data sent over PCIe, in either direction", NULL) \
    X(NVLINK_BYTES, "links.nvlink_bytes", "data sent over NVLink, in either direction; once, even through a switch", NULL)

/* IN_NSIGHT makes a metric's name of the part that L1 and L2 have in common. */
#define IN_L1TEX(what) "l1tex__t_" what ".sum"
#define IN_LTS(what) "lts__t_" what ".sum"
#define IN_NOTHING(what) NULL
#define CACHE_COUNTERS(X, ID, name, requests, IN_NSIGHT, fetched, written) \
    X(ID##_REQUESTS, name ".requests", requests, IN_NSIGHT("requests")) \
    X(ID##_SECTORS, name ".sectors", "sectors that they touched: hits + misses", IN_NSIGHT("sectors")) \
    X(ID##_HITS, name ".hits", "sectors that were present or already being fetched", IN_NSIGHT("sectors_lookup_hit")) \
    X(ID##_MISSES, name ".misses", "the other sectors; in L1, every sector of a global store too", IN_NSIGHT("sectors_lookup_miss")) \
    X(ID##_MERGED, name ".merged", "the hits that merged into an MSHR", NULL) \
    X(ID##_FETCHED, name ".fetched_sectors", "sectors read from the next level", fetched) \
    X(ID##_WRITTEN, name ".written_sectors", "sectors that stores, atomics and write-backs sent to the next level", written)

#define MEMORY_COUNTERS(X) \
    X(SHARED_REQUESTS, "shared.requests", "warp instructions that accessed shared memory", NULL) \
    X(SHARED_WAVEFRONTS, "shared.passes", "their wavefronts and those of shuffles, one cycle each", "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum") \
    X(SHARED_CONFLICTS, "shared.conflicts", "wavefronts beyond the fewest possible", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum") \
    X(CONSTANT_REQUESTS, "constant.requests", "warp instructions that read constant memory", NULL) \
    X(CONSTANT_WAVEFRONTS, "constant.passes", "their distinct addresses, which take a cycle each", NULL) \
    X(CONSTANT_MISSES, "constant.misses", "lines that the constant cache fetched", NULL) \
    X(LOCAL_LOADS, "l1.local_loads", "warp instructions that read local memory, with reloads of spilled registers", "smsp__inst_executed_op_local_ld.sum") \
    X(LOCAL_STORES, "l1.local_stores", "those that wrote it, with spills", "smsp__inst_executed_op_local_st.sum") \
    X(SPILL_LOADS, "l1.spill_loads", "the local loads that reloaded a spilled register", NULL) \
    X(SPILL_STORES, "l1.spill_stores", "the local stores that spilled one", NULL) \
    X(ASYNC_COPIES, "l1.async_copies", "warp instructions that copied between global and shared memory", "smsp__inst_executed_op_ldgsts.sum") \
    CACHE_COUNTERS(X, L1, "l1", "warp instructions that accessed global or local memory", IN_L1TEX, "l1tex__m_xbar2l1tex_read_sectors_mem_lg_op_ld.sum", "l1tex__m_l1tex2xbar_write_sectors.sum") \
    X(L1_BUSY, "l1.busy_cycles", "cycles that they spent in the L1 stage, summed over SMs", "l1tex__data_pipe_lsu_wavefronts_mem_lg.sum") \
    X(L1_BYPASSES, "l1.bypassed_lines", "lines that the bypass policy sent past L1", NULL) \
    X(L1_PREFETCHED, "l1.prefetched_sectors", "sectors that policies prefetched, beyond `fetched_sectors`", NULL) \
    X(TLB_MISSES, "tlb.misses", "L1 line fetches that missed the TLB", NULL) \
    X(CROSSBAR_REQUEST_BYTES, "crossbar.request_bytes", "link capacity used from the SMs to L2", "l1tex__m_l1tex2xbar_write_bytes.sum") \
    X(CROSSBAR_REPLY_BYTES, "crossbar.reply_bytes", "link capacity used from L2 to the SMs", "l1tex__m_xbar2l1tex_read_bytes.sum") \
    X(MERGED_WRITES, "crossbar.merged_writes", "writes that merged into an earlier one, and never reached L2", NULL) \
    X(GPC_JOINED, "gpc.joined_reads", "reads that shared the reply to another, and never reached L2", NULL) \
    X(DRAM_READ_BYTES, "dram.read_bytes", "bytes read", "dram__bytes_read.sum") \
    X(DRAM_WRITE_BYTES, "dram.write_bytes", "bytes written; lines still dirty in a cache are not", "dram__bytes_write.sum") \
    X(DRAM_REQUESTS, "dram.requests", "reads and writes of up to a line", NULL) \
    X(DRAM_ROW_HITS, "dram.row_hits", "the requests that found their row open", NULL) \
    CACHE_COUNTERS(X, L2, "l2", "reads, writes and atomics of up to a line", IN_LTS, "lts__d_sectors_fill_device.sum", "dram__sectors_write.sum") \
    X(L2_REMOTE, "l2.remote_sectors", "the sectors that another domain passed on to their home", "lts__t_sectors_srcunit_ltcfabric.sum") \
    X(L2_BUSY, "l2.port_bytes", "slice bandwidth used, with the serialisation of atomics", "lts__t_bytes.sum") \
    CACHE_COUNTERS(X, L3, "l3", "reads and writes of up to a line", IN_NOTHING, NULL, NULL) \
    X(L3_BUSY, "l3.port_bytes", "slice bandwidth used", NULL)

#define COUNTERS(X) \
    EXECUTION_COUNTERS(X) CHIP_COUNTERS(X) STATE_COUNTERS(X) \
    UNIT_COUNTERS(X, TENSOR, "tensor", "smsp__inst_executed_pipe_tensor.sum", "smsp__pipe_tensor_cycles_active.sum") \
    UNIT_COUNTERS(X, FP16, "fp16", "smsp__inst_executed_pipe_fp16.sum", "smsp__pipe_fp16_cycles_active.sum") \
    UNIT_COUNTERS(X, CUSTOM, "custom", NULL, NULL) \
    UNIT_COUNTERS(X, FP32, "fp32", "smsp__inst_executed_pipe_fma.sum", "smsp__pipe_fma_cycles_active.sum") \
    UNIT_COUNTERS(X, INT, "int", "smsp__inst_executed_pipe_alu.sum", "smsp__pipe_alu_cycles_active.sum") \
    UNIT_COUNTERS(X, FP64, "fp64", "smsp__inst_executed_pipe_fp64.sum", "smsp__pipe_fp64_cycles_active.sum") \
    UNIT_COUNTERS(X, SFU, "sfu", "smsp__inst_executed_pipe_xu.sum", NULL) \
    UNIT_COUNTERS(X, IMAD, "imad", NULL, NULL) \
    UNIT_COUNTERS(X, LDST, "ldst", "smsp__inst_executed_pipe_lsu.sum", NULL) \
    TENSOR_COUNTERS(X) SUPPLY_COUNTERS(X) MEMORY_COUNTERS(X) CLUSTER_COUNTERS(X) LINK_COUNTERS(X)
// clang-format on

#define COUNTER_ID(id, name, help, nsight) COUNT_##id,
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

/* Whether only SMs add to it, and as things happen. */
#define COUNTER_IS_OF_SM(counter) \
    ((counter) < COUNT_CYCLES || ((counter) >= COUNT_SELECTED && (counter) <= COUNT_TLB_MISSES))

enum { MAX_OWN_COUNTERS = 256, MAX_COUNTER_NAME = 56 };

/* One that a policy or a memory stage made. */
struct own_counter {
    char name[MAX_COUNTER_NAME];
    uint64_t value;
};

/* One launch's. Its blocks and requests carry a pointer to them wherever they go. */
struct counters {
    uint64_t count[COUNTER_COUNT];
    uint64_t last_active; /* the latest cycle at which any of its work ends */
    uint64_t warps_finished;
    uint64_t requests_out; /* its requests that the memory has yet to finish */
    uint64_t *link_bytes;  /* by link, if it can reach any */
    uint32_t link_count, own_count;
    struct own_counter *own;
    const struct observers *observers; /* NULL unless the launch is observed */
};

static inline void counters_active_until(struct counters *counters, uint64_t cycle) {
    if (cycle > counters->last_active)
        counters->last_active = cycle;
}

/* These give NULL, or else why they could not. Whoever has the counters frees `own`. */
const char *counters_add_own(struct counters *counters, const char *name, int64_t amount);
const char *counters_move_own(struct counters *to, struct counters *from);
