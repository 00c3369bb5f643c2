/* mov and cvta, and the way to the decoder of cvt. */
#include "decode/computing.h"
#include "decode/memory.h"

static void emit_lanes(struct decoder *d, unsigned op, const char *steps, struct operand result,
                       struct operand a) {
    d->out.op = OP_LANES;
    d->out.lane_op = (uint16_t)op;
    d->out.steps = steps;
    d->out.dst[0] = result;
    d->out.src[0] = a;
    emit(d);
}

static void emit_move(struct decoder *d, struct operand result, struct operand a) {
    emit_lanes(d, result.wide ? LANE_MOVE_64 : LANE_MOVE_32, result.wide ? "ii" : "i", result, a);
}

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
        emit_part(d,
                  LANES(LANE_SHR_U32, "i", halves[1], whole, new_literal(d->l, bits / 2, false)));
}

static void join(struct decoder *d, struct operand whole, unsigned bits,
                 const struct operand *halves) {
    enum { LOW_BYTES = 0x40, LOW_HALVES = 0x5410 };
    if (bits == 64)
        emit_part(d, LANES(LANE_PACK_64, "i", whole, halves[0], halves[1]));
    else
        emit_part(d, LANES(LANE_PERMUTE, "i", whole, halves[0], halves[1],
                           new_literal(d->l, bits == 32 ? LOW_HALVES : LOW_BYTES, false)));
}

/* mov.b64 {low, high}, whole */
static void unpack(struct decoder *d, enum type type) {
    unsigned bits = type_bits(type), count = count_parts(d, type);
    struct operand parts[4];
    for (unsigned i = 0; i < count; i++) {
        parts[i] = destination(d, bits / count, false);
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
        join(d, half, bits / 2, parts + 2 * i);
        parts[i] = half;
    }
    join(d, whole, bits, parts);
}

static void move(struct decoder *d) {
    enum type type = claim_type(d);
    bool has_halves = type >= TYPE_B16 && type <= TYPE_B64;
    require_all_claimed(d);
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
        emit_move(d, result, source(d, type, false));
}

static struct ir_instruction copy_of(struct operand result, struct operand a) {
    return LANES(result.wide ? LANE_MOVE_64 : LANE_MOVE_32, result.wide ? "ii" : "i", result, a);
}

/* Through new variables, because a result may be a later source. Most of the copies fold away. */
static void move_vector(struct decoder *d) {
    enum type type = claim_elements(d);
    require_all_claimed(d);
    struct operand results[MAX_RESULTS], values[MAX_RESULTS], held[MAX_RESULTS];
    unsigned count = d->out.elements;
    read_elements(d, type, results, true);
    read_elements(d, type, values, false);
    for (unsigned i = 0; i < count; i++) {
        if (d->l->variables.items[results[i].index].bits != type_bits(type))
            unsupported(d, "into a wider register");
        held[i] = new_variable(d->l, type_bits(type));
        emit_part(d, copy_of(held[i], values[i]));
    }
    for (unsigned i = 0; i < count; i++)
        emit_part(d, copy_of(results[i], held[i]));
}

static void convert_address(struct decoder *d) {
    bool to_space = claim(d, "to"),
         is_shared = claim(d, "shared") || claim(d, "shared::cta") || claim(d, "shared::cluster");
    if ((!is_shared && !claim(d, "global") && !claim(d, "local") && !claim(d, "const")) ||
        claim_type(d) != TYPE_U64)
        unsupported(d, NULL);
    require_all_claimed(d);
    struct operand result = read_destination(d, 64), address = read_source(d, TYPE_U64);
    if (!is_shared) {
        emit_move(d, result, address);
        return;
    }
    d->out.src[1] = new_literal(d->l, to_space ? 0 - SHARED_WINDOW : SHARED_WINDOW, true);
    emit_lanes(d, LANE_ADD_64, "i", result, address);
}

bool decode_conversion(struct decoder *d) {
    if (is_named(d, "mov") && (has(d, "v2") || has(d, "v4")))
        move_vector(d);
    else if (is_named(d, "mov"))
        move(d);
    else if (is_named(d, "cvt"))
        decode_cvt(d);
    else if (is_named(d, "cvta"))
        convert_address(d);
    else
        return false;
    return true;
}
