#include "system/footprint.h"

#include <unistd.h>

#define GIB ((double)(1 << 30))

/* Tags take memory only as lines come to them, so they are limited as address space. */
enum { MAX_TAG_GIB = 64 };

/* Less than SURELY_FITS fits any host. Tags of up to ALL_AT_ONCE bytes take memory at once. */
enum { SURELY_FITS = 256 << 20, ALL_AT_ONCE = 64 << 10 };

static uint64_t bytes_of_sm(const gpux_arch *arch) {
    uint64_t partition =
        sizeof(struct partition) + (uint64_t)arch->sm.ldst_queue * sizeof(struct queued_access);
    for (unsigned unit = 0; unit < UNIT_CONTROL; unit++)
        partition += sizeof(struct pipe) * unit_pipe_count(arch, unit);
    return sizeof(struct sm) + sizeof(struct link) + (uint64_t)arch->sm.partitions * partition +
           arch_warp_slots(arch) * (sizeof(void *) + sizeof(uint64_t)) +
           (uint64_t)arch->tlb.entries * sizeof(struct translation) +
           min_u64(cache_tag_bytes(&arch->l1), ALL_AT_ONCE);
}

/* A stack for recursion is left out, as little of it is ever touched. */
static uint64_t bytes_of_block(const gpux_arch *arch, const struct program *program,
                               const gpux_launch_info *info) {
    uint64_t lanes = (uint64_t)arch->sm.warp_size;
    uint64_t warp = sizeof(struct warp) + sizeof(struct thread_warp) +
                    max_u64(lanes, GROUP) *
                        (program->registers * sizeof(uint32_t) + sizeof(struct reconvergence)) +
                    lanes * (program->fixed_local_bytes + sizeof(struct split)) +
                    (program->registers + (uint64_t)2 * program->predicates) * sizeof(uint64_t);
    return sizeof(struct block) + info->shared +
           warp * (info->occupancy.warps_per_sm / info->occupancy.blocks_per_sm);
}

static gpux_status check_tags(const gpux_system *system, gpux_error *error) {
    const gpux_arch *arch = &system->devices->arch;
    uint64_t of_gpu = (uint64_t)arch->sms * cache_tag_bytes(&arch->l1) +
                      cache_tag_bytes(&arch->l2) + cache_tag_bytes(&arch->l3);
    double gib = (double)(system->gpus * of_gpu) / GIB;
    if (gib <= MAX_TAG_GIB)
        return GPUX_OK;
    return error_set(
        error, GPUX_INFEASIBLE,
        "the caches of %u x %s are too large to time: their tags take %.1f GiB of the "
        "host's memory, and the limit is %d GiB; lower sms, l1.size, l2.size or l3.size",
        system->gpus, arch->name, gib, MAX_TAG_GIB);
}

/* Gives the limit, if `bytes` are past it, and otherwise 0. Arrays and the system need the rest. */
static double limit_passed(double bytes) {
    if (bytes < SURELY_FITS)
        return 0;
    double limit = 0.75 * (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return limit > 0 && bytes > limit ? limit : 0;
}

static double bytes_of_chips(const gpux_system *system) {
    const gpux_arch *arch = &system->devices->arch;
    return system->gpus * (double)((uint64_t)arch->sms * bytes_of_sm(arch) + dram_bank_bytes(arch));
}

gpux_status footprint_check_chips(const gpux_system *system, gpux_error *error) {
    if (system->devices->chip)
        return GPUX_OK;
    double bytes = bytes_of_chips(system), limit = limit_passed(bytes);
    if (limit == 0)
        return check_tags(system, error);
    return error_set(
        error, GPUX_NO_MEMORY,
        "%u x %s is too large to time: its model takes %.1f GiB, and the limit is %.1f "
        "GiB, three quarters of the host's memory; lower sms, sm.partitions, "
        "sm.units.ldst.queue, dram.channels or dram.banks",
        system->gpus, system->devices->arch.name, bytes / GIB, limit / GIB);
}

gpux_status footprint_check(const gpux_device *device, const struct program *program,
                            const gpux_launch_config *config, const gpux_launch_info *info,
                            gpux_error *error) {
    const gpux_arch *arch = &device->arch;
    if (!config->untimed && footprint_check_chips(device->system, error))
        return error->status;
    uint64_t blocks = min_u64(info->blocks, (uint64_t)arch->sms * info->occupancy.blocks_per_sm);
    if (config->untimed && !config->cooperative)
        blocks = max_u64((uint64_t)volume(config->cluster), 1);
    double bytes = (double)blocks * (double)bytes_of_block(arch, program, info);
    double limit = limit_passed(bytes + (config->untimed ? 0 : bytes_of_chips(device->system)));
    if (limit == 0)
        return GPUX_OK;
    return error_set(
        error, GPUX_NO_MEMORY,
        "kernel '%s' is too large to run on %s: the registers, shared and local memory "
        "of %.0f resident blocks take %.1f GiB, and the limit, with the GPU's model, "
        "is %.1f GiB, three quarters of the host's memory; lower sms, "
        "max_blocks_per_sm or the grid",
        program->name, arch->name, (double)blocks, bytes / GIB, limit / GIB);
}
