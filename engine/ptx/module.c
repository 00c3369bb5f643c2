#include "ptx/module.h"

#include "base/spelling.h"

#include <stdlib.h>

struct source {
    gpux_module *module;
    const char *text, *file;
    size_t length;
};

static void read_module(void *context) {
    struct source *source = context;
    gpux_module *module = source->module;
    module->file = arena_copy_text(&module->arena, source->file, strlen(source->file));
    lex(module, source->text, source->length);
    parse(module);
    place_variables(module);
}

gpux_status gpux_module_new(const char *text, size_t length, const char *file, gpux_module **result,
                            gpux_error *error) {
    *result = NULL;
    gpux_module *module = calloc(1, sizeof *module);
    if (!module)
        return error_no_memory(error);
    module->arena.trap = &module->trap;
    struct source source = {module, text, file, length};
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

const char *gpux_module_kernel_name(const gpux_module *module, size_t index) {
    return index < module->kernels.count ? module->kernels.items[index].name : NULL;
}

gpux_module_info gpux_module_describe(const gpux_module *module) {
    return (gpux_module_info){.target = module->target ? module->target : "",
                              .is_debug = module->is_debug,
                              .has_heap = module->heap_bytes != 0,
                              .heap_offset = module->variable_bytes};
}

bool gpux_module_has_kernel(const gpux_module *module, const char *name) {
    return map_get(&module->kernels_by_name, 0, name) != NULL;
}

bool gpux_module_has_variable(const gpux_module *module, const char *name) {
    const struct symbol *symbol = map_get(&module->symbols, 0, name);
    return symbol && !symbol->is_extern &&
           (symbol->kind == SYMBOL_GLOBAL || symbol->kind == SYMBOL_CONSTANT);
}

/* "%r7" is number 7 of the range that is declared as "%r<". */
struct numbered {
    char key[MAX_STEM + sizeof "<"]; /* empty for a name that can be in no range */
    uint64_t number;
};

static void split_name(const char *name, struct numbered *numbered) {
    size_t stem = strlen(name);
    while (stem && is_digit(name[stem - 1]))
        stem--;
    numbered->key[0] = '\0';
    numbered->number = strtoull(name + stem, NULL, 10);
    if (!name[stem] || stem > MAX_STEM)
        return;
    memcpy(numbered->key, name, stem);
    memcpy(numbered->key + stem, "<", sizeof "<");
}

static const struct symbol *find_in_range(const gpux_module *module, uint32_t scope,
                                          const struct numbered *name) {
    const struct symbol *range = map_get(&module->symbols, scope, name->key);
    return range && name->number < range->range ? range : NULL;
}

const struct symbol *module_find(const gpux_module *module, uint32_t scope, const char *name) {
    struct numbered numbered;
    split_name(name, &numbered);
    for (;; scope = module->parent_scopes.items[scope]) {
        const struct symbol *symbol = map_get(&module->symbols, scope, name);
        if (!symbol)
            symbol = find_in_range(module, scope, &numbered);
        if (symbol || !scope)
            return symbol;
    }
}
