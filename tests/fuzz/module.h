/* Compiles every kernel of a module, and runs each briefly, with and without timing. */
#pragma once

#include "program.h"

#include <stdlib.h>
#include <string.h>

enum { ARRAY_BYTES = 16384, MOST_VARIABLE_BYTES = 32 << 20, MOST_ARGUMENT_BYTES = 32768 };
enum { SMALL_COUNT = 12, INSTRUCTIONS = 1500, MOST_KERNELS = 8 };

static const struct machine {
    const char *warp_size, *divergence, *registers;
    uint32_t threads, blocks;
} machines[] = {{"32", "independent", "255", 32, 2}, {"64", "independent", "255", 64, 1},
                {"32", "stack", "8", 40, 1},         {"4", "independent", "255", 7, 2},
                {"64", "stack", "16", 96, 1},        {"16", "independent", "8", 40, 1},
                {"32", "independent", "255", 64, 1}};

static gpux_device *new_device(const struct machine *machine) {
    static gpux_arch *archs[COUNT_OF(machines)];
    gpux_arch **arch = &archs[machine - machines];
    const char *texts[][2] = {{"sms", "2"},
                              {"sm.partitions", "2"},
                              {"sm.warp_size", machine->warp_size},
                              {"sm.divergence", machine->divergence},
                              {"sm.max_thread_registers", machine->registers},
                              {"sm.max_threads", "256"},
                              {"sm.icache.l0.size", "1KiB"},
                              {"sm.register_file.banks", "2"},
                              {"sm.units.tensor.flops.bf16", "128"},
                              {"sm.units.tensor.flops.tf32", "64"},
                              {"sm.units.tensor.flops.int8", "256"},
                              {"l1.unified", "false"},
                              {"l1.size", "8KiB"},
                              {"l1.ways", "4"},
                              {"l2.size", "16KiB"},
                              {"l2.slices", "1"},
                              {"dram.channels", "1"},
                              {"cluster.max_blocks", "4"}};
    gpux_setting settings[COUNT_OF(texts)];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        settings[i] = (gpux_setting){texts[i][0], {GPUX_TEXT, .text = texts[i][1]}};
    gpux_device *device;
    gpux_error error;
    if ((!*arch && gpux_arch_new(NULL, settings, COUNT_OF(texts), arch, &error)) ||
        gpux_device_new(*arch, &device, &error))
        abort();
    return device;
}

static uint64_t new_array(gpux_device *device, uint64_t bytes) {
    uint64_t address;
    gpux_error error;
    if (gpux_device_allocate(device, bytes, &address, &error))
        abort();
    return address;
}

/* Its first words are small, so that they can serve as counts and indices. */
static uint64_t new_data(gpux_device *device) {
    uint64_t address = new_array(device, ARRAY_BYTES);
    uint32_t *words = gpux_device_memory(device, address, ARRAY_BYTES);
    for (uint32_t i = 0; i < 128; i++)
        words[i] = i < 64 ? i : (uint32_t)(scramble(i) >> 32);
    return address;
}

/* Whatever has room for an address gets that of an array. */
static void fill_arguments(gpux_device *device, const gpux_kernel_info *info, uint8_t *arguments) {
    const uint64_t arrays[] = {new_data(device), new_data(device)}, count = SMALL_COUNT;
    memset(arguments, 0, info->argument_bytes);
    for (uint32_t i = 0; i < info->parameter_count; i++) {
        const gpux_parameter *parameter = &info->parameters[i];
        memcpy(arguments + parameter->offset, parameter->size < 8 ? &count : &arrays[i % 2],
               min_u64(parameter->size, 8));
    }
}

/* False if their initialisers are wrong, or they are too large to fill for each input. */
static bool load_variables(gpux_device *device, const gpux_module *module, uint64_t *address) {
    uint64_t bytes = gpux_module_variable_bytes(module);
    gpux_error error;
    if (!bytes || bytes > MOST_VARIABLE_BYTES)
        return !bytes;
    *address = new_array(device, bytes);
    return !gpux_module_initialise(module, *address, gpux_device_memory(device, *address, bytes),
                                   &error);
}

static void run(gpux_device *device, const gpux_kernel *kernel, const gpux_launch_config *config) {
    gpux_launch *launch;
    gpux_error error;
    bool finished;
    if (gpux_launch_new(device, kernel, config, &launch, &error))
        return;
    if (gpux_launch_run(launch, INSTRUCTIONS, &finished, &error) == GPUX_NO_MEMORY)
        abort();
    gpux_launch_free(launch);
}

static void try_kernel(const gpux_module *module, const gpux_kernel *kernel, size_t choice) {
    static uint8_t arguments[MOST_ARGUMENT_BYTES];
    const struct machine *machine = &machines[choice % COUNT_OF(machines)];
    const gpux_kernel_info *info = gpux_kernel_describe(kernel);
    const struct program *program = &kernel->program;
    gpux_device *device = new_device(machine);
    gpux_launch_config config = {.grid = {machine->blocks},
                                 .block = {machine->threads},
                                 .cluster = {program->uses_cluster ? machine->blocks : 0},
                                 .arguments = arguments,
                                 .argument_bytes = info->argument_bytes,
                                 .shared = choice % 2 * 512,
                                 .cooperative = program->uses_workspace,
                                 .stack = 256,
                                 .max_cycles = INSTRUCTIONS * (uint64_t)100};
    check_program(program);
    fill_arguments(device, info, arguments);
    if (load_variables(device, module, &config.variables)) {
        run(device, kernel, &config);
        config.untimed = true;
        run(device, kernel, &config);
    }
    gpux_device_free(device);
}

/* A refusal must say which file is at fault. */
static void check_refusal(const gpux_error *error) {
    if (error->status > GPUX_UNSUPPORTED || strncmp(error->message, "input", strlen("input")) != 0)
        abort();
}

/* `module` is NULL if it was refused. This frees it. */
static void try_module(gpux_module *module, gpux_error *error, size_t choice) {
    if (!module)
        check_refusal(error);
    for (size_t i = 0; module && i < MOST_KERNELS && gpux_module_kernel_name(module, i); i++) {
        gpux_kernel *kernel;
        if (gpux_kernel_new(module, gpux_module_kernel_name(module, i), &kernel, error))
            check_refusal(error);
        else
            try_kernel(module, kernel, choice + i);
        gpux_kernel_free(kernel);
    }
    gpux_module_free(module);
}
