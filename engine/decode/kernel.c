/* Runs the passes that turn a PTX kernel into a program. */
#include "exec/kernel.h"

#include "base/spelling.h"
#include "passes/ir.h"

#include <stdlib.h>

enum { MAX_ACCESS = 32 };

struct kernel_launch {
    gpux_kernel *kernel;
    struct lowering lowering;
};

static bool is_plain(const struct instruction *instruction) {
    unsigned numbers = instruction->op == OP_COMPARE ? 2 : MEMBERS;
    for (unsigned i = 0; i < numbers; i++)
        if (instruction->src[i].modifier != AS_IS)
            return false;
    return !is_lane_op(instruction, LANE_SELECT_32) && !is_lane_op(instruction, LANE_SELECT_64) &&
           instruction->rounding == ROUND_NEAREST && !instruction->flushed_sources &&
           !instruction->flushes_result && !instruction->saturates;
}

static bool fills_words(const struct instruction *instruction) {
    unsigned bytes = (unsigned)instruction->size * instruction->elements;
    bool fills = instruction->op == OP_LOAD && (instruction->size == 4 || instruction->size == 8) &&
                 bytes <= 16 && count_bits(bytes) == 1;
    for (unsigned i = 0; fills && i < instruction->elements; i++)
        fills = instruction->dst[i].wide == (instruction->size == 8);
    return fills;
}

static uint32_t entry_of(const struct lowering *l, const struct routine *routine) {
    return l->blocks.items[routine->first_block].first;
}

static void keep_calls(const struct lowering *l, struct program *program) {
    struct function_entry *entries = NEW(l->kept, struct function_entry, l->routines.count - 1);
    for (uint32_t r = 1; r < l->routines.count; r++) {
        const struct routine *routine = l->routines.items[r];
        entries[r - 1] = (struct function_entry){
            function_address(function_index(l, routine->function)), entry_of(l, routine)};
    }
    program->entries = entries;
    program->entry_count = l->routines.count - 1;
    uint64_t deepest = round_up(deepest_stack(l), MAX_ACCESS);
    if (deepest > MAX_LOCAL)
        refuse_kernel(l, ": its calls take a thread past 512 KiB of local memory");
    program->local_bytes = program->fixed_local_bytes = (uint32_t)deepest;
    program->has_open_stack = l->has_open_stack;
}

static void keep_program(const struct lowering *l, struct program *program) {
    struct instruction *code = NEW(l->kept, struct instruction, l->code.count);
    struct constant *constants = NEW(l->kept, struct constant, l->constants.count);
    for (uint32_t i = 0; i < l->code.count; i++) {
        code[i] = l->code.items[i];
        code[i].is_plain = is_plain(&code[i]);
        code[i].fills_words = fills_words(&code[i]);
        program->needs_unusual_units |= code[i].timing.unit < FIRST_USUAL_UNIT;
        if (code[i].op == OP_CALL && code[i].src[0].kind == OPERAND_NONE)
            code[i].target = entry_of(l, l->routine_of[code[i].target]);
        if (code[i].op != OP_BRANCH)
            continue;
        code[i].target = l->blocks.items[code[i].target].first;
        if (code[i].reconvergence != NO_RECONVERGENCE)
            code[i].reconvergence = l->blocks.items[code[i].reconvergence].first;
    }
    for (uint32_t i = 0; i < l->constants.count; i++)
        constants[i] = l->constants.items[i];

    const struct function *function = l->function;
    program->name = arena_copy_text(l->kept, function->name, strlen(function->name));
    program->code = code;
    program->length = l->code.count;
    program->constants = constants;
    program->constant_count = l->constants.count;
    program->shared = (uint32_t)l->shared_bytes;
    program->warp_size = function->warp_size;
    program->max_threads = function->max_threads;
    program->min_blocks = function->min_blocks;
    program->has_argument_copy = l->has_argument_copy;
    program->argument_copy = l->argument_copy;
    program->argument_bytes = function->argument_bytes;
    program->variable_bytes = l->module->variable_bytes;
    program->constant_bytes = l->constant_memory.count;
    program->constant_memory = l->constant_memory.items;
    program->constant_variables = l->constant_variables;
    program->uses_cluster = l->uses_cluster;
    program->uses_reserved_shared = l->uses_reserved_shared;
    program->uses_workspace = l->uses_workspace;
    memcpy(program->required_cluster, function->required_cluster, sizeof program->required_cluster);
    memcpy(program->required_block, function->required_block, sizeof program->required_block);
}

static void describe(const struct lowering *l, gpux_kernel *kernel) {
    const struct function *function = l->function;
    const char *file = l->module->file;
    gpux_parameter *parameters = NEW(l->kept, gpux_parameter, function->parameters.count);
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        const struct symbol *symbol = function->parameters.items[i];
        parameters[i] =
            (gpux_parameter){arena_copy_text(l->kept, symbol->name, strlen(symbol->name)),
                             type_name(symbol->type), (uint32_t)symbol->size, symbol->position};
    }
    uint32_t registers = kernel->program.wanted_registers;
    if (kernel->program.max_registers && registers > kernel->program.max_registers)
        registers = kernel->program.max_registers;
    kernel->info = (gpux_kernel_info){.name = kernel->program.name,
                                      .parameters = parameters,
                                      .parameter_count = function->parameters.count,
                                      .argument_bytes = function->argument_bytes,
                                      .registers = registers,
                                      .shared = kernel->program.shared,
                                      .instructions = kernel->program.length,
                                      .local = kernel->program.local_bytes,
                                      .needs_variables = l->needs_variables,
                                      .file = arena_copy_text(l->kept, file, strlen(file))};
}

/* Gives the least register pressure that a compiler could reach. */
static uint32_t optimise(struct lowering *l) {
    widen_shared_loads(l);
    predicate_branches(l);
    unroll_loops(l);
    fold(l);
    uint32_t least = least_pressure(l);
    schedule(l);
    return least;
}

static void lower(void *context) {
    struct kernel_launch *job = context;
    struct lowering *l = &job->lowering;
    decode(l);
    connect_blocks(l);
    find_properties(l, &job->kernel->properties);
    note_what_is_read(l);
    fold(l);
    bool is_as_written =
        l->function->is_as_written || l->module->is_debug || l->compilation->is_unoptimised;
    uint32_t least = is_as_written ? UINT32_MAX : optimise(l);
    save_around_recursion(l);
    find_bases(l);
    expand_sequences(l);
    find_liveness(l);
    find_joins(l);
    find_polling_loops(l);
    uint32_t taken = allocate_registers(l, &job->kernel->program);
    assign_banks(l, &job->kernel->program);
    keep_program(l, &job->kernel->program);
    keep_calls(l, &job->kernel->program);
    count_registers(l, &job->kernel->program, taken, least);
    describe(l, job->kernel);
}

static const struct function *find_kernel(const gpux_module *module, const char *name,
                                          gpux_error *error) {
    struct suggestion suggestion = {.typed = name};
    if (gpux_module_has_kernel(module, name))
        return map_get(&module->kernels_by_name, 0, name);
    for (uint32_t i = 0; i < module->kernels.count; i++)
        suggestion_consider(&suggestion, module->kernels.items[i].name);
    error_set(error, GPUX_INVALID, "%s has no kernel '%s'", module->file, name);
    suggestion_append(&suggestion, error);
    for (uint32_t i = 0; !suggestion.best && i < module->kernels.count; i++)
        error_append(error, "%s%s", i ? ", " : "; it has ", module->kernels.items[i].name);
    return NULL;
}

gpux_status gpux_kernel_new(const gpux_module *module, const char *name, gpux_kernel **result,
                            gpux_error *error) {
    return gpux_kernel_new_compiled(module, name, &(gpux_compilation){0}, result, error);
}

gpux_status gpux_kernel_new_compiled(const gpux_module *module, const char *name,
                                     const gpux_compilation *compilation, gpux_kernel **result,
                                     gpux_error *error) {
    *result = NULL;
    const struct function *function = find_kernel(module, name, error);
    if (!function)
        return GPUX_INVALID;
    gpux_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return error_no_memory(error);
    kernel->arena.trap = &kernel->trap;

    struct arena scratch = {.trap = &kernel->trap}, code = scratch, old_code = scratch;
    struct kernel_launch job = {kernel,
                                {.trap = &kernel->trap,
                                 .scratch = &scratch,
                                 .kept = &kernel->arena,
                                 .code_arena = &code,
                                 .old_code_arena = &old_code,
                                 .module = module,
                                 .function = function,
                                 .compilation = compilation}};
    gpux_status status = trap_run(&kernel->trap, error, lower, &job);
    arena_release(&scratch);
    arena_release(&code);
    arena_release(&old_code);
    if (status)
        gpux_kernel_free(kernel);
    else
        *result = kernel;
    return status;
}
