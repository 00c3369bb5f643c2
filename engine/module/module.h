/* What every module has, whatever the form of its code: kernels by name, and variables in one
 * array. A format's own module begins with this. */
#pragma once

#include "base/map.h"

#define MAX_VARIABLE_BYTES ((uint64_t)1 << 40)

struct gpux_module {
    struct trap trap;
    struct arena arena;
    const struct module_format *format;
    const char *file;
    gpux_module_info info;
    VECTOR(const char *) kernel_names;
    VECTOR(const char *) externals;
    VECTOR(const gpux_variable *) variables;
    struct map kernels_by_name, variables_by_name;
    uint64_t variable_bytes; /* malloc's heap follows them */
};

struct module_format {
    size_t size; /* of its module */
    void (*read)(gpux_module *module, const char *text, size_t length, const gpux_module *layout);
    void (*initialise)(const gpux_module *module, uint64_t address, uint8_t *bytes,
                       struct trap *trap);
    gpux_status (*compile)(const gpux_module *module, const void *kernel,
                           const gpux_compilation *compilation, gpux_kernel **result,
                           gpux_error *error);
};

/* `layout` is a module whose variables' places it should take, or NULL. */
gpux_status module_new(const struct module_format *format, const char *text, size_t length,
                       const char *file, const gpux_module *layout, gpux_module **result,
                       gpux_error *error);

/* `kernel` is the format's own description. The first of a name counts. */
void module_add_kernel(gpux_module *module, const char *name, void *kernel);

/* Gives the offset of the next free place among the variables. */
uint64_t module_reserve(gpux_module *module, uint64_t size, uint64_t alignment);
void module_add_variable(gpux_module *module, gpux_variable variable, bool is_defined);

/* After the last variable. */
void module_add_heap(gpux_module *module);
