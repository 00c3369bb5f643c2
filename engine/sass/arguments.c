/* From an instruction's arguments to operands. */
#include "sass/decoder.h"

const struct argument *peek_argument(const struct sass_decoder *d) {
    static const struct argument none = {.suffix = "", .text = ""};
    return d->taken_arguments < d->line->argument_count ? &d->line->arguments[d->taken_arguments]
                                                        : &none;
}

const struct argument *take_argument(struct sass_decoder *d, enum argument_kind kind) {
    const struct argument *argument = peek_argument(d);
    expect(d, argument->kind == kind && kind != ARGUMENT_NONE);
    d->taken_arguments++;
    return argument;
}

static bool has_sign(const struct argument *argument) {
    return argument->is_negated || argument->is_absolute || argument->is_inverted;
}

struct operand register_part(struct sass_decoder *d, const struct argument *argument, unsigned word,
                             bool wide, bool is_result) {
    if (argument->number == NO_REGISTER)
        return is_result ? (struct operand){SINK_REGISTER, OPERAND_REGISTER, AS_IS, wide}
                         : new_literal(d->l, 0, wide);
    uint32_t number = argument->number + word;
    expect(d, number + wide < (argument->is_uniform ? UNIFORM_REGISTERS : VECTOR_REGISTERS));
    return (struct operand){(argument->is_uniform ? FIRST_UNIFORM : FIRST_VECTOR) + number,
                            OPERAND_REGISTER, AS_IS, wide};
}

void take_registers(struct sass_decoder *d, struct operand *operands, unsigned count, bool wide,
                    bool are_results) {
    const struct argument *argument = take_argument(d, ARGUMENT_REGISTER);
    expect(d, !has_sign(argument) && !*argument->suffix);
    for (unsigned i = 0; i < count; i++)
        operands[i] = register_part(d, argument, i << wide, wide, are_results);
}

struct operand take_result(struct sass_decoder *d, bool wide) {
    struct operand result;
    take_registers(d, &result, 1, wide, true);
    return result;
}

/* The text of a NaN lacks its payload. An immediate is the upper word of the encoding's lower half.
 */
static struct operand float_literal(struct sass_decoder *d, double value, bool wide) {
    uint64_t immediate = d->line->listed->encoding[0] >> 32;
    if (value != value)
        return new_literal(d->l, wide ? immediate << 32 : immediate, wide);
    return new_literal(d->l, wide ? f64_bits(value) : f32_bits((float)value), wide);
}

static struct operand relocated(struct sass_decoder *d, const struct argument *argument) {
    struct reference reference = {0};
    bool is_high = starts_with(argument->text, "32@hi(");
    expect(d, (is_high || starts_with(argument->text, "32@lo(") || argument->text[0] == '`') &&
                  read_reference(d->listing, argument->text, &reference));
    return address_constant(d, reference, is_high, false);
}

static struct operand unsigned_value(struct sass_decoder *d, const struct argument *argument,
                                     enum value_type type) {
    bool wide = type == VALUE_I64 || type == VALUE_F64, is_float = type >= VALUE_F32;
    switch (argument->kind) {
    case ARGUMENT_REGISTER: return register_part(d, argument, 0, wide, false);
    case ARGUMENT_INTEGER:
        expect(d, !is_float);
        return new_literal(d->l, (uint64_t)argument->value, wide);
    case ARGUMENT_FLOAT: expect(d, is_float); return float_literal(d, argument->real, wide);
    case ARGUMENT_SYMBOL: expect(d, type == VALUE_I32); return relocated(d, argument);
    default:
        expect(d, argument->kind == ARGUMENT_CONSTANT && argument->number == NO_REGISTER &&
                      argument->uniform == NO_REGISTER);
        return constant_at(d, argument->bank, argument->value, wide ? 8 : 4, false);
    }
}

struct operand value_of_argument(struct sass_decoder *d, const struct argument *argument,
                                 enum value_type type) {
    struct operand value = unsigned_value(d, argument, type);
    if (type < VALUE_F32) {
        expect(d, !argument->is_absolute);
        value.modifier = argument->is_negated    ? NEGATED_INTEGER
                         : argument->is_inverted ? INVERTED
                                                 : AS_IS;
        return value;
    }
    expect(d, !argument->is_inverted);
    if (argument->is_negated && is_literal(d, value, 0))
        return new_literal(d->l, bit(value.wide ? 63 : 31), value.wide);
    if (argument->is_absolute)
        value.modifier = argument->is_negated ? NEGATED_ABSOLUTE : ABSOLUTE;
    else
        value.modifier = argument->is_negated ? NEGATED : AS_IS;
    return value;
}

struct operand take_value(struct sass_decoder *d, enum value_type type) {
    const struct argument *argument = take_any_argument(d);
    expect(d, !*argument->suffix);
    return value_of_argument(d, argument, type);
}

void take_words(struct sass_decoder *d, unsigned count) {
    d->out.dst[0] = take_result(d, false);
    for (unsigned i = 0; i < count; i++)
        d->out.src[i] = take_value(d, VALUE_I32);
}

struct operand predicate_of_argument(const struct sass_decoder *d,
                                     const struct argument *argument) {
    expect(d, !*argument->suffix && !argument->is_absolute && !argument->is_inverted);
    if (argument->number == NO_REGISTER)
        return truth(!argument->is_negated);
    uint32_t first = argument->is_uniform ? FIRST_UNIFORM_PREDICATE : FIRST_PREDICATE;
    return (struct operand){first + argument->number, OPERAND_PREDICATE,
                            argument->is_negated ? NEGATED : AS_IS, false};
}

struct operand take_predicate(struct sass_decoder *d) {
    return predicate_of_argument(d, take_argument(d, ARGUMENT_PREDICATE));
}

struct operand take_predicate_result(struct sass_decoder *d) {
    expect(d, !has_sign(peek_argument(d)));
    struct operand predicate = take_predicate(d);
    return predicate.index == FALSE_PREDICATE ? (struct operand){0} : predicate;
}

uint32_t take_number(struct sass_decoder *d, uint32_t most) {
    int64_t value = take_argument(d, ARGUMENT_INTEGER)->value;
    expect(d, value >= 0 && value <= most);
    return (uint32_t)value;
}
