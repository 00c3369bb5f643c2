/* atom and red. */
#include "alu/half.h"
#include "decode/decoder.h"

enum { MOST_HALVES = 2 * MAX_RESULTS, LOW_HALVES = 0x5410 };

/* The elements of a vector. Unlike a load's or a store's, they cannot lie in 64-bit registers. */
static void refuse_wider(const struct decoder *d, const struct operand *operands) {
    for (unsigned i = 0; d->out.elements > 1 && i < d->out.elements; i++)
        if (operands[i].wide && d->out.element_size < 8)
            reader_fail(&d->in, "%s cannot take 64-bit registers", d->opcode->text);
}

/* A vector of single halves goes to memory as pairs. */
static void read_halves(struct decoder *d, struct operand *halves, bool are_results) {
    d->out.elements *= 2;
    read_elements(d, TYPE_B16, halves, are_results);
    refuse_wider(d, halves);
    d->out.elements /= 2;
}

static void emit_on_halves(struct decoder *d, struct order order, bool has_policy) {
    struct ir_instruction *out = &d->out;
    struct operand results[MOST_HALVES], halves[MOST_HALVES];
    bool returns = is_named(d, "atom");
    if (returns)
        read_halves(d, results, true);
    read_memory_address(d);
    read_halves(d, halves, false);
    skip_policy(d, has_policy);
    for (size_t i = 0; i < out->elements; i++) {
        out->src[1 + i] = COMPUTE(d, 32, LANE_PERMUTE, "i", halves[2 * i], halves[2 * i + 1],
                                  immediate(d, LOW_HALVES));
        if (returns)
            out->dst[i] = new_variable(d->l, 32);
    }
    emit_ordered(d, order);
    for (size_t i = 0; returns && i < out->elements; i++) {
        emit_part(d, LANES(LANE_MOVE_32, "i", results[2 * i], out->dst[i]));
        emit_part(d, LANES(LANE_SHR_U32, "i", results[2 * i + 1], out->dst[i], immediate(d, 16)));
    }
}

/* TYPE_F16 stands for a vector of single halves. */
static enum type claim_halves(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    int form = claim_half_type(d);
    unsigned count = 1U << (claim_any(d, "v2 v4 v8") + 1);
    bool packs = count > 1 && !(form & HALF_PAIR);
    refuse_if(d, form < 0 || out->variant.atomic < ATOMIC_ADD || out->variant.atomic > ATOMIC_MAX ||
                     count >> packs > MAX_RESULTS);
    form |= packs ? HALF_PAIR : 0;
    form |= out->variant.atomic == ATOMIC_ADD   ? HALF_ADD
            : out->variant.atomic == ATOMIC_MIN ? HALF_MIN
                                                : HALF_MAX;
    out->variant.atomic = ATOMIC_HALF;
    out->atomic_form = (uint16_t)form;
    out->elements = (uint8_t)(count >> packs);
    out->element_size = form & HALF_PAIR ? 4 : 2;
    return packs ? TYPE_F16 : form & HALF_PAIR ? TYPE_B32 : TYPE_B16;
}

static enum type claim_whole(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    bool is_b128 = has(d, "b128"), compares = out->variant.atomic == ATOMIC_COMPARE_SWAP;
    enum type type = claim_elements(d);
    bool is_known = is_b128                 ? compares || out->variant.atomic == ATOMIC_EXCHANGE
                    : out->element_size < 4 ? compares && type == TYPE_B16 && out->elements == 1
                    : type_is_float(type)   ? out->variant.atomic == ATOMIC_ADD &&
                                                (type == TYPE_F32 || out->elements == 1)
                                          : out->elements == 1;
    refuse_if(d, !is_known);
    if (type_is_float(type))
        out->variant.atomic = ATOMIC_ADD_FLOAT;
    return type;
}

void decode_atomic(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    struct order order = claim_order(d);
    claim_space(d);
    bool has_policy = claim(d, "L2::cache_hint");
    out->op = OP_ATOMIC;
    out->variant.atomic = (uint8_t)(ATOMIC_EXCHANGE + require(d, "exch cas " REDUCTIONS));
    enum type type = claim(d, "noftz") ? claim_halves(d) : claim_whole(d);
    if (type == TYPE_F16) {
        emit_on_halves(d, order, has_policy);
        return;
    }

    if (is_named(d, "atom"))
        read_elements(d, type, out->dst, true);
    read_memory_address(d);
    read_elements(d, type, out->src + 1, false);
    if (out->variant.atomic == ATOMIC_COMPARE_SWAP)
        read_elements(d, type, out->src + 1 + out->elements, false);
    skip_policy(d, has_policy);
    refuse_wider(d, out->dst);
    refuse_wider(d, out->src + 1);
    emit_ordered(d, order);
}
