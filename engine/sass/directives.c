/* What a kernel's attributes say: its parameters, its bounds and what it needs of an SM. */
#include "sass/decoder.h"

enum { MAX_ARGUMENT_BYTES = 32764, MAX_STATIC_SHARED = 1 << 24, SIZE_SHIFT = 18 };

static void set_parameter(struct lowering *l, gpux_parameter *parameters, uint32_t place,
                          uint32_t size) {
    static const char *const types[] = {"b8", "b16", "b32", "b64"};
    uint32_t ordinal = (uint16_t)place, offset = place >> 16;
    if (ordinal >= l->kernel->info.parameter_count || parameters[ordinal].name || !size ||
        (uint64_t)offset + size > l->program->argument_bytes)
        refuse_kernel(l, ": its parameter %u is malformed", ordinal);
    bool is_scalar = size <= 8 && count_bits(size) == 1;
    parameters[ordinal] = (gpux_parameter){arena_format(l->kept, "param_%u", ordinal),
                                           types[is_scalar ? lowest_bit(size) : 0], size, offset};
}

/* The second form is for kernels with more than 4 KiB of them. */
static void read_parameters(struct sass_decoder *d, const struct section *info) {
    struct lowering *l = d->l;
    gpux_kernel_info *described = &l->kernel->info;
    d->first_argument = d->listing->target < 90 ? 0x160 : 0x210;
    EACH_ATTRIBUTE (bank, info, "PARAM_CBANK") {
        d->first_argument = (uint16_t)attribute_word(info, bank, 1);
        l->program->argument_bytes = attribute_word(info, bank, 1) >> 16;
    }
    if (l->program->argument_bytes > MAX_ARGUMENT_BYTES)
        refuse_kernel(l, " has more than %d bytes of parameters", MAX_ARGUMENT_BYTES);
    EACH_ATTRIBUTE (each, info, "KPARAM_INFO")
        described->parameter_count++;
    EACH_ATTRIBUTE (each, info, "KPARAM_INFO_V2")
        described->parameter_count++;
    gpux_parameter *parameters = NEW(l->kept, gpux_parameter, described->parameter_count);
    EACH_ATTRIBUTE (each, info, "KPARAM_INFO")
        set_parameter(l, parameters, attribute_word(info, each, 1),
                      attribute_word(info, each, 2) >> SIZE_SHIFT);
    EACH_ATTRIBUTE (each, info, "KPARAM_INFO_V2")
        set_parameter(l, parameters, attribute_word(info, each, 1),
                      (uint16_t)attribute_word(info, each, 2));
    described->parameters = parameters;
}

static void read_dimensions(const struct section *info, const char *name, uint32_t *dimensions) {
    EACH_ATTRIBUTE (each, info, name)
        for (unsigned axis = 0; axis < 3; axis++)
            dimensions[axis] = (uint32_t)max_u64(attribute_word(info, each, axis), 1);
}

static void read_bounds(struct lowering *l, const struct section *info) {
    struct program *program = l->program;
    gpux_kernel_properties *properties = &l->kernel->properties;
    uint32_t most[3] = {0};
    read_dimensions(info, "MAX_THREADS", most);
    read_dimensions(info, "REQNTID", program->required_block);
    read_dimensions(info, "CTA_PER_CLUSTER", program->required_cluster);
    properties->max_threads = program->max_threads =
        volume(most) > UINT32_MAX ? UINT32_MAX : (uint32_t)volume(most);
    memcpy(properties->required_block, program->required_block, sizeof program->required_block);
    memcpy(properties->required_cluster, program->required_cluster,
           sizeof program->required_cluster);
    properties->needs_cluster = next_attribute(info, NULL, "EXPLICIT_CLUSTER");
    EACH_ATTRIBUTE (each, info, "MAX_CLUSTER_RANK")
        properties->max_cluster_blocks = attribute_word(info, each, 0);
}

/* On sm_90 the section also counts the system's part, which comes first. */
static void read_shared(struct sass_decoder *d, const struct section *info) {
    struct program *program = d->l->program;
    const struct section *shared =
        section_of(d->listing, ".nv.shared.", d->kernel->name, d->l->scratch);
    uint64_t size = shared ? shared->size : 0;
    program->has_ranked_shared = d->listing->target >= 90;
    program->reserved_shared = d->listing->target >= 80 ? RESERVED_SHARED : 0;
    program->uses_reserved_shared = next_attribute(info, NULL, "RESERVED_SMEM_USED");
    if (size >= MAX_STATIC_SHARED)
        refuse_kernel(d->l, " has 16 MiB or more of shared memory");
    program->shared =
        (uint32_t)(size - (program->has_ranked_shared ? min_u64(size, RESERVED_SHARED) : 0));
}

static void read_externs(struct sass_decoder *d, const struct section *info) {
    gpux_kernel_properties *properties = &d->l->kernel->properties;
    EACH_ATTRIBUTE (externs, info, "EXTERNS") {
        for (uint32_t i = 0; i < attribute_words(info, externs); i++) {
            uint32_t number = attribute_word(info, externs, i);
            const char *name =
                number < d->listing->symbols.count ? d->listing->symbols.items[number]->name : "";
            int call = system_call_named(name);
            if (call < 0 && (!*name || !d->listing->symbols.items[number]->section))
                refuse_kernel(d->l, " calls '%.200s', which its module does not define", name);
            properties->prints |= call == SYSTEM_PRINT;
            properties->uses_heap |= call == SYSTEM_ALLOCATE || call == SYSTEM_FREE;
        }
    }
    d->l->kernel->info.needs_variables |= properties->uses_heap;
}

void read_directives(struct sass_decoder *d) {
    struct lowering *l = d->l;
    const struct section *code = d->kernel->section;
    const struct section *info = section_of(d->listing, ".nv.info.", d->kernel->name, l->scratch);
    if (!code->registers || code->registers > VECTOR_REGISTERS)
        refuse_kernel(l, " has no count of registers from 1 to %d", VECTOR_REGISTERS);
    l->program->thread_registers = l->program->wanted_registers = l->program->max_registers =
        code->registers;
    l->kernel->properties.declared_local = code->frame;
    l->routines.items[0]->frame_bytes = max_u64(code->frame, code->stack);
    read_parameters(d, info);
    read_bounds(l, info);
    read_shared(d, info);
    read_externs(d, info);
}
