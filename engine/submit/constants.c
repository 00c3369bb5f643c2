/* What a launch puts in its kernel's constant memory. */
#include "base/spelling.h"
#include "exec/kernel.h"
#include "submit/checks.h"

#include <inttypes.h>
#include <string.h>

static const struct constant_variable *find(const struct program *program, const char *name) {
    const struct constant_variable *variable = program->constant_variables;
    while (variable && strcmp(variable->name, name) != 0)
        variable = variable->next;
    return variable;
}

static gpux_status refuse_name(const struct program *program, const char *name, gpux_error *error) {
    const struct constant_variable *first = program->constant_variables;
    struct suggestion suggestion = {.typed = name};
    for (const struct constant_variable *each = first; each; each = each->next)
        suggestion_consider(&suggestion, each->name);
    error_set(error, GPUX_INVALID, "kernel '%s' uses no constant variable '%s'", program->name,
              name);
    suggestion_append(&suggestion, error);
    for (const struct constant_variable *each = first; each && !suggestion.best; each = each->next)
        error_append(error, "%s%s", each == first ? "; it uses " : ", ", each->name);
    return GPUX_INVALID;
}

static gpux_status check_variables(const struct heap *heap, const gpux_kernel *kernel,
                                   uint64_t address, gpux_error *error) {
    const struct program *program = &kernel->program;
    if (!address && kernel->info.needs_variables)
        return error_set(error, GPUX_INVALID,
                         "kernel '%s' uses its module's variables, so its launch must say where "
                         "they are",
                         program->name);
    if (address && !region_holds(heap_nearest(heap, address), address, program->variable_bytes))
        return error_set(error, GPUX_INVALID,
                         "kernel '%s': no array holds its module's %" PRIu64
                         " bytes of variables at 0x%" PRIx64,
                         program->name, program->variable_bytes, address);
    return GPUX_OK;
}

gpux_status constants_check(const gpux_device *device, const gpux_kernel *kernel,
                            const gpux_launch_config *config, gpux_error *error) {
    const struct program *program = &kernel->program;
    if (check_variables(&device->system->heap, kernel, config->variables, error))
        return error->status;
    for (size_t i = 0; i < config->constant_count; i++) {
        const gpux_constant *given = config->constants ? &config->constants[i] : NULL;
        if (!given || !given->name || (given->size && !given->bytes))
            return error_set(error, GPUX_INVALID, "a constant needs a name and its bytes");
        const struct constant_variable *variable = find(program, given->name);
        if (!variable)
            return refuse_name(program, given->name, error);
        if (given->size > variable->size)
            return error_set(error, GPUX_INVALID,
                             "kernel '%s': constant '%s' holds %u bytes, got %zu", program->name,
                             given->name, variable->size, given->size);
    }
    return GPUX_OK;
}

void constants_fill(const struct program *program, const gpux_launch_config *config,
                    uint8_t *memory) {
    if (program->constant_bytes)
        memcpy(memory, program->constant_memory, program->constant_bytes);
    if (program->has_argument_copy && config->argument_bytes)
        memcpy(memory + program->argument_copy, config->arguments, config->argument_bytes);
    for (size_t i = 0; i < config->constant_count; i++) {
        const gpux_constant *given = &config->constants[i];
        uint32_t offset = find(program, given->name)->offset;
        if (!given->size || offset == NOT_IN_MEMORY)
            continue;
        uint8_t *place = memory + offset;
        memcpy(place, given->bytes, given->size);
        memset(place + program->constant_bytes, true, given->size);
    }
}
