/* A cubin, as `nvdisasm -hex` lists it. Instructions stay as text until their kernel is decoded, so
 * one that the engine does not know fails only the kernels that have it. */
#pragma once

#include "base/bits.h"
#include "module/module.h"

#include <string.h>

enum { MAX_DATA = 256 << 20, LONGEST_SYMBOL = 1 << 16 };

/* In a file of CUDA; no file if the cubin has no line information. */
struct source_line {
    const char *file;
    uint32_t line;
};

struct listed_instruction {
    const char *text;
    uint64_t encoding[2];
    struct source_line source, call; /* the second is the outermost call of inlined code */
    uint32_t line;                   /* in the listing */
    bool is_system_call, is_spill;
};

/* A symbol's address plus a number, or with no symbol just the number. */
struct reference {
    struct cubin_symbol *symbol;
    uint64_t addend;
};

/* Data that is given as an expression. Once the listing is read, only addresses remain. */
struct fixup {
    uint32_t offset, size, line;
    const char *text;
    struct reference value;
};

/* An entry of an .nv.info section. */
struct attribute {
    const char *name; /* without EIATTR_ */
    uint32_t offset;
};

enum section_kind { SECTION_TEXT, SECTION_INFO, SECTION_CONSTANT, SECTION_GLOBAL, SECTION_SHARED };

struct section {
    const char *name;
    enum section_kind kind;
    uint32_t number, line;
    uint64_t size, alignment;
    VECTOR(uint8_t) bytes; /* zeros follow them, up to the size */
    VECTOR(struct fixup) fixups;
    VECTOR(struct attribute) attributes;
    VECTOR(struct cubin_symbol *) variables; /* in order of offset */

    /* Of code. */
    VECTOR(struct listed_instruction) code;
    uint32_t address;
    uint32_t registers, frame, stack; /* the last is with its callees' frames */
};

/* A label is one too. */
struct cubin_symbol {
    const char *name;
    struct section *section; /* NULL if it is not defined */
    uint32_t number;
    uint64_t offset;
    const char *size_text;
    bool is_object, is_kernel, is_managed;
    uint64_t size, home; /* of a variable; the second is its offset among the module's */
};

struct listing {
    gpux_module common;
    unsigned target; /* 90 for sm_90a */
    VECTOR(struct section *) sections;
    VECTOR(struct cubin_symbol *) symbols;
    struct map sections_by_name, symbols_by_name;
};

/* listing.c */
void read_listing(struct listing *listing, const char *text, size_t length);
_Noreturn void refuse_listing(const struct listing *listing, uint32_t line, const char *format, ...)
    PRINTF_LIKE(3);

/* The section whose name is the prefix and then a function's, or NULL. */
const struct section *section_of(const struct listing *listing, const char *prefix,
                                 const char *function, struct arena *scratch);

/* references.c. False if the text is no expression, or names what the listing never does. */
bool read_reference(const struct listing *listing, const char *text, struct reference *reference);
void resolve_fixups(struct listing *listing);

/* A little-endian number, which is 0 past the section's bytes. */
static inline uint64_t section_read(const struct section *section, uint64_t offset, unsigned size) {
    uint64_t value = 0;
    if (offset < section->bytes.count)
        memcpy(&value, section->bytes.items + offset, min_u64(size, section->bytes.count - offset));
    return value;
}

static inline bool is_variable_symbol(const struct cubin_symbol *symbol) {
    return symbol->is_object && symbol->section &&
           (symbol->section->kind == SECTION_GLOBAL ||
            strcmp(symbol->section->name, ".nv.constant3") == 0);
}

static inline bool is_code_symbol(const struct cubin_symbol *symbol) {
    return symbol->section && symbol->section->kind == SECTION_TEXT;
}

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* attributes.c. An attribute has a format, a number, 2 bytes of value or of length, and then words.
 */
static inline uint32_t attribute_value(const struct section *info,
                                       const struct attribute *attribute) {
    return (uint32_t)section_read(info, attribute->offset + 2, 2);
}

static inline uint32_t attribute_word(const struct section *info, const struct attribute *attribute,
                                      uint64_t index) {
    return (uint32_t)section_read(info, attribute->offset + 4 + 4 * index, 4);
}

uint32_t attribute_words(const struct section *info, const struct attribute *attribute);

/* Copies to the sections of code what the attributes say of them. */
void annotate_code(struct listing *listing);

/* Loops over those of that name; `info` may be NULL. */
#define EACH_ATTRIBUTE(each, info, wanted)                                            \
    for (const struct attribute *(each) = next_attribute(info, NULL, wanted); (each); \
         (each) = next_attribute(info, each, wanted))
const struct attribute *next_attribute(const struct section *info, const struct attribute *after,
                                       const char *name);

/* variables.c. What a reference comes to, but for the address of the module's variables. */
uint64_t address_of_reference(struct reference reference);
void lay_out_variables(struct listing *listing, const gpux_module *layout);
void write_variables(const gpux_module *module, uint64_t address, uint8_t *bytes,
                     struct trap *trap);
