/* Runs a decoder, and then the passes that make a program of its IR. */
#include "passes/passes.h"

#include <stdlib.h>

struct request {
    void (*decode)(struct lowering *l, const void *input);
    const void *input;
    struct lowering lowering;
};

/* Gives the least register pressure that a compiler could reach. */
static uint32_t optimise(struct lowering *l) {
    straighten_branches(l);
    vectorise_shared_accesses(l);
    hoist_invariants(l);
    combine(l);
    convert_ifs(l);
    unroll_loops(l);
    propagate_copies(l);
    fold(l);
    uint32_t least = least_pressure(l);
    schedule(l);
    if (l->is_for_sm_90)
        add_overheads(l);
    return least;
}

static void describe(const struct program *program, gpux_kernel_info *info) {
    info->name = program->name;
    info->argument_bytes = program->argument_bytes;
    info->registers = program->wanted_registers;
    if (program->max_registers && info->registers > program->max_registers)
        info->registers = program->max_registers;
    info->shared = program->shared;
    info->instructions = program->length;
    info->local = program->local_bytes;
}

static void lower(struct lowering *l) {
    connect_blocks(l);
    find_properties(l);
    mark_source_reads(l);
    propagate_copies(l);
    if (!l->never_fuses)
        contract(l);
    fold(l);
    uint32_t least = l->is_unoptimised ? UINT32_MAX : optimise(l);
    save_around_recursion(l);
    find_bases(l);
    expand_sequences(l);
    find_liveness(l);
    find_reconvergence_points(l);
    find_polling_loops(l);
    uint32_t taken = allocate_registers(l);
    assign_banks(l, emit_program(l));
    count_registers(l, taken, least);
}

static void compile(void *context) {
    struct request *request = context;
    struct lowering *l = &request->lowering;
    request->decode(l, request->input);
    if (!l->program->is_machine_code)
        lower(l);
    describe(l->program, &l->kernel->info);
}

gpux_status compile_kernel(void (*decode)(struct lowering *l, const void *input), const void *input,
                           const gpux_compilation *compilation, gpux_kernel **result,
                           gpux_error *error) {
    gpux_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return error_no_memory(error);
    kernel->arena.trap = &kernel->trap;

    struct arena scratch = {.trap = &kernel->trap}, code = scratch, old_code = scratch;
    struct request request = {decode,
                              input,
                              {.kernel = kernel,
                               .program = &kernel->program,
                               .scratch = &scratch,
                               .kept = &kernel->arena,
                               .code_arena = &code,
                               .old_code_arena = &old_code,
                               .compilation = compilation}};
    gpux_status status = trap_run(&kernel->trap, error, compile, &request);
    arena_release(&scratch);
    arena_release(&code);
    arena_release(&old_code);
    if (status)
        gpux_kernel_free(kernel);
    else
        *result = kernel;
    return status;
}
