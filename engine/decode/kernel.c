/* PTX as a module format. A kernel is decoded with the functions that it calls. */
#include "decode/decoder.h"

struct input {
    const struct ptx_module *module;
    const struct function *kernel;
};

static void copy_directives(struct lowering *l, const struct function *kernel) {
    struct program *program = l->program;
    program->name = arena_copy_text(l->kept, kernel->name, strlen(kernel->name));
    program->argument_bytes = kernel->argument_bytes;
    program->warp_size = kernel->warp_size;
    program->max_threads = kernel->max_threads;
    program->min_blocks = kernel->min_blocks;
    memcpy(program->required_cluster, kernel->required_cluster, sizeof program->required_cluster);
    memcpy(program->required_block, kernel->required_block, sizeof program->required_block);
    gpux_kernel_properties *properties = &l->kernel->properties;
    *properties = (gpux_kernel_properties){.max_threads = kernel->max_threads,
                                           .max_cluster_blocks = kernel->max_cluster_blocks,
                                           .needs_cluster = kernel->needs_cluster,
                                           .declared_local = kernel->declared_local};
    memcpy(properties->required_block, kernel->required_block, sizeof kernel->required_block);
    memcpy(properties->required_cluster, kernel->required_cluster, sizeof kernel->required_cluster);
    /* A kernel's own bounds take precedence over --maxrregcount. */
    bool has_bounds = kernel->max_registers || kernel->max_threads || kernel->required_block[0];
    program->max_registers = has_bounds ? kernel->max_registers : l->compilation->max_registers;
}

static void list_parameters(struct lowering *l, const struct symbols *symbols) {
    gpux_parameter *parameters = NEW(l->kept, gpux_parameter, symbols->count);
    for (uint32_t i = 0; i < symbols->count; i++) {
        const struct symbol *symbol = symbols->items[i];
        parameters[i] =
            (gpux_parameter){arena_copy_text(l->kept, symbol->name, strlen(symbol->name)),
                             type_name(symbol->type), (uint32_t)symbol->size, symbol->position};
    }
    l->kernel->info.parameters = parameters;
    l->kernel->info.parameter_count = symbols->count;
}

static void decode(struct lowering *l, const void *context) {
    const struct input *input = context;
    const struct ptx_module *module = input->module;
    struct decoder d = {.l = l,
                        .module = module,
                        .kernel = input->kernel,
                        .in = {.file = module->common.file, .trap = l->kept->trap}};
    l->kernel->info.file =
        arena_copy_text(l->kept, module->common.file, strlen(module->common.file));
    l->line = d.kernel->line;
    bool is_debug = module->common.info.is_debug || l->compilation->is_unoptimised;
    l->is_unoptimised = is_debug || d.kernel->is_as_written;
    l->never_fuses = is_debug || l->compilation->never_fuses;
    l->is_for_sm_90 = !d.kernel->is_generic && strstr(module->common.info.target, "sm_90");
    l->program->variable_bytes = module->common.variable_bytes;
    copy_directives(l, d.kernel);
    list_parameters(l, &d.kernel->parameters);

    uint64_t statements = 0;
    find_routines(&d);
    for (uint32_t r = 0; r < l->routines.count; r++)
        statements += function_of(l->routines.items[r])->statements.count;
    check_length(l, statements);
    lay_out_shared(&d);
    for (uint32_t r = 0; r < l->routines.count; r++)
        decode_routine(&d, l->routines.items[r]);
    start_stack(l);
    l->program->constant_memory = d.constant_memory.items;
    l->program->constant_bytes = d.constant_memory.count;
}

static gpux_status compile(const gpux_module *module, const void *kernel,
                           const gpux_compilation *compilation, gpux_kernel **result,
                           gpux_error *error) {
    return compile_kernel(decode, &(struct input){(const struct ptx_module *)module, kernel},
                          compilation, result, error);
}

static void read_text(gpux_module *common, const char *text, size_t length,
                      const gpux_module *layout) {
    struct ptx_module *module = (struct ptx_module *)common;
    (void)layout;
    lex(module, text, length);
    parse(module);
    place_variables(module);
}

gpux_status gpux_module_new(const char *text, size_t length, const char *file, gpux_module **result,
                            gpux_error *error) {
    static const struct module_format ptx = {sizeof(struct ptx_module), read_text,
                                             initialise_variables, compile};
    return module_new(&ptx, text, length, file, NULL, result, error);
}
