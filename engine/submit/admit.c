/* Everything that can be wrong with a launch before its first cycle. */
#include "exec/kernel.h"
#include "exec/spills.h"
#include "gpu/cluster.h"
#include "submit/checks.h"

#include <inttypes.h>
#include <string.h>

enum { GRID_BITS = 40 }; /* a grid has at most 2^GRID_BITS blocks */

PRINTF_LIKE(4)
static gpux_status refuse_instruction(const struct program *program, const struct instruction *i,
                                      gpux_error *error, const char *format, ...) {
    error_set_place(error, GPUX_INFEASIBLE, program, i->source);
    error_append(error, ": %s ", i->source->opcode);
    ERROR_APPEND_ARGUMENTS(error, format);
    return GPUX_INFEASIBLE;
}

static gpux_status check_shape(const gpux_kernel *kernel, const gpux_launch_config *config,
                               gpux_error *error) {
    const struct program *program = &kernel->program;
    const uint32_t *block = config->block, *required = program->required_block;
    if (config->argument_bytes != kernel->info.argument_bytes)
        return error_set(error, GPUX_INVALID, "kernel '%s' takes %u bytes of arguments, got %zu",
                         program->name, kernel->info.argument_bytes, config->argument_bytes);
    if (volume(block) > UINT32_MAX)
        return error_set(error, GPUX_INVALID, "kernel '%s': the block is too large to count",
                         program->name);
    if (volume(config->grid) > bit(GRID_BITS))
        return error_set(error, GPUX_INVALID,
                         "kernel '%s': the grid is too large to count: the limit is 2^%d blocks",
                         program->name, GRID_BITS);
    if (program->max_threads && volume(block) > program->max_threads)
        return error_set(error, GPUX_INVALID,
                         "kernel '%s' allows at most %u threads a block (.maxntid), got %u",
                         program->name, program->max_threads, (uint32_t)volume(block));
    if (required[0] &&
        (required[0] != block[0] || required[1] != block[1] || required[2] != block[2]))
        return error_set(
            error, GPUX_INVALID,
            "kernel '%s' requires a block of {%u, %u, %u} (.reqntid), got {%u, %u, %u}",
            program->name, required[0], required[1], required[2], block[0], block[1], block[2]);
    return GPUX_OK;
}

/* Lanes exchange values only within one of the machine's warps. */
static gpux_status check_lanes(const gpux_arch *arch, const struct program *program,
                               gpux_error *error) {
    uint32_t lanes = (uint32_t)arch->sm.warp_size;
    if (program->is_machine_code && lanes < GROUP)
        return error_set(error, GPUX_INFEASIBLE,
                         "kernel '%s' is machine code for %d lanes, and sm.warp_size is %u on %s",
                         program->name, GROUP, lanes, arch->name);
    if (program->warp_size > max_u64(lanes, GROUP))
        return error_set(error, GPUX_INFEASIBLE,
                         "kernel '%s' is written for %u lanes, and sm.warp_size is %u on %s",
                         program->name, program->warp_size, lanes, arch->name);
    for (const struct instruction *i = program->code; i < program->code + program->length; i++) {
        bool needs_group =
            is_on_matrices(i) || (i->op == OP_SHUFFLE && i->variant.shuffle == SHUFFLE_TRANSPOSE);
        uint32_t spanned = needs_group ? GROUP : is_collective(i) ? program->warp_size : 0;
        if (spanned <= min_u64(lanes, program->warp_size))
            continue;
        refuse_instruction(program, i, error, "spans %u lanes, and ", spanned);
        if (spanned > lanes)
            error_append(error, "sm.warp_size is %u on %s", lanes, arch->name);
        else
            error_append(error, "the kernel is written for %u", program->warp_size);
        return GPUX_INFEASIBLE;
    }
    return GPUX_OK;
}

static gpux_status check_hardware(const gpux_arch *arch, const struct program *program,
                                  gpux_error *error) {
    if (program->is_machine_code && program->thread_registers > arch->sm.max_thread_registers)
        return error_set(error, GPUX_INFEASIBLE,
                         "kernel '%s' is machine code with %u registers, and "
                         "sm.max_thread_registers is %d on %s",
                         program->name, program->thread_registers,
                         (int)arch->sm.max_thread_registers, arch->name);
    for (const struct instruction *i = program->code; i < program->code + program->length; i++) {
        unsigned unit = named_unit(i->timing.unit);
        if (unit != UNIT_CONTROL && !arch->sm.units[unit].cores)
            return refuse_instruction(program, i, error,
                                      "needs the %s unit, and sm.units.%s.cores is 0 on %s",
                                      unit_name(unit), unit_name(unit), arch->name);
        if (unit == UNIT_TENSOR && !arch->sm.tensor_flops[i->timing.tensor_type])
            return refuse_instruction(
                program, i, error,
                "needs tensor cores of its type, and sm.units.tensor.flops.%s is 0 on %s",
                tensor_type_name(i->timing.tensor_type), arch->name);
    }
    return GPUX_OK;
}

static gpux_status check_cluster(const gpux_arch *arch, const struct program *program,
                                 const gpux_launch_config *config, gpux_error *error) {
    const uint32_t *cluster = config->cluster, *required = program->required_cluster;
    if (required[0] && memcmp(required, cluster, sizeof config->cluster) != 0)
        return error_set(
            error, GPUX_INVALID,
            "kernel '%s' requires a cluster of {%u, %u, %u} (.reqnctapercluster), got {%u, %u, %u}",
            program->name, required[0], required[1], required[2], cluster[0], cluster[1],
            cluster[2]);
    for (unsigned axis = 0; axis < 3 && cluster[0]; axis++)
        if (config->grid[axis] % cluster[axis])
            return error_set(
                error, GPUX_INVALID,
                "kernel '%s': the grid's %u blocks along %c are no multiple of the cluster's %u",
                program->name, config->grid[axis], "xyz"[axis], cluster[axis]);
    if (volume(cluster) > (uint64_t)arch->cluster.max_blocks)
        return error_set(
            error, GPUX_INFEASIBLE,
            "kernel '%s' runs in clusters of %" PRIu64 ", and cluster.max_blocks is %d on %s",
            program->name, (uint64_t)volume(cluster), (int)arch->cluster.max_blocks, arch->name);
    if (cluster[0] && program->shared + min_u64(config->shared, NEVER) > bit(RANK_SHIFT))
        return error_set(
            error, GPUX_INVALID,
            "kernel '%s': a block of a cluster can have at most 16 MiB of shared memory",
            program->name);
    return GPUX_OK;
}

/* Whether the blocks that must run at once can. */
static gpux_status check_co_residency(const gpux_arch *arch, const struct program *program,
                                      const gpux_launch_config *config, uint64_t blocks_per_sm,
                                      gpux_error *error) {
    uint64_t size = max_u64((uint64_t)volume(config->cluster), 1), resident = 0;
    for (uint32_t group = 0; group < group_count(arch); group++) {
        uint64_t places =
            (group_first_sm(arch, group + 1) - group_first_sm(arch, group)) * blocks_per_sm;
        resident += places - places % size;
    }
    if (!resident)
        return error_set(error, GPUX_INFEASIBLE,
                         "kernel '%s': a cluster of %" PRIu64
                         " blocks does not fit a group of %u SMs (cluster.sms) at %" PRIu64
                         " an SM on %s",
                         program->name, size, group_first_sm(arch, 1), blocks_per_sm, arch->name);
    if (config->cooperative && volume(config->grid) > resident)
        return error_set(error, GPUX_INFEASIBLE,
                         "kernel '%s': a cooperative launch needs its %" PRIu64
                         " blocks resident at once, and %s holds %" PRIu64,
                         program->name, (uint64_t)volume(config->grid), arch->name, resident);
    return GPUX_OK;
}

static uint64_t level_capacity(const struct cache_config *config) {
    uint64_t slices = (uint64_t)config->slices;
    return cache_capacity(config, (uint64_t)config->size / slices) * slices;
}

static gpux_status check_options(const gpux_launch_config *config, gpux_error *error) {
    if ((unsigned)config->sampling > GPUX_SKIP_REST)
        return error_set(error, GPUX_INVALID, "there is no kind of sampling %d",
                         (int)config->sampling);
    if (!(config->tolerance >= 0 && config->tolerance < 1))
        return error_set(error, GPUX_INVALID, "the tolerance must be from 0 to below 1");
    for (size_t i = 0; i < config->observer_count; i++)
        if (!config->observers || !config->observers[i].notify)
            return error_set(error, GPUX_INVALID, "observer %zu has no function to notify", i);
    return GPUX_OK;
}

static gpux_status check_custom(const gpux_device *device, const struct program *program,
                                gpux_error *error) {
    if (device->policy_set.policies[SLOT_INSTRUCTION]->compute || !program->needs_unusual_units)
        return GPUX_OK;
    for (const struct instruction *i = program->code; i < program->code + program->length; i++)
        if (i->op == OP_CUSTOM)
            return refuse_instruction(
                program, i, error,
                "needs a meaning, and sm.units.custom.instruction is \"none\" on %s",
                device->arch.name);
    return GPUX_OK;
}

gpux_status admit(const gpux_device *device, const gpux_kernel *kernel,
                  const gpux_launch_config *config, gpux_launch_info *info, gpux_error *error) {
    const gpux_arch *arch = &device->arch;
    if (check_options(config, error) || check_shape(kernel, config, error) ||
        (kernel->program.source->admit &&
         kernel->program.source->admit(arch, &kernel->program, config, error)) ||
        check_lanes(arch, &kernel->program, error) ||
        check_hardware(arch, &kernel->program, error) ||
        check_cluster(arch, &kernel->program, config, error))
        return error->status;

    uint32_t own = config->compiled_registers
                       ? registers_granted(arch, &kernel->program, config->compiled_registers)
                       : registers_allowed(arch, &kernel->program);
    gpux_block_needs needs = {.threads = (uint32_t)volume(config->block),
                              .registers = config->registers ? config->registers : own,
                              .shared = kernel->program.shared + min_u64(config->shared, NEVER),
                              .max_blocks_per_sm = config->max_blocks_per_sm,
                              .carveout = config->carveout};
    gpux_occupancy occupancy = gpux_arch_occupancy(arch, &needs);
    if (!occupancy.blocks_per_sm)
        return occupancy_refuse(arch, &needs, kernel->program.name, error);
    if (check_co_residency(arch, &kernel->program, config, occupancy.blocks_per_sm, error) ||
        check_custom(device, &kernel->program, error))
        return error->status;

    *info = (gpux_launch_info){
        .occupancy = occupancy,
        .registers = needs.registers,
        .shared = needs.shared,
        .blocks = (uint64_t)volume(config->grid),
        .l1_capacity = cache_capacity(&arch->l1, arch_l1_bytes(arch, occupancy.carveout)),
        .l2_capacity = level_capacity(&arch->l2),
        .l3_capacity = level_capacity(&arch->l3),
    };
    return GPUX_OK;
}
