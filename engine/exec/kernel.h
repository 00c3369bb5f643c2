/* A program with the memory that holds it, whether from PTX, machine code or a trace. */
#pragma once

#include "base/arena.h"
#include "exec/program.h"

struct gpux_kernel {
    struct trap trap;
    struct arena arena;
    struct program program;
    gpux_kernel_info info;
    gpux_kernel_properties properties;
};
