/* A lowered kernel. */
#pragma once

#include "base/arena.h"
#include "exec/program.h"

struct gpux_kernel {
    struct trap trap;
    struct arena arena;
    struct program program;
    gpux_kernel_info info;
};
