/* The constant banks. Bank 0 has the driver's words and then the kernel's arguments, 2 its jump
 * tables and literals, 3 the module's __constant__ variables, and 4 addresses. */
#include "sass/decoder.h"

enum { BANK_ALIGNMENT = 256 };

static const struct section *section_of_bank(struct sass_decoder *d, unsigned number) {
    expect(d, number < CONSTANT_BANKS);
    if (d->banks[number].section)
        return d->banks[number].section;
    const char *name = number == USER_BANK || number == ADDRESS_BANK ? "" : d->kernel->name;
    const char *prefix = arena_format(d->l->scratch, ".nv.constant%u%s", number, *name ? "." : "");
    const struct section *section = section_of(d->listing, prefix, name, d->l->scratch);
    if (section && section->size > MAX_CONSTANT)
        refuse_line(d, "its constant bank has more than 64 KiB");
    d->banks[number].section = section;
    return section;
}

static void list_variables(struct sass_decoder *d, const struct section *section, uint32_t start) {
    struct lowering *l = d->l;
    for (uint32_t i = 0; i < section->variables.count; i++) {
        const struct cubin_symbol *symbol = section->variables.items[i];
        struct constant_variable *variable = NEW(l->kept, struct constant_variable, 1);
        *variable = (struct constant_variable){
            l->program->constant_variables,
            arena_copy_text(l->kept, symbol->name, strlen(symbol->name)),
            start == NOT_IN_MEMORY ? start : start + (uint32_t)symbol->offset,
            (uint32_t)symbol->size, symbol->home};
        l->program->constant_variables = variable;
    }
}

/* A variable's own addresses come with its value, from the module's array. */
static void fill_bank(struct sass_decoder *d, const struct section *section, uint32_t start) {
    if (section->bytes.count)
        memcpy(d->constant_memory.items + start, section->bytes.items, section->bytes.count);
    list_variables(d, section, start);
    for (uint32_t i = 0; i < section->fixups.count; i++) {
        const struct fixup *fixup = &section->fixups.items[i];
        uint64_t value = address_of_reference(fixup->value);
        bool is_variable = is_variable_symbol(fixup->value.symbol);
        memcpy(d->constant_memory.items + start + fixup->offset, &value, fixup->size);
        d->l->kernel->info.needs_variables |= is_variable;
        if (is_variable && !section->variables.count && fixup->size == sizeof value)
            *PUSH(d->l->kept, d->relocations) = (struct relocation){start + fixup->offset, value};
    }
}

const struct bank *place_bank(struct sass_decoder *d, unsigned number) {
    struct program *program = d->l->program;
    expect(d, number < CONSTANT_BANKS);
    struct bank *bank = &d->banks[number];
    if (bank->is_placed)
        return bank;
    const struct section *section = number == DRIVER_BANK ? NULL : section_of_bank(d, number);
    uint64_t size = section                 ? section->size
                    : number == DRIVER_BANK ? d->first_argument + program->argument_bytes
                                            : 0;
    *bank = (struct bank){true, (uint32_t)round_up(d->constant_memory.count, BANK_ALIGNMENT),
                          (uint32_t)round_up(size, ROW_BYTES), section};
    while (d->constant_memory.count < bank->start + bank->size + ROW_BYTES)
        *PUSH(d->l->kept, d->constant_memory) = 0;
    if (section)
        fill_bank(d, section, bank->start);
    if (number == DRIVER_BANK) {
        program->has_argument_copy = true;
        program->argument_copy = bank->start + d->first_argument;
    }
    return bank;
}

/* A launch may still set them, as it may for the PTX whose loads ptxas found to be dead. */
void list_unread_variables(struct sass_decoder *d) {
    const struct section *section = map_get(&d->listing->sections_by_name, 0, ".nv.constant3");
    if (section && !d->banks[USER_BANK].is_placed)
        list_variables(d, section, NOT_IN_MEMORY);
}

struct operand address_constant(struct sass_decoder *d, struct reference reference, unsigned word,
                                bool wide) {
    const struct cubin_symbol *symbol = reference.symbol;
    uint64_t value = address_of_reference(reference);
    if (symbol && !symbol->section && system_call_named(symbol->name) < 0)
        refuse_undefined(d, symbol);
    if (!symbol || !is_variable_symbol(symbol))
        return new_literal(d->l, value >> 32 * word, wide);
    d->l->kernel->info.needs_variables = true;
    return new_constant(d->l,
                        (struct constant){.kind = word ? CONSTANT_VARIABLE_HIGH : CONSTANT_VARIABLE,
                                          .value = value},
                        wide);
}

/* The last one that begins at or before the offset, or NULL. */
static const struct fixup *fixup_before(const struct section *section, uint64_t offset) {
    uint32_t low = 0, high = section->fixups.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (section->fixups.items[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &section->fixups.items[low - 1] : NULL;
}

struct operand constant_at(struct sass_decoder *d, unsigned bank, int64_t offset, unsigned size,
                           bool is_signed) {
    expect(d, offset >= INT16_MIN && offset < MAX_CONSTANT && offset % size == 0);
    uint32_t place = (uint16_t)offset; /* nvdisasm prints the upper half of a bank as negative */
    struct constant constant = {CONSTANT_MEMORY, place, (uint8_t)size, is_signed};
    if (bank == DRIVER_BANK && place < d->first_argument)
        return driver_constant(d, place, size, is_signed);
    if (bank == DRIVER_BANK && place + size <= d->first_argument + d->l->program->argument_bytes) {
        constant = (struct constant){CONSTANT_ARGUMENT, place - d->first_argument, (uint8_t)size,
                                     is_signed};
    } else if (bank == DRIVER_BANK || bank == USER_BANK) {
        const struct bank *placed = place_bank(d, bank);
        constant.value = placed->start + min_u64(place, placed->size);
    } else {
        const struct section *section = section_of_bank(d, bank);
        expect(d, section != NULL);
        const struct fixup *fixup = fixup_before(section, place);
        if (fixup && place < fixup->offset + fixup->size)
            return address_constant(d, fixup->value, place != fixup->offset, size == 8);
        uint64_t bits = section_read(section, place, size);
        return new_literal(d->l, is_signed ? sign_extended(bits, size) : bits, size == 8);
    }
    return new_constant(d->l, constant, size == 8);
}
