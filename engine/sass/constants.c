/* The constant banks. Bank 0 has the driver's words and then the kernel's arguments, 2 its jump
 * tables and literals, 3 the module's __constant__ variables, and 4 addresses. */
#include "sass/decoder.h"

enum { DRIVER_BANK = 0, KERNEL_BANK = 2, USER_BANK = 3, ADDRESS_BANK = 4 };
enum { BANK_ALIGNMENT = 256, RESERVED_PART = RESERVED_SHARED / 4 };

/* Beside the kinds of constant. */
enum {
    USER_BANK_ADDRESS = CONSTANT_SPECIAL + 1,
    DRIVER_BANK_ADDRESS,
    ARGUMENTS_ADDRESS,
    ARGUMENTS_END_ADDRESS,
    ARGUMENTS_END
};

#define PLUS(special, addend) ((special) | (addend) << SPECIAL_BITS)

/* Where ptxas looks for each of PTX's special registers. The first row to match counts. Words in a
 * row count up from its value, if that is an axis or a special register. */
static const struct driver_words {
    uint16_t offset, count;
    uint8_t oldest, newest; /* targets */
    uint8_t kind;
    uint32_t value;
} driver_words[] = {
    {0x00, 3, 75, 90, CONSTANT_BLOCK_DIM, 0},
    {0x0c, 3, 75, 90, CONSTANT_GRID_DIM, 0},
    {0x1c, 1, 75, 90, CONSTANT_LITERAL, SHARED_WINDOW >> 32},
    {0x20, 1, 75, 90, CONSTANT_LITERAL, LOCAL_WINDOW},
    {0x28, 1, 75, 90, CONSTANT_SPECIAL, SPECIAL_STACK_TOP},
    {0x2c, 1, 75, 90, CONSTANT_SPECIAL, SPECIAL_DYNAMIC_SHARED},
    {0x30, 1, 75, 90, CONSTANT_SPECIAL, SPECIAL_GRID},
    {0x10c, 1, 75, 90, CONSTANT_SPECIAL, SPECIAL_SMS},
    {0x40, 1, 75, 89, DRIVER_BANK_ADDRESS, 0},
    {0x50, 1, 75, 89, USER_BANK_ADDRESS, 0},
    {0x8c, 2, 75, 89, CONSTANT_SPECIAL, SPECIAL_WORKSPACE_HIGH},
    {0x114, 1, 75, 75, ARGUMENTS_END, 0},
    {0x114, 1, 80, 90, CONSTANT_LITERAL, RESERVED_SHARED},
    {0x120, 1, 80, 89, CONSTANT_SPECIAL, PLUS(SPECIAL_TOTAL_SHARED, RESERVED_SHARED)},
    {0x124, 1, 80, 89, CONSTANT_SPECIAL, PLUS(SPECIAL_TOTAL_SHARED, RESERVED_PART)},
    {0x12c, 1, 80, 89, ARGUMENTS_END, 0},
    {0x44, 2, 90, 90, CONSTANT_SPECIAL, SPECIAL_WORKSPACE_HIGH},
    {0x68, 1, 90, 90, CONSTANT_LITERAL, RESERVED_PART + 32}, /* as on an H100 */
    {0x6c, 1, 90, 90, CONSTANT_LITERAL, RESERVED_PART},
    {0xd0, 1, 90, 90, USER_BANK_ADDRESS, 0},
    {0x13c, 1, 90, 90, CONSTANT_SPECIAL, SPECIAL_ALLOCATED_SHARED},
    {0x140, 1, 90, 90, CONSTANT_SPECIAL, SPECIAL_HAS_CLUSTERS},
    {0x144, 3, 90, 90, CONSTANT_SPECIAL, SPECIAL_CLUSTER_DIM},
    {0x150, 3, 90, 90, CONSTANT_SPECIAL, SPECIAL_CLUSTER_SCALE},
    {0x15c, 3, 90, 90, CONSTANT_SPECIAL, SPECIAL_CLUSTERS},
    {0x188, 1, 90, 90, CONSTANT_SPECIAL, SPECIAL_RANKS},
    {0x198, 1, 90, 90, ARGUMENTS_ADDRESS, 0},
    {0x1a0, 1, 90, 90, ARGUMENTS_END_ADDRESS, 0},

    /* Zeros: upper words, %envreg, the running graph, and the descriptor of global accesses. */
    {0x18, 8, 75, 90, CONSTANT_LITERAL, 0},
    {0x44, 1, 75, 89, CONSTANT_LITERAL, 0},
    {0x54, 1, 75, 89, CONSTANT_LITERAL, 0},
    {0x88, 32, 75, 89, CONSTANT_LITERAL, 0},
    {0x118, 2, 75, 89, CONSTANT_LITERAL, 0},
    {0x120, 2, 75, 75, CONSTANT_LITERAL, 0},
    {0x128, 1, 80, 89, CONSTANT_LITERAL, 0}, /* this and 0x18c choose the scope of an alias fence */
    {0x130, 2, 80, 89, CONSTANT_LITERAL, 0},
    {0x40, 32, 90, 90, CONSTANT_LITERAL, 0},
    {0xd4, 1, 90, 90, CONSTANT_LITERAL, 0},
    {0x18c, 7, 90, 90, CONSTANT_LITERAL, 0},
    {0x208, 2, 90, 90, CONSTANT_LITERAL, 0},
};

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

static struct constant driver_word(struct sass_decoder *d, uint32_t offset) {
    struct program *program = d->l->program;
    const struct driver_words *row = driver_words, *end = row + COUNT_OF(driver_words);
    while (row < end && (offset - row->offset >= 4U * row->count ||
                         d->listing->target < row->oldest || d->listing->target > row->newest))
        row++;
    if (row == end)
        refuse_line(d, "gpux does not know what the driver puts there");
    uint64_t value = row->value + (row->kind == CONSTANT_LITERAL ? 0 : (offset - row->offset) / 4);
    bool is_special = row->kind == CONSTANT_SPECIAL;
    program->uses_workspace |= is_special && row->value == SPECIAL_WORKSPACE_HIGH;
    program->uses_reserved_shared |= is_special && row->value >> SPECIAL_BITS;
    if (row->kind <= CONSTANT_SPECIAL)
        return (struct constant){.kind = row->kind, .value = value};
    if (row->kind != ARGUMENTS_END)
        value = CONSTANT_WINDOW +
                place_bank(d, row->kind == USER_BANK_ADDRESS ? USER_BANK : DRIVER_BANK)->start;
    value += row->kind >= ARGUMENTS_ADDRESS ? d->first_argument : 0;
    value += row->kind >= ARGUMENTS_END_ADDRESS ? program->argument_bytes : 0;
    return (struct constant){.kind = CONSTANT_LITERAL, .value = value};
}

static struct operand driver_part(struct sass_decoder *d, uint32_t offset, unsigned size,
                                  bool is_signed) {
    uint64_t word = new_constant(d->l, driver_word(d, offset - offset % 4), false).index / 2;
    return new_constant(
        d->l, (struct constant){CONSTANT_PART, 4 * word + offset % 4, (uint8_t)size, is_signed},
        false);
}

/* Two words that the launch decides become a pair. */
static struct operand driver_constant(struct sass_decoder *d, uint32_t offset, unsigned size) {
    struct constant low = driver_word(d, offset),
                    high = size == 8 ? driver_word(d, offset + 4) : (struct constant){0};
    if (low.kind == CONSTANT_LITERAL && high.kind == CONSTANT_LITERAL)
        return new_literal(d->l, high.value << 32 | low.value, size == 8);
    if (size == 4)
        return new_constant(d->l, low, false);
    uint64_t first = new_constant(d->l, low, false).index / 2,
             second = new_constant(d->l, high, false).index / 2;
    return new_constant(
        d->l, (struct constant){.kind = CONSTANT_PAIR, .value = second << 32 | first}, true);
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
        return size < 4 ? driver_part(d, place, size, is_signed) : driver_constant(d, place, size);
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
