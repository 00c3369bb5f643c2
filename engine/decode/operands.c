/* Registers, literals and addresses. */
#include "decode/decoder.h"

void next_operand(struct decoder *d) {
    if (d->operands_read++)
        reader_expect(&d->in, ",");
    else
        require_all_claimed(d);
}

unsigned operands_left(const struct decoder *d) {
    unsigned count = 0;
    for (struct reader in = d->in; !reader_sees(&in, ";"); in.token++)
        count += reader_sees(&in, ",");
    return count;
}

const struct symbol *symbol_at(const struct decoder *d, const struct token *token) {
    return token->kind == TOKEN_WORD ? module_find(d->module, d->scope, token->text) : NULL;
}

void refuse_operand(struct decoder *d, const struct symbol *symbol, const char *expected) {
    const char *name = d->in.token->text;
    char what[160] = "";
    if (symbol && symbol->kind == SYMBOL_OTHER) {
        if (strcmp(symbol->space, ".entry") == 0)
            unsupported(d, "dynamic parallelism");
        text_append(what, sizeof what, "the %s variable '%.80s'", symbol->space, name);
        unsupported(d, what);
    }
    if (!symbol && d->in.token->kind == TOKEN_WORD)
        reader_fail(&d->in, "%s: '%.80s' is neither declared nor a supported special register",
                    d->opcode->text, name);
    reader_expected(&d->in, expected);
}

static struct operand any_register(struct decoder *d) {
    const struct symbol *symbol = symbol_at(d, d->in.token);
    if (!symbol || symbol->kind != SYMBOL_REGISTER)
        refuse_operand(d, symbol, "a register");
    const char *name = d->in.token++->text;
    struct operand *operand = map_get(&d->registers, symbol->scope, name);
    if (!operand) {
        operand = NEW(d->l->scratch, struct operand, 1);
        *operand = new_variable(d->l, type_bits(symbol->type));
        map_put(&d->registers, d->l->scratch, symbol->scope, name, operand);
    }
    return *operand;
}

static struct operand register_of(struct decoder *d, unsigned bits, bool may_be_wider) {
    struct operand operand = any_register(d);
    unsigned has_bits = d->l->variables.items[operand.index].bits;
    if (has_bits == bits || (may_be_wider && bits > 1 && has_bits > bits))
        return operand;
    d->in.token--;
    if (bits == 1)
        reader_expected(&d->in, "a predicate");
    reader_fail(&d->in, "%s needs a %u-bit register where '%.80s' stands", d->opcode->text, bits,
                d->in.token->text);
}

struct operand destination(struct decoder *d, unsigned bits, bool may_be_wider) {
    if (reader_accept(&d->in, "_"))
        return new_variable(d->l, bits);
    return register_of(d, bits, may_be_wider);
}

bool sees_literal(const struct decoder *d) {
    const struct token *token = d->in.token;
    while (token->kind == TOKEN_MARK && strchr("+-!~", token->text[0]))
        token++;
    return token->kind == TOKEN_NUMBER || (token->kind == TOKEN_MARK && token->text[0] == '(') ||
           (token->kind == TOKEN_WORD && strcmp(token->text, "WARP_SZ") == 0);
}

uint64_t literal_as(struct decoder *d, enum type type) {
    return read_expression(&d->in, type, NULL, d->kernel->warp_size);
}

static int64_t displacement(struct decoder *d) {
    if (!reader_accept(&d->in, "+") && !reader_sees(&d->in, "-"))
        return 0;
    int64_t offset = (int64_t)literal_as(d, TYPE_S64);
    if (offset < INT32_MIN || offset > INT32_MAX)
        reader_fail(&d->in, "an offset must fit in 32 bits");
    return offset;
}

/* SPACE_GENERIC for what is not in memory. */
static enum space space_of_symbol(const struct decoder *d, const struct symbol *symbol) {
    switch (symbol->kind) {
    case SYMBOL_GLOBAL: return SPACE_GLOBAL;
    case SYMBOL_SHARED: return SPACE_SHARED;
    case SYMBOL_LOCAL: return SPACE_LOCAL;
    case SYMBOL_CONSTANT: return SPACE_CONSTANT;
    case SYMBOL_ARGUMENT: return is_placed(d, symbol) ? SPACE_LOCAL : SPACE_GENERIC;
    default: return SPACE_GENERIC;
    }
}

/* "+" bytes, or "[" elements "]" */
static int64_t distance_into(struct decoder *d, const struct symbol *symbol) {
    if (!reader_accept(&d->in, "["))
        return displacement(d);
    uint64_t index = reader_count(&d->in, UINT32_MAX);
    reader_expect(&d->in, "]");
    return (int64_t)(index * symbol->lanes * type_bits(symbol->type) / 8);
}

/* "+" constant, which may follow an integer register. The sum has no guard, and so no old value. */
static struct operand plus_constant(struct decoder *d, const struct symbol *symbol,
                                    struct operand value) {
    if (!reader_accept(&d->in, "+"))
        return value;
    if (symbol && (type_is_float(symbol->type) || symbol->type == TYPE_PRED))
        reader_fail(&d->in, "a constant can be added only to an integer register");
    struct operand sum = new_variable(d->l, value.wide ? 64 : 32);
    struct ir_instruction add =
        LANES(value.wide ? LANE_ADD_64 : LANE_ADD_32, value.wide ? "ii" : "i", sum, value,
              new_literal(d->l, literal_as(d, TYPE_S64), value.wide));
    add.source = d->out.source;
    add_instruction(d->l, add);
    return sum;
}

struct operand source(struct decoder *d, enum type type, bool may_be_wider) {
    unsigned bits = type_bits(type);
    if (sees_literal(d))
        return new_literal(d->l, literal_as(d, type), bits == 64);
    const struct symbol *symbol = symbol_at(d, d->in.token);
    if (!symbol)
        return plus_constant(d, NULL, special_register(d, bits));
    if (space_of_symbol(d, symbol) == SPACE_GENERIC && symbol->kind != SYMBOL_PARAMETER &&
        symbol->kind != SYMBOL_FUNCTION)
        return plus_constant(d, symbol, register_of(d, bits, may_be_wider));
    d->in.token++;
    return address_of(d, symbol, distance_into(d, symbol), bits == 64);
}

struct operand predicate(struct decoder *d) {
    if (sees_literal(d))
        return (struct operand){.modifier = literal_as(d, TYPE_S32) ? AS_IS : NEGATED};
    bool negated = reader_accept(&d->in, "!");
    struct operand operand = register_of(d, 1, false);
    operand.modifier = negated ? NEGATED : AS_IS;
    return operand;
}

struct operand read_predicate(struct decoder *d) {
    next_operand(d);
    return predicate(d);
}

struct operand read_destination(struct decoder *d, unsigned bits) {
    next_operand(d);
    return destination(d, bits, false);
}

struct operand read_source(struct decoder *d, enum type type) {
    next_operand(d);
    return source(d, type, false);
}

void read_operands(struct decoder *d, unsigned bits, enum type type, unsigned count) {
    d->out.dst[0] = read_destination(d, bits);
    for (unsigned i = 0; i < count; i++)
        d->out.src[i] = read_source(d, type);
}

struct operand second_result(struct decoder *d) {
    return reader_accept(&d->in, "|") ? destination(d, 1, false) : (struct operand){0};
}

enum modifier extension_of(enum type type) {
    if (type_bits(type) > 16)
        return AS_IS;
    if (type_bits(type) == 8)
        return type_is_signed(type) ? FROM_S8 : FROM_U8;
    return type_is_signed(type) ? FROM_S16 : FROM_U16;
}

struct operand read_extended(struct decoder *d, enum type type) {
    struct operand operand = read_source(d, type);
    operand.modifier = (uint8_t)extension_of(type);
    return operand;
}

const struct symbol *read_address(struct decoder *d) {
    static const char *const addresses[] = {"a global address", "a shared address",
                                            "a local address", "a constant address"};
    struct ir_instruction *out = &d->out;
    next_operand(d);
    reader_expect(&d->in, "[");
    const struct symbol *symbol = symbol_at(d, d->in.token);
    enum space space = symbol ? space_of_symbol(d, symbol) : SPACE_GENERIC;
    bool is_parameter = symbol && space == SPACE_GENERIC &&
                        (symbol->kind == SYMBOL_PARAMETER || symbol->kind == SYMBOL_ARGUMENT);
    if (is_parameter) {
        d->in.token++;
    } else if (space != SPACE_GENERIC) {
        if (out->space == SPACE_CLUSTER) /* a variable is the block's own */
            out->space = SPACE_SHARED;
        if (out->space != SPACE_GENERIC && out->space != space)
            reader_expected(&d->in, addresses[out->space]);
        d->in.token++;
        out->space = (uint8_t)space;
        out->src[0] = address_of(d, symbol, 0, space == SPACE_GLOBAL);
    } else if (sees_literal(d)) {
        out->src[0] = new_literal(d->l, literal_as(d, TYPE_U64), true);
    } else {
        out->src[0] = register_of(d, may_be_global(out) ? 64 : 32, true);
    }
    out->offset = (int32_t)displacement(d);
    reader_expect(&d->in, "]");
    return is_parameter ? symbol : NULL;
}
