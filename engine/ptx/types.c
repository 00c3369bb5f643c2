/* PTX's types and the spellings of its numbers. */
#include "alu/scalar.h"
#include "base/decimal.h"
#include "ptx/module.h"

#include <errno.h>
#include <stdlib.h>

static const struct {
    const char *name;
    unsigned bits;
} types[] = {{"pred", 1}, {"b8", 8},   {"b16", 16},  {"b32", 32}, {"b64", 64}, {"u8", 8},
             {"u16", 16}, {"u32", 32}, {"u64", 64},  {"s8", 8},   {"s16", 16}, {"s32", 32},
             {"s64", 64}, {"f16", 16}, {"bf16", 16}, {"f32", 32}, {"f64", 64}, {"unknown", 0}};

enum type type_named(const char *name) {
    enum type type = TYPE_PRED;
    while (type < TYPE_OTHER && strcmp(types[type].name, name) != 0)
        type++;
    return type;
}

const char *type_name(enum type type) {
    return types[type].name;
}

unsigned type_bits(enum type type) {
    return types[type].bits;
}

static bool read_digits(const char *digits, int base, uint64_t *value) {
    char *end;
    errno = 0;
    *value = strtoull(digits, &end, base);
    return !errno && end != digits && (!*end || strcmp(end, "U") == 0);
}

bool literal_read(const char *text, struct literal *literal) {
    int prefix = text[0] == '0' ? text[1] | ' ' : 0;
    if (prefix == 'f' || prefix == 'd') {
        literal->type = prefix == 'f' ? TYPE_F32 : TYPE_F64;
        return strlen(text + 2) == type_bits(literal->type) / 4 &&
               read_digits(text + 2, 16, &literal->bits);
    }
    literal->type = prefix != 'x' && strpbrk(text, ".eE") ? TYPE_F64 : TYPE_U64;
    if (literal->type == TYPE_F64) {
        double value = 0;
        bool is_number = read_decimal(text, &value);
        literal->bits = f64_bits(value);
        return is_number;
    }
    return prefix == 'b' ? read_digits(text + 2, 2, &literal->bits)
                         : read_digits(text, 0, &literal->bits);
}
