/* Every architecture key is declared here, once. The defaults describe a Volta-like GPU. */
#include "arch/keys.h"

#include "base/trap.h"

const char *unit_name(unsigned unit) {
    static const char *const names[UNIT_CONTROL] = {"tensor", "fp16", "custom", "fp32", "int",
                                                    "fp64",   "sfu",  "imad",   "ldst"};
    return names[unit];
}

const char *tensor_type_name(unsigned type) {
    static const char *const names[TENSOR_TYPES] = {"f16", "bf16", "tf32", "int8"};
    return names[type];
}

static int64_t total_cores(const gpux_arch *arch, enum unit unit) {
    const struct unit_config *config = &arch->sm.units[unit];
    return arch->sms * config->cores * (config->per == PER_SM ? 1 : arch->sm.partitions);
}

static int64_t flops(const gpux_arch *arch, enum unit unit) {
    int64_t of_core = unit == UNIT_TENSOR ? arch->sm.tensor_flops[TENSOR_F16] : 2;
    uint128 peak = (uint128)of_core * (uint64_t)total_cores(arch, unit) * (uint64_t)arch->clock;
    return peak > INT64_MAX ? INT64_MAX : (int64_t)peak;
}

int64_t key_total(const gpux_arch *arch, const struct key *key) {
    switch (key->total) {
    case TOTAL_CORES: return total_cores(arch, key->unit);
    case TOTAL_FLOPS: return flops(arch, key->unit);
    case TOTAL_NVLINK: return arch_nvlink_bandwidth(arch);
    case TOTAL_ISSUE_SLOTS: return arch->sms * arch->sm.partitions * arch->sm.issue_width;
    case TOTAL_WARPS: return arch->sms * arch_warp_slots(arch);
    default: return arch->sms * arch_warp_slots(arch) * arch->sm.warp_size;
    }
}

#define KIB ((int64_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define MEGA ((int64_t)1000000)

// clang-format off
/* In the order of the enums in arch.h. */
#define UNIT_SCOPES(ROW) ROW(partition, NULL) ROW(sm, NULL)
#define MULTIPLIERS(ROW) ROW(own, NULL) ROW(fp32, NULL)
#define DIVERGENCE_MODELS(ROW) ROW(independent, NULL) ROW(stack, NULL)
#define MACHINE_CODES(ROW) \
    ROW(auto, NULL) ROW(sm_20, NULL) ROW(sm_35, NULL) ROW(sm_37, NULL) ROW(sm_52, NULL) ROW(sm_60, NULL) ROW(sm_61, NULL) ROW(sm_70, NULL) \
    ROW(sm_75, NULL) ROW(sm_80, NULL) ROW(sm_86, NULL) ROW(sm_89, NULL) ROW(sm_90, "sm_90a") ROW(sm_100, NULL) ROW(sm_120, NULL)
#define SET_PLACEMENTS(ROW) ROW(even, NULL) ROW(random, NULL)
#define REFRESH_SCOPES(ROW) ROW(bank, NULL) ROW(channel, NULL)
#define PAGE_POLICIES(ROW) ROW(open, NULL) ROW(closed, NULL)
#define ALLOCATIONS(ROW) ROW(on_fill, NULL) ROW(on_miss, NULL)
#define STORE_POLICIES(ROW) ROW(write_around, NULL) ROW(write_through, NULL)
#define CARVEOUT_CHOICES(ROW) ROW(smallest, NULL) ROW(driver, NULL)
#define LANE_OWNERS(ROW) \
    ROW(none, NULL) ROW(fp16, NULL) ROW(custom, NULL) ROW(fp32, NULL) ROW(int, NULL) ROW(fp64, NULL) ROW(sfu, NULL)

#define KEY(key, type, field, value, text, ...) \
    {.name = key, .kind = KEY_##type, .offset = offsetof(gpux_arch, field), .initial = (value), .help = (text), __VA_ARGS__}
#define RANGE(low, high) .least = (low), .most = (high)
#define POWERS(low, high) RANGE(low, high), .power_of_two = true
#define CHOICE_ROW(name, alias) {#name, alias},
#define CHOICES(LIST) .choices = (const struct choice[]){LIST(CHOICE_ROW) {0}}
#define POLICY(slot, role) CHOICES(role##_POLICIES), .policy = &(const struct policy_key){slot, AS_##role}
#define TOTAL(key, what, of_unit, text) {.name = "totals." key, .kind = KEY_TOTAL, .help = (text), .total = TOTAL_##what, .unit = (of_unit)}

#define UNIT_KEYS(key, UNIT, work, initial_cores, initial_latency) \
    KEY("sm.units." key ".cores", COUNT, sm.units[UNIT].cores, initial_cores, "lanes for " work "; 0 for none", RANGE(0, 1024)), \
    KEY("sm.units." key ".latency", CYCLES, sm.units[UNIT].latency, initial_latency, "until a dependent instruction can issue", RANGE(1, MEGA)), \
    KEY("sm.units." key ".per", CHOICE, sm.units[UNIT].per, "partition", "one unit per partition, or per SM", CHOICES(UNIT_SCOPES)), \
    KEY("sm.units." key ".shares", CHOICE, sm.units[UNIT].shares, "none", "the unit whose lanes it uses", CHOICES(LANE_OWNERS))

#define TENSOR_KEY(key, TYPE, initial_flops) \
    KEY("sm.units.tensor.flops." key, COUNT, sm.tensor_flops[TYPE], initial_flops, "FLOPs per core per cycle, at two per multiply-add; 0 if it lacks the type", RANGE(0, MIB))

/* NOLINTBEGIN(bugprone-macro-parentheses): `level` names a member. */
#define CACHE_KEYS(key, level, slot, each, initial_ways, initial_mshrs, initial_buffers) \
    KEY(key ".line", BYTES, level.line, "128", "bytes under one tag", POWERS(32, MAX_LINE)), \
    KEY(key ".sector", BYTES, level.sector, "32", "bytes fetched together", POWERS(4, MAX_LINE)), \
    KEY(key ".ways", COUNT, level.ways, initial_ways, "lines in a set", RANGE(1, 65536)), \
    KEY(key ".placement", CHOICE, level.placement, "even", "whether consecutive lines fill the sets evenly or at random", CHOICES(SET_PLACEMENTS)), \
    KEY(key ".replacement", CHOICE, level.replacement, "lru", "the replacement policy", POLICY(slot, REPLACEMENT)), \
    KEY(key ".mshrs", COUNT, level.mshrs, initial_mshrs, "MSHRs " each ", one for each outstanding line", RANGE(1, 65536)), \
    KEY(key ".write_buffers", COUNT, level.write_buffers, initial_buffers, "unacknowledged writes " each, RANGE(1, 65536))
/* NOLINTEND(bugprone-macro-parentheses) */

const struct key keys[] = {
    KEY("name", LABEL, name, "custom", "names the design in tables and figures", RANGE(1, MAX_LABEL - 1)),
    KEY("description", LABEL, description, "", "one line for `gpux archs`", RANGE(0, MAX_LABEL - 1)),
    KEY("chip", LABEL, chip, "", "the product's die", RANGE(0, MAX_LABEL - 1)),
    KEY("generation", LABEL, generation, "", "the architecture's name", RANGE(0, MAX_LABEL - 1)),
    KEY("product_line", LABEL, product_line, "", "the product's market", RANGE(0, MAX_LABEL - 1)),
    KEY("checked", LABEL, checked, "", "what was compared with measurements", RANGE(0, MAX_LABEL - 1)),
    KEY("process", LABEL, process, "12nm", "the cost table for estimates of area and energy", RANGE(1, MAX_LABEL - 1)),
    KEY("sms", COUNT, sms, "80", "SMs enabled", RANGE(1, 4096)),
    KEY("clock", HERTZ, clock, "1380MHz", "of the SMs, the crossbar and the caches", RANGE(MEGA, 100000 * MEGA)),

    KEY("sm.partitions", COUNT, sm.partitions, "4", "sub-cores, each with its own scheduler, warps, registers and units", RANGE(1, MAX_PARTITIONS)),
    KEY("sm.issue_width", COUNT, sm.issue_width, "1", "warps that a partition issues from each cycle", RANGE(1, 16)),
    KEY("sm.warp_size", COUNT, sm.warp_size, "32", "lanes in a warp; below 32 it scales sm.max_warps, unless that is set too", POWERS(MIN_LANES, MAX_LANES)),
    KEY("sm.scheduler", CHOICE, sm.scheduler, "greedy", "which ready warp issues", POLICY(SLOT_SCHEDULER, SCHEDULER)),
    KEY("sm.warp_group", COUNT, sm.warp_group, "4", "a partition's warps in one group of the two_level scheduler", RANGE(1, 4096)),
    KEY("sm.warp_limit", COUNT, sm.warp_limit, "4", "a partition's warps that the warp_limiting scheduler lets issue", RANGE(1, 4096)),
    KEY("sm.placement", CHOICE, sm.placement, "emptiest", "which partition takes a new warp", POLICY(SLOT_PLACEMENT, PLACEMENT)),
    KEY("sm.observer", CHOICE, sm.observer, "none", "a policy that counts an SM's events or limits its blocks", POLICY(SLOT_OBSERVER, OBSERVER)),
    KEY("sm.divergence", CHOICE, sm.divergence, "independent", "independent thread scheduling, as from Volta on, or a SIMT stack", CHOICES(DIVERGENCE_MODELS)),
    KEY("sm.isa", CHOICE, sm.isa, "auto", "the machine code that compiled kernels run as; auto follows the compute capability", CHOICES(MACHINE_CODES)),
    KEY("sm.max_warps", COUNT, sm.max_warps, "64", "resident warps", RANGE(1, MAX_WARPS)),
    KEY("sm.max_threads", COUNT, sm.max_threads, "2048", "resident threads", RANGE(1, 262144)),
    KEY("sm.max_blocks", COUNT, sm.max_blocks, "32", "resident blocks", RANGE(1, 4096)),
    KEY("sm.max_block_threads", COUNT, sm.max_block_threads, "1024", "threads in one block", RANGE(1, 65536)),
    KEY("sm.registers", COUNT, sm.registers, "65536", "32-bit registers, divided evenly among the partitions", RANGE(32, 64 * MIB)),
    KEY("sm.max_thread_registers", COUNT, sm.max_thread_registers, "255", "registers of one thread; a kernel that needs more spills", RANGE(1, 65536)),
    KEY("sm.register_unit", COUNT, sm.register_unit, "8", "a thread's registers round up to a multiple of this", RANGE(1, 256)),
    KEY("sm.register_file.banks", COUNT, sm.register_file.banks, "0", "of a partition; 0 for no conflicts", RANGE(0, MAX_REGISTER_BANKS)),
    KEY("sm.register_file.ports", COUNT, sm.register_file.ports, "1", "warp-wide registers that a bank reads in a cycle", RANGE(1, 16)),
    KEY("sm.register_file.reuse", FLAG, sm.register_file.reuse, "true", "whether there is an operand reuse cache", RANGE(0, 1)),
    KEY("sm.icache.instruction_size", BYTES, sm.icache.instruction_size, "16", "of one instruction", POWERS(4, 32)),
    KEY("sm.icache.line", BYTES, sm.icache.line, "128", "bytes fetched together", POWERS(32, 4096)),
    KEY("sm.icache.ways", COUNT, sm.icache.ways, "4", "lines in a set, at both levels", RANGE(1, 1024)),
    KEY("sm.icache.prefetch", COUNT, sm.icache.prefetch, "8", "lines that L0 asks for ahead of a warp", RANGE(0, 256)),
    KEY("sm.icache.l0.size", BYTES, sm.icache.l0_size, "12KiB", "of each; it holds at least a line", RANGE(0, GIB)),
    KEY("sm.icache.l0.per", CHOICE, sm.icache.l0_per, "partition", "one L0 per partition, or per SM", CHOICES(UNIT_SCOPES)),
    KEY("sm.icache.l0.starts_warm", FLAG, sm.icache.l0_starts_warm, "true", "whether every launch finds its code in L0", RANGE(0, 1)),
    KEY("sm.icache.l1.size", BYTES, sm.icache.l1_size, "128KiB", "of an SM; it holds at least a line", RANGE(0, GIB)),
    KEY("sm.icache.l1.latency", CYCLES, sm.icache.l1_latency, "20", "from a miss in L0 to issue, on a hit", RANGE(1, MEGA)),
    KEY("sm.icache.l1.width", BYTES, sm.icache.l1_width, "64", "bytes per cycle to all the partitions", RANGE(1, 65536)),
    KEY("sm.constant.size", BYTES, sm.constant.size, "2KiB", "of an SM's constant cache; it holds at least a line", RANGE(0, MIB)),
    KEY("sm.constant.line", BYTES, sm.constant.line, "64", "bytes fetched together", POWERS(16, 4096)),
    KEY("sm.constant.ways", COUNT, sm.constant.ways, "4", "lines in a set", RANGE(1, 1024)),
    KEY("sm.constant.latency", CYCLES, sm.constant.latency, "26", "load to use on a hit", RANGE(1, MEGA)),
    KEY("sm.constant.interval", CYCLES, sm.constant.interval, "1", "for which each distinct address holds the load/store queue", RANGE(1, 1000)),
    KEY("sm.constant.replay_latency", CYCLES, sm.constant.replay_latency, "1", "what each further address adds", RANGE(1, MEGA)),
    KEY("sm.constant.l2.size", BYTES, sm.constant.l2_size, "0", "of a second constant cache; 0 for none", RANGE(0, MIB)),
    KEY("sm.constant.l2.line", BYTES, sm.constant.l2_line, "256", "bytes fetched together", POWERS(16, 4096)),
    KEY("sm.constant.l2.latency", CYCLES, sm.constant.l2_latency, "70", "what a hit there adds", RANGE(1, MEGA)),
    KEY("sm.branch_latency", CYCLES, sm.branch_latency, "10", "from a taken branch to the warp's next instruction", RANGE(1, MEGA)),
    KEY("sm.reconvergence_latency", CYCLES, sm.reconvergence_latency, "0", "the least that machine code's BSYNC takes", RANGE(0, MEGA)),
    KEY("sm.indirect_latency", CYCLES, sm.indirect_latency, "0", "what a return or a jump through a register adds to a branch", RANGE(0, MEGA)),
    KEY("sm.barrier_latency", CYCLES, sm.barrier_latency, "20", "from the last arrival at a barrier to the next instruction", RANGE(1, MEGA)),
    KEY("sm.barrier_interval", CYCLES, sm.barrier_interval, "0", "between an SM's warps leaving barriers", RANGE(0, MEGA)),
    KEY("sm.fence_latency", CYCLES, sm.fence_latency, "0", "the least that a fence takes for the cluster or the GPU", RANGE(0, MEGA)),
    KEY("sm.system_fence_latency", CYCLES, sm.system_fence_latency, "0", "what one for the system adds", RANGE(0, MEGA)),
    KEY("sm.sleep_latency", CYCLES, sm.sleep_latency, "70", "the least that nanosleep takes", RANGE(0, MEGA)),
    UNIT_KEYS("fp32", UNIT_FP32, "single precision", "16", "4"),
    UNIT_KEYS("int", UNIT_INT, "integers, moves and predicates", "16", "4"),
    KEY("sm.units.int.multiplier", CHOICE, sm.multiplier, "own", "whose lanes multiply integers, `cores` at a time", CHOICES(MULTIPLIERS)),
    UNIT_KEYS("fp64", UNIT_FP64, "double precision", "8", "8"),
    UNIT_KEYS("sfu", UNIT_SFU, "special functions and conversions", "4", "20"),
    UNIT_KEYS("fp16", UNIT_FP16, "f16 and bf16, one value or a pair each", "16", "6"),
    UNIT_KEYS("custom", UNIT_CUSTOM, "the instruction `custom`", "0", "4"),
    KEY("sm.units.custom.instruction", CHOICE, sm.instruction, "none", "what that instruction computes", POLICY(SLOT_INSTRUCTION, INSTRUCTION)),
    KEY("sm.units.tensor.cores", COUNT, sm.units[UNIT_TENSOR].cores, "2", "tensor cores of a partition; 0 for none", RANGE(0, 1024)),
    KEY("sm.units.tensor.latency", CYCLES, sm.units[UNIT_TENSOR].latency, "32", "until a dependent instruction can issue", RANGE(1, MEGA)),
    TENSOR_KEY("f16", TENSOR_F16, "128"),
    TENSOR_KEY("bf16", TENSOR_BF16, "0"),
    TENSOR_KEY("tf32", TENSOR_TF32, "0"),
    TENSOR_KEY("int8", TENSOR_INT8, "0"),
    KEY("sm.units.tensor.f32_passes", COUNT, sm.tensor_f32_passes, "1", "that a product of 16-bit floats takes with FP32 sums", RANGE(1, 16)),
    KEY("sm.units.tensor.overhead", FINE, sm.tensor_overhead, "0", "cycles for which an instruction holds its core beyond its FLOPs", RANGE(0, INT64_C(100) * FINE_PARTS)),
    KEY("sm.units.tensor.dispatch", CYCLES, sm.tensor_dispatch, "0", "for which it keeps fp32 and int instructions from issuing", RANGE(0, 1000)),
    KEY("sm.units.ldst.cores", COUNT, sm.units[UNIT_LDST].cores, "8", "load/store lanes of a partition; 0 for none", RANGE(0, 1024)),
    KEY("sm.units.ldst.queue", COUNT, sm.ldst_queue, "5", "a partition's memory instructions that can wait for the L1 stage", RANGE(1, 256)),
    KEY("sm.units.ldst.operand_width", BYTES, sm.ldst_operand_width, "0", "bytes of addresses and data that a partition sends per cycle; 0 for no limit", RANGE(0, 65536)),
    KEY("sm.units.ldst.wavefront_interval", CYCLES, sm.wavefront_interval, "1", "between the wavefronts that return to one partition", RANGE(1, 1000)),
    KEY("sm.shared.size", BYTES, sm.shared.size, "96KiB", "the most shared memory of an SM", RANGE(0, GIB)),
    KEY("sm.shared.banks", COUNT, sm.shared.banks, "32", "each serves one 4-byte word per cycle", RANGE(1, MAX_BANKS)),
    KEY("sm.shared.lane_groups", FLAG, sm.shared.lane_groups, "false", "whether wide accesses are served by halves and quarters of a warp", RANGE(0, 1)),
    KEY("sm.shared.latency", CYCLES, sm.shared.latency, "19", "load to use, without conflicts; also of a shuffle", RANGE(1, MEGA)),
    KEY("sm.shared.unit", BYTES, sm.shared.unit, "256", "a block's shared memory rounds up to a multiple of this", RANGE(1, MIB)),
    KEY("sm.shared.reserved", BYTES, sm.shared.reserved, "0", "what the system adds to each block's shared memory", RANGE(0, MIB)),
    KEY("sm.shared.carveouts", SIZES, sm.shared.carveouts, "", "the carve-outs that a unified L1 allows; empty for any", RANGE(0, GIB)),
    KEY("sm.shared.carveout_choice", CHOICE, sm.shared.carveout_choice, "smallest", "the smallest that holds the blocks, or that of NVIDIA's driver", CHOICES(CARVEOUT_CHOICES)),

    KEY("l1.size", BYTES, l1.size, "128KiB", "of one SM; 0 bypasses it", RANGE(0, GIB)),
    KEY("l1.unified", FLAG, l1_unified, "true", "whether the shared-memory carve-out comes out of l1.size", RANGE(0, 1)),
    KEY("l1.reserved", BYTES, l1_reserved, "0", "the part of l1.size that holds no lines", RANGE(0, GIB)),
    CACHE_KEYS("l1", l1, SLOT_L1, "of an SM", "4", "256", "128"),
    KEY("l1.allocation", CHOICE, l1.allocation, "on_fill", "when a missing line takes its place", CHOICES(ALLOCATIONS)),
    KEY("l1.miss_queue", COUNT, l1_miss_queue, "0", "lines that the loads waiting for a miss can have asked for together; 0 for no limit", RANGE(0, 65536)),
    KEY("l1.stores", CHOICE, l1_stores, "write_around", "whether only local stores stay, or all allocate and go on to L2", CHOICES(STORE_POLICIES)),
    KEY("l1.width", BYTES, l1_width, "128", "bytes per cycle through the L1 stage", RANGE(1, 65536)),
    KEY("l1.banks", COUNT, l1_banks, "0", "each serves one 4-byte word per cycle; 0 for no conflicts", POWERS(0, MAX_LINE / 4)),
    KEY("l1.tag_banks", COUNT, l1_tag_banks, "0", "each looks up one line per cycle; 0 for no limit", POWERS(0, MAX_TAG_BANKS)),
    KEY("l1.bypass", CHOICE, l1_bypass, "none", "which loads bypass L1", POLICY(SLOT_BYPASS, BYPASS)),
    KEY("l1.prefetcher", CHOICE, l1_prefetcher, "none", "which lines L1 prefetches", POLICY(SLOT_PREFETCHER, PREFETCHER)),
    KEY("l1.latency", LATENCY, l1.added_latency, "28", "load to use on a hit", RANGE(1, 10 * MEGA)),
    KEY("tlb.entries", COUNT, tlb.entries, "0", "of each SM's TLB; 0 for no misses", RANGE(0, 4096)),
    KEY("tlb.page", BYTES, tlb.page, "2MiB", "bytes that one entry covers", POWERS(MAX_LINE, 1024 * GIB)),
    KEY("tlb.miss_latency", CYCLES, tlb.miss_latency, "100", "what a miss adds to a load that leaves L1", RANGE(1, MEGA)),
    KEY("crossbar.width", BYTES, crossbar.width, "64", "bytes per cycle on each SM's link from L2", RANGE(1, 65536)),
    KEY("crossbar.request_width", BYTES, crossbar.request_width, "0", "on its link to L2; 0 for the same", RANGE(0, 65536)),
    KEY("crossbar.header", BYTES, crossbar.header, "0", "of a request, unless it writes several whole sectors", RANGE(0, MAX_LINE)),
    KEY("crossbar.write_merging", COUNT, crossbar.write_merging, "0", "an SM's latest writes that a store can merge into while they wait", RANGE(0, MAX_MERGED_WRITES)),
    KEY("gpc.sms", COUNT, gpc.sms, "0", "the fewest SMs in a GPC; 0 for no GPCs", RANGE(0, 4096)),
    KEY("gpc.width", BYTES, gpc.width, "512", "bytes per cycle from L2 to a GPC", RANGE(1, MIB)),
    KEY("gpc.request_width", BYTES, gpc.request_width, "512", "from a GPC to L2", RANGE(1, MIB)),
    KEY("gpc.multicast", COUNT, gpc.multicast, "1", "a GPC's reads of one line that a reply can serve", RANGE(1, 255)),

    KEY("l2.size", BYTES, l2.size, "6MiB", "of the chip; with 0 every request passes through", RANGE(0, 16 * GIB)),
    KEY("l2.slices", COUNT, l2.slices, "32", "of the chip", RANGE(1, 4096)),
    CACHE_KEYS("l2", l2, SLOT_L2, "of a slice", "16", "192", "32"),
    KEY("l2.clock", HERTZ, l2.clock, "0", "of the slices; it follows the clock, and 0 is that clock", RANGE(0, 100000 * MEGA)),
    KEY("l2.bandwidth", CHIP_RATE, l2.bandwidth, "2048B/cycle", "of all slices; it follows l2.clock", RANGE(MEGA, 100000000000 * MEGA)),
    KEY("l2.request_share", COUNT, l2.request_share, "0", "per cent of that at which they take requests and their data; 0 for no limit", RANGE(0, 1000)),
    KEY("l2.access_size", BYTES, l2.access_size, "0", "a request uses a multiple of this of l2.bandwidth; 0 for a sector", POWERS(0, MAX_LINE)),
    KEY("l2.fetch_size", BYTES, l2.fetch_size, "0", "the least that a miss fetches; 0 for a sector", POWERS(0, MAX_LINE)),
    KEY("l2.interleave", BYTES, l2.interleave, "0", "consecutive bytes in one slice; 0 for a line", POWERS(0, 4096)),
    KEY("l2.reads_partial_sectors", FLAG, l2.reads_partial_sectors, "false", "whether evicting a partly written sector costs a read", RANGE(0, 1)),
    KEY("l2.atomics.word_interval", FINE, atomics.word_interval, "1", "L2 cycles for each lane on one word", RANGE(0, INT64_C(100) * FINE_PARTS)),
    KEY("l2.atomics.float_interval", FINE, atomics.float_interval, "1", "the same for sums of floats", RANGE(0, INT64_C(100) * FINE_PARTS)),
    KEY("l2.atomics.sector_interval", FINE, atomics.sector_interval, "0", "L2 cycles for each sector, or half that many bytes of f64", RANGE(0, INT64_C(100) * FINE_PARTS)),
    KEY("l2.domains", COUNT, l2.domains, "1", "parts of L2, each near its own SMs", RANGE(1, 64)),
    KEY("l2.private", FLAG, l2_private, "false", "whether each domain is a chiplet's own L2", RANGE(0, 1)),
    KEY("l2.stage", CHOICE, l2.stage, "none", "a memory stage in front of L2", CHOICES(MEMORY_STAGES)),
    KEY("l2.remote_latency", CYCLES, l2.remote_latency, "160", "what crossing to another domain adds", RANGE(1, MEGA)),
    KEY("l2.latency", LATENCY, l2.added_latency, "212", "load to use on a hit in the near domain", RANGE(1, 10 * MEGA)),
    KEY("l2.latency_spread", CYCLES, l2.latency_spread, "0", "from the nearest slice to the farthest, around l2.latency", RANGE(0, MEGA)),

    KEY("l3.size", BYTES, l3.size, "0", "of a last-level cache; 0 for none", RANGE(0, 16 * GIB)),
    KEY("l3.slices", COUNT, l3.slices, "32", "of the chip", RANGE(1, 4096)),
    CACHE_KEYS("l3", l3, SLOT_L3, "of a slice", "16", "192", "32"),
    KEY("l3.bandwidth", CHIP_RATE, l3.bandwidth, "1536B/cycle", "of all slices; it follows the clock", RANGE(MEGA, 100000000000 * MEGA)),
    KEY("l3.stage", CHOICE, l3.stage, "none", "a memory stage in front of L3", CHOICES(MEMORY_STAGES)),
    KEY("l3.latency", LATENCY, l3.added_latency, "320", "load to use on an L3 hit", RANGE(1, 10 * MEGA)),

    KEY("dram.size", BYTES, dram.size, "16GiB", "the most that a device's arrays can hold", RANGE(1, 65536 * GIB)),
    KEY("dram.channels", COUNT, dram.channels, "32", "each has its own data bus", RANGE(1, 4096)),
    KEY("dram.bandwidth", RATE, dram.bandwidth, "900GB/s", "the data sheet's peak, of all channels", RANGE(MEGA, 100000000000 * MEGA)),
    KEY("dram.banks", COUNT, dram.banks, "16", "of a channel; each holds one row open", RANGE(1, 1024)),
    KEY("dram.row_size", BYTES, dram.row_size, "2KiB", "bytes in a row", POWERS(MAX_LINE, MIB)),
    KEY("dram.row_miss", TIME, dram.row_miss_ps, "28ns", "precharge plus activate; a row hit takes this much less than dram.latency", RANGE(0, 1000 * MEGA)),
    KEY("dram.page_policy", CHOICE, dram.page_policy, "open", "whether a row stays open when no request waits for its bank", CHOICES(PAGE_POLICIES)),
    KEY("dram.activate_interval", TIME, dram.activate_interval_ps, "0", "the least time between a channel's activates, as tRRD and tFAW allow", RANGE(0, MEGA)),
    KEY("dram.write_recovery", TIME, dram.write_recovery_ps, "0", "from a write until its row can close (tWR)", RANGE(0, 1000 * MEGA)),
    KEY("dram.scheduler", CHOICE, dram.scheduler, "fr_fcfs", "which waiting request a bank serves", CHOICES(DRAM_SCHEDULERS)),
    KEY("dram.queue", COUNT, dram.queue, "16", "waiting requests of a bank that the scheduler sees", RANGE(1, 4096)),
    KEY("dram.stage", CHOICE, dram.stage, "none", "a memory stage in front of DRAM", CHOICES(MEMORY_STAGES)),
    KEY("dram.write_overhead", COUNT, dram.write_overhead, "0", "per cent more of the bus that a write takes than a read", RANGE(0, 100)),
    KEY("dram.write_batch", COUNT, dram.write_batch, "1", "writes that a channel collects before it drains them", RANGE(1, 4096)),
    KEY("dram.turnaround", TIME, dram.turnaround_ps, "0", "bus time lost in turning from reads to writes and back", RANGE(0, 1000 * MEGA)),
    KEY("dram.refresh.duration", TIME, dram.refresh_ps, "0", "for which a refresh stops a bank; 0 for none", RANGE(0, 1000 * MEGA)),
    KEY("dram.refresh.interval", TIME, dram.refresh_interval_ps, "3.9us", "from one refresh of a bank to its next", RANGE(1000, MEGA * MEGA)),
    KEY("dram.refresh.scope", CHOICE, dram.refresh_scope, "bank", "whether a channel's banks are refreshed in turn, or all at once", CHOICES(REFRESH_SCOPES)),
    KEY("dram.latency", LATENCY, dram.added_ps, "430", "load to use on a row miss", RANGE(1, 10 * MEGA)),

    KEY("dispatch.policy", CHOICE, dispatch.policy, "spread", "which SM takes the next block", POLICY(SLOT_DISPATCHER, DISPATCHER)),
    KEY("dispatch.launch_latency", TIME, dispatch.launch_ps, "1us", "between kernels; counts in `seconds`, not in `cycles`", RANGE(0, MEGA * MEGA)),
    KEY("dispatch.clock", HERTZ, dispatch.clock, "0", "whose cycles block_latency, warp_setup and warp_interval count; 0 for the SMs'", RANGE(0, 100000 * MEGA)),
    KEY("dispatch.block_latency", CYCLES, dispatch.block_latency, "320", "from a free slot on an SM to the next block's first warp", RANGE(1, MEGA)),
    KEY("dispatch.block_interval", FINE, dispatch.block_interval, "1", "between blocks leaving the dispatcher; it need not be whole", RANGE(0, FINE_PARTS * MEGA)),
    KEY("dispatch.first_wave", COUNT, dispatch.first_wave, "1", "blocks that leave in each such interval while a launch first fills the SMs", RANGE(1, 4096)),
    KEY("dispatch.gpc_run", COUNT, dispatch.gpc_run, "0", "blocks that then go to one GPC in a row; 0 for all of its SMs", RANGE(0, 4096)),
    KEY("dispatch.warp_setup", CYCLES, dispatch.warp_setup, "0", "that an SM spends on each warp of a block before the first starts", RANGE(0, MEGA)),
    KEY("dispatch.warp_interval", CYCLES, dispatch.warp_interval, "2", "between warps starting on one SM", RANGE(0, MEGA)),
    KEY("dispatch.store_drain", CYCLES, dispatch.store_drain, "0", "how long a block keeps its slot after L2 acknowledges its stores; 0 does not wait for them", RANGE(0, MEGA)),

    KEY("cluster.max_blocks", COUNT, cluster.max_blocks, "0", "in a thread block cluster; 0 for no clusters", RANGE(0, MAX_CLUSTER)),
    KEY("cluster.sms", COUNT, cluster.sms, "16", "the fewest SMs in a group, within which a cluster is placed", RANGE(1, 4096)),
    KEY("cluster.latency", CYCLES, cluster.latency, "170", "what another block's shared memory adds to l1.latency", RANGE(1, MEGA)),
    KEY("cluster.barrier_latency", CYCLES, cluster.barrier_latency, "0", "of the cluster's barrier; 0 for cluster.latency", RANGE(0, MEGA)),
    KEY("cluster.width", BYTES, cluster.width, "32", "bytes per cycle that an SM's shared memory serves to its cluster", RANGE(1, 65536)),

    KEY("pcie.bandwidth", RATE, pcie.bandwidth, "32GB/s", "both ways together, as on data sheets (Gen4 x16 is 64GB/s)", RANGE(MEGA, 100000000 * MEGA)),
    KEY("pcie.latency", TIME, pcie.latency_ps, "500ns", "one way, between the GPU and the host or its PCIe switch", RANGE(0, 1000 * MEGA)),
    KEY("nvlink.links", COUNT, nvlink.links, "0", "links to other GPUs; 0 for none", RANGE(0, 1024)),
    KEY("nvlink.link_bandwidth", RATE, nvlink.link_bandwidth, "50GB/s", "of one link, both ways together", RANGE(MEGA, 100000000 * MEGA)),
    KEY("nvlink.latency", TIME, nvlink.latency_ps, "300ns", "one way, to the GPU or the switch at the link's other end", RANGE(0, 1000 * MEGA)),
    KEY("nvswitch.latency", TIME, nvswitch_ps, "100ns", "through a switch, on top of the two links", RANGE(0, 1000 * MEGA)),

    TOTAL("fp32_cores", CORES, UNIT_FP32, "of the chip"),
    TOTAL("fp64_cores", CORES, UNIT_FP64, "of the chip"),
    TOTAL("tensor_cores", CORES, UNIT_TENSOR, "of the chip"),
    TOTAL("fp32_flops", FLOPS, UNIT_FP32, "peak FLOPS, at two per multiply-add"),
    TOTAL("fp64_flops", FLOPS, UNIT_FP64, "peak FLOPS, at two per multiply-add"),
    TOTAL("tensor_flops", FLOPS, UNIT_TENSOR, "the same on f16"),
    TOTAL("nvlink_bandwidth", NVLINK, 0, "of all of a GPU's links, both ways together"),
    TOTAL("issue_slots", ISSUE_SLOTS, 0, "warp instructions that the chip can issue in a cycle"),
    TOTAL("warps", WARPS, 0, "resident on the chip at 100% occupancy"),
    TOTAL("threads", THREADS, 0, "resident on the chip at 100% occupancy"),
};
// clang-format on

const size_t key_count = COUNT_OF(keys);

static void describe_range(const struct key *key, char *text, size_t size) {
    bool only_two = key->power_of_two && key->most == 2 * key->least;
    if (key->kind == KEY_SIZES)
        text_append(text, size, "a rising list of up to %d sizes from ", MAX_LIST);
    else if (key->power_of_two && !only_two)
        text_append(text, size, key->least ? "a power of two from " : "0, or a power of two from ");
    else if (key->kind == KEY_FINE)
        text_append(text, size, "cycles from ");
    else if (!only_two && key->kind == KEY_COUNT)
        text_append(text, size, "a whole number from ");
    else if (key->kind == KEY_CYCLES || key->kind == KEY_LATENCY)
        text_append(text, size, "whole cycles from ");
    quantity_append(key->kind, key->power_of_two && !key->least ? 1 : key->least, text, size);
    text_append(text, size, only_two ? " or " : " to ");
    quantity_append(key->kind, key->most, text, size);
}

void key_describe_allowed(const struct key *key, char *text, size_t size) {
    text[0] = '\0';
    switch (key->kind) {
    case KEY_TOTAL: text_append(text, size, "read-only"); break;
    case KEY_FLAG: text_append(text, size, "true or false"); break;
    case KEY_LABEL:
        text_append(text, size, "text of %d to %d bytes", (int)key->least, (int)key->most);
        break;
    case KEY_CHOICE:
        for (const struct choice *choice = key->choices; choice->name; choice++) {
            if (choice != key->choices)
                text_append(text, size, choice[1].name ? ", " : " or ");
            text_append(text, size, "\"%s\"", choice->name);
            if (choice->alias)
                text_append(text, size, " (\"%s\")", choice->alias);
        }
        break;
    default: describe_range(key, text, size);
    }
}

bool gpux_key_at(size_t index, gpux_key *description) {
    static const char *const units[KEY_TOTAL + 1] = {
        [KEY_BYTES] = "bytes",   [KEY_SIZES] = "bytes",    [KEY_HERTZ] = "hertz",
        [KEY_CYCLES] = "cycles", [KEY_LATENCY] = "cycles", [KEY_TIME] = "seconds",
        [KEY_FINE] = "cycles",   [KEY_RATE] = "bytes/s",   [KEY_CHIP_RATE] = "bytes/s"};
    if (index >= key_count)
        return false;
    const struct key *key = &keys[index];
    description->name = key->name;
    description->unit = units[key->kind] ? units[key->kind] : "";
    description->help = key->help;
    description->read_only = key->kind == KEY_TOTAL;
    key_describe_allowed(key, description->allowed, sizeof description->allowed);
    return true;
}

const char *gpux_key_policy(size_t index) {
#define ROLE_NAME(role, name) name,
    static const char *const roles[] = {POLICY_ROLES(ROLE_NAME)};
    return index < key_count && keys[index].policy ? roles[keys[index].policy->role] : NULL;
}
