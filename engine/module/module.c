#include "module/module.h"

#include "base/bits.h"
#include "base/spelling.h"

#include <stdlib.h>
#include <string.h>

enum { HEAP_BYTES = 16 << 20, HEAP_ALIGNMENT = 256 };

struct source {
    gpux_module *module;
    const gpux_module *layout;
    const char *text, *file;
    size_t length;
};

static void read_module(void *context) {
    struct source *source = context;
    gpux_module *module = source->module;
    module->file = arena_copy_text(&module->arena, source->file, strlen(source->file));
    module->format->read(module, source->text, source->length, source->layout);
    module->info.heap_offset = module->variable_bytes;
}

gpux_status module_new(const struct module_format *format, const char *text, size_t length,
                       const char *file, const gpux_module *layout, gpux_module **result,
                       gpux_error *error) {
    *result = NULL;
    gpux_module *module = calloc(1, format->size);
    if (!module)
        return error_no_memory(error);
    module->format = format;
    module->arena.trap = &module->trap;
    module->info.target = "";
    struct source source = {module, layout, text, file, length};
    gpux_status status = trap_run(&module->trap, error, read_module, &source);
    if (status)
        gpux_module_free(module);
    else
        *result = module;
    return status;
}

void gpux_module_free(gpux_module *module) {
    if (module)
        arena_release(&module->arena);
    free(module);
}

gpux_module_info gpux_module_describe(const gpux_module *module) {
    return module->info;
}

void module_add_kernel(gpux_module *module, const char *name, void *kernel) {
    *PUSH(&module->arena, module->kernel_names) = name;
    if (!gpux_module_has_kernel(module, name))
        map_put(&module->kernels_by_name, &module->arena, 0, name, kernel);
}

const char *gpux_module_kernel_name(const gpux_module *module, size_t index) {
    return index < module->kernel_names.count ? module->kernel_names.items[index] : NULL;
}

const char *gpux_module_external(const gpux_module *module, size_t index) {
    return index < module->externals.count ? module->externals.items[index] : NULL;
}

bool gpux_module_has_kernel(const gpux_module *module, const char *name) {
    return map_get(&module->kernels_by_name, 0, name) != NULL;
}

static gpux_status refuse_name(const gpux_module *module, const char *name, gpux_error *error) {
    struct suggestion suggestion = {.typed = name};
    for (uint32_t i = 0; i < module->kernel_names.count; i++)
        suggestion_consider(&suggestion, module->kernel_names.items[i]);
    error_set(error, GPUX_INVALID, "%s has no kernel '%s'", module->file, name);
    suggestion_append(&suggestion, error);
    for (uint32_t i = 0; !suggestion.best && i < module->kernel_names.count; i++)
        error_append(error, "%s%s", i ? ", " : "; it has ", module->kernel_names.items[i]);
    return GPUX_INVALID;
}

gpux_status gpux_kernel_new(const gpux_module *module, const char *name, gpux_kernel **result,
                            gpux_error *error) {
    return gpux_kernel_new_compiled(module, name, &(gpux_compilation){0}, result, error);
}

gpux_status gpux_kernel_new_compiled(const gpux_module *module, const char *name,
                                     const gpux_compilation *compilation, gpux_kernel **result,
                                     gpux_error *error) {
    *result = NULL;
    const void *kernel = map_get(&module->kernels_by_name, 0, name);
    return kernel ? module->format->compile(module, kernel, compilation, result, error)
                  : refuse_name(module, name, error);
}

uint64_t module_reserve(gpux_module *module, uint64_t size, uint64_t alignment) {
    uint64_t offset = round_up(module->variable_bytes, alignment);
    module->variable_bytes = min_u64(offset + size, MAX_VARIABLE_BYTES);
    return offset;
}

void module_add_variable(gpux_module *module, gpux_variable variable, bool is_defined) {
    gpux_variable *kept = NEW(&module->arena, gpux_variable, 1);
    *kept = variable;
    *PUSH(&module->arena, module->variables) = kept;
    if (is_defined)
        map_put(&module->variables_by_name, &module->arena, 0, variable.name, kept);
}

void module_add_heap(gpux_module *module) {
    module->variable_bytes = round_up(module->variable_bytes, HEAP_ALIGNMENT);
    module->info.has_heap = true;
}

bool gpux_module_has_variable(const gpux_module *module, const char *name) {
    return map_get(&module->variables_by_name, 0, name) != NULL;
}

bool gpux_module_variable(const gpux_module *module, size_t index, gpux_variable *variable) {
    if (index >= module->variables.count)
        return false;
    *variable = *module->variables.items[index];
    return true;
}

uint64_t gpux_module_variable_bytes(const gpux_module *module) {
    return module->variable_bytes + (module->info.has_heap ? HEAP_BYTES : 0);
}

struct image {
    struct trap trap;
    const gpux_module *module;
    uint64_t address;
    uint8_t *bytes;
};

static void fill(void *context) {
    struct image *image = context;
    const gpux_module *module = image->module;
    if (module->variable_bytes >= MAX_VARIABLE_BYTES)
        trap_raise(&image->trap, GPUX_INVALID, "%s: its variables take 1 TiB or more",
                   module->file);
    module->format->initialise(module, image->address, image->bytes, &image->trap);
}

gpux_status gpux_module_initialise(const gpux_module *module, uint64_t address, void *bytes,
                                   gpux_error *error) {
    struct image image = {.module = module, .address = address, .bytes = bytes};
    return trap_run(&image.trap, error, fill, &image);
}
