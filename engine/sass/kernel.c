/* Machine code as a module format. A kernel is decoded with the functions that it can reach. */
#include "passes/passes.h"
#include "sass/decoder.h"

struct input {
    const struct listing *listing;
    const struct cubin_symbol *kernel;
};

static const struct sass_opcode *const tables[] = {
    sass_integers, sass_bits,        sass_halves,      sass_floats,   sass_conversions,
    sass_packing,  sass_comparisons, sass_moves,       sass_memory,   sass_mbarriers,
    sass_atomics,  sass_control,     sass_collectives, sass_matrices, sass_clusters};

static const char *reason_for(const char *opcode) {
    static const struct {
        const char *opcodes, *reason;
    } refused[] = {{"TEX TLD TLD4 TXD TXQ TMML", "textures"},
                   {"SULD SUST SUATOM SURED SUQUERY", "surfaces"},
                   {"HGMMA IGMMA QGMMA BGMMA WARPGROUP", "wgmma"},
                   {"UTMALDG UTMASTG UTMAREDG UTMAPF UTMACCTL UBLKRED", "TMA"}};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (index_in(refused[i].opcodes, opcode) >= 0)
            return refused[i].reason;
    return NULL;
}

static const struct sass_opcode *row_for(const struct sass_decoder *d) {
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct sass_opcode *row = tables[i]; row->names; row++)
            if (line_matches(d->line, row->names, row->modifiers))
                return row;
    refuse_line(d, reason_for(d->line->opcode));
}

static uint32_t link_section(struct sass_decoder *d, const struct section *section) {
    if (!d->starts[section->number]) {
        d->starts[section->number] = d->length + 1;
        check_length(d->l, (uint64_t)d->length + section->code.count);
        d->length += section->code.count;
        *PUSH(d->l->scratch, d->linked) = section;
    }
    return d->starts[section->number] - 1;
}

void refuse_undefined(const struct sass_decoder *d, const struct cubin_symbol *symbol) {
    refuse_line(d,
                arena_format(d->l->scratch, "its module does not define '%.200s'", symbol->name));
}

uint32_t link_code(struct sass_decoder *d, struct reference reference) {
    const struct cubin_symbol *symbol = reference.symbol;
    if (!symbol->section)
        refuse_undefined(d, symbol);
    uint64_t offset = symbol->offset + reference.addend;
    expect(d, is_code_symbol(symbol) && offset < symbol->section->size &&
                  offset % MACHINE_INSTRUCTION_BYTES == 0);
    return link_section(d, symbol->section) + (uint32_t)(offset / MACHINE_INSTRUCTION_BYTES);
}

static const char *keep_name(struct sass_decoder *d, struct map *names, const char *name) {
    char *kept = name ? map_get(names, 0, name) : NULL;
    if (name && !kept) {
        kept = arena_copy_text(d->l->kept, name, strlen(name));
        map_put(names, d->l->scratch, 0, kept, kept);
    }
    return kept;
}

static const gpux_instruction *describe(struct sass_decoder *d, struct map *names) {
    const struct listed_instruction *listed = d->line->listed;
    gpux_instruction *source = NEW(d->l->kept, gpux_instruction, 1);
    bool has_source = listed->source.file && listed->source.line;
    *source = (gpux_instruction){
        .opcode = keep_name(d, names, d->line->mnemonic),
        .file = has_source ? keep_name(d, names, listed->source.file) : d->l->kernel->info.file,
        .line = has_source ? listed->source.line : listed->line,
        .call_file = keep_name(d, names, listed->call.file),
        .call_line = listed->call.line,
        .text = arena_copy_text(d->l->kept, listed->text, strlen(listed->text)),
        .address = d->l->code.count * MACHINE_INSTRUCTION_BYTES};
    return source;
}

static void decode_instruction(struct sass_decoder *d, const struct listed_instruction *listed,
                               struct map *names) {
    struct line *line = PUSH(d->l->scratch, d->lines);
    d->line = line;
    expect(d, parse_line(listed, d->l->scratch, line));
    d->taken_modifiers = d->taken_arguments = 0;
    d->out = (struct ir_instruction){.source = describe(d, names)};
    if (line->guard.kind == ARGUMENT_PREDICATE &&
        !is_truth(predicate_of_argument(d, &line->guard), true))
        d->out.src[GUARD] = predicate_of_argument(d, &line->guard);
    row_for(d)->decode(d);
    expect(d, d->taken_modifiers == low_bits(line->modifier_count) &&
                  d->taken_arguments == line->argument_count);
    add_instruction(d->l, d->out);
}

/* The padding after a function's last branch would run on into whatever follows, so it traps. */
static void decode_section(struct sass_decoder *d, const struct section *section,
                           struct map *names) {
    d->section = section;
    d->members = (struct operand){0};
    for (uint32_t i = 0; i < section->code.count; i++) {
        d->address = i * MACHINE_INSTRUCTION_BYTES;
        decode_instruction(d, &section->code.items[i], names);
    }
    struct ir_instruction *last = &d->l->code.items[d->l->code.count - 1];
    bool ends =
        !has_guard(last) && (last->op == OP_BRANCH || last->op == OP_JUMP || last->op == OP_EXIT);
    if (!ends && last->op != OP_STEP)
        refuse_line(d, "no instruction follows it");
    if (!ends)
        *last = (struct ir_instruction){.op = OP_TRAP, .source = last->source};
}

static void list_sections(const struct sass_decoder *d) {
    struct function_entry *entries = NEW(d->l->kept, struct function_entry, d->linked.count);
    for (uint32_t i = 0; i < d->linked.count; i++)
        entries[i] = (struct function_entry){d->linked.items[i]->address,
                                             d->starts[d->linked.items[i]->number] - 1};
    d->l->program->entries = entries;
    d->l->program->entry_count = d->linked.count;
}

static void begin_program(struct sass_decoder *d) {
    struct lowering *l = d->l;
    const gpux_module *module = &d->listing->common;
    l->kernel->info.file = arena_copy_text(l->kept, module->file, strlen(module->file));
    *l->program =
        (struct program){.name = arena_copy_text(l->kept, d->kernel->name, strlen(d->kernel->name)),
                         .is_machine_code = true,
                         .listing = l->kernel->info.file,
                         .warp_size = GROUP,
                         .variable_bytes = module->variable_bytes};
    struct routine *routine = NEW(l->scratch, struct routine, 1);
    *PUSH(l->scratch, l->routines) = routine->scc = routine;
    for (uint32_t i = 0; i < MACHINE_VARIABLES; i++)
        *PUSH(l->scratch, l->variables) =
            (struct variable){.bits = i < FIRST_PREDICATE ? 32 : 1, .reads = i >= FIRST_VECTOR};
    read_directives(d);
}

static void decode(struct lowering *l, const void *context) {
    const struct input *input = context;
    struct sass_decoder d = {.l = l,
                             .listing = input->listing,
                             .kernel = input->kernel,
                             .starts = NEW(l->scratch, uint32_t, input->listing->sections.count)};
    struct map names = {0};
    begin_program(&d);
    link_section(&d, d.kernel->section);
    for (uint32_t i = 0; i < d.linked.count; i++)
        decode_section(&d, d.linked.items[i], &names);
    list_unread_variables(&d);
    l->program->constant_memory = d.constant_memory.items;
    l->program->constant_bytes = d.constant_memory.count;
    l->program->relocations = d.relocations.items;
    l->program->relocation_count = d.relocations.count;

    order_strong_accesses(l, d.lines.items);
    analyse_control_flow(&d);
    analyse_data_flow(&d);
    note_effects(l);
    expand_sequences(l);
    bind_registers(l);
    time_machine_code(l, d.lines.items, emit_program(l), d.listing->target);
    list_sections(&d);
}

static gpux_status compile(const gpux_module *module, const void *kernel,
                           const gpux_compilation *compilation, gpux_kernel **result,
                           gpux_error *error) {
    return compile_kernel(decode, &(struct input){(const struct listing *)module, kernel},
                          compilation, result, error);
}

static void read_text(gpux_module *module, const char *text, size_t length,
                      const gpux_module *layout) {
    struct listing *listing = (struct listing *)module;
    module->info.is_sass = true;
    read_listing(listing, text, length);
    resolve_fixups(listing);
    annotate_code(listing);
    lay_out_variables(listing, layout);
    for (uint32_t i = 0; i < listing->symbols.count; i++) {
        struct cubin_symbol *symbol = listing->symbols.items[i];
        struct reference size;
        if (is_code_symbol(symbol) && symbol->size_text &&
            !read_reference(listing, symbol->size_text, &size))
            refuse_listing(listing, symbol->section->line, "the end of '%.200s' is missing",
                           symbol->name);
        if (symbol->is_kernel && is_code_symbol(symbol) && !symbol->offset && symbol->section->size)
            module_add_kernel(module, symbol->name, symbol);
    }
}

gpux_status gpux_module_new_sass(const char *listing, size_t length, const char *file,
                                 const gpux_module *ptx, gpux_module **result, gpux_error *error) {
    static const struct module_format sass = {sizeof(struct listing), read_text, write_variables,
                                              compile};
    return module_new(&sass, listing, length, file, ptx, result, error);
}
