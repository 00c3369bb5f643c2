/* A cubin's __device__ and __constant__ variables: their places in one array, and their initial
 * values. */
#include "exec/program.h"
#include "sass/decoder.h"

uint64_t address_of_reference(struct reference reference) {
    const struct cubin_symbol *symbol = reference.symbol;
    if (!symbol)
        return reference.addend;
    if (!symbol->section)
        return system_call_named(symbol->name) < 0
                   ? 0
                   : system_address((enum system_call)system_call_named(symbol->name));
    return reference.addend +
           (is_variable_symbol(symbol) ? symbol->home : symbol->section->address + symbol->offset);
}

static void measure(const struct listing *listing, const struct section *section) {
    for (uint32_t i = 0; i < section->variables.count; i++) {
        struct cubin_symbol *symbol = section->variables.items[i];
        uint64_t end = i + 1 < section->variables.count ? section->variables.items[i + 1]->offset
                                                        : section->size;
        struct reference size;
        if (!symbol->size_text || !read_reference(listing, symbol->size_text, &size) ||
            size.symbol || size.addend > end - symbol->offset)
            refuse_listing(listing, section->line,
                           "the variable '%.200s' has no size that fits its place", symbol->name);
        symbol->size = size.addend;
    }
}

static bool calls_malloc(const struct listing *listing) {
    const struct cubin_symbol *symbol = map_get(&listing->symbols_by_name, 0, "malloc");
    return symbol && !symbol->section;
}

static bool fits_layout(const struct listing *listing, const gpux_module *layout) {
    for (uint32_t i = 0; i < listing->symbols.count; i++) {
        const struct cubin_symbol *symbol = listing->symbols.items[i];
        const gpux_variable *twin = map_get(&layout->variables_by_name, 0, symbol->name);
        if (is_variable_symbol(symbol) && (!twin || twin->size != symbol->size))
            return false;
    }
    return layout->info.has_heap || !calls_malloc(listing);
}

static void take_layout(struct listing *listing, const gpux_module *layout) {
    gpux_module *module = &listing->common;
    for (uint32_t i = 0; i < layout->variables.count; i++) {
        gpux_variable variable = *layout->variables.items[i];
        bool is_defined =
            map_get(&layout->variables_by_name, 0, variable.name) == layout->variables.items[i];
        struct cubin_symbol *symbol = map_get(&listing->symbols_by_name, 0, variable.name);
        variable.name = arena_copy_text(&module->arena, variable.name, strlen(variable.name));
        module_add_variable(module, variable, is_defined);
        if (symbol && is_defined)
            symbol->home = variable.offset;
    }
    module->variable_bytes = layout->variable_bytes;
    module->info.has_heap = layout->info.has_heap;
    module->info.shares_variables = true;
}

static void place_section(gpux_module *module, const struct section *section) {
    uint64_t start = module_reserve(module, section->size, section->alignment);
    for (uint32_t i = 0; i < section->variables.count; i++) {
        struct cubin_symbol *symbol = section->variables.items[i];
        symbol->home = start + symbol->offset;
        module_add_variable(module,
                            (gpux_variable){symbol->name, symbol->home, symbol->size,
                                            section->kind == SECTION_CONSTANT, symbol->is_managed},
                            true);
    }
}

void lay_out_variables(struct listing *listing, const gpux_module *layout) {
    for (uint32_t s = 0; s < listing->sections.count; s++)
        measure(listing, listing->sections.items[s]);
    if (layout && fits_layout(listing, layout)) {
        take_layout(listing, layout);
        return;
    }
    for (uint32_t s = 0; s < listing->sections.count; s++)
        if (listing->sections.items[s]->variables.count)
            place_section(&listing->common, listing->sections.items[s]);
    if (calls_malloc(listing))
        module_add_heap(&listing->common);
}

/* Both its variables and its fixups are in order of offset. */
static void write_section(const struct section *section, uint64_t address, uint8_t *bytes) {
    uint32_t next = 0;
    for (uint32_t i = 0; i < section->variables.count; i++) {
        const struct cubin_symbol *symbol = section->variables.items[i];
        uint64_t end = symbol->offset + symbol->size;
        if (symbol->offset < section->bytes.count)
            memcpy(bytes + symbol->home, section->bytes.items + symbol->offset,
                   min_u64(end, section->bytes.count) - symbol->offset);
        for (; next < section->fixups.count && section->fixups.items[next].offset < end; next++) {
            const struct fixup *fixup = &section->fixups.items[next];
            uint64_t value = address_of_reference(fixup->value) +
                             (is_variable_symbol(fixup->value.symbol) ? address : 0);
            if (fixup->offset >= symbol->offset && fixup->offset + fixup->size <= end)
                memcpy(bytes + symbol->home + (fixup->offset - symbol->offset), &value,
                       fixup->size);
        }
    }
}

void write_variables(const gpux_module *module, uint64_t address, uint8_t *bytes,
                     struct trap *trap) {
    const struct listing *listing = (const struct listing *)module;
    (void)trap;
    for (uint32_t s = 0; s < listing->sections.count; s++)
        write_section(listing->sections.items[s], address, bytes);
}
