/* A trace fixes much of its launch. */
#include "trace/trace.h"

#include <inttypes.h>
#include <string.h>

gpux_status trace_admit(const gpux_arch *arch, const struct program *program,
                        const gpux_launch_config *config, gpux_error *error) {
    const struct trace *trace = trace_of(program);
    const char *file = trace->source.file;
    const uint32_t *block = trace->info.block;
    if (arch->sm.warp_size != TRACE_LANES)
        return error_set(error, GPUX_INFEASIBLE,
                         "%s: a trace records what warps of 32 lanes did, and not which "
                         "instructions warps of another size would share; sm.warp_size is %d on %s",
                         file, (int)arch->sm.warp_size, arch->name);
    if (program->thread_registers > arch->sm.max_thread_registers)
        return error_set(error, GPUX_INFEASIBLE,
                         "%s: the trace's code uses %u registers and cannot be compiled again with "
                         "spills; sm.max_thread_registers is %d on %s",
                         file, program->thread_registers, (int)arch->sm.max_thread_registers,
                         arch->name);
    if (config->untimed || config->cluster[0])
        return error_set(error, GPUX_INVALID, "%s: a trace cannot run %s", file,
                         config->untimed ? "without timing, as it computes nothing"
                                         : "in clusters");
    if (memcmp(config->block, block, sizeof config->block) != 0 ||
        volume(config->grid) > trace->info.blocks)
        return error_set(error, GPUX_INVALID,
                         "%s: the trace has only %" PRIu64 " blocks, of {%u, %u, %u} threads", file,
                         trace->info.blocks, block[0], block[1], block[2]);
    return GPUX_OK;
}
