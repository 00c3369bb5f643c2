#include "sass/formats.h"

/* A literal needs no work at run time. */
static struct operand selected(struct sass_decoder *d, struct operand value, unsigned selector) {
    uint64_t bits;
    if (!literal_of(d->l, value, &bits)) {
        value.modifier = (uint8_t)(selector == SELECTS_PAIR ? AS_IS : selector);
        return value;
    }
    uint32_t word = (uint32_t)bits;
    apply_selector(&word, 1, selector);
    return literal_word(d, word);
}

/* Without its signs. A narrow constant may begin within a word. */
static struct operand bits_of(struct sass_decoder *d, const struct argument *argument,
                              unsigned bytes) {
    struct argument bare = *argument;
    expect(d, !argument->is_inverted);
    bare.is_negated = bare.is_absolute = false;
    if (bare.kind == ARGUMENT_CONSTANT && bare.number == NO_REGISTER &&
        bare.uniform == NO_REGISTER && bare.value % 4)
        return constant_at(d, bare.bank, bare.value, bytes, false);
    return value_of_argument(d, &bare, VALUE_I32);
}

struct operand take_integer(struct sass_decoder *d, unsigned bytes, bool is_signed) {
    expect(d, !peek_argument(d)->is_negated && !peek_argument(d)->is_absolute);
    if (bytes == 8 && next_is(d, ARGUMENT_INTEGER)) /* it is the upper word */
        return new_literal(d->l, (uint64_t)take_argument(d, ARGUMENT_INTEGER)->value << 32, true);
    if (bytes >= 4)
        return take_value(d, bytes == 8 ? VALUE_I64 : VALUE_I32);
    const struct argument *argument = take_any_argument(d);
    int part =
        *argument->suffix ? index_in(bytes == 1 ? "B0 B1 B2 B3" : "H0 H1", argument->suffix) : 0;
    expect(d, part >= 0);
    return selected(d, bits_of(d, argument, bytes),
                    SELECTS_PART | (unsigned)part * bytes | (bytes == 2 ? PART_IS_16_BITS : 0) |
                        (is_signed ? PART_IS_SIGNED : 0));
}

/* The text of a NaN lacks its payload, which is at that place in the encoding. */
static uint32_t take_immediate(struct sass_decoder *d, uint32_t form, unsigned place) {
    double value = take_argument(d, ARGUMENT_FLOAT)->real;
    if (value != value)
        return (uint16_t)(d->line->listed->encoding[0] >> place);
    return (form & HALF_BRAIN ? gpux_bf16_encode : gpux_f16_encode)(value);
}

/* The first selector is for no suffix, and the rest are in the order of `suffixes`. */
static struct operand take_swizzled(struct sass_decoder *d, const char *suffixes, unsigned bytes) {
    static const unsigned selectors[] = {PAIR_H1_H0, PAIR_H0_H0, PAIR_H1_H1, PAIR_H0_NH1,
                                         PAIR_H0_H0 | PAIR_NARROWS_F32};
    const struct argument *argument = take_any_argument(d);
    int place = *argument->suffix ? 1 + index_in(suffixes, argument->suffix) : 0;
    expect(d, place || !*argument->suffix);
    return selected(d, bits_of(d, argument, bytes),
                    SELECTS_PAIR | selectors[place] | (argument->is_absolute ? PAIR_ABSOLUTE : 0) |
                        (argument->is_negated ? PAIR_NEGATED : 0));
}

struct operand take_pair(struct sass_decoder *d, uint32_t form) {
    if (!next_is(d, ARGUMENT_FLOAT))
        return take_swizzled(d, form & HALF_BRAIN ? "H0_H0 H1_H1 H0_NH1" : "H0_H0 H1_H1 H0_NH1 F32",
                             4);
    uint32_t upper = take_immediate(d, form, 48);
    return literal_word(d, upper << 16 | take_immediate(d, form, 32));
}

struct operand take_half(struct sass_decoder *d, uint32_t form) {
    return next_is(d, ARGUMENT_FLOAT) ? literal_word(d, take_immediate(d, form, 32))
                                      : take_swizzled(d, "H0 H1", 2);
}

struct operand widened(struct sass_decoder *d, struct operand halves, uint32_t form) {
    return selected(d, halves,
                    halves.modifier | SELECTS_PAIR |
                        (form & HALF_BRAIN ? PAIR_WIDENS_BF16 : PAIR_WIDENS_F16));
}
