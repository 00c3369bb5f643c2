/* The .nv.info sections: what ptxas tells the driver about each function. */
#include "exec/program.h"
#include "sass/listing.h"

enum { CODE_WINDOW = 1 << 24 }; /* above the driver's functions, and below all memory */
enum { SPILL_ANNOTATION = 1 };

const struct attribute *next_attribute(const struct section *info, const struct attribute *after,
                                       const char *name) {
    for (uint32_t i = after ? (uint32_t)(after - info->attributes.items) + 1 : 0;
         info && i < info->attributes.count; i++)
        if (strcmp(info->attributes.items[i].name, name) == 0)
            return &info->attributes.items[i];
    return NULL;
}

uint32_t attribute_words(const struct section *info, const struct attribute *attribute) {
    bool is_last = attribute + 1 == info->attributes.items + info->attributes.count;
    uint64_t end = is_last ? info->bytes.count : attribute[1].offset;
    return (uint32_t)(min_u64(attribute_value(info, attribute),
                              end - min_u64(end, attribute->offset + 4)) /
                      4);
}

/* The section that begins with the function that an attribute names. */
static struct section *function_of(const struct listing *listing, const struct section *info,
                                   const struct attribute *attribute) {
    uint32_t number = attribute_word(info, attribute, 0);
    const struct cubin_symbol *symbol =
        number < listing->symbols.count ? listing->symbols.items[number] : NULL;
    return symbol && is_code_symbol(symbol) && !symbol->offset ? symbol->section : NULL;
}

static void read_resources(const struct listing *listing, const struct section *info) {
    for (uint32_t i = 0; i < info->attributes.count; i++) {
        const struct attribute *attribute = &info->attributes.items[i];
        struct section *code = function_of(listing, info, attribute);
        uint32_t value = attribute_word(info, attribute, 1);
        if (code && strcmp(attribute->name, "REGCOUNT") == 0)
            code->registers = value;
        if (code && strcmp(attribute->name, "FRAME_SIZE") == 0)
            code->frame = value;
        if (code && strcmp(attribute->name, "MIN_STACK_SIZE") == 0 && value != UINT32_MAX)
            code->stack = value;
    }
}

static struct listed_instruction *instruction_at(struct section *code, uint32_t address,
                                                 struct listed_instruction *none) {
    uint32_t index = address / MACHINE_INSTRUCTION_BYTES;
    return index < code->code.count ? &code->code.items[index] : none;
}

static void mark_instructions(struct section *code, const struct section *info) {
    struct listed_instruction none;
    EACH_ATTRIBUTE (calls, info, "SYSCALL_OFFSETS")
        for (uint32_t i = 0; i < attribute_words(info, calls); i++)
            instruction_at(code, attribute_word(info, calls, i), &none)->is_system_call = true;
    EACH_ATTRIBUTE (notes, info, "ANNOTATIONS")
        for (uint32_t i = 0; i + 1 < attribute_words(info, notes) &&
                             attribute_word(info, notes, i) == SPILL_ANNOTATION;
             i += 2)
            instruction_at(code, attribute_word(info, notes, i + 1), &none)->is_spill = true;
}

static bool calls_pointer(const struct listed_instruction *instruction) {
    const char *call = strstr(instruction->text, "CALL.");
    const char *operand = call ? strchr(call, ' ') : NULL;
    return operand && operand[1] != '`' && !instruction->is_system_call;
}

void annotate_code(struct listing *listing) {
    const struct section *info = map_get(&listing->sections_by_name, 0, ".nv.info");
    uint32_t address = CODE_WINDOW;
    if (info)
        read_resources(listing, info);
    for (uint32_t s = 0; s < listing->sections.count; s++) {
        struct section *code = listing->sections.items[s];
        if (code->kind != SECTION_TEXT)
            continue;
        code->address = address;
        address += (uint32_t)code->size + MACHINE_INSTRUCTION_BYTES;
        mark_instructions(code, section_of(listing, ".nv.info", code->name + strlen(".text"),
                                           &listing->common.arena));
        for (uint32_t i = 0; i < code->code.count; i++)
            listing->common.info.has_function_pointers |= calls_pointer(&code->code.items[i]);
    }
}
