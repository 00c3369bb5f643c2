/* ATOM, ATOMG, ATOMS, RED and REDG. */
#include "alu/half.h"
#include "sass/decoder.h"

static bool take_halves(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    int type = take_which(d, "F16x2 F16x4 F16x8 BF16x2 BF16x4 BF16x8");
    if (type < 0)
        return false;
    unsigned op = out->variant.atomic;
    expect(d, op >= ATOMIC_ADD && op <= ATOMIC_MAX);
    out->atomic_form = HALF_PAIR | (type >= 3 ? HALF_BRAIN : 0) |
                       (op == ATOMIC_ADD   ? HALF_ADD
                        : op == ATOMIC_MIN ? HALF_MIN
                                           : HALF_MAX);
    out->added_floats = op != ATOMIC_ADD ? 0 : type >= 3 ? GPUX_ADDS_BF16 : GPUX_ADDS_F16;
    out->variant.atomic = ATOMIC_HALF;
    out->elements = (uint8_t)(1 << type % 3);
    return true;
}

static bool take_floats(struct sass_decoder *d) {
    enum { F64 = 3 };
    struct ir_instruction *out = &d->out;
    int type = take_which(d, "F32 F32x2 F32x4 F64");
    if (type < 0)
        return false;
    expect(d, out->variant.atomic == ATOMIC_ADD);
    out->variant.atomic = ATOMIC_ADD_FLOAT;
    out->added_floats = type == F64 ? GPUX_ADDS_F64 : GPUX_ADDS_F32;
    out->element_size = type == F64 ? 8 : 4;
    out->elements = (uint8_t)(1 << type % F64);
    take(d, "FTZ");
    return true;
}

static void take_integers(struct sass_decoder *d) {
    enum { U32, S32, B32, U64, S64, B64, B128 };
    struct ir_instruction *out = &d->out;
    int type = take_which(d, "U32 S32 32 U64 S64 64 128");
    out->element_size = type >= U64 ? 8 : 4;
    out->elements = type == B128 ? 2 : 1;
    out->is_signed = type == S32 || type == S64;
    expect(d, type != B128 || (out->variant.atomic <= ATOMIC_COMPARE_SWAP && !out->atomic_form));
}

static void take_operation(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    out->element_size = 4;
    if (take(d, "CAST")) {
        take(d, "SPIN");
        out->variant.atomic = ATOMIC_COMPARE_SWAP;
        out->atomic_form = ATOMIC_REPORTS_SUCCESS;
    } else if (take(d, "POPC")) {
        take_one_of(d, "INC");
        out->variant.atomic = ATOMIC_ADD;
        out->atomic_form = ATOMIC_COUNTS_LANES;
    } else {
        out->variant.atomic =
            (uint8_t)(ATOMIC_EXCHANGE + take_one_of(d, "EXCH CAS ADD MIN MAX AND OR XOR INC DEC"));
    }
    if (take_halves(d) || take_floats(d))
        take(d, "RN");
    else
        take_integers(d);
}

/* A leading predicate says that the memory has the operation. */
static void atomic(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    out->op = OP_ATOMIC;
    out->space = is_opcode(d, "ATOMS")  ? SPACE_SHARED
                 : is_opcode(d, "ATOM") ? SPACE_GENERIC
                                        : SPACE_GLOBAL;
    take_operation(d);
    take_cache_hints(d);
    take(d, "STRONG MMIO");
    take(d, "CTA SM GPU SYS");
    bool wide = out->element_size == 8;
    if (is_opcode(d, "ATOM ATOMG"))
        out->dst[MAX_RESULTS - 1] = take_predicate_result(d);
    expect(d, out->elements < MAX_RESULTS || out->dst[MAX_RESULTS - 1].kind == OPERAND_NONE);
    if (!is_opcode(d, "RED REDG"))
        take_registers(d, out->dst, out->elements, wide, true);
    take_address(d);
    if (out->variant.atomic == ATOMIC_ADD && out->atomic_form == ATOMIC_COUNTS_LANES)
        out->src[1] = new_literal(d->l, 1, wide);
    else
        take_registers(d, out->src + 1, out->elements, wide, false);
    if (out->variant.atomic == ATOMIC_COMPARE_SWAP)
        take_registers(d, out->src + 1 + out->elements, out->elements, wide, false);
}

const struct sass_opcode sass_atomics[] = {{"ATOM ATOMG ATOMS RED REDG", NULL, atomic}, {0}};
