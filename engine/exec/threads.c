/* Setting up a grid and its blocks. */
#include "alu/scalar.h"
#include "exec/internal.h"

enum { RECONVERGENCES_IN_RECURSION = 256 };

static const struct lane_loops *fastest_loops(void) {
#ifdef GPUX_HAS_AVX2_LOOPS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &avx2_loops;
#endif
    return &portable_loops;
}

static uint64_t constant_value(const struct grid *grid, const struct constant *constant,
                               const uint8_t *arguments) {
    switch (constant->kind) {
    case CONSTANT_ARGUMENT:
        return read_integer(arguments + constant->value, constant->size, constant->is_signed);
    case CONSTANT_VARIABLE: return grid->variables + constant->value;
    case CONSTANT_BLOCK_DIM: return grid->block_dim[constant->value];
    case CONSTANT_GRID_DIM: return grid->grid_dim[constant->value];
    case CONSTANT_VARIABLE_HIGH: return (grid->variables + constant->value) >> 32;
    case CONSTANT_MEMORY:
        return read_integer(grid->constant_memory + constant->value, constant->size,
                            constant->is_signed);
    case CONSTANT_PART:
        return read_integer((const uint8_t *)&grid->constants[constant->value / 4 * 2 * GROUP] +
                                constant->value % 4,
                            constant->size, constant->is_signed);
    case CONSTANT_PAIR:
        return (uint64_t)grid->constants[(constant->value >> 32) * 2 * GROUP] << 32 |
               grid->constants[(constant->value & UINT32_MAX) * 2 * GROUP];
    case CONSTANT_SPECIAL:
        return special_of_grid(grid, (enum special)(constant->value & low_bits(SPECIAL_BITS))) +
               (constant->value >> SPECIAL_BITS);
    default: return constant->value;
    }
}

static void broadcast_constants(struct grid *grid, struct arena *arena, const uint8_t *arguments) {
    const struct program *program = grid->program;
    grid->constants = NEW(arena, uint32_t, (size_t)program->constant_count * 2 * GROUP);
    for (size_t i = 0; i < program->constant_count; i++) {
        uint64_t value = constant_value(grid, &program->constants[i], arguments);
        uint32_t *lanes = grid->constants + i * 2 * GROUP;
        for (unsigned lane = 0; lane < GROUP; lane++) {
            lanes[lane] = (uint32_t)value;
            lanes[GROUP + lane] = (uint32_t)(value >> 32);
        }
    }
}

static void fetch_constant_variables(const struct grid *grid) {
    const struct program *program = grid->program;
    const struct region *array = heap_nearest(grid->heap, grid->variables);
    for (uint32_t i = 0; i < program->relocation_count; i++)
        memcpy(grid->constant_memory + program->relocations[i].offset,
               &(uint64_t){grid->variables + program->relocations[i].home}, sizeof(uint64_t));
    if (!region_holds(array, grid->variables, program->variable_bytes))
        return;
    const uint8_t *variables = array->host + (grid->variables - array->address);
    for (const struct constant_variable *each = program->constant_variables; each;
         each = each->next) {
        if (each->offset == NOT_IN_MEMORY)
            continue;
        uint8_t *place = grid->constant_memory + each->offset;
        for (uint32_t i = 0; i < each->size; i++)
            if (!place[program->constant_bytes + i])
                place[i] = variables[each->home + i];
    }
}

static void coordinates(uint64_t number, const uint32_t *dim, uint32_t *id) {
    for (unsigned axis = 0; axis < 3; axis++) {
        id[axis] = (uint32_t)(number % dim[axis]);
        number /= dim[axis];
    }
}

/* A narrow warp has a whole group's registers, so that the same loops serve it. */
static uint32_t stored_lanes(const struct grid *grid) {
    return (uint32_t)max_u64(grid->warp_size, GROUP);
}

/* ptxas widens loads of neighbouring words, which may take them past the last one. */
uint64_t shared_bytes_of(const struct grid *grid) {
    const struct program *program = grid->program;
    uint64_t own = program->shared + grid->dynamic_shared;
    if (!program->is_machine_code)
        return program->uses_reserved_shared ? round_up(own, RESERVED_SHARED) + RESERVED_SHARED
                                             : own;
    if (program->uses_reserved_shared)
        return special_of_grid(grid, SPECIAL_ALLOCATED_SHARED);
    return round_up(own, ROW_BYTES) +
           (own && program->has_ranked_shared ? program->reserved_shared : 0);
}

void grid_prepare(struct grid *grid, struct arena *arena, const uint8_t *arguments, bool portable) {
    grid->loops = portable ? &portable_loops : fastest_loops();
    grid->block_threads = (uint32_t)volume(grid->block_dim);
    grid->block_warps = (uint32_t)divide_up(grid->block_threads, grid->warp_size);
    grid->has_stack = grid->arch->sm.divergence == DIVERGENCE_STACK;
    grid->group_words = grid->program->registers * GROUP;
    grid->max_reconvergences =
        grid->program->has_open_stack ? RECONVERGENCES_IN_RECURSION : stored_lanes(grid);
    grid->bundle_mask = (grid->program->warp_size - 1) / grid->warp_size;
    fetch_constant_variables(grid);
    broadcast_constants(grid, arena, arguments);

    for (unsigned axis = 0; axis < 3; axis++)
        grid->thread_ids[axis] =
            NEW(arena, uint32_t, (size_t)grid->block_warps * stored_lanes(grid));
    for (uint32_t thread = 0; thread < grid->block_threads; thread++) {
        uint32_t id[3];
        coordinates(thread, grid->block_dim, id);
        for (unsigned axis = 0; axis < 3; axis++)
            grid->thread_ids[axis][thread] = id[axis];
    }
}

void thread_block_allocate(struct thread_block *block, const struct grid *grid,
                           struct arena *arena) {
    size_t warps = grid->block_warps, lanes = grid->warp_size;
    size_t words = (size_t)stored_lanes(grid) * grid->program->registers;
    size_t predicates = grid->program->predicates;
    size_t local_bytes = lanes * grid->program->local_bytes;
    block->grid = grid;
    block->warps = NEW(arena, struct thread_warp, warps);
    block->shared.size = grid->shared_bytes;
    block->shared.host = NEW(arena, uint8_t, grid->shared_bytes);
    uint64_t *predicate_file = NEW(arena, uint64_t, warps * predicates);
    uint32_t *register_file = NEW(arena, uint32_t, warps * words);
    for (size_t i = 0; i < warps; i++)
        block->warps[i] = (struct thread_warp){
            .registers = register_file + i * words,
            .predicates = predicate_file + i * predicates,
            .grid = grid,
            .block = block,
            .index = (uint32_t)i,
            .parked = NEW(arena, struct split, lanes),
            .passing_lanes = NEW(arena, uint64_t, BARRIERS),
            .reconvergences = NEW(arena, struct reconvergence, grid->max_reconvergences),
            .convergences = NEW(arena, struct convergence, grid->program->convergence_barriers),
            .local = local_bytes ? NEW(arena, uint8_t, local_bytes) : NULL,
        };
}

void thread_block_start(struct thread_block *block, uint64_t number, uint32_t sm) {
    const struct grid *grid = block->grid;
    const struct program *program = grid->program;
    size_t frame = program->is_machine_code ? program->local_bytes - program->fixed_local_bytes : 0;
    coordinates(number, grid->grid_dim, block->id);
    block->sm = sm;
    block->live_threads = grid->block_threads;
    memset(block->shared.host, 0, block->shared.size);
    if (block->barriers_in_use) /* some warps arrived, and none waited */
        memset(block->barriers, 0, sizeof block->barriers);
    block->barriers_in_use = 0;
    for (uint32_t i = 0; i < grid->block_warps; i++) {
        struct thread_warp *warp = &block->warps[i];
        uint32_t threads = grid->block_threads - i * grid->warp_size;
        warp->next = grid->program->code;
        warp->lanes = warp->live = low_bits((unsigned)min_u64(threads, grid->warp_size));
        warp->reconverges_at = NULL;
        warp->reconvergence_count = warp->convergence_count = warp->tokens = 0;
        warp->spins = 0;
        warp->spinning_lanes = UINT64_MAX;
        warp->probe_steps = warp->passing_barriers = warp->atomics_in_flight = 0;
        warp->has_changed_memory = true; /* which voids what its probe has found */
        for (size_t lane = 0; warp->local && lane < grid->warp_size; lane++)
            memset(warp->local + lane * program->local_bytes + frame, 0,
                   program->fixed_local_bytes);
    }
}
