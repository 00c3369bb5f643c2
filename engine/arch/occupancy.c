/* How many blocks an SM holds. Agrees with NVIDIA's calculator on NVIDIA's parameters. */
#include "arch/arch.h"
#include "base/trap.h"

#include <inttypes.h>

enum limit { BY_BLOCK_SIZE, BY_WARPS, BY_REGISTERS, BY_SHARED, BY_BLOCKS, BY_LAUNCH, LIMIT_COUNT };

static uint64_t warps_in_block(const gpux_arch *arch, const gpux_block_needs *needs) {
    return divide_up(max_u64(needs->threads, 1), (uint64_t)arch->sm.warp_size);
}

static uint64_t shared_of_block(const gpux_arch *arch, const gpux_block_needs *needs) {
    return round_up(min_u64(needs->shared, NEVER) + (uint64_t)arch->sm.shared.reserved,
                    (uint64_t)arch->sm.shared.unit);
}

/* A warp's registers all lie in one partition's file. */
static uint64_t warps_by_registers(const gpux_arch *arch, uint32_t registers) {
    if (registers > arch->sm.max_thread_registers)
        return 0;
    if (!registers)
        return NEVER;
    uint64_t a_warp =
        round_up(registers, (uint64_t)arch->sm.register_unit) * (uint64_t)arch->sm.warp_size;
    uint64_t partitions = (uint64_t)arch->sm.partitions;
    return (uint64_t)arch->sm.registers / partitions / a_warp * partitions;
}

/* A preference rounds up to a carve-out that the arch has, and that holds a block. */
static uint64_t most_shared(const gpux_arch *arch, const gpux_block_needs *needs) {
    uint64_t size = (uint64_t)arch->sm.shared.size;
    if (!needs->carveout.is_given || !arch->l1_unified)
        return size;
    return smallest_carveout(
        arch, max_u64(size * needs->carveout.percent / 100, shared_of_block(arch, needs)));
}

static void find_limits(const gpux_arch *arch, const gpux_block_needs *needs, uint64_t *blocks) {
    uint64_t warps = warps_in_block(arch, needs), shared = shared_of_block(arch, needs);
    blocks[BY_BLOCK_SIZE] = needs->threads > arch->sm.max_block_threads ? 0 : NEVER;
    blocks[BY_WARPS] = arch_warp_slots(arch) / warps;
    blocks[BY_REGISTERS] = warps_by_registers(arch, needs->registers) / warps;
    blocks[BY_SHARED] = shared ? most_shared(arch, needs) / shared : NEVER;
    blocks[BY_BLOCKS] = (uint64_t)arch->sm.max_blocks;
    blocks[BY_LAUNCH] = needs->max_blocks_per_sm ? needs->max_blocks_per_sm : NEVER;
}

uint64_t smallest_carveout(const gpux_arch *arch, uint64_t bytes) {
    const struct size_list *sizes = &arch->sm.shared.carveouts;
    uint64_t most = (uint64_t)arch->sm.shared.size;
    for (int64_t i = 0; i < sizes->count; i++)
        if ((uint64_t)sizes->items[i] >= bytes)
            return min_u64((uint64_t)sizes->items[i], most);
    return sizes->count ? most : min_u64(bytes, most);
}

/* As NVIDIA's driver chose on an H100. It leaves room for other kernels' blocks: twice what this
 * one's need, but not beyond half of L1. Without shared memory of their own, they get what the
 * system adds to four times as many blocks as have warp slots. */
static uint64_t drivers_carveout(const gpux_arch *arch, const gpux_block_needs *needs,
                                 const uint64_t *limits, uint64_t needed) {
    uint64_t wanted = needs->shared ? min_u64(2 * needed, (uint64_t)arch->l1.size / 2)
                                    : min_u64(4 * limits[BY_WARPS], limits[BY_BLOCKS]) *
                                          shared_of_block(arch, needs);
    return smallest_carveout(arch, max_u64(needed, wanted));
}

gpux_occupancy gpux_arch_occupancy(const gpux_arch *arch, const gpux_block_needs *needs) {
    const char *slots = arch_warp_slots(arch) < arch->sm.max_warps ? "threads" : "warps";
    const char *names[LIMIT_COUNT] = {"block_size", slots,    "registers",
                                      "shared",     "blocks", "max_blocks_per_sm"};
    uint64_t limits[LIMIT_COUNT], blocks = NEVER;
    find_limits(arch, needs, limits);
    for (unsigned i = 0; i < LIMIT_COUNT; i++)
        blocks = min_u64(blocks, limits[i]);

    uint64_t needed = blocks * shared_of_block(arch, needs);
    gpux_occupancy occupancy = {
        .blocks_per_sm = (uint32_t)blocks,
        .warps_per_sm = (uint32_t)(blocks * warps_in_block(arch, needs)),
        .warp_slots = arch_warp_slots(arch),
        .carveout = needs->carveout.is_given && arch->l1_unified ? most_shared(arch, needs)
                    : arch->sm.shared.carveout_choice == CARVEOUT_DRIVER && blocks
                        ? drivers_carveout(arch, needs, limits, needed)
                        : smallest_carveout(arch, needed),
    };
    for (unsigned i = 0; i < LIMIT_COUNT; i++)
        if (limits[i] == blocks)
            occupancy.limiters[occupancy.limiter_count++] = names[i];
    return occupancy;
}

gpux_status occupancy_refuse(const gpux_arch *arch, const gpux_block_needs *needs,
                             const char *kernel, gpux_error *error) {
    uint64_t limits[LIMIT_COUNT], warps = warps_in_block(arch, needs);
    find_limits(arch, needs, limits);
    error_set(error, GPUX_INFEASIBLE,
              "kernel '%s': a block of %u threads does not fit on %s: ", kernel, needs->threads,
              arch->name);
    if (!limits[BY_BLOCK_SIZE])
        error_append(error, "sm.max_block_threads is %" PRId64, arch->sm.max_block_threads);
    else if (!limits[BY_WARPS])
        error_append(error,
                     "it has %" PRIu64 " warps, and sm.max_warps (%" PRId64
                     ") and sm.max_threads (%" PRId64 ") allow %u",
                     warps, arch->sm.max_warps, arch->sm.max_threads, arch_warp_slots(arch));
    else if (needs->registers > arch->sm.max_thread_registers)
        error_append(error, "a thread has %u registers, and sm.max_thread_registers is %" PRId64,
                     needs->registers, arch->sm.max_thread_registers);
    else if (!limits[BY_REGISTERS])
        error_append(error,
                     "at %u registers a thread, sm.registers (%" PRId64 ") holds %" PRIu64
                     " of its %" PRIu64 " warps",
                     needs->registers, arch->sm.registers,
                     warps_by_registers(arch, needs->registers), warps);
    else
        error_append(error,
                     "it needs %" PRIu64 " bytes of shared memory, and sm.shared.size is %" PRId64,
                     shared_of_block(arch, needs), arch->sm.shared.size);
    return GPUX_INFEASIBLE;
}
