/* Gives shared, local and constant variables their addresses, in order of first use. */
#include "decode/decoder.h"

enum { MAX_STATIC_SHARED = 1 << 30, ARGUMENT_ALIGNMENT = 64 };

static void remember(struct decoder *d, const struct symbol *symbol, uint64_t offset) {
    uint64_t *kept = NEW(d->l->scratch, uint64_t, 1);
    *kept = offset;
    map_put(&d->addresses, d->l->scratch, symbol->scope, symbol->name, kept);
}

bool is_placed(const struct decoder *d, const struct symbol *symbol) {
    return map_get(&d->addresses, symbol->scope, symbol->name) != NULL;
}

static uint64_t place_local(struct decoder *d, const struct symbol *symbol) {
    bool is_formal = symbol->kind == SYMBOL_ARGUMENT; /* it is copied by words */
    uint64_t offset =
        round_up(d->routine->frame_bytes, max_u64(symbol->alignment, is_formal ? 4 : 1));
    d->routine->frame_bytes = offset + round_up(symbol->size, is_formal ? 4 : 1);
    if (d->routine->frame_bytes > MAX_LOCAL)
        reader_fail(&d->in, "'%s' takes a thread past 512 KiB of local memory", symbol->name);
    return offset;
}

static uint32_t add_constant_bytes(struct decoder *d, uint64_t alignment, uint64_t size) {
    uint64_t offset = round_up(d->constant_memory.count, alignment);
    while (d->constant_memory.count < offset + size)
        *PUSH(d->l->kept, d->constant_memory) = 0;
    return (uint32_t)offset;
}

static uint64_t place_constant(struct decoder *d, const struct symbol *symbol) {
    struct lowering *l = d->l;
    uint64_t arguments = l->program->has_argument_copy ? d->kernel->argument_bytes : 0;
    if (round_up(d->constant_memory.count, symbol->alignment) + symbol->size >
        MAX_CONSTANT + arguments)
        reader_fail(&d->in, "'%s' takes the kernel past 64 KiB of constant memory", symbol->name);
    uint32_t offset = add_constant_bytes(d, symbol->alignment, symbol->size);
    struct names names = {.module = d->module};
    if (symbol->size)
        initialise(d->in, symbol, &names, d->constant_memory.items + offset);
    l->kernel->info.needs_variables |= names.uses_base;

    struct constant_variable *variable = NEW(l->kept, struct constant_variable, 1);
    *variable =
        (struct constant_variable){l->program->constant_variables,
                                   arena_copy_text(l->kept, symbol->name, strlen(symbol->name)),
                                   offset, (uint32_t)symbol->size, symbol->home};
    l->program->constant_variables = variable;
    return offset;
}

/* The launch copies its arguments to constant memory, which is where hardware has them. */
static uint64_t place_parameter(struct decoder *d, const struct symbol *symbol) {
    struct program *program = d->l->program;
    if (!program->has_argument_copy)
        program->argument_copy = add_constant_bytes(d, ARGUMENT_ALIGNMENT, program->argument_bytes);
    program->has_argument_copy = true;
    return program->argument_copy + symbol->position;
}

uint64_t place_variable(struct decoder *d, const struct symbol *symbol) {
    if (symbol->kind == SYMBOL_SHARED && !symbol->size)
        return d->l->program->shared;
    if (!is_placed(d, symbol))
        remember(d, symbol,
                 symbol->kind == SYMBOL_CONSTANT    ? place_constant(d, symbol)
                 : symbol->kind == SYMBOL_PARAMETER ? place_parameter(d, symbol)
                                                    : place_local(d, symbol));
    return *(const uint64_t *)map_get(&d->addresses, symbol->scope, symbol->name);
}

static struct operand address_in_frame(struct decoder *d, uint64_t offset, bool wide) {
    struct operand frame = frame_of(d), distance = new_literal(d->l, offset, wide);
    return wide ? COMPUTE(d, 64, LANE_MAD_WIDE_U32, "i", frame, immediate(d, 1), distance)
                : COMPUTE(d, 32, LANE_ADD_32, "i", frame, distance);
}

struct operand address_of(struct decoder *d, const struct symbol *symbol, int64_t displacement,
                          bool wide) {
    uint64_t offset = (uint64_t)displacement;
    if (symbol->kind == SYMBOL_FUNCTION)
        return new_literal(d->l, function_address(symbol->position), wide);
    if (symbol->kind == SYMBOL_GLOBAL) {
        d->l->kernel->info.needs_variables = true;
        struct constant place = {.kind = CONSTANT_VARIABLE, .value = symbol->home + offset};
        return new_constant(d->l, place, wide);
    }
    offset += place_variable(d, symbol);
    if (symbol->kind == SYMBOL_SHARED)
        return new_literal(d->l, offset, wide);
    if (symbol->kind == SYMBOL_CONSTANT || symbol->kind == SYMBOL_PARAMETER)
        return new_literal(d->l, CONSTANT_WINDOW + offset, wide);
    return is_in_kernel(d) ? new_literal(d->l, LOCAL_WINDOW + offset, wide)
                           : address_in_frame(d, offset, wide);
}

void confine_to_array(struct decoder *d, const char *name) {
    const struct symbol *symbol = module_find(d->module, d->scope, name);
    const uint64_t *offset = symbol ? map_get(&d->addresses, symbol->scope, name) : NULL;
    if (!symbol || symbol->kind != SYMBOL_SHARED || (symbol->size && !offset))
        reader_fail(&d->in, "the pragma's '%.80s' is not a shared array that the kernel uses",
                    name);
    d->out.array_start = (uint32_t)(symbol->size ? *offset : d->l->program->shared);
    d->out.array_size = symbol->size ? (uint32_t)symbol->size : UINT32_MAX;
}

static void place_shared_of(struct decoder *d, const struct statement *statement,
                            uint64_t *dynamic_alignment) {
    struct lowering *l = d->l;
    d->scope = statement->scope;
    d->in.token = statement->start;
    for (; d->in.token->kind != TOKEN_END && !reader_sees(&d->in, ";"); d->in.token++) {
        const struct symbol *symbol = symbol_at(d, d->in.token);
        if (!symbol || symbol->kind != SYMBOL_SHARED || is_placed(d, symbol))
            continue;
        if (!symbol->size) {
            *dynamic_alignment = max_u64(*dynamic_alignment, symbol->alignment);
            continue;
        }
        uint64_t offset = round_up(l->program->shared, symbol->alignment);
        if (offset + symbol->size > MAX_STATIC_SHARED)
            reader_fail(&d->in, "'%s' takes the kernel past 1 GiB of shared memory", symbol->name);
        l->program->shared = (uint32_t)(offset + symbol->size);
        remember(d, symbol, offset);
    }
}

/* Every array of open length starts after the static ones. */
void lay_out_shared(struct decoder *d) {
    struct lowering *l = d->l;
    uint64_t dynamic_alignment = 1;
    for (uint32_t r = 0; r < l->routines.count; r++) {
        const struct function *function = function_of(l->routines.items[r]);
        for (uint32_t i = 0; i < function->statements.count; i++)
            place_shared_of(d, &function->statements.items[i], &dynamic_alignment);
    }
    l->program->shared = (uint32_t)round_up(l->program->shared, dynamic_alignment);
}
