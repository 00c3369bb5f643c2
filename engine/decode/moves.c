/* mov and cvta. */
#include "decode/decoder.h"

/* How many operands stand before the closing brace. */
static unsigned count_parts(const struct decoder *d, enum type type) {
    unsigned parts = 1;
    for (struct reader in = d->in; !reader_sees(&in, "}") && !reader_sees(&in, ";"); in.token++)
        parts += reader_sees(&in, ",");
    if ((parts != 2 && parts != 4) || type_bits(type) / parts < 8)
        reader_fail(&d->in, "%s cannot have %u parts", d->opcode->text, parts);
    return parts;
}

static void split(struct decoder *d, struct operand whole, unsigned bits,
                  const struct operand *halves) {
    emit_part(d, LANES(LANE_MOVE_32, "i", halves[0], whole));
    if (bits == 64)
        emit_part(d, LANES(LANE_HIGH_WORD, "i", halves[1], whole));
    else
        emit_part(d, LANES(LANE_SHR_U32, "i", halves[1], whole, immediate(d, bits / 2)));
}

static void concatenate(struct decoder *d, struct operand whole, unsigned bits,
                        const struct operand *halves) {
    enum { LOW_BYTES = 0x40, LOW_HALVES = 0x5410 };
    if (bits == 64)
        emit_part(d, LANES(LANE_PACK_64, "i", whole, halves[0], halves[1]));
    else
        emit_part(d, LANES(LANE_PERMUTE, "i", whole, halves[0], halves[1],
                           immediate(d, bits == 32 ? LOW_HALVES : LOW_BYTES)));
}

/* mov.b64 {low, high}, whole */
static void unpack(struct decoder *d, enum type type) {
    unsigned bits = type_bits(type), count = count_parts(d, type);
    struct operand parts[4];
    for (unsigned i = 0; i < count; i++) {
        parts[i] = destination(d, bits / count, false);
        d->l->variables.items[parts[i].index].read_in_source = true; /* or else it is not made */
        reader_expect(&d->in, i + 1 < count ? "," : "}");
    }
    struct operand whole = read_source(d, type);
    if (count == 2) {
        split(d, whole, bits, parts);
        return;
    }
    struct operand halves[2];
    for (size_t i = 0; i < 2; i++)
        halves[i] = new_variable(d->l, bits / 2);
    split(d, whole, bits, halves);
    for (size_t i = 0; i < 2; i++)
        split(d, halves[i], bits / 2, parts + 2 * i);
}

/* mov.b64 whole, {low, high} */
static void pack(struct decoder *d, enum type type, struct operand whole) {
    unsigned bits = type_bits(type), count = count_parts(d, type);
    struct operand parts[4];
    for (unsigned i = 0; i < count; i++) {
        parts[i] = source(d, type - count / 2, false);
        reader_expect(&d->in, i + 1 < count ? "," : "}");
    }
    for (size_t i = 0; count == 4 && i < 2; i++) {
        struct operand half = new_variable(d->l, bits / 2);
        concatenate(d, half, bits / 2, parts + 2 * i);
        parts[i] = half;
    }
    concatenate(d, whole, bits, parts);
}

static void move(struct decoder *d) {
    enum type type = claim_type(d);
    bool has_halves = type >= TYPE_B16 && type <= TYPE_B64;
    next_operand(d);
    if (has_halves && reader_accept(&d->in, "{")) {
        unpack(d, type);
        return;
    }
    struct operand result = destination(d, type_bits(type), false);
    next_operand(d);
    if (has_halves && reader_accept(&d->in, "{"))
        pack(d, type, result);
    else
        emit_part(d, move_of(result, source(d, type, false)));
}

/* Through new variables, because a result may be a later source. Most of the copies fold away. */
static void move_vector(struct decoder *d) {
    enum type type = claim_elements(d);
    struct operand results[MAX_RESULTS], values[MAX_RESULTS], held[MAX_RESULTS];
    unsigned count = d->out.elements;
    read_elements(d, type, results, true);
    read_elements(d, type, values, false);
    for (unsigned i = 0; i < count; i++) {
        if (d->l->variables.items[results[i].index].bits != type_bits(type))
            unsupported(d, "into a wider register");
        held[i] = new_variable(d->l, type_bits(type));
        emit_part(d, move_of(held[i], values[i]));
    }
    for (unsigned i = 0; i < count; i++)
        emit_part(d, move_of(results[i], held[i]));
}

/* The halves may change places, so the first goes through a temporary. */
static void move_b128(struct decoder *d) {
    enum type type = claim_elements(d);
    struct operand to[2], from[2], low = new_variable(d->l, 64);
    read_elements(d, type, to, true);
    read_elements(d, type, from, false);
    emit_part(d, move_of(low, from[0]));
    emit_part(d, move_of(to[1], from[1]));
    emit_part(d, move_of(to[0], low));
}

static void convert_address(struct decoder *d) {
    bool to_space = claim(d, "to");
    claim_space(d);
    refuse_if(d, d->out.space == SPACE_GENERIC || !claim(d, "u64"));
    read_operands(d, 64, TYPE_U64, 1);
    bool is_shared = d->out.space == SPACE_SHARED || d->out.space == SPACE_CLUSTER;
    set_op(d, OP_LANES, is_shared ? LANE_ADD_64 : LANE_MOVE_64, is_shared ? "i" : "ii");
    if (is_shared)
        d->out.src[1] = new_literal(d->l, to_space ? 0 - SHARED_WINDOW : SHARED_WINDOW, true);
}

const struct opcode moves_opcodes[] = {{"mov", "b128", move_b128},
                                       {"mov", "v2 v4", move_vector},
                                       {"mov", NULL, move},
                                       {"cvta", NULL, convert_address},
                                       {0}};
