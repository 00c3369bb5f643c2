#include "exec/kernel.h"

#include <stdlib.h>

void gpux_kernel_free(gpux_kernel *kernel) {
    if (kernel)
        arena_release(&kernel->arena);
    free(kernel);
}

const gpux_kernel_info *gpux_kernel_describe(const gpux_kernel *kernel) {
    return &kernel->info;
}

const gpux_kernel_properties *gpux_kernel_properties_of(const gpux_kernel *kernel) {
    return &kernel->properties;
}

bool gpux_kernel_instruction(const gpux_kernel *kernel, size_t index,
                             gpux_instruction *instruction) {
    if (index >= kernel->program.length)
        return false;
    *instruction = *kernel->program.code[index].source;
    return true;
}
