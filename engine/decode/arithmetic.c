/* Arithmetic and bit instructions, from one table. */
#include "alu/scalar.h"
#include "decode/decoder.h"

#include <math.h>

enum {
    U = 1,
    S = 2,
    B = 4,
    F = 8,
    INTEGERS = U | S,
    SHORT = 16,   /* also at 16 bits */
    ROUNDS = 32,  /* takes .rn, .rz, .rm or .rp */
    FLUSHES = 64, /* takes .ftz */
    CLAMPS = 128, /* takes .sat */
    IEEE = F | ROUNDS | FLUSHES
};

struct form {
    const char *name, *suffixes[2];
    unsigned takes;
    enum lane_op op;

    /* The result, then the sources: t is the opcode's type, w twice as wide, u a u32. */
    const char *operands;

    /* What a GPU compiler makes of it, at 32 and at 64 bits (NULL: no such form). The long ones are
     * ptxas's paths for ordinary values, except that 64-bit division is an estimate. */
    const char *steps, *wide_steps;
};

/* 32-bit division first makes a reciprocal, which divisions by one value can share. */
#define RECIPROCAL "nnnssisiii"
#define DIVIDE "iiiiiii"
#define DIVIDE_WIDE "sssiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiii"
#define SEARCH "iiiiiiiisiiiiisiiiiisiiiiisiiiiisiii"

// clang-format off
static const struct form forms[] = {
    {"add", {"sat"}, S, LANE_ADD_SATURATED, "ttt", "iiiii", NULL},
    {"sub", {"sat"}, S, LANE_SUB_SATURATED, "ttt", "iiiii", NULL},
    {"add", {0}, INTEGERS | SHORT, LANE_ADD_32, "ttt", "i", "ii"},
    {"sub", {0}, INTEGERS | SHORT, LANE_SUB_32, "ttt", "i", "ii"},
    {"mul", {"lo"}, INTEGERS | SHORT, LANE_MUL_32, "ttt", "i", "iiii"},
    {"mul", {"hi"}, U | SHORT, LANE_MUL_HIGH_U32, "ttt", "i", "iiiiii"},
    {"mul", {"hi"}, S | SHORT, LANE_MUL_HIGH_S32, "ttt", "i", "iiiiiiii"},
    {"mul", {"wide"}, U | SHORT, LANE_MUL_WIDE_U32, "wtt", "i", NULL},
    {"mul", {"wide"}, S | SHORT, LANE_MUL_WIDE_S32, "wtt", "i", NULL},
    {"mad", {"lo"}, INTEGERS | SHORT, LANE_MAD_32, "tttt", "i", "iiii"},
    {"mad", {"hi", "sat"}, S, LANE_MAD_HIGH_SATURATED, "tttt", "iiiiii", NULL},
    {"mad", {"hi"}, U | SHORT, LANE_MAD_HIGH_U32, "tttt", "i", "iiiiiiii"},
    {"mad", {"hi"}, S | SHORT, LANE_MAD_HIGH_S32, "tttt", "i", "iiiiiiiiii"},
    {"mad", {"wide"}, U | SHORT, LANE_MAD_WIDE_U32, "wttw", "i", NULL},
    {"mad", {"wide"}, S | SHORT, LANE_MAD_WIDE_S32, "wttw", "i", NULL},
    {"mul24", {"lo"}, U, LANE_MUL24_U32, "ttt", "iii", NULL},
    {"mul24", {"lo"}, S, LANE_MUL24_S32, "ttt", "iii", NULL},
    {"mul24", {"hi"}, U, LANE_MUL24_HIGH_U32, "ttt", "iiiii", NULL},
    {"mul24", {"hi"}, S, LANE_MUL24_HIGH_S32, "ttt", "iiiii", NULL},
    {"mad24", {"lo"}, U, LANE_MAD24_U32, "tttt", "iii", NULL},
    {"mad24", {"lo"}, S, LANE_MAD24_S32, "tttt", "iii", NULL},
    {"mad24", {"hi", "sat"}, S, LANE_MAD24_HIGH_SATURATED, "tttt", "iiiiiiiiii", NULL},
    {"mad24", {"hi"}, U, LANE_MAD24_HIGH_U32, "tttt", "iiiiii", NULL},
    {"mad24", {"hi"}, S, LANE_MAD24_HIGH_S32, "tttt", "iiiiii", NULL},
    {"sad", {0}, U | SHORT, LANE_SAD_U32, "tttt", "i", "iiiiiiii"},
    {"sad", {0}, S | SHORT, LANE_SAD_S32, "tttt", "i", "iiiiiiii"},
    {"div", {0}, U | SHORT, LANE_DIV_U32, "ttt", "n" DIVIDE, DIVIDE_WIDE},
    {"div", {0}, S | SHORT, LANE_DIV_S32, "ttt", "nn" DIVIDE "iii", DIVIDE_WIDE "iiiiiiii"},
    {"rem", {0}, U | SHORT, LANE_REM_U32, "ttt", DIVIDE, DIVIDE_WIDE},
    {"rem", {0}, S | SHORT, LANE_REM_S32, "ttt", "n" DIVIDE "iii", DIVIDE_WIDE "iiiiiiii"},
    {"min", {"relu"}, S, LANE_MIN_RELU, "ttt", "i", NULL},
    {"max", {"relu"}, S, LANE_MAX_RELU, "ttt", "i", NULL},
    {"min", {0}, U | SHORT, LANE_MIN_U32, "ttt", "i", "iiii"},
    {"min", {0}, S | SHORT, LANE_MIN_S32, "ttt", "i", "iiii"},
    {"max", {0}, U | SHORT, LANE_MAX_U32, "ttt", "i", "iiii"},
    {"max", {0}, S | SHORT, LANE_MAX_S32, "ttt", "i", "iiii"},
    {"abs", {0}, S | SHORT, LANE_ABS_32, "tt", "i", "iiii"},
    {"neg", {0}, S | SHORT, LANE_NEG_32, "tt", "i", "ii"},

    {"and", {0}, B | SHORT, LANE_AND_32, "ttt", "i", "ii"},
    {"or", {0}, B | SHORT, LANE_OR_32, "ttt", "i", "ii"},
    {"xor", {0}, B | SHORT, LANE_XOR_32, "ttt", "i", "ii"},
    {"not", {0}, B | SHORT, LANE_NOT_32, "tt", "i", "ii"},
    {"cnot", {0}, B | SHORT, LANE_IS_ZERO_32, "tt", "ii", "iii"},
    {"lop3", {0}, B, LANE_LOOKUP_3, "ttttu", "i", NULL},
    {"shl", {0}, B | SHORT, LANE_SHL_32, "ttu", "i", "ii"},
    {"shr", {0}, B | U | SHORT, LANE_SHR_U32, "ttu", "i", "ii"},
    {"shr", {0}, S | SHORT, LANE_SHR_S32, "ttu", "i", "ii"},
    {"shf", {"l", "wrap"}, B, LANE_FUNNEL_LEFT_WRAP, "tttu", "i", NULL},
    {"shf", {"l", "clamp"}, B, LANE_FUNNEL_LEFT_CLAMP, "tttu", "i", NULL},
    {"shf", {"r", "wrap"}, B, LANE_FUNNEL_RIGHT_WRAP, "tttu", "i", NULL},
    {"shf", {"r", "clamp"}, B, LANE_FUNNEL_RIGHT_CLAMP, "tttu", "i", NULL},
    {"prmt", {0}, B, LANE_PERMUTE, "tttt", "i", NULL},
    {"popc", {0}, B, LANE_POPC_32, "ut", "s", "ssi"},
    {"clz", {0}, B, LANE_CLZ_32, "ut", "si", "iisi"},
    {"brev", {0}, B, LANE_BREV_32, "tt", "s", "ss"},
    {"bfind", {"shiftamt"}, U, LANE_BFIND_SHIFT_U32, "ut", "s", "iisi"},
    {"bfind", {"shiftamt"}, S, LANE_BFIND_SHIFT_S32, "ut", "s", "iisi"},
    {"bfind", {0}, U, LANE_BFIND_U32, "ut", "s", "iisi"},
    {"bfind", {0}, S, LANE_BFIND_S32, "ut", "s", "iisi"},
    {"bfe", {0}, U, LANE_BFE_U32, "ttuu", "ii", "iiii"},
    {"bfe", {0}, S, LANE_BFE_S32, "ttuu", "ii", "iiii"},
    {"bfi", {0}, B, LANE_BFI_32, "tttuu", "ii", "iiii"},
    {"fns", {0}, B, LANE_FIND_NTH_BIT, "tttt", SEARCH, NULL},
    {"bmsk", {"wrap"}, B, LANE_MASK_WRAP, "ttt", "i", NULL},
    {"bmsk", {"clamp"}, B, LANE_MASK_CLAMP, "ttt", "i", NULL},
    {"szext", {"wrap"}, U, LANE_EXTEND_WRAP_U32, "ttu", "i", NULL},
    {"szext", {"wrap"}, S, LANE_EXTEND_WRAP_S32, "ttu", "i", NULL},
    {"szext", {"clamp"}, U, LANE_EXTEND_CLAMP_U32, "ttu", "i", NULL},
    {"szext", {"clamp"}, S, LANE_EXTEND_CLAMP_S32, "ttu", "i", NULL},

    {"add", {0}, IEEE | CLAMPS, LANE_ADD_F32, "ttt", "f", "d"},
    {"sub", {0}, IEEE | CLAMPS, LANE_SUB_F32, "ttt", "f", "d"},
    {"mul", {0}, IEEE | CLAMPS, LANE_MUL_F32, "ttt", "f", "d"},
    {"fma", {0}, IEEE | CLAMPS, LANE_FMA_F32, "tttt", "f", "d"},
    {"mad", {0}, IEEE | CLAMPS, LANE_FMA_F32, "tttt", "f", "d"},
    {"min", {0}, F | FLUSHES, LANE_MIN_F32, "ttt", "f", "dii"},
    {"max", {0}, F | FLUSHES, LANE_MAX_F32, "ttt", "f", "dii"},
    {"abs", {0}, F | FLUSHES, LANE_ABS_F32, "tt", "f", "d"},
    {"neg", {0}, F | FLUSHES, LANE_NEG_F32, "tt", "f", "d"},
    {"copysign", {0}, F, LANE_COPYSIGN_F32, "ttt", "i", "i"},
    {"div", {"approx"}, F | FLUSHES, LANE_DIV_APPROX_F32, "ttt", "sf", NULL},
    {"div", {"full"}, F | FLUSHES, LANE_DIV_FULL_F32, "ttt", "ffsf", NULL},
    {"div", {0}, IEEE, LANE_DIV_F32, "ttt", "nnnnsfffff", "nnnnnsddddddddff"},
    {"rcp", {"approx", "ftz"}, F, LANE_COARSE_RCP_F64, "tt", NULL, "s"},
    {"rcp", {"approx", "ftz"}, F, LANE_MUFU_RCP, "tt", "s", NULL},
    {"rcp", {"approx"}, F, LANE_RCP_APPROX_F32, "tt", "s", NULL},
    {"rcp", {0}, IEEE, LANE_RCP_F32, "tt", "nnniiisfff", "nnnnisddddd"},
    {"sqrt", {"approx", "ftz"}, F, LANE_MUFU_SQRT, "tt", "s", NULL},
    {"sqrt", {"approx"}, F, LANE_SQRT_APPROX_F32, "tt", "s", NULL},
    {"sqrt", {0}, IEEE, LANE_SQRT_F32, "tt", "nnniisffff", "nnnnnnnisidddddddd"},
    {"rsqrt", {"approx", "ftz"}, F, LANE_COARSE_RSQRT_F64, "tt", NULL, "s"},
    {"rsqrt", {"approx"}, F, LANE_RSQRT_APPROX_F64, "tt", NULL, "nnnnnnisiddddd"},
    {"rsqrt", {"approx", "ftz"}, F, LANE_MUFU_RSQ, "tt", "s", NULL},
    {"rsqrt", {"approx"}, F, LANE_RSQRT_APPROX_F32, "tt", "s", NULL},
    {"ex2", {"approx", "ftz"}, F, LANE_MUFU_EX2, "tt", "s", NULL},
    {"ex2", {"approx"}, F, LANE_EX2_APPROX_F32, "tt", "s", NULL},
    {"lg2", {"approx", "ftz"}, F, LANE_MUFU_LG2, "tt", "s", NULL},
    {"lg2", {"approx"}, F, LANE_LG2_APPROX_F32, "tt", "s", NULL},
    {"sin", {"approx"}, F | FLUSHES, LANE_SIN_APPROX_F32, "tt", "fs", NULL},
    {"cos", {"approx"}, F | FLUSHES, LANE_COS_APPROX_F32, "tt", "fs", NULL},
    {"tanh", {"approx"}, F, LANE_MUFU_TANH, "tt", "s", NULL},
};
// clang-format on

static bool fits(const struct decoder *d, const struct form *form, enum type type) {
    unsigned bits = type_bits(type);
    unsigned kind = type_is_float(type) ? F : type_is_signed(type) ? S : type >= TYPE_U8 ? U : B;
    for (size_t i = 0; i < COUNT_OF(form->suffixes); i++)
        if (form->suffixes[i] && !has(d, form->suffixes[i]))
            return false;
    return (form->takes & kind) && (bits == 64 ? form->wide_steps : form->steps) &&
           (bits >= 32 || (bits == 16 && form->takes & SHORT));
}

static const struct form *claim_form(struct decoder *d, enum type *type) {
    *type = claim_type(d);
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (strcmp(d->name, form->name) == 0 && fits(d, form, *type)) {
            for (size_t i = 0; i < COUNT_OF(form->suffixes) && form->suffixes[i]; i++)
                claim(d, form->suffixes[i]);
            return form;
        }
    }
    unsupported(d, NULL);
}

static void claim_float_suffixes(struct decoder *d, const struct form *form, enum type type) {
    struct ir_instruction *out = &d->out;
    out->may_fuse = !(form->takes & ROUNDS && claim_rounding(d));
    if (type == TYPE_F64)
        return;
    out->flushes_result = (form->takes & FLUSHES) && claim(d, "ftz");
    out->flushed_sources = out->flushes_result ? 3 : 0;
    out->saturates = (form->takes & CLAMPS) && claim(d, "sat");
}

/* With its sources extended, a 16-bit product fits an ordinary multiply. */
static enum lane_op at_16_bits(enum lane_op op) {
    switch (op) {
    case LANE_MUL_HIGH_U32:
    case LANE_MUL_HIGH_S32: return LANE_MUL_HIGH_16;
    case LANE_MAD_HIGH_U32:
    case LANE_MAD_HIGH_S32: return LANE_MAD_HIGH_16;
    case LANE_MUL_WIDE_U32:
    case LANE_MUL_WIDE_S32: return LANE_MUL_32;
    case LANE_MAD_WIDE_U32:
    case LANE_MAD_WIDE_S32: return LANE_MAD_32;
    default: return op;
    }
}

static uint16_t lane_op_of(const struct form *form, enum type type) {
    if (type_bits(type) == 16)
        return (uint16_t)at_16_bits(form->op);
    return form->steps ? lane_op_for(form->op, type) : (uint16_t)form->op;
}

/* These modifiers call for a slower lane op, which finds them in its last source. */
static void claim_variation(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    int mode = out->lane_op == LANE_PERMUTE ? claim_any(d, PERMUTE_MODES) : -1;
    if (mode >= 0) {
        out->lane_op = LANE_PERMUTE_IN_MODE;
        out->src[3] = immediate(d, (uint64_t)mode);
    }
    if (out->lane_op != LANE_MIN_F32 && out->lane_op != LANE_MAX_F32)
        return;
    unsigned form = (claim(d, "NaN") ? EXTREME_KEEPS_NAN : 0U) |
                    (claim_xorsign_abs(d) ? EXTREME_XORS_SIGNS : 0U);
    if (form) {
        form |= out->lane_op == LANE_MAX_F32 ? EXTREME_GREATER : 0U;
        out->lane_op = LANE_EXTREME_F32;
        out->src[3] = immediate(d, form);
    }
}

static enum type operand_type(char letter, enum type type) {
    return letter == 'u' ? TYPE_U32 : letter == 'w' ? type + 1 : type;
}

/* ptxas drops a plain multiplication by 1, so a NaN stays as it is. */
static void drop_factor_of_one(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    bool wide = out->dst[0].wide;
    uint64_t factor;
    if (!out->may_fuse || out->flushes_result || out->saturates)
        return;
    for (unsigned side = 0; side < 2; side++) {
        if (literal_of(d->l, out->src[side], &factor) &&
            factor == (wide ? f64_bits(1) : f32_bits(1))) {
            out->lane_op = wide ? LANE_MOVE_64 : LANE_MOVE_32;
            out->src[0] = out->src[!side];
            out->src[1] = (struct operand){0};
            return;
        }
    }
}

/* For an approximate division by a constant, ptxas multiplies by the nearest reciprocal. */
static void multiply_by_reciprocal(struct decoder *d) {
    uint64_t bits;
    if (!literal_of(d->l, d->out.src[1], &bits))
        return;
    float divisor = f32_from_bits((uint32_t)bits);
    if (isnormal(divisor) && isnormal(1 / divisor)) {
        set_op(d, OP_LANES, LANE_MUL_F32, "f");
        d->out.src[1] = immediate(d, f32_bits(1 / divisor));
    }
}

/* A compiler divides by a known integer with a multiply and shifts. Only the time of a reciprocal
 * matters here, and not its value. */
static void prepare_divisor(struct decoder *d, enum type type) {
    struct ir_instruction *out = &d->out;
    const char *steps = type_is_signed(type) ? "ni" RECIPROCAL : RECIPROCAL;
    uint64_t divisor;
    if (literal_of(d->l, out->src[1], &divisor))
        out->steps = type_bits(type) == 64 ? "iiiiiiiii" : "iii";
    else if (type_bits(type) < 64)
        out->src[2] = COMPUTE(d, 32, LANE_ABS_32, steps, out->src[1]);
}

void decode_arithmetic(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    enum type type = TYPE_OTHER;
    const struct form *form = claim_form(d, &type);
    if (type_is_float(type))
        claim_float_suffixes(d, form, type);
    set_op(d, OP_LANES, lane_op_of(form, type),
           type_bits(type) == 64 ? form->wide_steps : form->steps);
    claim_variation(d);

    out->dst[0] = read_destination(d, type_bits(operand_type(form->operands[0], type)));
    for (size_t i = 1; form->operands[i]; i++)
        out->src[i - 1] = read_extended(d, operand_type(form->operands[i], type));

    if (form->op == LANE_MUL_F32)
        drop_factor_of_one(d);
    if (form->op == LANE_DIV_APPROX_F32 || form->op == LANE_DIV_FULL_F32)
        multiply_by_reciprocal(d);
    if (out->lane_op == LANE_DIV_APPROX_F32 && out->flushes_result) {
        /* These are two instructions, of which the second may fuse. */
        out->src[1] = COMPUTE(d, 32, LANE_MUFU_RCP, "s", out->src[1]);
        set_op(d, OP_LANES, LANE_MUL_F32, "f");
    }

    if (form->op >= LANE_DIV_U32 && form->op <= LANE_REM_S32)
        prepare_divisor(d, type);
}
