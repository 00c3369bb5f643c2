/* A resolved architecture: checked integers in bytes, cycles, hertz and picoseconds. */
#pragma once

#include "base/bits.h"
#include "gpux.h"

/* UNIT_CONTROL takes branches and barriers; it has no pipe and no keys. UNIT_IMAD, the integer
 * multiplier, follows the keys of others. Most kernels use no unit before FIRST_USUAL_UNIT, and a
 * partition does not look at those until one does. */
enum unit {
    UNIT_TENSOR,
    UNIT_FP16,
    UNIT_CUSTOM,
    UNIT_FP32,
    UNIT_INT,
    UNIT_FP64,
    UNIT_SFU,
    UNIT_IMAD,
    UNIT_LDST,
    UNIT_CONTROL,
    UNIT_COUNT
};
enum { MATH_UNITS = UNIT_LDST, FIRST_USUAL_UNIT = UNIT_FP32 };
enum tensor_type { TENSOR_F16, TENSOR_BF16, TENSOR_TF32, TENSOR_INT8, TENSOR_TYPES };
enum { PER_PARTITION, PER_SM };
enum { MULTIPLIER_OWN, MULTIPLIER_FP32 };
enum { DIVERGENCE_INDEPENDENT, DIVERGENCE_STACK };
enum { PLACEMENT_EVEN, PLACEMENT_RANDOM };
enum { REFRESH_BANK, REFRESH_CHANNEL };
enum { PAGES_OPEN, PAGES_CLOSED };
enum { ALLOCATES_ON_FILL, ALLOCATES_ON_MISS };
enum { STORES_WRITE_AROUND, STORES_WRITE_THROUGH };
enum { CARVEOUT_SMALLEST, CARVEOUT_DRIVER };
enum { MAX_MERGED_WRITES = 32, MAX_TAG_BANKS = 16, FINE_PARTS = 1000 /* of a cycle */ };
enum { MIN_LANES = 4, USUAL_LANES = 32, MAX_LANES = 64 };
enum { MAX_WARPS = 4096, MAX_LINE = 256, MAX_BANKS = 128, MAX_LIST = 16, MAX_LABEL = 128 };
enum { MAX_REGISTER_BANKS = 32, MAX_CLUSTER = 32, MAX_PARTITIONS = 64 };
enum { TRANSFER_BITS = 31 }; /* of the cycles that a port may need for one transfer */

/* The physical address of another SM's shared memory has this bit highest, and that SM's number. */
enum { REMOTE_SHIFT = 62, REMOTE_SM_SHIFT = 42 };

static inline bool is_remote_shared(uint64_t physical) {
    return physical >> REMOTE_SHIFT == 1;
}

#define PICOSECONDS 1000000000000U

struct unit_config {
    int64_t cores, latency, per;
    int64_t shares; /* the unit whose lanes it uses, or 0: the tensor unit has none to lend */
};

struct cache_config {
    int64_t size, line, sector, ways, placement, replacement, mshrs, write_buffers;
    int64_t added_latency;                                     /* on top of the level before it */
    int64_t slices, bandwidth, domains, remote_latency, stage; /* behind the crossbar only */
    int64_t allocation;                                        /* L1 only */

    /* L2 only. */
    int64_t clock, interleave, access_size, fetch_size, request_share, latency_spread;
    int64_t reads_partial_sectors;
};

struct icache_config {
    int64_t instruction_size, line, ways, prefetch, l0_size, l1_size, l1_latency, l1_width;
    int64_t l0_per, l0_starts_warm;
};

struct constant_config {
    int64_t size, line, ways, latency, interval, replay_latency;
    int64_t l2_size, l2_line, l2_latency;
};

struct register_config {
    int64_t banks, ports, reuse;
};

struct size_list {
    int64_t count, items[MAX_LIST];
};

/* No pointers and no padding: its bytes are its identity. */
struct gpux_arch {
    char name[MAX_LABEL], description[MAX_LABEL];
    char chip[MAX_LABEL], generation[MAX_LABEL], product_line[MAX_LABEL], checked[MAX_LABEL];
    char process[MAX_LABEL];
    int64_t sms, clock;
    struct {
        int64_t partitions, issue_width, warp_size, divergence, isa;
        int64_t scheduler, warp_group, warp_limit, placement, observer, instruction;
        int64_t max_warps, max_threads, max_blocks, max_block_threads;
        int64_t registers, max_thread_registers, register_unit;
        int64_t branch_latency, reconvergence_latency, indirect_latency;
        int64_t barrier_latency, barrier_interval;
        int64_t fence_latency, system_fence_latency, sleep_latency;
        int64_t ldst_queue, ldst_operand_width, wavefront_interval, multiplier;
        struct icache_config icache;
        struct constant_config constant;
        struct register_config register_file;
        struct unit_config units[UNIT_CONTROL]; /* zeros for UNIT_IMAD: see arch_unit */
        int64_t tensor_flops[TENSOR_TYPES], tensor_f32_passes, tensor_dispatch;
        int64_t tensor_overhead; /* in FINE_PARTS */
        struct {
            int64_t size, banks, lane_groups, latency, unit, reserved, carveout_choice;
            struct size_list carveouts;
        } shared;
    } sm;
    struct cache_config l1, l2, l3;
    int64_t l1_bypass, l1_prefetcher, l1_stores, l1_reserved, l1_miss_queue;
    int64_t l1_unified, l2_private, l1_width, l1_banks, l1_tag_banks;
    struct {
        int64_t width, request_width, header, write_merging;
    } crossbar;
    struct {
        int64_t sms, width, request_width, multicast;
    } gpc;
    struct {
        int64_t word_interval, float_interval, sector_interval; /* in FINE_PARTS of L2's cycles */
    } atomics;
    struct {
        int64_t entries, page, miss_latency;
    } tlb;
    struct {
        int64_t size, channels, bandwidth, banks, row_size, row_miss_ps, scheduler, queue, stage;
        int64_t added_ps, turnaround_ps, write_batch, activate_interval_ps, write_recovery_ps;
        int64_t refresh_ps, refresh_interval_ps, refresh_scope, page_policy, write_overhead;
    } dram;
    struct {
        int64_t policy, launch_ps, clock, block_latency, warp_interval, store_drain;
        int64_t warp_setup, first_wave, gpc_run;
        int64_t block_interval; /* in FINE_PARTS */
    } dispatch;
    struct {
        int64_t max_blocks, sms, latency, barrier_latency, width;
    } cluster;

    /* Bandwidths are both ways together, as data sheets give them. */
    struct {
        int64_t bandwidth, latency_ps;
    } pcie;
    struct {
        int64_t links, link_bandwidth, latency_ps;
    } nvlink;
    int64_t nvswitch_ps;
};

const char *unit_name(unsigned unit);
const char *tensor_type_name(unsigned type);
gpux_status arch_validate(const gpux_arch *arch, gpux_error *error);

/* The smallest that the arch allows for that many bytes of shared memory, or else its largest. */
uint64_t smallest_carveout(const gpux_arch *arch, uint64_t bytes);

/* Explains why no block fits. */
gpux_status occupancy_refuse(const gpux_arch *arch, const gpux_block_needs *needs,
                             const char *kernel, gpux_error *error);

/* The unit by whose name and count of cores users know `unit`. */
static inline unsigned named_unit(unsigned unit) {
    return unit == UNIT_IMAD ? UNIT_INT : unit;
}

/* The unit that takes the instructions meant for `unit`. Multiplies stay on the int unit unless the
 * fp32 unit beside it has lanes of its own to lend. */
static inline unsigned arch_unit_for(const gpux_arch *arch, unsigned unit) {
    const struct unit_config *fp32 = &arch->sm.units[UNIT_FP32];
    bool lends = arch->sm.multiplier == MULTIPLIER_FP32 && fp32->cores && !fp32->shares &&
                 fp32->per == arch->sm.units[UNIT_INT].per;
    return unit == UNIT_IMAD && !lends ? UNIT_INT : unit;
}

static inline struct unit_config arch_unit(const gpux_arch *arch, unsigned unit) {
    const struct unit_config *units = arch->sm.units;
    unit = arch_unit_for(arch, unit);
    return unit != UNIT_IMAD ? units[unit]
                             : (struct unit_config){units[UNIT_INT].cores, units[UNIT_FP32].latency,
                                                    units[UNIT_FP32].per, UNIT_FP32};
}

static inline uint64_t arch_cycles(const gpux_arch *arch, int64_t picoseconds) {
    return scale((uint64_t)picoseconds, (uint64_t)arch->clock, PICOSECONDS);
}

/* From the dispatcher's cycles to the SMs'. What takes any time takes at least a cycle. */
static inline uint64_t arch_dispatch_cycles(const gpux_arch *arch, int64_t cycles) {
    if (!arch->dispatch.clock || !cycles)
        return (uint64_t)cycles;
    return max_u64(scale((uint64_t)cycles, (uint64_t)arch->clock, (uint64_t)arch->dispatch.clock),
                   1);
}

static inline int64_t arch_nvlink_bandwidth(const gpux_arch *arch) {
    return arch->nvlink.links * arch->nvlink.link_bandwidth;
}

static inline uint64_t arch_interleave_bytes(const struct cache_config *level) {
    return max_u64((uint64_t)level->interleave, (uint64_t)level->line);
}

static inline int64_t arch_l2_clock(const gpux_arch *arch) {
    return arch->l2.clock ? arch->l2.clock : arch->clock;
}

/* What a miss in one of an SM's caches adds, on an idle chip. */
static inline uint64_t arch_l2_round_trip(const gpux_arch *arch) {
    return (uint64_t)arch->l2.added_latency;
}

/* The same from DRAM. */
static inline uint64_t arch_dram_round_trip(const gpux_arch *arch) {
    return (uint64_t)(arch->l2.added_latency + (arch->l3.size ? arch->l3.added_latency : 0)) +
           arch_cycles(arch, arch->dram.added_ps);
}

/* A short latency leaves room for less. */
static inline uint64_t arch_latency_spread(const gpux_arch *arch) {
    return min_u64((uint64_t)arch->l2.latency_spread, arch_l2_round_trip(arch));
}

/* That of the nearest slice. No reply comes sooner. */
static inline uint64_t arch_least_round_trip(const gpux_arch *arch) {
    return arch_l2_round_trip(arch) - arch_latency_spread(arch) / 2;
}

static inline uint64_t arch_cluster_barrier_latency(const gpux_arch *arch) {
    return (uint64_t)(arch->cluster.barrier_latency ? arch->cluster.barrier_latency
                                                    : arch->cluster.latency);
}

/* GPCs are runs of neighbouring SMs. A chip without them counts as one. */
static inline uint32_t arch_gpcs(const gpux_arch *arch) {
    return arch->gpc.sms ? (uint32_t)max_u64((uint64_t)(arch->sms / arch->gpc.sms), 1) : 1;
}

static inline uint32_t arch_gpc_of(const gpux_arch *arch, uint32_t sm) {
    return (uint32_t)((uint64_t)sm * arch_gpcs(arch) / (uint64_t)arch->sms);
}

static inline uint32_t arch_warp_slots(const gpux_arch *arch) {
    return (uint32_t)min_u64((uint64_t)arch->sm.max_warps,
                             (uint64_t)(arch->sm.max_threads / arch->sm.warp_size));
}

/* What is left of L1 for lines, once shared memory has taken its part. */
static inline uint64_t arch_l1_bytes(const gpux_arch *arch, uint64_t carveout) {
    uint64_t size = (uint64_t)arch->l1.size;
    return size - min_u64(size, (arch->l1_unified ? carveout : 0) + (uint64_t)arch->l1_reserved);
}
